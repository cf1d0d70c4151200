//! The library's errors as Python's exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::{PyErr, import_exception};
use semilep::Error;

import_exception!(semilep._errors, InputError);
import_exception!(semilep._errors, DeviceError);
import_exception!(semilep._errors, ComputationError);
import_exception!(semilep._errors, ShardFinished);

/// Rewrites the settings that a text names.
pub type Spelling = fn(&str) -> String;

/// `text` with each setting that it names spelt as its keyword. It may be JSON, so quotes are single.
pub fn with_keywords(text: &str) -> String {
    semilep::respell_settings(text, |name, value| match (name, value) {
        ("overwrite", _) => "`force=True`".to_owned(),
        ("luminosities", _) => "`luminosity`".to_owned(),
        ("from_set", _) => "`from_model=Model(key=value)`".to_owned(),
        (_, None) => format!("`{name}`"),
        (_, Some("yes")) => format!("`{name}=True`"),
        (_, Some("no")) => format!("`{name}=False`"),
        (_, Some(value)) if value.starts_with('\'') || value.parse::<f64>().is_ok() => {
            format!("`{name}={value}`")
        }
        (_, Some(value)) => match value.split_once('=') {
            Some((key, value)) if name == "set" => format!("`model=Model({key}='{value}')`"),
            Some((ours, yours)) => format!("`{name}={{'{ours}': '{yours}'}}`"),
            None => format!("`{name}='{value}'`"),
        },
    })
}

/// The same for a measurement, whose samples are described by keys.
pub fn with_keys(text: &str) -> String {
    with_keywords(&semilep::with_sample_keys(text))
}

pub type Result<T> = std::result::Result<T, Raised>;

/// Lets `?` convert from both kinds of error.
pub struct Raised(PyErr);

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        let message = with_keywords(&error.to_string());
        Self(match error {
            Error::Input(_) => InputError::new_err(message),
            Error::Write { .. } => PyOSError::new_err(message),
            Error::Device(_) => DeviceError::new_err(message),
            Error::ShardFinished => ShardFinished::new_err(message),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            _ => ComputationError::new_err(message),
        })
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}
