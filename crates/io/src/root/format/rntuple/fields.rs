//! Lists an RNTuple's fields as columns, and reads one value of them in each row.

use super::super::bytes::nested_name;
use super::super::dataset::{
    Array, Dataset, Described, Stored, Values, kind_with_gaps, not_scalar,
};
use super::super::fault::{Parsed, require, verify_checksum};
use super::super::numbers::Encoding;
use super::super::storage::Storage;
use super::clusters::{self, Cluster};
use super::envelopes::{Anchor, Role, frame, refuse_features, string};
use super::nested::{Container, NestedValues, Sizes};
use super::pages::{Elements, Representation};
use super::schema::{Field, Schema, Shape};
use crate::element;
use semilep_core::input::column::{Column, Kind};
use std::collections::HashMap;
use std::sync::Arc;

/// A longer string is taken for damage.
const MAX_TEXT_BYTES: u64 = 1 << 24;
/// A field within more containers than this is not read.
const MAX_CONTAINERS: usize = 8;
const UNKNOWN_COLUMN: &str = "is stored in a kind of column that is not known";

struct Data {
    anchor: Anchor,
    clusters: Vec<Cluster>,
}

pub(in super::super) fn open(storage: &Arc<Storage>, anchor: &[u8]) -> Parsed<Dataset> {
    let anchor = Anchor::read(storage, anchor)?;
    let mut schema = Schema::default();
    let header = anchor.envelope(anchor.header, Role::Header)?;
    let mut bytes = header.payload();
    refuse_features(&mut bytes)?;
    for _name_description_and_writer in 0..3 {
        string(&mut bytes)?;
    }
    schema.extend(&mut bytes)?;

    let footer = anchor.envelope(anchor.footer, Role::Footer)?;
    let mut bytes = footer.payload();
    refuse_features(&mut bytes)?;
    verify_checksum(header.checksum, bytes.little(8)?, "an RNTuple's header")?;
    let mut extension = frame(&mut bytes)?;
    if !extension.rest().is_empty() {
        schema.extend(&mut extension)?;
    }
    let clusters = clusters::read(&anchor, &mut bytes, header.checksum)?;
    Ok(Dataset {
        rows: clusters
            .last()
            .map_or(0, |last| last.first_row.saturating_add(last.rows)),
        columns: describe(&schema, &Arc::new(Data { anchor, clusters })),
        weight: 1.0,
        is_reshuffled: false,
    })
}

/// What a field takes over from those around it.
#[derive(Clone, Default)]
struct Surroundings<'a> {
    name: String,
    is_member: bool,
    /// From the outermost inwards.
    containers: Vec<Container>,
    /// The type of the outermost container that may hold several items.
    array_type: Option<&'a str>,
}

fn describe(schema: &Schema, data: &Arc<Data>) -> Vec<Described> {
    let mut columns_of = HashMap::<usize, Vec<usize>>::new();
    let own = schema.columns.iter().map(|column| column.field).enumerate();
    for (column, field) in own.chain(schema.aliases.iter().copied()) {
        columns_of.entry(field).or_default().push(column);
    }
    // The records, wrappers and containers so far. A field comes after its parent.
    let mut outer = HashMap::<usize, Surroundings>::new();
    let mut described = Vec::new();
    for (index, field) in schema.fields.iter().enumerate() {
        let parent = schema.fields.get(field.parent);
        let mut around = match outer.get(&field.parent) {
            _ if field.parent == index => Surroundings {
                name: field.name.clone(),
                ..Surroundings::default()
            },
            None => continue,
            // What a wrapper or a container holds, and a base class, have no name of their own.
            Some(whole)
                if field.name.starts_with(':')
                    || parent.is_some_and(|parent| parent.shape != Shape::Record) =>
            {
                whole.clone()
            }
            Some(whole) => Surroundings {
                name: nested_name(&whole.name, '.', &field.name),
                is_member: true,
                ..whole.clone()
            },
        };
        let columns = columns_of.get(&index).map_or(&[][..], Vec::as_slice);
        let container = container(field, columns, schema);
        if let Some(container) = container.filter(|_| around.containers.len() < MAX_CONTAINERS) {
            if !matches!(container, Container::Optional(_)) {
                around.array_type.get_or_insert(type_name(field));
            }
            around.containers.push(container);
        } else if !columns.is_empty() || ![Shape::Record, Shape::Plain].contains(&field.shape) {
            let stored = StoredField::new(field, columns, around.containers, schema, data);
            let (stored, array) = match around.array_type {
                Some(name) => (Err(not_scalar(name)), stored.ok()),
                None => (stored.and_then(|stored| stored.element(&[])), None),
            };
            described.push(Described {
                array: array.map(|array| Box::new(array) as _),
                ..Described::new(around.name, around.is_member, stored)
            });
            continue;
        }
        outer.insert(index, around);
    }
    described
}

fn type_name(field: &Field) -> &str {
    match field.type_name.as_str() {
        "" => "collection",
        named => named,
    }
}

fn representation(column: usize, schema: &Schema) -> Option<Representation> {
    let physical = schema.columns.get(column)?;
    Some(Representation {
        column,
        layout: physical.layout?,
        first_element: physical.first_element,
    })
}

fn container(field: &Field, columns: &[usize], schema: &Schema) -> Option<Container> {
    let index =
        |&column: &usize| representation(column, schema).filter(|found| found.layout.is_index);
    let index: Vec<_> = columns.iter().map(index).collect::<Option<_>>()?;
    let mut optional_types = ["std::optional<", "std::unique_ptr<"].into_iter();
    match (&field.shape, index.is_empty()) {
        (Shape::Array(length), true) => Some(Container::Array(*length)),
        (Shape::Collection, false)
            if optional_types.any(|name| field.type_name.starts_with(name)) =>
        {
            Some(Container::Optional(index))
        }
        (Shape::Collection, false) => Some(Container::Collection(index)),
        _ => None,
    }
}

#[derive(Clone)]
struct StoredField {
    data: Arc<Data>,
    kind: Kind,
    /// Its numbers, or the index of its text.
    main: Vec<Representation>,
    letters: Vec<Representation>,
    /// Those that it lies in, each with the position that is read.
    containers: Vec<(Container, usize)>,
}

impl StoredField {
    fn new(
        field: &Field,
        columns: &[usize],
        containers: Vec<Container>,
        schema: &Schema,
        data: &Arc<Data>,
    ) -> Result<Self, String> {
        let type_name = type_name(field);
        let is_count = type_name.starts_with("ROOT::RNTupleCardinality<");
        let kind = match type_name.trim_start_matches("std::") {
            _ if field.shape != Shape::Plain => return Err(not_scalar(type_name)),
            _ if is_count => Kind::I64,
            "bool" => Kind::Bool,
            "char" | "byte" | "int8_t" | "uint8_t" | "int16_t" | "uint16_t" | "int32_t" => {
                Kind::I32
            }
            "uint32_t" | "int64_t" => Kind::I64,
            "uint64_t" => Kind::U64,
            "float" => Kind::F32,
            "double" => Kind::F64,
            "string" => Kind::Text,
            _ => return Err(not_scalar(type_name)),
        };
        let (mut main, mut letters) = (Vec::new(), Vec::new());
        for &column in columns {
            let suits = |Representation { layout, .. }: &Representation| {
                layout.encoding.is_real() == matches!(kind, Kind::F32 | Kind::F64)
                    && (kind == Kind::Text || layout.is_index == is_count)
            };
            let known = representation(column, schema)
                .filter(suits)
                .ok_or(UNKNOWN_COLUMN)?;
            let is_letters = kind == Kind::Text && !known.layout.is_index;
            if is_letters { &mut letters } else { &mut main }.push(known);
        }
        // The zeros before a late column are known only where it has one element for each row.
        let inner_indices = containers
            .iter()
            .skip(1)
            .flat_map(|container| match container {
                Container::Optional(index) | Container::Collection(index) => &index[..],
                Container::Array(_) => &[],
            });
        let mut inner = inner_indices.chain(&main);
        if !containers.is_empty() && inner.any(|column| column.first_element > 0) {
            return Err("is within an array, and was added while the table was written".to_owned());
        }
        Ok(Self {
            data: data.clone(),
            kind,
            main,
            letters,
            containers: containers
                .into_iter()
                .map(|container| (container, 0))
                .collect(),
        })
    }

    /// The length of each dimension, unless it varies.
    fn lengths(&self) -> Vec<Option<usize>> {
        let length = |(container, _): &(Container, usize)| match container {
            Container::Optional(_) => None,
            Container::Collection(_) => Some(None),
            Container::Array(length) => Some(Some(*length)),
        };
        self.containers.iter().filter_map(length).collect()
    }

    /// uproot makes every column of a Parquet table optional. One with as many values as rows keeps
    /// its type, and so its last digits.
    fn may_be_missing(&self) -> bool {
        let is_full = |cluster: &Cluster| {
            let columns = self
                .main
                .iter()
                .filter_map(|main| cluster.columns.get(main.column));
            let pages = columns.flatten().flatten();
            pages.map(|page| page.elements as u64).sum::<u64>() == cluster.rows
        };
        let mut containers = self.containers.iter();
        if containers.all(|(container, _)| matches!(container, Container::Array(_))) {
            return false;
        }
        !self.lengths().is_empty() || !self.data.clusters.iter().all(is_full)
    }
}

impl Array for StoredField {
    fn dimensions(&self) -> usize {
        self.lengths().len()
    }

    fn element(&self, indices: &[usize]) -> Result<Box<dyn Stored>, String> {
        element::check(indices, &self.lengths())?;
        let mut element = self.clone();
        let levels = element.containers.iter_mut();
        let levels = levels.filter(|(container, _)| !matches!(container, Container::Optional(_)));
        levels
            .zip(indices)
            .for_each(|((_, position), &index)| *position = index);
        Ok(Box::new(element))
    }
}

impl Stored for StoredField {
    fn kind(&self) -> Kind {
        if self.may_be_missing() {
            kind_with_gaps(self.kind)
        } else {
            self.kind
        }
    }

    fn values(&self) -> Parsed<Box<dyn Values + '_>> {
        let Data { anchor, clusters } = &*self.data;
        let main = Elements::new(anchor, clusters, &self.main, self.containers.is_empty())?;
        let innermost: Box<dyn Values> = match self.kind {
            Kind::Text => Box::new(Texts {
                lengths: main,
                letters: Elements::new(anchor, clusters, &self.letters, false)?,
            }),
            kind => Box::new(Numbers(main, kind)),
        };
        if self.containers.is_empty() {
            return Ok(innermost);
        }
        let level = |(depth, (container, position)): (usize, &(Container, usize))| {
            let sizes = match container {
                Container::Optional(index) | Container::Collection(index) => {
                    Sizes::Stored(Elements::new(anchor, clusters, index, depth == 0)?)
                }
                Container::Array(length) => Sizes::Fixed(*length),
            };
            Ok((sizes, *position))
        };
        Ok(Box::new(NestedValues {
            levels: self
                .containers
                .iter()
                .enumerate()
                .map(level)
                .collect::<Parsed<_>>()?,
            innermost,
            stored_kind: self.kind,
            may_be_missing: self.may_be_missing(),
        }))
    }
}

struct Numbers<'a>(Elements<'a>, Kind);

impl Values for Numbers<'_> {
    fn some(&mut self, most: usize) -> Parsed<Column<'static>> {
        let Self(elements, kind) = self;
        let stored = elements.some(most)?;
        let zero = match kind {
            Kind::F32 | Kind::F64 => Encoding::Double,
            _ => Encoding::Unsigned,
        };
        let encoding = stored.layout.map_or(zero, |layout| layout.encoding);
        Ok(encoding.decode(&stored.words, *kind))
    }
}

struct Texts<'a> {
    lengths: Elements<'a>,
    letters: Elements<'a>,
}

impl Values for Texts<'_> {
    fn some(&mut self, most: usize) -> Parsed<Column<'static>> {
        let lengths = self.lengths.some(most)?.words;
        let text = |length: u64| {
            require(length <= MAX_TEXT_BYTES, "a string is longer than 16 MiB")?;
            let mut bytes = Vec::new();
            while bytes.len() < length as usize {
                let letters = self.letters.some(length as usize - bytes.len())?.words;
                bytes.extend(letters.into_iter().map(|letter| letter as u8));
            }
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        lengths
            .into_iter()
            .map(text)
            .collect::<Parsed<Vec<_>>>()
            .map(Column::from)
    }
}
