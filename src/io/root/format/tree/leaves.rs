//! What the leaves of a branch hold, and where each lies in an entry.

use super::super::bytes::name;
use super::super::dataset::not_scalar;
use super::super::fault::Parsed;
use super::entries::{Anchor, Slot};
use super::objects::{Object, named, skip_pointer, versioned};
use super::scalars::{STATUS_BITS, Scalar};
use super::streamers::{Members, Streamers, TSTRING};

/// A member's `std::string` begins with a byte count and a version.
const STD_STRING_HEADER_BYTES: usize = 6;

/// A leaf's place, or why it has no single value.
pub(super) type Placed = Result<Slot, String>;

struct Leaf {
    name: String,
    content: Content,
    /// In bytes, unless it varies.
    size: Option<usize>,
}

enum Content {
    Number(Scalar),
    Text,
    Other { type_name: String },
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
        let other = |type_name| Content::Other { type_name };
        let (content, size) = match Scalar::of_leaf(object.class, unsigned, &title) {
            Some(scalar) if is_counted => (other(format!("{}[]", scalar.type_name)), None),
            Some(scalar) if length == 1 => (Content::Number(scalar), Some(scalar.width)),
            Some(scalar) => (
                other(format!("{}[{length}]", scalar.type_name)),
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
            (Self::Other { type_name }, ..) => return Err(not_scalar(type_name)),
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
                return Err(
                    "cannot be found among the leaves of varying size in its branch".into(),
                );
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
    let (type_name, title, code, header) = match usize::try_from(branch.number("fID")? as i32) {
        Err(_) => (name(class), "", 0, 0),
        Ok(index) => {
            let (version, checksum) = (branch.number("fClassVersion")?, branch.number("fCheckSum"));
            let Some(member) = streamers.element(class, version, checksum.unwrap_or(0), index)
            else {
                return Ok(Err(format!(
                    "belongs to the class `{}`, which the file does not describe",
                    name(class)
                )));
            };
            let code = branch.number("fStreamerType")?;
            let header = if code == TSTRING {
                0
            } else {
                STD_STRING_HEADER_BYTES
            };
            (member.full_type_name(), member.title.as_str(), code, header)
        }
    };
    Ok(match (Scalar::of_code(code, title), type_name.as_str()) {
        _ if in_collection => Err(not_scalar(&format!("{type_name}[]"))),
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
        (None, _) => Err(not_scalar(&type_name)),
    })
}
