//! The library's errors as Python's exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::{PyErr, import_exception};
use semilep::{Error, Spelling};

import_exception!(semilep._errors, InputError);
import_exception!(semilep._errors, DeviceError);
import_exception!(semilep._errors, ComputationError);
import_exception!(semilep._errors, ShardFinished);

pub type Result<T> = std::result::Result<T, Raised>;

/// Lets `?` convert from both kinds of error.
pub struct Raised(PyErr);

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        let message = Spelling::Keywords.within(|| error.to_string());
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
