//! The hash of a file's bytes.

use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use std::io::Read;
use std::path::Path;

/// The number that `xxh128sum` prints.
pub fn file_hash(path: &Path, observer: &dyn Observer) -> Result<u128> {
    let failed = |cause| Error::in_file(path, cause);
    let mut file = std::fs::File::open(path).map_err(failed)?;
    let (mut hasher, mut block) = (xxhash_rust::xxh3::Xxh3::new(), vec![0; 1 << 17]);
    while let count @ 1.. = file.read(&mut block).map_err(failed)? {
        hasher.update(&block[..count]);
        if observer.should_stop() {
            return Err(Error::Interrupted);
        }
    }
    Ok(hasher.digest128())
}
