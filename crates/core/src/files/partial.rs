//! The temporary files that outputs are written as, and the removal of those that a kill leaves.
//!
//! One is called `.NAME.semilep-MACHINE-PROCESS-RANDOM.partial`, so that a later run can tell whether its writer lives.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tempfile::TempPath;

const SUFFIX: &str = ".partial";
/// Longer than a batch system lets a job wait, suspended, with its file open.
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// The same for all processes that see each other in `/proc`, and `None` on a system without it.
static MACHINE: LazyLock<Option<u32>> = LazyLock::new(|| {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
    // Containers number their processes separately, and other users' may be hidden.
    let numbering = fs::read_link("/proc/self/ns/pid").ok()?;
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let user = status.lines().find(|line| line.starts_with("Uid:"))?;
    let own_number =
        fs::read_link("/proc/self").ok()? == Path::new(&std::process::id().to_string());
    own_number.then(|| crc32fast::hash(format!("{host}{}{user}", numbering.display()).as_bytes()))
});

fn unfinished() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the files that this process is writing. Call it before an exit that runs no destructors.
pub fn remove_unfinished_files() {
    for path in unfinished().iter() {
        let _ = fs::remove_file(path);
    }
}

/// A temporary file, which is removed when this is dropped.
pub(crate) struct PartialFile {
    pub(crate) path: TempPath,
    _listed: Listed,
}

struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().remove(&self.0);
    }
}

impl PartialFile {
    /// Creates the file that is to become `name`, and removes those that dead runs began for it.
    pub(crate) fn create(folder: &Path, name: &OsStr, options: &OpenOptions) -> io::Result<Self> {
        let mut prefix = OsString::from(".");
        prefix.push(name);
        prefix.push(".semilep-");
        remove_abandoned(folder, &prefix);
        prefix.push(format!(
            "{:x}-{}-",
            MACHINE.unwrap_or(0),
            std::process::id()
        ));
        let mut paths = unfinished();
        let file = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(SUFFIX)
            .make_in(folder, |path| -> io::Result<File> { options.open(path) })?;
        let path = file.into_temp_path();
        paths.insert(path.to_path_buf());
        Ok(Self {
            _listed: Listed(path.to_path_buf()),
            path,
        })
    }
}

/// Leftovers only take up space, so a failure to remove them is no reason to stop.
fn remove_abandoned(folder: &Path, prefix: &OsStr) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Some((machine, process)) = writer_of(&entry.file_name(), prefix) else {
            continue;
        };
        let abandoned = if Some(machine) == *MACHINE {
            fs::exists(format!("/proc/{process}")).is_ok_and(|alive| !alive)
        } else {
            let modified = entry.metadata().and_then(|file| file.modified());
            modified.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > ABANDONED_AFTER))
        };
        if abandoned {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The machine and the process that a temporary file's name records.
fn writer_of(name: &OsStr, prefix: &OsStr) -> Option<(u32, u32)> {
    let rest = name
        .as_encoded_bytes()
        .strip_prefix(prefix.as_encoded_bytes())?;
    let parts: Vec<&str> = str::from_utf8(rest)
        .ok()?
        .strip_suffix(SUFFIX)?
        .split('-')
        .collect();
    let [machine, process, _random] = parts[..] else {
        return None;
    };
    Some((
        u32::from_str_radix(machine, 16).ok()?,
        process.parse().ok()?,
    ))
}
