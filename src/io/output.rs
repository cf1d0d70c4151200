//! Output files that appear complete or not at all.

use crate::error::{Error, Result};
use std::fs::File;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// A file being written under a temporary name beside its destination.
///
/// Dropping it removes the temporary file; [`Self::commit`] gives it its name.
pub(crate) struct PendingFile {
    temporary: TempPath,
    destination: PathBuf,
    overwrite: bool,
}

impl PendingFile {
    /// Fails at once if the destination exists and `overwrite` is off.
    pub(crate) fn create(destination: &Path, overwrite: bool) -> Result<Self> {
        check_destination(destination, overwrite)?;
        let mut prefix = std::ffi::OsString::from(".");
        prefix.push(destination.file_name().unwrap_or_default());
        prefix.push(".");
        let temporary = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".partial")
            // Unlike tempfile's own files, this one gets the user's usual permissions.
            .make_in(folder_of(destination), |path| File::create_new(path))
            .map_err(|cause| {
                Error::write(
                    destination,
                    format!("no file can be created in its folder ({})", cause.kind()),
                )
            })?;
        Ok(Self {
            temporary: temporary.into_temp_path(),
            destination: destination.to_owned(),
            overwrite,
        })
    }

    /// Where to write until [`Self::commit`].
    pub(crate) fn path(&self) -> &Path {
        &self.temporary
    }

    /// A failure to write, under the name that the user gave.
    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::write(&self.destination, cause)
    }

    /// Flushes the closed file to disk, where a full disk may only now show, and renames it.
    pub(crate) fn commit(self) -> Result<()> {
        let file = File::options().write(true).open(self.path());
        file.and_then(|file| file.sync_all())
            .map_err(|cause| self.error(cause))?;
        let renamed = if self.overwrite {
            self.temporary.persist(&self.destination)
        } else {
            self.temporary.persist_noclobber(&self.destination)
        };
        renamed.map_err(|failure| Error::write(&self.destination, failure.error))
    }
}

/// Refuses a destination that cannot or may not be written. Call it before a long computation.
pub(crate) fn check_destination(path: &Path, overwrite: bool) -> Result<()> {
    if path.file_name().is_none() || path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::in_file(
            path,
            "is not a regular file, so it cannot be the output",
        ));
    }
    if !overwrite && path.symlink_metadata().is_ok() {
        return Err(Error::in_file(
            path,
            "exists already; use --force to overwrite it",
        ));
    }
    let folder = folder_of(path);
    if !folder.is_dir() {
        return Err(Error::in_file(
            path,
            format!("the folder {} does not exist", folder.display()),
        ));
    }
    Ok(())
}

/// Writes named texts into `folder`, which is created if need be. None appears unless all could be written.
pub(crate) fn write_folder(
    folder: &Path,
    files: &[(String, String)],
    overwrite: bool,
) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::write(folder, cause))?;
    let write = |(name, text): &(String, String)| {
        let pending = PendingFile::create(&folder.join(name), overwrite)?;
        std::fs::write(pending.path(), text).map_err(|cause| pending.error(cause))?;
        Ok(pending)
    };
    let written: Vec<PendingFile> = files.iter().map(write).collect::<Result<_>>()?;
    written.into_iter().try_for_each(PendingFile::commit)
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
