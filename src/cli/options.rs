//! Flags that several subcommands share.

use super::terminal::{self, Terminal};
use crate::{Backend, Engine, Model};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct ModelOptions {
    /// A model file in TOML; `semilep model --toml` prints one to start from
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    model: Option<PathBuf>,
    /// Change one key of the model, as in --set lepton=mu (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting, help_heading = "Model")]
    set: Vec<(String, String)>,
}

impl ModelOptions {
    /// The model file, or else the default model, with the settings applied.
    pub fn load_with_detector(&self) -> crate::Result<Model> {
        load_model(self.model.as_deref(), &self.set)
    }

    /// As [`Self::load_with_detector`], or nothing if neither flag was given.
    pub fn load_with_detector_if_given(&self) -> crate::Result<Option<Model>> {
        self.is_given()
            .then(|| self.load_with_detector())
            .transpose()
    }

    /// For the commands that do not apply a detector, and say so.
    pub fn load(&self) -> crate::Result<Model> {
        self.load_from(None)
    }

    /// As [`Self::load`], with the input's model, if it has one, in place of the default.
    pub fn load_from(&self, of_input: Option<&Model>) -> crate::Result<Model> {
        let model = match of_input.filter(|_| self.model.is_none()) {
            Some(model) => model.with(&pairs(&self.set))?,
            None => self.load_with_detector()?,
        };
        let ideal = model.without_detector();
        if ideal != model {
            crate::Observer::warning(
                &Terminal::new(),
                "this command does not apply the model's [detector]",
            );
        }
        Ok(ideal)
    }

    pub fn is_given(&self) -> bool {
        self.model.is_some() || !self.set.is_empty()
    }
}

fn pairs(settings: &[(String, String)]) -> Vec<(&str, &str)> {
    let pairs = settings.iter();
    pairs
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect()
}

/// The model in `file`, or else the default model, with `settings` applied.
pub fn load_model(file: Option<&Path>, settings: &[(String, String)]) -> crate::Result<Model> {
    let settings = pairs(settings);
    match file {
        Some(path) => Model::from_file(path, &settings),
        None => Model::default().with(&settings),
    }
}

#[derive(clap::Args)]
pub struct EngineOptions {
    /// The seed of all random numbers [default: 1]
    #[arg(long, value_name = "N", value_parser = count, help_heading = "Running")]
    pub seed: Option<u64>,
    /// auto (the CPU, or a faster GPU for a large job), gpu, gpu:N (from `semilep devices`) or cpu
    #[arg(long, default_value = "auto", help_heading = "Running")]
    pub backend: Backend,
    /// CPU threads; on one backend, no result depends on them [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Running")]
    pub threads: Option<usize>,
}

impl EngineOptions {
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(1)
    }

    /// Opens the backend with a progress bar, and says on standard error which it is.
    pub fn open(&self) -> crate::Result<Engine> {
        let engine = open_engine(self.backend, self.threads)?;
        terminal::note(&engine.announcement());
        Ok(engine)
    }
}

/// An engine that reports to the terminal.
pub fn open_engine(backend: Backend, threads: Option<usize>) -> crate::Result<Engine> {
    let engine = Engine::new(backend)?.with_observer(Terminal::new());
    match threads {
        Some(threads) => engine.with_threads(threads),
        None => Ok(engine),
    }
}

/// Splits `KEY=VALUE`.
pub fn setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// Reads a whole number written as `10000000`, `10_000_000` or `1e7`.
pub fn count(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "").to_lowercase();
    let (mantissa, exponent) = digits.split_once('e').unwrap_or((&digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    // Integer arithmetic, since f64 cannot hold every event index.
    let exact = || {
        let zeros = exponent
            .parse::<u32>()
            .ok()?
            .checked_sub(fraction.len().try_into().ok()?)?;
        format!("{whole}{fraction}")
            .parse::<u64>()
            .ok()?
            .checked_mul(10_u64.checked_pow(zeros)?)
    };
    exact().ok_or_else(|| {
        "expected a whole number below 2^64, such as 10000000, 10_000_000 or 1e7".to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::count;

    #[test]
    fn counts_are_read_exactly() {
        for text in ["25000000", "25_000_000", "2.5e7", "25E+6", "25000000.0"] {
            assert_eq!(count(text), Ok(25_000_000));
        }
        assert_eq!(count("18446744073709551615"), Ok(u64::MAX));
        for text in ["", "-1", "1.5", "1e-2", "1e20", "nan", "1,000"] {
            assert!(count(text).is_err(), "{text}");
        }
    }
}
