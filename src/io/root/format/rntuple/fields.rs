//! Lists an RNTuple's fields as columns, and reads those with one value in each row.

use super::super::bytes::nested_name;
use super::super::dataset::{Dataset, Described, Stored, Values, not_scalar};
use super::super::fault::{Parsed, require, verify_checksum};
use super::super::numbers::Encoding;
use super::super::storage::Storage;
use super::clusters::{self, Cluster};
use super::envelopes::{Anchor, Role, frame, refuse_features, string};
use super::pages::{Elements, Representation};
use super::schema::{Field, Schema, Shape};
use crate::io::column::{Column, Kind};
use std::collections::HashMap;
use std::sync::Arc;

/// A longer string is taken for damage.
const MAX_TEXT_BYTES: u64 = 1 << 24;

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
    })
}

fn describe(schema: &Schema, data: &Arc<Data>) -> Vec<Described> {
    let mut columns_of = HashMap::<usize, Vec<usize>>::new();
    let own = schema.columns.iter().map(|column| column.field).enumerate();
    for (column, field) in own.chain(schema.aliases.iter().copied()) {
        columns_of.entry(field).or_default().push(column);
    }
    // The records and wrappers so far, with their names. A field comes after its parent.
    let mut outer = HashMap::<usize, (String, bool)>::new();
    let mut described = Vec::new();
    for (index, field) in schema.fields.iter().enumerate() {
        let parent = schema.fields.get(field.parent);
        let (name, is_member) = match outer.get(&field.parent) {
            _ if field.parent == index => (field.name.clone(), false),
            None => continue,
            // What a wrapper holds, and a base class, have no name of their own.
            Some(whole)
                if field.name.starts_with(':')
                    || parent.is_some_and(|parent| parent.shape == Shape::Plain) =>
            {
                whole.clone()
            }
            Some((whole, _)) => (nested_name(whole, '.', &field.name), true),
        };
        match (&field.shape, columns_of.get(&index)) {
            (Shape::Record | Shape::Plain, None) => drop(outer.insert(index, (name, is_member))),
            (_, columns) => {
                let stored =
                    StoredField::new(field, columns.map_or(&[], Vec::as_slice), schema, data);
                let stored = stored.map(|stored| Box::new(stored) as _);
                described.push(Described {
                    name,
                    is_member,
                    stored,
                });
            }
        }
    }
    described
}

struct StoredField {
    data: Arc<Data>,
    kind: Kind,
    /// Its numbers, or the index of its text.
    main: Vec<Representation>,
    letters: Vec<Representation>,
}

impl StoredField {
    fn new(
        field: &Field,
        columns: &[usize],
        schema: &Schema,
        data: &Arc<Data>,
    ) -> Result<Self, String> {
        let type_name = match field.type_name.as_str() {
            "" => "collection",
            named => named,
        };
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
            let known = schema.columns.get(column).and_then(|physical| {
                let layout = physical.layout?;
                let suits = layout.encoding.is_real() == matches!(kind, Kind::F32 | Kind::F64)
                    && (kind == Kind::Text || layout.is_index == is_count);
                let first_element = physical.first_element;
                suits.then_some(Representation {
                    column,
                    layout,
                    first_element,
                })
            });
            let known = known.ok_or("is stored in a kind of column that is not known")?;
            let is_letters = kind == Kind::Text && !known.layout.is_index;
            if is_letters { &mut letters } else { &mut main }.push(known);
        }
        let data = data.clone();
        Ok(Self {
            data,
            kind,
            main,
            letters,
        })
    }
}

impl Stored for StoredField {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn values(&self) -> Parsed<Box<dyn Values + '_>> {
        let Data { anchor, clusters } = &*self.data;
        let main = Elements::new(anchor, clusters, &self.main, true)?;
        Ok(match self.kind {
            Kind::Text => Box::new(Texts {
                lengths: main,
                letters: Elements::new(anchor, clusters, &self.letters, false)?,
            }),
            kind => Box::new(Numbers(main, kind)),
        })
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
