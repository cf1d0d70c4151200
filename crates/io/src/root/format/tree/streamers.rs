//! The file's own descriptions of its classes, and objects read by them.

use super::super::bytes::{Bytes, big_endian, name};
use super::super::fault::{Fault, Parsed, damaged, require};
use super::super::storage::Record;
use super::objects::{Object, named, skip_pointer, skip_tobject, versioned};
use super::scalars::Scalar;
use std::collections::{HashMap, HashSet};

// Type codes of `TVirtualStreamerInfo`. Those of numbers lie below `FIXED_ARRAY`.
const BASE: u64 = 0;
pub(super) const FIXED_ARRAY: u64 = 20;
pub(super) const COUNTED_ARRAY: u64 = 40;
pub(super) const OBJECT: u64 = 61;
const ANY_OBJECT: u64 = 62;
const OBJECT_POINTER: u64 = 64;
pub(super) const TSTRING: u64 = 65;
const TOBJECT: u64 = 66;
const TNAMED: u64 = 67;
const ANY_POINTER: u64 = 69;

/// Far more than a tree or branch has.
const MAX_MEMBERS: usize = 100;
const MAX_BASES: usize = 8;

/// A base or data member of a class.
pub(super) struct Element {
    name: String,
    /// The comment in the source, which holds the range of a `Double32_t`.
    pub(super) title: String,
    type_name: String,
    code: u64,
    array_length: usize,
    /// The lengths whose product is `array_length`.
    pub(super) dimensions: Vec<usize>,
    /// The member that holds the length of a counted array.
    counter: String,
}

impl Element {
    pub(super) fn full_type_name(&self) -> String {
        match self.array_length {
            0 => self.type_name.clone(),
            length => format!("{}[{length}]", self.type_name),
        }
    }

    fn read(object: Object) -> Parsed<Self> {
        let (_, mut derived) = versioned(&mut { object.bytes })?;
        if object.class == b"TStreamerSTLstring" {
            derived = versioned(&mut derived)?.1;
        }
        let (_, mut bytes) = versioned(&mut derived)?;
        let (own_name, title) = named(&mut bytes)?;
        let (code, _size, array_length) = (bytes.big(4)?, bytes.big(4)?, bytes.big_size(4)?);
        let (rank, dimensions) = (bytes.big_size(4)?, bytes.take(20)?.chunks_exact(4));
        let dimensions = dimensions.take(rank).map(|word| big_endian(word) as usize);
        let mut counter = String::new();
        if object.class == b"TStreamerBasicPointer" {
            let _counter_version = derived.big(4)?;
            counter = name(derived.string()?);
        }
        let is_base = object.class == b"TStreamerBase";
        Ok(Self {
            name: name(own_name),
            title: name(title),
            type_name: name(if is_base { own_name } else { bytes.string()? }),
            code,
            array_length,
            dimensions: dimensions.collect(),
            counter,
        })
    }
}

struct Description {
    version: u64,
    checksum: u64,
    elements: Vec<Element>,
}

pub(in super::super) struct Streamers(HashMap<Vec<u8>, Vec<Description>>);

impl Streamers {
    pub(in super::super) fn read(record: &Record) -> Parsed<Self> {
        let list = Object {
            class: b"TList",
            bytes: Bytes::new(&record.content),
        };
        let mut seen = HashSet::new();
        let mut is_new = |object: &Object| seen.insert(object.bytes.position());
        let mut describe = |info: Object| {
            require(is_new(&info), "a class is described twice")?;
            let (_, mut bytes) = versioned(&mut { info.bytes })?;
            let (class, _) = named(&mut bytes)?;
            let (checksum, version) = (bytes.big(4)?, bytes.big(4)?);
            let array = record.follow(&mut bytes)?;
            let mut elements = Vec::new();
            for element in array.map_or(Ok(Vec::new()), |array| record.items(array))? {
                let element = element.filter(&mut is_new);
                elements.push(Element::read(
                    element.ok_or_else(|| damaged("a member is missing"))?,
                )?);
            }
            let description = Description {
                version,
                checksum,
                elements,
            };
            Parsed::Ok((name(class).into_bytes(), description))
        };
        let mut classes = HashMap::<_, Vec<_>>::new();
        let infos = record.items(list)?.into_iter().flatten();
        let infos = infos.filter(|info| info.class == b"TStreamerInfo");
        // A description that makes no sense matters only if its class is needed.
        for (class, description) in infos.filter_map(|info| describe(info).ok()) {
            classes.entry(class).or_default().push(description);
        }
        Ok(Self(classes))
    }

    /// The member at `index` of a user's class. One that has no version is known by its checksum.
    pub(super) fn element(
        &self,
        class: &[u8],
        version: u64,
        checksum: u64,
        index: usize,
    ) -> Option<&Element> {
        let known = self.0.get(class)?;
        let same = known.iter().find(|known| known.checksum == checksum);
        let same = same.or_else(|| known.iter().find(|known| known.version == version));
        same?.elements.get(index)
    }

    /// The members of the part of `object` that is a `base`.
    pub(super) fn members<'a>(&'a self, mut object: Object<'a>, base: &str) -> Parsed<Members<'a>> {
        for _ in 0..MAX_BASES {
            let members = self.own_members(object)?;
            if object.class == base.as_bytes() {
                return Ok(members);
            }
            match members.0.first() {
                Some((_, Value::Object(first))) => object = *first,
                _ => break,
            }
        }
        Err(damaged(format!("a {base} is missing")))
    }

    fn own_members<'a>(&'a self, object: Object<'a>) -> Parsed<Members<'a>> {
        let (version, mut bytes) = versioned(&mut { object.bytes })?;
        let mut known = self.0.get(object.class).into_iter().flatten();
        let description = known
            .find(|known| known.version == version)
            .ok_or_else(|| {
                let class = name(object.class);
                damaged(format!(
                    "version {version} of `{}` is not described",
                    class.escape_debug()
                ))
            })?;
        let mut members = Members(Vec::new());
        for element in description.elements.iter().take(MAX_MEMBERS) {
            // What follows a member that is not understood is lost, but may well not be needed.
            let Ok(value) = members.read(element, &mut bytes) else {
                break;
            };
            members.0.push((&element.name, value));
        }
        Ok(members)
    }
}

enum Value<'a> {
    Number(u64),
    Double(f64),
    Numbers(Numbers<'a>),
    Text(&'a [u8]),
    Object(Object<'a>),
    Skipped,
}

/// An array of integers.
#[derive(Clone, Copy)]
pub(super) struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl Numbers<'_> {
    pub(super) fn get(self, index: usize) -> Option<u64> {
        self.bytes
            .chunks_exact(self.width)
            .nth(index)
            .map(big_endian)
    }
}

/// An object's members by name. Those that are objects are still unread.
pub(super) struct Members<'a>(Vec<(&'a str, Value<'a>)>);

impl<'a> Members<'a> {
    fn read(&self, element: &'a Element, bytes: &mut Bytes<'a>) -> Parsed<Value<'a>> {
        let unknown = || damaged("a member has an unknown type");
        let scalar = |code| Scalar::of_code(code, &element.title).ok_or_else(unknown);
        Ok(match element.code {
            BASE | OBJECT | ANY_OBJECT | TNAMED => {
                let object = Object {
                    class: element.type_name.as_bytes(),
                    bytes: *bytes,
                };
                versioned(bytes)?;
                Value::Object(object)
            }
            code @ ..FIXED_ARRAY => {
                let scalar = scalar(code)?;
                let word = bytes.big(scalar.width)?;
                if scalar.width == 8 && scalar.encoding.is_real() {
                    Value::Double(f64::from_bits(word))
                } else {
                    Value::Number(word)
                }
            }
            code @ FIXED_ARRAY..COUNTED_ARRAY => {
                let width = scalar(code - FIXED_ARRAY)?.width;
                bytes.skip(element.array_length.saturating_mul(width))?;
                Value::Skipped
            }
            code @ COUNTED_ARRAY..OBJECT => {
                let mut width = scalar(code - COUNTED_ARRAY)?.width;
                let mut count = self.number(&element.counter)? as usize;
                match bytes.big(1)? {
                    0 => count = 0,
                    // Old branches say so when their offsets pass 2 GB.
                    2 => width = 8,
                    _ => {}
                }
                let bytes = bytes.take(count.saturating_mul(width))?;
                Value::Numbers(Numbers { bytes, width })
            }
            OBJECT_POINTER | ANY_POINTER => skip_pointer(bytes).map(|_| Value::Skipped)?,
            TSTRING => Value::Text(bytes.string()?),
            TOBJECT => skip_tobject(bytes).map(|_| Value::Skipped)?,
            _ => return Err(unknown()),
        })
    }

    fn find(&self, member: &str) -> Option<&Value<'a>> {
        let found = self.0.iter().find(|(name, _)| *name == member);
        found.map(|(_, value)| value)
    }

    /// An integer's bits, without extending its sign.
    pub(super) fn number(&self, member: &str) -> Parsed<u64> {
        match self.find(member) {
            Some(Value::Number(number)) => Ok(*number),
            // Old trees count their entries in doubles.
            _ => self.double(member).map(|number| number as u64),
        }
    }

    pub(super) fn double(&self, member: &str) -> Parsed<f64> {
        match self.find(member) {
            Some(Value::Double(number)) => Ok(*number),
            _ => Err(missing(member)),
        }
    }

    pub(super) fn numbers(&self, member: &str) -> Parsed<Numbers<'a>> {
        match self.find(member) {
            Some(Value::Numbers(numbers)) => Ok(*numbers),
            _ => Err(missing(member)),
        }
    }

    pub(super) fn text(&self, member: &str) -> Parsed<&'a [u8]> {
        match self.find(member) {
            Some(Value::Text(text)) => Ok(text),
            _ => Err(missing(member)),
        }
    }

    pub(super) fn object(&self, member: &str) -> Parsed<Object<'a>> {
        match self.find(member) {
            Some(Value::Object(object)) => Ok(*object),
            _ => Err(missing(member)),
        }
    }

    /// `TObject::fBits`.
    pub(super) fn status_bits(&self) -> Parsed<u64> {
        skip_tobject(&mut versioned(&mut self.object("TNamed")?.bytes)?.1)
    }

    pub(super) fn name(&self) -> Parsed<String> {
        Ok(name(named(&mut self.object("TNamed")?.bytes)?.0))
    }
}

fn missing(member: &str) -> Fault {
    damaged(format!("the member `{member}` is missing"))
}
