//! Reads flat ROOT TTrees. This is the only module that names `oxyroot`, which reports most
//! damage by panicking, so every call into it is guarded.

mod baskets;

use super::column::{Attributes, Column, Kind};
use super::guard::{guarded, unreadable};
use super::table::{BATCH_ROWS, Batch, Field, Source, Table, choose};
use crate::error::{Error, Result};
use oxyroot::{Branch, Named, RBuffer, ReaderTree, RootFile, UnmarshalerInto};
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::path::{Path, PathBuf};

const FORMAT: &str = "ROOT";
/// ROOT's compression setting is 100 × algorithm + level.
const ZSTD_ALGORITHM: i32 = 5;

struct RootSource {
    path: PathBuf,
    tree: ReaderTree,
    zstd: bool,
}

pub(in crate::io) fn open(path: &Path, name: Option<&str>, expected: &[&str]) -> Result<Table> {
    let mut file = guarded(path, FORMAT, || RootFile::open(path))?;
    let zstd = file.compression() / 100 == ZSTD_ALGORITHM;
    let keys = file.keys();
    let of_class = |class: &str| -> BTreeSet<&str> {
        let matching = keys.iter().filter(|key| key.class_name().contains(class));
        matching.map(Named::name).collect()
    };
    if of_class("TTree").is_empty() {
        let advice = if !of_class("RNTuple").is_empty() {
            "it has an RNTuple, which cannot be read. With uproot, make a TTree with `mktree`, or write Parquet"
        } else {
            "trees inside directories cannot be read"
        };
        return Err(Error::in_file(
            path,
            format!("has no TTree at its top level; {advice}"),
        ));
    }
    let (mut trees, mut listing) = (Vec::new(), Vec::new());
    for tree_name in of_class("TTree") {
        // Another tree's branches may be beyond the library, and must not stand in the way.
        if name.is_some_and(|name| name.trim_matches('/') != tree_name) {
            listing.push((tree_name.to_owned(), Vec::new()));
            trees.push(None);
            continue;
        }
        let tree = guarded(path, FORMAT, || file.get_tree(tree_name))?;
        let branches = tree.branches().map(|branch| branch.name().to_owned());
        listing.push((tree_name.to_owned(), branches.collect()));
        trees.push(Some(tree));
    }
    let chosen = trees.swap_remove(choose(path, &listing, name, expected)?);
    let tree = chosen.ok_or_else(|| unreadable(path, FORMAT, "the tree is missing"))?;
    let fields = guarded(path, FORMAT, || {
        Ok::<_, Infallible>(tree.branches().map(field).collect())
    })?;
    let source = RootSource {
        path: path.to_owned(),
        tree,
        zstd,
    };
    Ok(Table::new(path, fields, Attributes::new(), source))
}

/// Returns up to the given number of a branch's next values.
type Cursor<'a> = Box<dyn FnMut(usize) -> Unpacked<Column<'static>> + 'a>;
type OpenCursor = for<'a> fn(&'a RootSource, &'a Branch) -> Cursor<'a>;
type Unpacked<T> = std::result::Result<T, String>;

fn cursor<'a, Stored, Value>(source: &'a RootSource, branch: &'a Branch) -> Cursor<'a>
where
    Stored: UnmarshalerInto<Item = Stored> + 'static,
    Value: From<Stored>,
    Column<'static>: From<Vec<Value>>,
{
    let beyond_the_library = |baskets: &Vec<baskets::Basket>| {
        source.zstd
            || baskets
                .iter()
                .any(|basket| basket.has_several_blocks(size_of::<Stored>()))
    };
    let unpack = |basket: baskets::Basket| -> Unpacked<Vec<Stored>> {
        let bytes = basket
            .read(&source.path)
            .map_err(|cause| cause.to_string())?;
        let mut buffer = RBuffer::new(&bytes, 0);
        let entries = (0..basket.entries).map(|_| buffer.read_object_into::<Stored>());
        entries
            .map(|entry| entry.map_err(|cause| cause.to_string()))
            .collect()
    };
    let mut values: Box<dyn Iterator<Item = Unpacked<Stored>>> =
        match baskets::list(branch).filter(beyond_the_library) {
            None => Box::new(branch.as_iter_unchecked().map(Ok)),
            Some(baskets) => Box::new(baskets.into_iter().map(unpack).flat_map(|basket| {
                let failure = basket.as_ref().err().cloned().map(Err);
                basket.into_iter().flatten().map(Ok).chain(failure)
            })),
        };
    Box::new(move |rows| {
        let next = values
            .by_ref()
            .take(rows)
            .map(|value| value.map(Value::from));
        next.collect::<Unpacked<Vec<_>>>().map(Column::from)
    })
}

fn reading(branch: &Branch) -> std::result::Result<(Kind, OpenCursor), String> {
    Ok(match branch.item_type_name().as_str() {
        "bool" => (Kind::Bool, cursor::<bool, bool>),
        "int8_t" => (Kind::I32, cursor::<i8, i32>),
        "uint8_t" => (Kind::I32, cursor::<u8, i32>),
        "int16_t" => (Kind::I32, cursor::<i16, i32>),
        "uint16_t" => (Kind::I32, cursor::<u16, i32>),
        "int32_t" => (Kind::I32, cursor::<i32, i32>),
        "uint32_t" => (Kind::I64, cursor::<u32, i64>),
        "int64_t" => (Kind::I64, cursor::<i64, i64>),
        "uint64_t" => (Kind::U64, cursor::<u64, u64>),
        "float" => (Kind::F32, cursor::<f32, f32>),
        "double" => (Kind::F64, cursor::<f64, f64>),
        "char*" => (Kind::Text, cursor::<String, String>),
        other => {
            return Err(format!(
                "has the type `{other}`, not one number in each row"
            ));
        }
    })
}

fn field(branch: &Branch) -> Field {
    Field {
        name: branch.name().to_owned(),
        kind: reading(branch).map(|(kind, _)| kind),
    }
}

impl Source for RootSource {
    fn scan(
        &self,
        _: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let branches: Vec<&Branch> = self.tree.branches().collect();
        let mut cursors = guarded(&self.path, FORMAT, || {
            let open =
                |&at: &usize| reading(branches[at]).map(|(_, open)| open(self, branches[at]));
            wanted
                .iter()
                .map(open)
                .collect::<std::result::Result<Vec<_>, _>>()
        })?;
        for first in (0..self.rows()).step_by(BATCH_ROWS) {
            let rows = (self.rows() - first).min(BATCH_ROWS as u64) as usize;
            let columns = guarded(&self.path, FORMAT, || {
                let columns = cursors
                    .iter_mut()
                    .map(|next| next(rows))
                    .collect::<Unpacked<Vec<_>>>()?;
                let complete =
                    !columns.is_empty() && columns.iter().all(|column| column.len() == rows);
                complete
                    .then_some(columns)
                    .ok_or_else(|| "a branch has fewer entries than its tree".to_owned())
            })?;
            each(Batch::new(first, columns))?;
        }
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.tree.entries().max(0) as u64
    }
}
