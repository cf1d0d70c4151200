//! Why a part of a file cannot be read.

pub type Parsed<T> = Result<T, Fault>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("it is truncated or damaged ({0})")]
    Damaged(String),
    /// Sound, but beyond this reader.
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    System(String),
}

impl From<std::io::Error> for Fault {
    fn from(cause: std::io::Error) -> Self {
        Self::System(cause.to_string())
    }
}

pub(super) fn damaged(cause: impl Into<String>) -> Fault {
    Fault::Damaged(cause.into())
}

pub(super) fn require(holds: bool, otherwise: &str) -> Parsed<()> {
    if holds {
        Ok(())
    } else {
        Err(damaged(otherwise))
    }
}

/// A fuzzer cannot forge a checksum, and would never reach the code behind it.
pub(super) fn verify_checksum(found: u64, stored: u64, of: &str) -> Parsed<()> {
    if found == stored || cfg!(fuzzing) {
        return Ok(());
    }
    Err(damaged(format!("the checksum of {of} does not match")))
}
