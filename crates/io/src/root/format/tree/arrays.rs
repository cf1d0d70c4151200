//! Leaves with several numbers in each entry, of which one can be read as a column.

use super::super::dataset::{Array, Stored};
use super::super::storage::Storage;
use super::baskets::Located;
use super::entries::{Anchor, Slot, StoredLeaf};
use super::scalars::Scalar;
use crate::element;
use std::sync::Arc;

/// The numbers of an array in an entry, with the last dimension running fastest.
#[derive(Clone)]
pub(super) struct Extent {
    pub(super) scalar: Scalar,
    /// Only the first may vary from entry to entry.
    pub(super) lengths: Vec<Option<usize>>,
    /// The bytes of other things in an entry.
    pub(super) before: usize,
    /// Unknown if it varies, which it may only after an array of a fixed length.
    pub(super) after: Option<usize>,
    /// Whether the four bytes before the numbers are their count, as in a `std::vector`.
    pub(super) follows_count: bool,
}

impl Extent {
    /// An array that has an entry to itself.
    pub(super) fn alone(scalar: Scalar, lengths: Vec<Option<usize>>) -> Self {
        Self {
            scalar,
            lengths,
            before: 0,
            after: Some(0),
            follows_count: false,
        }
    }

    fn slot(&self, indices: &[usize]) -> Slot {
        let &Self {
            scalar,
            before,
            after,
            follows_count,
            ..
        } = self;
        let flatten = |index: usize, (&next, length): (&usize, &Option<usize>)| {
            index
                .saturating_mul(length.unwrap_or(1))
                .saturating_add(next)
        };
        let index = indices.iter().zip(&self.lengths).fold(0, flatten);
        let offset = index.saturating_mul(scalar.width).saturating_add(before);
        let mut lengths = self.lengths.iter();
        let size = lengths.try_fold(scalar.width, |size, length| {
            Some(size.saturating_mul((*length)?))
        });
        match (size, after) {
            (_, None) => Slot::Number(scalar, Anchor::AfterStart(offset)),
            (Some(size), Some(after)) => Slot::Regular {
                scalar,
                offset,
                entry_size: size.saturating_add(before).saturating_add(after),
            },
            (None, Some(after)) => Slot::Element {
                scalar,
                index,
                before,
                after,
                follows_count,
            },
        }
    }
}

pub(super) struct StoredArray {
    pub(super) storage: Arc<Storage>,
    pub(super) baskets: Arc<[Located]>,
    pub(super) extent: Extent,
}

impl Array for StoredArray {
    fn dimensions(&self) -> usize {
        self.extent.lengths.len()
    }

    fn element(&self, indices: &[usize]) -> Result<Box<dyn Stored>, String> {
        element::check(indices, &self.extent.lengths)?;
        Ok(Box::new(StoredLeaf {
            storage: self.storage.clone(),
            baskets: self.baskets.clone(),
            slot: self.extent.slot(indices),
        }))
    }
}
