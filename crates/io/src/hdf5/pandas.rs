//! The two layouts of pandas' `to_hdf`. Both gather the columns of one type in a block.

use super::layout::{Layout, Records, StoredColumn, child};
use rust_hdf5::format::messages::datatype::CompoundMember;
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, Result};
use serde::de::DeserializeOwned;
use serde_pickle::{DeOptions, Value};

/// The `format` that a data frame was stored with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    Fixed,
    Table,
}

impl Frame {
    pub(super) fn in_group(file: &H5File, group: &str) -> Option<Self> {
        let group = file.root_group().group(group).ok()?;
        match group.attr_string("pandas_type").ok()?.as_str() {
            "frame" => Some(Self::Fixed),
            "frame_table" => Some(Self::Table),
            _ => None,
        }
    }
}

/// A matrix `blockN_values` for each type, whose columns `blockN_items` names.
pub(super) fn fixed(file: &H5File, group: &str) -> Result<Layout> {
    let open = |name: &str| file.dataset(&child(group, name));
    let blocks = file
        .root_group()
        .group(group)?
        .attr("nblocks")?
        .read_numeric_as::<u32>()?;
    let (mut columns, mut rows) = (Vec::new(), None);
    for block in 0..blocks.first().copied().unwrap_or(0) {
        let names = labels(&open(&format!("block{block}_items"))?)?;
        let path = child(group, &format!("block{block}_values"));
        let values = file.dataset(&path)?;
        let (records, element) = (Records::of(&path, &values)?, values.datatype()?);
        // A block with no rows is stored as one cell, with its true shape as an attribute.
        if values.attr("shape").is_ok() {
            let cell = |name| records.column(member(name, 0, &element));
            columns.extend(names.into_iter().map(cell));
        } else if matches!(records.shape[..], [length, width] if width == names.len() as u64 && length == *rows.get_or_insert(length))
        {
            columns.extend(side_by_side(&records, names, 0, &element));
        } else {
            let cause = "holds Python objects, not one number in each row";
            columns.extend(
                names
                    .iter()
                    .map(|name| StoredColumn::unreadable(name, cause.to_owned())),
            );
        }
    }
    let rows = rows.unwrap_or(0);
    sort(&mut columns, &labels(&open("axis0")?)?);
    if let Some(index) = named_index(file, &child(group, "axis1"), rows) {
        columns.insert(0, index);
    }
    Ok(Layout { columns, rows })
}

/// An index that was once a column, such as an event number.
fn named_index(file: &H5File, path: &str, rows: u64) -> Option<StoredColumn> {
    /// Python's `None`, pickled.
    const NO_NAME: &str = "N.";
    let index = file.dataset(path).ok()?;
    let name = index.attr("name").ok()?.read_string().ok()?;
    let (records, element) = (Records::of(path, &index).ok()?, index.datatype().ok()?);
    (name != NO_NAME && records.shape == [rows]).then(|| records.column(member(name, 0, &element)))
}

/// A compound dataset. If pandas wrote it, a member may be a block, whose columns an attribute names.
pub(super) fn compound(
    file: &H5File,
    path: &str,
    dataset: &H5Dataset,
    members: Vec<CompoundMember>,
) -> Result<Layout> {
    let records = Records::of(path, dataset)?;
    let mut columns = Vec::new();
    for member in members {
        let described = |what: &str| dataset.attr(&format!("{}_{what}", member.name)).ok();
        let names =
            described("kind").and_then(|names| unpickled::<Vec<Value>>(&names.read_raw().ok()?));
        let names = names.map(|names| names.iter().map(label).collect::<Vec<_>>());
        let meta = described("meta").and_then(|meta| meta.read_string().ok());
        match (names, &member.datatype) {
            // What is stored is each category's position in a list, which would pass for its value.
            (Some(names), _) if meta.as_deref() == Some("category") => {
                let cause = "is a pandas category; convert it with `astype` before it is saved";
                columns.extend(
                    names
                        .iter()
                        .map(|name| StoredColumn::unreadable(name, cause.to_owned())),
                );
            }
            (Some(names), DatatypeMessage::Array { dims, base })
                if dims[..] == [names.len() as u32] =>
            {
                columns.extend(side_by_side(&records, names, member.offset, base));
            }
            _ => columns.push(records.column(member)),
        }
    }
    if let Some(order) = column_order(file, path) {
        sort(&mut columns, &order);
    }
    let rows = records.shape[0];
    Ok(Layout { columns, rows })
}

/// The order of the columns in the frame whose rows are the dataset at `path`.
fn column_order(file: &H5File, path: &str) -> Option<Vec<String>> {
    let group = file.root_group().group(path.strip_suffix("table")?).ok()?;
    let axes: Vec<(u8, Vec<Value>)> =
        unpickled(&group.attr("non_index_axes").ok()?.read_raw().ok()?)?;
    Some(axes.first()?.1.iter().map(label).collect())
}

/// Columns that `order` does not name come first.
fn sort(columns: &mut [StoredColumn], order: &[String]) {
    let positions: std::collections::HashMap<&String, usize> = order.iter().zip(0..).collect();
    columns.sort_by_key(|column| positions.get(&column.field.name).copied());
}

fn side_by_side(
    records: &Records,
    names: Vec<String>,
    start: u32,
    element: &DatatypeMessage,
) -> Vec<StoredColumn> {
    let offset = |at: u32| start.saturating_add(at.saturating_mul(element.element_size()));
    let column = |(name, at)| records.column(member(name, offset(at), element));
    names.into_iter().zip(0..).map(column).collect()
}

fn member(name: String, offset: u32, datatype: &DatatypeMessage) -> CompoundMember {
    CompoundMember {
        name,
        offset,
        datatype: datatype.clone(),
    }
}

/// Column names, which are numbers in a frame that was made from a matrix.
fn labels(dataset: &H5Dataset) -> Result<Vec<String>> {
    if let DatatypeMessage::FixedString { size: 1.., .. } = dataset.datatype()? {
        // PyTables declares them ASCII, and pandas fills in UTF-8.
        let text = |cell: &[u8]| {
            String::from_utf8_lossy(cell)
                .trim_end_matches('\0')
                .to_owned()
        };
        return Ok(dataset
            .read_raw_bytes()?
            .chunks(dataset.element_size())
            .map(text)
            .collect());
    }
    Ok(dataset
        .read_numeric_as::<f64>()?
        .iter()
        .map(f64::to_string)
        .collect())
}

fn label(value: &Value) -> String {
    match value {
        Value::String(name) => name.clone(),
        other => other.to_string(),
    }
}

/// Reads plain data only: nothing that a pickle names is ever run.
fn unpickled<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut reader = serde_pickle::Deserializer::new(bytes, DeOptions::new().decode_strings());
    T::deserialize(&mut reader).ok()
}
