//! Finds the trees and RNTuples in all directories of a file.

use super::bytes::{Bytes, nested_name};
use super::fault::{Fault, Parsed, require};
use super::storage::{Key, Storage, offset_width};
use std::collections::{BTreeMap, HashSet};

/// A directory's record, up to the offset of its keys.
const DIRECTORY_BYTES: u64 = 42;

#[derive(Clone, Copy)]
pub(super) enum Class {
    Tree,
    RNTuple,
    /// The drafts that ROOT wrote before 6.34.
    DraftRNTuple,
}

/// The newest cycle of a tree or RNTuple.
pub struct Entry {
    pub path: String,
    pub(super) class: Class,
    pub(super) key: Key,
}

impl Entry {
    /// `path;cycle`, as ROOT and uproot list it.
    pub(crate) fn path_with_cycle(&self) -> String {
        format!("{};{}", self.path, self.key.cycle)
    }

    /// Whether it is a plain `TTree` outside any directory.
    pub(crate) fn is_top_tree(&self) -> bool {
        self.key.class == "TTree" && self.path == self.key.name
    }
}

pub(super) struct Contents {
    /// In the order of their paths.
    pub(super) tables: Vec<Entry>,
    /// Why a subdirectory could not be listed. It matters only to a table that might be there.
    pub(super) gap: Option<Fault>,
}

pub(super) fn contents(storage: &Storage, top: u64) -> Parsed<Contents> {
    let mut walk = Walk {
        storage,
        seen: HashSet::new(),
        bytes_left: storage.size(),
    };
    let top = walk.keys(top)?.ok_or_else(|| {
        Fault::Unsupported(
            "it was never closed, so the job that wrote it has failed or is still running. \
             ROOT's `hadd` can copy out what had been saved"
                .into(),
        )
    })?;
    let (mut tables, mut gap) = (BTreeMap::<String, Entry>::new(), None);
    let mut pending = vec![(String::new(), top)];
    while let Some((directory, keys)) = pending.pop() {
        for key in keys {
            let path = nested_name(&directory, '/', &key.name);
            let class = match key.class.as_str() {
                "TTree" | "TNtuple" | "TNtupleD" => Class::Tree,
                "ROOT::RNTuple" => Class::RNTuple,
                "ROOT::Experimental::RNTuple" => Class::DraftRNTuple,
                "TDirectory" | "TDirectoryFile" => {
                    match walk.keys(key.offset.saturating_add(key.header_size as u64)) {
                        Ok(keys) => pending.push((path, keys.unwrap_or_default())),
                        Err(fault) => gap = Some(fault),
                    }
                    continue;
                }
                _ => continue,
            };
            if tables
                .get(&path)
                .is_none_or(|old| old.key.cycle < key.cycle)
            {
                tables.insert(path.clone(), Entry { path, class, key });
            }
        }
    }
    let tables = tables.into_values().collect();
    Ok(Contents { tables, gap })
}

struct Walk<'a> {
    storage: &'a Storage,
    seen: HashSet<u64>,
    /// Lists of keys do not overlap, so together they fit into the file.
    bytes_left: u64,
}

impl Walk<'_> {
    /// The keys of the directory at `offset`, unless their list was never written.
    fn keys(&mut self, offset: u64) -> Parsed<Option<Vec<Key>>> {
        if !self.seen.insert(offset) {
            return Ok(Some(Vec::new()));
        }
        let record = self.storage.read_up_to(offset, DIRECTORY_BYTES)?;
        let mut record = Bytes::new(&record);
        let version = record.big(2)?;
        require(version > 0, "a directory is blank")?;
        let (width, _dates, size) = (offset_width(version), record.big(8)?, record.big(4)?);
        record.skip(4 + 2 * width)?;
        let offset = record.big(width)?;
        if offset == 0 {
            return Ok(None);
        }
        require(size <= self.bytes_left, "a list of keys is too long")?;
        self.bytes_left -= size;
        let list = self.storage.read(offset, size)?;
        let mut list = Bytes::new(&list);
        // Zeros would otherwise pass for an empty list, or for keys of no interest.
        let key = |list: &mut Bytes| {
            let key = Key::read(list)?;
            require(key.header_size > 0, "a key is blank").map(|()| key)
        };
        key(&mut list)?;
        let keys = (0..list.big(4)?).map(|_| key(&mut list));
        keys.collect::<Parsed<_>>().map(Some)
    }
}
