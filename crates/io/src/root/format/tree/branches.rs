//! Walks a tree's branches, and lists each leaf as a column.

use super::super::bytes::{Bytes, name, nested_name};
use super::super::dataset::{Dataset, Described, Stored, not_scalar};
use super::super::fault::{Parsed, require};
use super::super::storage::{Record, Storage};
use super::arrays::StoredArray;
use super::baskets::Located;
use super::entries::StoredLeaf;
use super::leaves::{self, Placed};
use super::objects::Object;
use super::streamers::{Members, Streamers};
use std::sync::Arc;

/// `TBranchElement::fType` of a split `TClonesArray` or STL collection.
const COLLECTION_TYPES: [u64; 2] = [3, 4];
/// That of the members of their items.
const ITEM_TYPES: [u64; 2] = [31, 41];
/// `TTree::kEntriesReshuffled`, which a `Snapshot` on several threads sets.
const ENTRIES_RESHUFFLED: u64 = 1 << 19;
const MAX_DEPTH: usize = 32;
/// No leaf is stored in fewer bytes.
const LEAF_BYTES: usize = 32;

pub(in super::super) fn open(
    storage: &Arc<Storage>,
    record: &Record,
    class: &str,
    streamers: &Streamers,
) -> Parsed<Dataset> {
    let tree = Object {
        class: class.as_bytes(),
        bytes: Bytes::new(&record.content),
    };
    let tree = streamers.members(tree, "TTree")?;
    let mut walk = Walk {
        storage,
        record,
        streamers,
        rows: tree.number("fEntries")?,
        columns: Vec::new(),
        bytes_left: record.content.len().saturating_mul(MAX_DEPTH),
    };
    for branch in walk.objects(&tree, "fBranches")? {
        walk.visit(branch, &Parent::default())?;
    }
    Ok(Dataset {
        rows: walk.rows,
        columns: walk.columns,
        weight: tree.double("fWeight").unwrap_or(1.0),
        is_reshuffled: tree.status_bits()? & ENTRIES_RESHUFFLED != 0,
    })
}

#[derive(Default)]
struct Parent<'a> {
    /// The name of the outermost branch.
    top: &'a str,
    depth: usize,
    is_collection: bool,
}

struct Walk<'a> {
    storage: &'a Arc<Storage>,
    record: &'a Record,
    streamers: &'a Streamers,
    rows: u64,
    columns: Vec<Described>,
    /// References can make a small record look endless. In a sound one, a byte is visited once for
    /// each branch around it.
    bytes_left: usize,
}

impl<'a> Walk<'a> {
    fn objects(&mut self, owner: &Members<'a>, member: &str) -> Parsed<Vec<Object<'a>>> {
        let objects = Vec::from_iter(
            self.record
                .items(owner.object(member)?)?
                .into_iter()
                .flatten(),
        );
        for object in &objects {
            let size = object.bytes.rest().len().max(LEAF_BYTES);
            require(
                size <= self.bytes_left,
                "branches refer to each other in a circle",
            )?;
            self.bytes_left -= size;
        }
        Ok(objects)
    }

    /// Only a branch without a name is an error, since it might be any column.
    fn visit(&mut self, object: Object<'a>, parent: &Parent) -> Parsed<()> {
        let branch = self.streamers.members(object, "TBranch")?;
        let own_name = branch.name()?;
        // ROOT puts the outermost name before those of members only if it ends with a dot.
        let full_name = match own_name.strip_prefix(parent.top) {
            Some(rest) if rest.starts_with('.') => own_name,
            _ => nested_name(parent.top, '.', &own_name),
        };
        if let Err(fault) = self.describe(object, &branch, &full_name, parent) {
            self.push(
                full_name,
                parent.depth > 0,
                Err(format!("cannot be read: {fault}")),
            );
        }
        Ok(())
    }

    fn describe(
        &mut self,
        object: Object<'a>,
        branch: &Members<'a>,
        full_name: &str,
        parent: &Parent,
    ) -> Parsed<()> {
        let is_member = parent.depth > 0;
        let mut in_collection = parent.is_collection;
        let mut element = None;
        match object.class {
            b"TBranch" | b"TBranchObject" => {}
            b"TBranchElement" => {
                let members = self.streamers.members(object, "TBranchElement")?;
                in_collection |= ITEM_TYPES.contains(&members.number("fType")?);
                element = Some(members);
            }
            other => {
                self.push(
                    full_name.to_owned(),
                    is_member,
                    Err(not_scalar(&name(other))),
                );
                return Ok(());
            }
        }
        let children = self.objects(branch, "fBranches")?;
        if !children.is_empty() {
            require(parent.depth < MAX_DEPTH, "branches are nested too deeply")?;
            let own_type = element.map(|element| element.number("fType")).transpose()?;
            let inner = Parent {
                top: if is_member {
                    parent.top
                } else {
                    full_name.trim_end_matches('.')
                },
                depth: parent.depth + 1,
                is_collection: in_collection
                    || own_type.is_some_and(|own| COLLECTION_TYPES.contains(&own)),
            };
            return children
                .into_iter()
                .try_for_each(|child| self.visit(child, &inner));
        }
        let leaves = match element {
            Some(element) => vec![(
                String::new(),
                leaves::element(self.streamers, &element, in_collection)?,
            )],
            None => leaves::leaf_list(&self.objects(branch, "fLeaves")?)?,
        };
        self.push_leaves(branch, full_name, is_member, leaves)
    }

    fn push_leaves(
        &mut self,
        branch: &Members,
        full_name: &str,
        is_member: bool,
        leaves: Vec<(String, Placed)>,
    ) -> Parsed<()> {
        let is_needed = leaves.iter().any(|(_, slot)| {
            slot.as_ref()
                .err()
                .is_none_or(|not_scalar| not_scalar.extent.is_some())
        });
        let baskets = if is_needed {
            self.baskets(branch)?
        } else {
            Ok(Arc::default())
        };
        let is_list = leaves.len() > 1;
        for (leaf_name, slot) in leaves {
            let extent = slot
                .as_ref()
                .err()
                .and_then(|not_scalar| not_scalar.extent.as_deref().cloned());
            let array = extent.zip(baskets.clone().ok()).map(|(extent, baskets)| {
                let storage = self.storage.clone();
                Box::new(StoredArray {
                    storage,
                    baskets,
                    extent,
                }) as _
            });
            let stored = slot
                .map_err(|not_scalar| not_scalar.reason)
                .and_then(|slot| {
                    let (storage, baskets) = (self.storage.clone(), baskets.clone()?);
                    Ok(Box::new(StoredLeaf {
                        storage,
                        baskets,
                        slot,
                    }) as _)
                });
            let name = if is_list {
                nested_name(full_name, '.', &leaf_name)
            } else {
                full_name.to_owned()
            };
            let is_named_apart = !is_list && !leaf_name.is_empty() && leaf_name != name;
            self.columns.push(Described {
                leaf_name: is_named_apart.then_some(leaf_name),
                array,
                ..Described::new(name, is_member || is_list, stored)
            });
        }
        Ok(())
    }

    /// A branch's baskets, or why they do not hold a value for each row.
    fn baskets(&self, branch: &Members) -> Parsed<Result<Arc<[Located]>, String>> {
        let (entries, rows) = (branch.number("fEntries")?, self.rows);
        let other_file = name(branch.text("fFileName")?);
        Ok(if entries < rows {
            Err(format!(
                "has only {entries} entries, but its tree has {rows}"
            ))
        } else if other_file.is_empty() {
            Ok(Located::list(self.record, branch)?.into())
        } else {
            Err(format!(
                "is stored in another file, {}",
                other_file.escape_debug()
            ))
        })
    }

    fn push(&mut self, name: String, is_member: bool, stored: Result<Box<dyn Stored>, String>) {
        self.columns.push(Described::new(name, is_member, stored));
    }
}
