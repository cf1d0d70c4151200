//! Finds a file's tables among its groups, datasets and links.

use super::layout::{self, Layout, child, members};
use super::pandas::{self, Frame};
use rust_hdf5::{H5File, LinkClass, Result};
use semilep_core::input::table::matches;
use std::collections::{BTreeSet, VecDeque};

/// Links can form circles, so only so many groups are entered through them, and only so deep.
const MAX_LINKED_GROUPS: usize = 10_000;
const MAX_LINKED_DEPTH: usize = 6;

/// A group of datasets, a compound dataset or a pandas frame.
pub struct Entry {
    pub(super) path: String,
    pub(super) columns: Vec<String>,
    /// The columns that are stored here, and are not links to datasets elsewhere.
    own_columns: Vec<String>,
}

impl Entry {
    /// Of two tables that match equally well, the original is better than one of links to it.
    pub(super) fn suitability(&self, expected: &[&str]) -> [usize; 2] {
        [&self.columns, &self.own_columns]
            .map(|names| matches(names.iter().map(String::as_str), expected))
    }
}

/// The table at `path`, or `None` if there is nothing there that could be one.
pub(super) fn layout_at(file: &H5File, path: &str, expected: &[&str]) -> Result<Option<Layout>> {
    if let Ok(dataset) = file.dataset(path) {
        let layout = |members| pandas::compound(file, path, &dataset, members);
        return members(&dataset).map(layout).transpose();
    }
    match Frame::in_group(file, path) {
        Some(Frame::Fixed) => pandas::fixed(file, path).map(Some),
        Some(Frame::Table) => layout_at(file, &child(path, "table"), expected),
        None if file.root_group().group(path).is_ok() => {
            let layout = layout::of_group(file, path, expected)?;
            Ok((!layout.columns.is_empty()).then_some(layout))
        }
        None => Ok(None),
    }
}

/// Every table, in order of their paths.
pub(super) fn list(file: &H5File) -> Result<Vec<Entry>> {
    let originals = original_paths(file)?;
    let (mut entries, mut linked_groups) = (Vec::new(), 0);
    let mut add = |path: &str, own: &dyn Fn(&str) -> bool| {
        // A table that cannot be read says why when it is opened, and stands in no other's way.
        let Some(layout) = layout_at(file, path, &[]).transpose() else {
            return;
        };
        let stored = layout.map(|layout| layout.columns).unwrap_or_default();
        let columns: Vec<String> = stored.into_iter().map(|column| column.field.name).collect();
        entries.push(Entry {
            path: path.to_owned(),
            own_columns: columns.iter().filter(|name| own(name)).cloned().collect(),
            columns,
        });
    };
    let mut groups = VecDeque::from([("/".to_owned(), 0)]);
    while let Some((path, linked_depth)) = groups.pop_front() {
        let (group, frame) = (
            file.root_group().group(&path)?,
            Frame::in_group(file, &path),
        );
        add(&path, &|column| match frame {
            Some(_) => originals.contains(&path),
            None => originals.contains(&child(&path, column)),
        });
        for name in group.link_names()? {
            let inner = child(&path, &name);
            let original = originals.contains(&inner);
            // PyTables keeps its indices in `_i_NAME`, and pandas its categories in `meta`.
            let internal = name.starts_with("_i_")
                || (frame == Some(Frame::Table) && ["table", "meta"].contains(&&*name));
            // What a soft link leads to is listed under its own name.
            if internal || matches!(group.link_class(&name)?, LinkClass::Soft { .. }) {
                continue;
            }
            if file
                .dataset(&inner)
                .is_ok_and(|dataset| members(&dataset).is_some())
            {
                add(&inner, &|_| original);
            } else if file.root_group().group(&inner).is_ok() {
                linked_groups += usize::from(!original);
                if original
                    || (linked_depth < MAX_LINKED_DEPTH && linked_groups <= MAX_LINKED_GROUPS)
                {
                    groups.push_back((inner, linked_depth + usize::from(!original)));
                }
            }
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// The first path of each dataset of this file, and those of the groups above it.
fn original_paths(file: &H5File) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::from(["/".to_owned()]);
    for name in file.dataset_names()? {
        let path = child("/", name.trim_start_matches('/'));
        paths.extend(
            path.match_indices('/')
                .map(|(end, _)| path[..end].to_owned()),
        );
        paths.insert(path);
    }
    Ok(paths)
}
