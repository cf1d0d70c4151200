//! Output files that appear complete or not at all.

use crate::error::{Error, Result};
use crate::files::inputs::refuse_as_output;
use crate::files::partial::PartialFile;
use crate::spelling::setting;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const NO_PATHS: &[&Path] = &[];

/// A file being written under a temporary name beside its destination.
///
/// Dropping it removes the temporary file; [`Self::commit`] gives it its name.
pub struct PendingFile {
    temporary: PartialFile,
    /// As the user gave it.
    destination: PathBuf,
    /// Where that leads, through any symbolic links.
    target: PathBuf,
    /// The file that is there now.
    replaced: Option<Metadata>,
    overwrite: bool,
}

impl PendingFile {
    /// Fails at once if the destination exists and `overwrite` is off.
    pub fn create(destination: &Path, overwrite: bool) -> Result<Self> {
        let target = target_of(destination, overwrite)?;
        let replaced = target.metadata().ok();
        let mut options = File::options();
        options.write(true).create_new(true);
        // The old file may be private, so until it has that one's permissions the new one is.
        #[cfg(unix)]
        if replaced.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let name = target.file_name().unwrap_or_default();
        let temporary =
            PartialFile::create(folder_of(&target), name, &options).map_err(|cause| {
                Error::write(
                    destination,
                    format!("no file can be created in its folder ({})", cause.kind()),
                )
            })?;
        Ok(Self {
            temporary,
            destination: destination.to_owned(),
            target,
            replaced,
            overwrite,
        })
    }

    /// Where to write until [`Self::commit`].
    pub fn path(&self) -> &Path {
        &self.temporary.path
    }

    /// A failure to write, under the name that the user gave.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::write(&self.destination, cause)
    }

    /// Flushes the closed file to disk, where a full disk may only now show, and renames it.
    pub fn commit(self) -> Result<()> {
        self.commit_with(sync_folder)
    }

    fn commit_with(self, sync_folder: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        // A file may be read only after its replacement has been begun.
        refuse_as_output(&self.destination, NO_PATHS)?;
        let commit = || {
            let file = File::options().write(true).open(&self.temporary.path)?;
            if let Some(replaced) = &self.replaced {
                inherit_access(&file, replaced);
            }
            file.sync_all()?;
            if self.overwrite {
                self.temporary.path.persist(&self.target)?;
            } else {
                self.temporary.path.persist_noclobber(&self.target)?;
            }
            sync_folder(folder_of(&self.target))
        };
        commit().map_err(|cause| Error::write(&self.destination, cause))
    }
}

/// Gives `file` the owner, group and mode of the one that it replaces, as far as the system allows.
#[cfg(unix)]
fn inherit_access(file: &File, replaced: &Metadata) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    // The old group's rights must not pass to another.
    let kept = match fchown(file, None, Some(replaced.gid())) {
        Ok(()) => 0o777,
        Err(_) => 0o707,
    };
    let _ = file.set_permissions(PermissionsExt::from_mode(replaced.mode() & kept));
    let _ = fchown(file, Some(replaced.uid()), None);
}

#[cfg(not(unix))]
fn inherit_access(_: &File, _: &Metadata) {}

/// Until the folder is on disk, a power cut can undo a rename in it.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Windows and some network file systems have no such operation.
        Err(cause) if matches!(cause.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}

/// Refuses a destination that cannot or may not be written. Call it before a long computation.
pub fn check_destination(path: &Path, overwrite: bool) -> Result<()> {
    target_of(path, overwrite).map(drop)
}

/// The file that writing to `path` creates or replaces.
fn target_of(path: &Path, overwrite: bool) -> Result<PathBuf> {
    let found = path.metadata();
    if path.file_name().is_none() || found.as_ref().is_ok_and(|found| !found.is_file()) {
        return Err(Error::in_file(
            path,
            "is not a regular file, so it cannot be the output",
        ));
    }
    refuse_as_output(path, NO_PATHS)?;
    if !overwrite && path.symlink_metadata().is_ok() {
        return Err(Error::in_file(
            path,
            format!(
                "exists already; use {overwrite} to overwrite it",
                overwrite = setting("overwrite")
            ),
        ));
    }
    // Links that form a circle, or that the system will not follow for this user.
    if let Some(cause) = found
        .err()
        .filter(|cause| path.is_symlink() && cause.kind() != ErrorKind::NotFound)
    {
        return Err(Error::in_file(
            path,
            format!("is a link that cannot be followed: {cause}"),
        ));
    }
    let mut target = path.to_owned();
    while let Ok(next) = target.read_link() {
        target = folder_of(&target).join(next);
    }
    let folder = folder_of(&target);
    if !folder.is_dir() {
        return Err(Error::in_file(
            path,
            format!("the folder {} does not exist", folder.display()),
        ));
    }
    Ok(target)
}

fn pending_file(path: &Path, content: &[u8], overwrite: bool) -> Result<PendingFile> {
    let pending = PendingFile::create(path, overwrite)?;
    std::fs::write(pending.path(), content).map_err(|cause| pending.error(cause))?;
    Ok(pending)
}

pub fn write_file(path: &Path, content: &[u8], overwrite: bool) -> Result<()> {
    pending_file(path, content, overwrite)?.commit()
}

/// Writes named texts into `folder`, which is created if need be. None appears unless all could be written.
pub fn write_folder(folder: &Path, files: &[(String, String)], overwrite: bool) -> Result<()> {
    replace_in_folder(folder, &[], files, overwrite)
}

/// As [`write_folder`]. The `outdated` files are removed before the first new one appears, and so
/// are the subfolders that this empties.
pub fn replace_in_folder(
    folder: &Path,
    outdated: &[PathBuf],
    files: &[(String, impl AsRef<[u8]>)],
    overwrite: bool,
) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::write(folder, cause))?;
    let written = files.iter().map(|(name, content)| {
        let path = folder.join(name);
        std::fs::create_dir_all(folder_of(&path)).map_err(|cause| Error::write(&path, cause))?;
        pending_file(&path, content.as_ref(), overwrite)
    });
    let written: Vec<PendingFile> = written.collect::<Result<_>>()?;
    for path in outdated {
        std::fs::remove_file(path).map_err(|cause| Error::write(path, cause))?;
        if let Some(subfolder) = path.parent().filter(|parent| *parent != folder) {
            // This fails while the subfolder holds anything else.
            let _ = std::fs::remove_dir(subfolder);
        }
    }
    written.into_iter().try_for_each(PendingFile::commit)
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_is_synced_after_the_rename_and_a_failure_is_reported() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        let outcome = PendingFile::create(&path, false)
            .unwrap()
            .commit_with(|synced| {
                assert_eq!(synced, folder.path());
                assert!(path.exists());
                Err(io::Error::other("the disk failed"))
            });
        assert!(
            outcome
                .unwrap_err()
                .to_string()
                .contains("a.csv: the disk failed")
        );
    }
}
