//! The backends that a user can ask for.

use semilep_core::error::{Error, Result};

/// What samples and resamples events. Fits always run on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, or for a large job a hardware GPU that proves faster. If that fails, the CPU finishes the job.
    #[default]
    Auto,
    /// The best adapter that a batch system has not withheld, even if it is software.
    Gpu,
    /// The adapter at this position in the list of `semilep devices`.
    Adapter(usize),
    /// SIMD and threads.
    Cpu,
}

/// Reads `auto`, `gpu`, `gpu:N` or `cpu`.
impl std::str::FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        match (name.as_str(), name.strip_prefix("gpu:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("gpu", _) => Ok(Self::Gpu),
            ("cpu", _) => Ok(Self::Cpu),
            (_, Some(Ok(index))) => Ok(Self::Adapter(index)),
            _ => Err(Error::input(format!(
                "the backend must be auto, gpu, gpu:N or cpu, not `{text}`"
            ))),
        }
    }
}
