//! What a report may replace or remove in its folder.
//!
//! A report's page lists its files with a hash of each, which tells the next run what we wrote.

use semilep_core::error::{Error, Result};
use semilep_core::files::inputs::{is_input, refuse_as_output};
use semilep_core::files::text::read_text;
use semilep_core::files::toml_text;
use semilep_core::spelling::setting;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// A name and a content.
pub(super) type File = (String, Vec<u8>);

pub(super) const PAGE: &str = "report.html";
const OUR_PAGE: &str = "<dt>Program</dt><dd>semilep ";
const LIST_START: &str = "<dt>Files</dt><dd>";

/// Refuses a folder that a result's `write_report` could not use. Call it before a long computation.
pub fn check_report_folder(folder: &Path, overwrite: bool) -> Result<()> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists());
    if let Some(file) = existing.filter(|ancestor| !ancestor.is_dir()) {
        return Err(Error::in_file(
            file,
            "is not a folder, so it cannot hold the report",
        ));
    }
    if !overwrite && folder.join(PAGE).symlink_metadata().is_ok() {
        return Err(Error::in_file(
            folder,
            format!(
                "holds a report already; use {overwrite} to overwrite it",
                overwrite = setting("overwrite")
            ),
        ));
    }
    let inputs = ["model.toml", "inputs.toml"].map(|name| folder.join(name));
    if let Some(file) = inputs.iter().find(|file| !overwrite && file.exists()) {
        return Err(Error::in_file(
            file,
            format!(
                "exists already, and a report may replace it; choose another folder, or use {overwrite}",
                overwrite = setting("overwrite")
            ),
        ));
    }
    let probe = tempfile::tempfile_in(existing.unwrap_or(Path::new(".")));
    probe
        .map(drop)
        .map_err(|cause| Error::write(folder, cause.kind()))
}

fn hash(content: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(content))
}

/// The line of the page that lists these files.
pub(super) fn listing(files: &[File]) -> String {
    let entry = |(name, text): &File| format!("<code data-xxh3=\"{}\">{name}</code>", hash(text));
    let entries: Vec<_> = files.iter().map(entry).collect();
    format!("{LIST_START}{}</dd>\n", entries.join(", "))
}

/// The files that a `page` of ours lists. The first release gave no hashes.
fn listed_in(page: &str) -> Option<BTreeMap<String, Option<String>>> {
    let (_, list) = page.split_once(OUR_PAGE)?.1.rsplit_once(LIST_START)?;
    let entry = |entry: &str| {
        let (tag, name) = entry.strip_suffix("</code>")?.split_once('>')?;
        Some((name.to_owned(), tag.split('"').nth(1).map(str::to_owned)))
    };
    list.split_once("</dd>")?.0.split(", ").map(entry).collect()
}

/// A folder that may hold an earlier report.
pub(super) struct Folder<'a> {
    path: &'a Path,
    /// The files that the new result was made from.
    inputs: &'a [PathBuf],
    /// The files of the earlier report, by name, each with its hash.
    earlier: BTreeMap<String, Option<String>>,
}

impl<'a> Folder<'a> {
    pub(super) fn open(path: &'a Path, inputs: &'a [PathBuf]) -> Self {
        let page = Some(path.join(PAGE)).filter(|page| page.is_file());
        let page = page.and_then(|page| std::fs::read_to_string(page).ok());
        Self {
            path,
            inputs,
            earlier: page.as_deref().and_then(listed_in).unwrap_or_default(),
        }
    }

    /// Whether the file `name` is there with exactly this `text`.
    fn holds(&self, name: &str, text: &[u8]) -> bool {
        let path = self.path.join(name);
        let is_as_long = path
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() == text.len() as u64);
        is_as_long && std::fs::read(path).is_ok_and(|content| content == text)
    }

    /// Whether the earlier report wrote this file, and nobody has changed it since.
    fn is_as_written(&self, name: &str) -> bool {
        // The page may come from anyone, so it is not followed out of its folder.
        let mut path = self.path.to_owned();
        let stays_inside = Path::new(name).components().all(|part| {
            path.push(part);
            matches!(part, Component::Normal(_)) && !path.is_symlink()
        });
        stays_inside
            && path.is_file()
            && match self.earlier.get(name) {
                Some(Some(stored)) => {
                    std::fs::read(&path).is_ok_and(|content| hash(&content) == *stored)
                }
                Some(None) => !self.may_hold_phrase(name),
                None => false,
            }
    }

    fn may_hold_phrase(&self, name: &str) -> bool {
        let path = self.path.join(name);
        name.ends_with(".toml")
            && path.is_file()
            && read_text(&path).is_ok_and(|text| toml_text::has_phrase(&text))
    }

    /// Whether writing `text` as `name` would destroy an input, or the user's work in a file that
    /// describes a measurement. `mark` is the beginning of such a file from us.
    pub(super) fn must_keep(&self, name: &str, text: &str, mark: Option<&str>) -> bool {
        let path = self.path.join(name);
        let is_users = |mark: &str| match self.earlier.get(name) {
            Some(_) => !self.is_as_written(name),
            None => {
                self.may_hold_phrase(name)
                    || !read_text(&path).is_ok_and(|text| text.starts_with(mark))
            }
        };
        path.is_file()
            && !self.holds(name, text.as_bytes())
            && (is_input(&path, self.inputs) || mark.is_some_and(is_users))
    }

    /// The files of the earlier report that are not among the new `files`, nor inputs: those to be
    /// removed, and the names of those that have been changed since.
    pub(super) fn left_over(&self, files: &[File]) -> (Vec<PathBuf>, Vec<&str>) {
        let is_left = |name: &&str| {
            let path = self.path.join(name);
            files.iter().all(|(new, _)| new != name)
                && path.exists()
                && !is_input(&path, self.inputs)
        };
        let left = self.earlier.keys().map(String::as_str).filter(is_left);
        let (ours, changed): (Vec<_>, _) = left.partition(|name| self.is_as_written(name));
        (
            ours.into_iter().map(|name| self.path.join(name)).collect(),
            changed,
        )
    }

    /// Leaves out of `files` the inputs that hold the same text already, and refuses any other input.
    pub(super) fn spare_inputs(&self, files: &mut Vec<File>) -> Result<()> {
        files.retain(|(name, text)| {
            !(is_input(&self.path.join(name), self.inputs) && self.holds(name, text))
        });
        let mut paths = files.iter().map(|(name, _)| self.path.join(name));
        paths.try_for_each(|path| refuse_as_output(&path, self.inputs))
    }
}
