//! What the leaves of a branch hold, and where each lies in an entry.

use super::super::bytes::name;
use super::super::dataset::not_scalar;
use super::super::fault::Parsed;
use super::arrays::Extent;
use super::entries::{Anchor, Slot};
use super::objects::{Object, named, skip_pointer, versioned};
use super::scalars::{STATUS_BITS, Scalar};
use super::streamers::{COUNTED_ARRAY, FIXED_ARRAY, Members, OBJECT, Streamers, TSTRING};

/// A member's `std::string` begins with a byte count and a version.
const STD_STRING_HEADER_BYTES: usize = 6;
/// A vector begins with a byte count, a version and the number of its items.
const VECTOR_HEADER_BYTES: usize = 10;

/// A leaf's place, or why it has no single value.
pub(super) type Placed = Result<Slot, NotScalar>;

pub(super) struct NotScalar {
    pub(super) reason: String,
    /// Where its numbers are, if it is an array whose elements can be read.
    pub(super) extent: Option<Box<Extent>>,
}

impl NotScalar {
    fn of_type(type_name: &str, extent: Option<Extent>) -> Self {
        let (reason, extent) = (not_scalar(type_name), extent.map(Box::new));
        Self { reason, extent }
    }
}

impl From<String> for NotScalar {
    fn from(reason: String) -> Self {
        Self {
            reason,
            extent: None,
        }
    }
}

struct Leaf {
    name: String,
    content: Content,
    /// In bytes, unless it varies.
    size: Option<usize>,
}

enum Content {
    Number(Scalar),
    Text,
    Other {
        type_name: String,
        array: Option<Extent>,
    },
}

/// The dimensions in a title such as `x[n][3]`, if those that are fixed hold `length` numbers.
fn dimensions(title: &str, is_counted: bool, length: usize) -> Option<Vec<Option<usize>>> {
    let brackets = title
        .split('[')
        .skip(1)
        .filter_map(|rest| rest.split_once(']'));
    // A `Double32_t` has its range in brackets too.
    let lengths = brackets.filter(|(inner, _)| !inner.contains(','));
    let lengths: Vec<_> = lengths
        .map(|(inner, _)| inner.trim().parse().ok())
        .collect();
    let mut fixed = lengths.iter().skip(is_counted.into());
    let product = fixed.try_fold(1usize, |product, length| product.checked_mul((*length)?));
    (product == Some(length) && lengths.first()?.is_none() == is_counted).then_some(lengths)
}

impl Leaf {
    /// Some writers do not describe the classes of leaves. Each begins with a `TLeaf`, which is the
    /// same in all versions of ROOT since 5.
    fn read(object: Object) -> Parsed<Self> {
        let (_, mut derived) = versioned(&mut { object.bytes })?;
        let (_, mut leaf) = versioned(&mut derived)?;
        let (own_name, title) = named(&mut leaf)?;
        let (own_name, title, length) = (name(own_name), name(title), leaf.big_size(4)?);
        let _width_offset_and_is_range = leaf.take(9)?;
        let (unsigned, is_counted) = (leaf.big(1)? != 0, skip_pointer(&mut leaf)?);
        let other = |type_name| Content::Other {
            type_name,
            array: None,
        };
        let array = |scalar: Scalar, length_name: String| Content::Other {
            type_name: format!("{}[{length_name}]", scalar.type_name),
            array: dimensions(&title, is_counted, length)
                .map(|lengths| Extent::alone(scalar, lengths)),
        };
        let (content, size) = match Scalar::of_leaf(object.class, unsigned, &title) {
            Some(scalar) if is_counted => (array(scalar, String::new()), None),
            Some(scalar) if length == 1 => (Content::Number(scalar), Some(scalar.width)),
            Some(scalar) => (
                array(scalar, length.to_string()),
                length.checked_mul(scalar.width),
            ),
            None if object.class == b"TLeafC" => (Content::Text, None),
            None if object.class == b"TLeafObject" => (other(title), None),
            None => (other(name(object.class)), None),
        };
        Ok(Self {
            name: own_name,
            content,
            size,
        })
    }
}

/// The leaves of a plain `TBranch` by name. Each entry holds them one after another.
pub(super) fn leaf_list(leaves: &[Object]) -> Parsed<Vec<(String, Placed)>> {
    let leaves = leaves.iter().map(|&leaf| Leaf::read(leaf));
    let leaves = leaves.collect::<Parsed<Vec<_>>>()?;
    // The size of the leaves that came before, while none of them varies.
    let passed = |sum: &mut Option<usize>, leaf: &Leaf| {
        let with_leaf = sum
            .zip(leaf.size)
            .and_then(|(sum, size)| sum.checked_add(size));
        Some(std::mem::replace(sum, with_leaf))
    };
    let before = leaves.iter().scan(Some(0), passed);
    let mut after: Vec<_> = leaves.iter().rev().scan(Some(0), passed).collect();
    after.reverse();
    let placed = leaves.iter().zip(before.zip(after));
    Ok(placed
        .map(|(leaf, around)| (leaf.name.clone(), leaf.content.between(around)))
        .collect())
}

impl Content {
    /// Its place among other leaves, of which the sizes are given unless they vary.
    fn between(&self, (before, after): (Option<usize>, Option<usize>)) -> Placed {
        Ok(match (self, before, after) {
            (Self::Other { type_name, array }, ..) => {
                let placed = |array: Extent| {
                    let (before, is_fixed) = (before?, !array.lengths.contains(&None));
                    (is_fixed || after.is_some()).then_some(Extent {
                        before,
                        after,
                        ..array
                    })
                };
                return Err(NotScalar::of_type(
                    type_name,
                    array.clone().and_then(placed),
                ));
            }
            (&Self::Number(scalar), Some(offset), Some(after)) => Slot::Regular {
                scalar,
                offset,
                entry_size: offset.saturating_add(scalar.width).saturating_add(after),
            },
            (&Self::Number(scalar), Some(offset), None) => {
                Slot::Number(scalar, Anchor::AfterStart(offset))
            }
            (&Self::Number(scalar), None, Some(after)) => Slot::Number(
                scalar,
                Anchor::BeforeEnd(after.saturating_add(scalar.width)),
            ),
            (Self::Text, Some(before), Some(after)) => Slot::Text { before, after },
            _ => {
                let reason = "cannot be found among the leaves of varying size in its branch";
                return Err(reason.to_owned().into());
            }
        })
    }
}

/// What a `TBranchElement` without branches of its own holds: a member, or a whole object.
pub(super) fn element(
    streamers: &Streamers,
    branch: &Members,
    in_collection: bool,
) -> Parsed<Placed> {
    let class = branch.text("fClassName")?;
    let mut fixed_lengths = Vec::new();
    let (type_name, title, code, header) = match usize::try_from(branch.number("fID")? as i32) {
        Err(_) => (name(class), "", 0, 0),
        Ok(index) => {
            let (version, checksum) = (branch.number("fClassVersion")?, branch.number("fCheckSum"));
            let Some(member) = streamers.element(class, version, checksum.unwrap_or(0), index)
            else {
                return Ok(Err(format!(
                    "belongs to the class `{}`, which the file does not describe",
                    name(class)
                )
                .into()));
            };
            let code = branch.number("fStreamerType")?;
            fixed_lengths.extend(member.dimensions.iter().copied().map(Some));
            let header = if code == TSTRING {
                0
            } else {
                STD_STRING_HEADER_BYTES
            };
            (member.full_type_name(), member.title.as_str(), code, header)
        }
    };
    Ok(match (Scalar::of_code(code, title), type_name.as_str()) {
        (scalar, _) if in_collection => {
            let scalar = scalar.filter(|_| code != STATUS_BITS);
            let extent = scalar.map(|scalar| Extent::alone(scalar, vec![None]));
            Err(NotScalar::of_type(&format!("{type_name}[]"), extent))
        }
        (Some(scalar), _) if code == STATUS_BITS => Ok(Slot::Number(scalar, Anchor::AfterStart(0))),
        (Some(scalar), _) => Ok(Slot::Regular {
            scalar,
            offset: 0,
            entry_size: scalar.width,
        }),
        (None, "string" | "TString") => Ok(Slot::Text {
            before: header,
            after: 0,
        }),
        (None, _) => {
            let extent = member_array(&type_name, title, code, fixed_lengths);
            Err(NotScalar::of_type(&type_name, extent))
        }
    })
}

/// Where the numbers are in a member or a whole object that is an array or a vector of them.
fn member_array(
    type_name: &str,
    title: &str,
    code: u64,
    fixed_lengths: Vec<Option<usize>>,
) -> Option<Extent> {
    match code {
        FIXED_ARRAY..COUNTED_ARRAY => {
            let scalar = Scalar::of_code(code - FIXED_ARRAY, title)?;
            (!fixed_lengths.is_empty()).then(|| Extent::alone(scalar, fixed_lengths))
        }
        _ if !fixed_lengths.is_empty() => None,
        // One byte says whether the pointer is set.
        COUNTED_ARRAY..OBJECT => Some(Extent {
            before: 1,
            ..Extent::alone(Scalar::of_code(code - COUNTED_ARRAY, title)?, vec![None])
        }),
        _ => Some(Extent {
            before: VECTOR_HEADER_BYTES,
            follows_count: true,
            ..Extent::alone(Scalar::of_vector(type_name)?, vec![None])
        }),
    }
}
