//! Where a table's columns are stored: each in a dataset of its own, or side by side in records.

use super::record::{kind_of, kind_of_member};
use crate::checksum::COLUMN_KEY;
use rust_hdf5::format::messages::datatype::CompoundMember;
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, Result};
use semilep_core::input::table::{Field, same_name};

pub(super) struct Layout {
    pub(super) columns: Vec<StoredColumn>,
    pub(super) rows: u64,
}

pub(super) struct StoredColumn {
    pub(super) field: Field,
    /// `None` for a column that cannot be read.
    pub(super) place: Option<Place>,
}

pub(super) enum Place {
    Dataset(H5Dataset),
    Member(Records, CompoundMember),
}

/// A dataset each of whose rows holds several columns: a compound one, or a matrix.
#[derive(Clone)]
pub(super) struct Records {
    pub(super) path: String,
    pub(super) shape: Vec<u64>,
    pub(super) row_bytes: u64,
    chunk_rows: u64,
}

impl Records {
    pub(super) fn of(path: &str, dataset: &H5Dataset) -> Result<Self> {
        let shape = dataset.shape()?;
        let widen = |bytes: u64, length: &u64| bytes.saturating_mul(*length);
        Ok(Self {
            path: path.trim_start_matches('/').to_owned(),
            row_bytes: shape
                .iter()
                .skip(1)
                .fold(dataset.element_size() as u64, widen),
            shape,
            chunk_rows: chunk_rows(dataset),
        })
    }

    pub(super) fn column(&self, member: CompoundMember) -> StoredColumn {
        StoredColumn {
            field: Field {
                name: member.name.clone(),
                kind: kind_of_member(&member, self.row_bytes),
            },
            place: Some(Place::Member(self.clone(), member)),
        }
    }
}

impl Place {
    pub(super) fn chunk_rows(&self) -> u64 {
        match self {
            Self::Dataset(dataset) => chunk_rows(dataset),
            Self::Member(records, _) => records.chunk_rows,
        }
    }
}

impl StoredColumn {
    pub(super) fn unreadable(name: &str, cause: String) -> Self {
        Self {
            field: Field {
                name: name.to_owned(),
                kind: Err(cause),
            },
            place: None,
        }
    }

    /// The checksum that we wrote with the column, if we did.
    pub(super) fn checksum(&self) -> Option<u32> {
        let Some(Place::Dataset(dataset)) = &self.place else {
            return None;
        };
        dataset.attr(COLUMN_KEY).ok()?.read_numeric().ok()
    }
}

fn chunk_rows(dataset: &H5Dataset) -> u64 {
    dataset
        .chunk_dims()
        .and_then(|dims| dims.first().copied())
        .unwrap_or(1)
}

pub(super) fn child(group: &str, name: &str) -> String {
    format!("{}/{name}", group.trim_end_matches('/'))
}

/// The members of a dataset that is a table by itself.
pub(super) fn members(dataset: &H5Dataset) -> Option<Vec<CompoundMember>> {
    match (dataset.datatype(), dataset.ndims()) {
        (Ok(DatatypeMessage::Compound { members, .. }), Ok(1)) => Some(members),
        _ => None,
    }
}

/// The datasets of a group. The first of the `expected` columns sets the number of rows.
pub(super) fn of_group(file: &H5File, group: &str, expected: &[&str]) -> Result<Layout> {
    let mut datasets = Vec::new();
    for name in file.root_group().group(group)?.link_names()? {
        let path = child(group, &name);
        match file.dataset(&path) {
            Ok(dataset) if members(&dataset).is_some() => {}
            Err(_)
                if file.root_group().group(&path).is_ok() || file.named_datatype(&path).is_ok() => {
            }
            opened => datasets.push((
                name,
                opened.and_then(|dataset| Ok((dataset.shape()?, dataset))),
            )),
        }
    }
    let lengths = datasets
        .iter()
        .filter_map(|(name, opened)| match opened.as_ref().ok()?.0[..] {
            [length] => Some((name.clone(), length)),
            _ => None,
        });
    let unexpected =
        |(name, _): &(String, u64)| !expected.iter().any(|wanted| same_name(name, wanted));
    let (leader, rows) = lengths.min_by_key(unexpected).unwrap_or_default();
    let column = |(name, opened): (String, Result<(Vec<u64>, H5Dataset)>)| {
        let (shape, dataset) = match opened {
            Ok(opened) => opened,
            Err(cause) => {
                return Ok(StoredColumn::unreadable(
                    &name,
                    format!("cannot be opened: {cause}"),
                ));
            }
        };
        let kind = match shape[..] {
            [length] if length == rows => kind_of(&dataset.datatype()?),
            [length] => Err(format!("has {length} rows, but `{leader}` has {rows}")),
            _ => Err(format!(
                "has the shape {shape:?}, not one number in each row"
            )),
        };
        Ok(StoredColumn {
            field: Field { name, kind },
            place: Some(Place::Dataset(dataset)),
        })
    };
    let columns = datasets.into_iter().map(column).collect::<Result<_>>()?;
    Ok(Layout { columns, rows })
}
