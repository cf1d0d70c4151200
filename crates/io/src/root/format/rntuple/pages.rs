//! Reads a column's elements, page after page.

use super::super::bytes::little_endian;
use super::super::codec::unpack;
use super::super::fault::{Parsed, damaged, require};
use super::clusters::{Cluster, Page};
use super::envelopes::{Anchor, CHECKSUM_BYTES, strip_checksum};
use super::schema::Layout;
use std::ops::Range;

/// One of the columns that may store a field's elements.
#[derive(Clone, Copy)]
pub(super) struct Representation {
    pub(super) column: usize,
    pub(super) layout: Layout,
    pub(super) first_element: u64,
}

/// A run of elements within one cluster.
struct Run<'a> {
    /// Nothing for the zeros before a column was added.
    page: Option<(&'a Page, Layout)>,
    elements: usize,
    starts_cluster: bool,
}

/// Consecutive elements, and how they were stored.
pub(super) struct Words {
    pub(super) words: Vec<u64>,
    /// Nothing for the zeros before a column was added.
    pub(super) layout: Option<Layout>,
}

pub(super) struct Elements<'a> {
    anchor: &'a Anchor,
    coming: std::vec::IntoIter<Run<'a>>,
    /// The current page, unpacked.
    page: Option<(Vec<u8>, Layout)>,
    unread: Range<usize>,
    /// For an index, the sum of this page's differences, and the last end in this cluster.
    sum: u64,
    last_end: u64,
}

impl<'a> Elements<'a> {
    /// With `one_per_row`, the pages are checked against the number of rows.
    pub(super) fn new(
        anchor: &'a Anchor,
        clusters: &'a [Cluster],
        choices: &[Representation],
        one_per_row: bool,
    ) -> Parsed<Self> {
        let added_at = choices.first().map_or(0, |first| first.first_element);
        let mut runs = Vec::new();
        for cluster in clusters {
            let start = runs.len();
            let active = choices.iter().find_map(|choice| {
                Some((cluster.columns.get(choice.column)?.as_ref()?, choice.layout))
            });
            let pages = active
                .iter()
                .flat_map(|&(pages, layout)| pages.iter().map(move |page| (page, layout)));
            let mut push = |page, elements| {
                let starts_cluster = runs.len() == start;
                runs.push(Run {
                    page,
                    elements,
                    starts_cluster,
                });
            };
            if one_per_row {
                let stored: u64 = pages.clone().map(|(page, _)| page.elements as u64).sum();
                let zeros = cluster.rows.checked_sub(stored);
                let zeros =
                    zeros.filter(|&zeros| zeros <= added_at.saturating_sub(cluster.first_row));
                push(
                    None,
                    zeros.ok_or_else(|| damaged("the pages do not match the rows"))? as usize,
                );
            }
            pages.for_each(|(page, layout)| push(Some((page, layout)), page.elements));
        }
        Ok(Self {
            anchor,
            coming: runs.into_iter(),
            page: None,
            unread: 0..0,
            sum: 0,
            last_end: 0,
        })
    }

    /// Up to `most` elements. Those of an index are turned into the sizes of its collections.
    pub(super) fn some(&mut self, most: usize) -> Parsed<Words> {
        while self.unread.is_empty() {
            self.load_next()?;
        }
        let wanted = self.unread.start..self.unread.start + most.min(self.unread.len());
        self.unread.start = wanted.end;
        let Some((bytes, layout)) = &self.page else {
            let words = vec![0; wanted.len()];
            return Ok(Words {
                words,
                layout: None,
            });
        };
        let mut words = words(bytes, *layout, wanted);
        if layout.is_index {
            for word in &mut words {
                self.sum = self.sum.wrapping_add(*word);
                let end = if layout.is_split { self.sum } else { *word };
                require(end >= self.last_end, "an index runs backwards")?;
                *word = end - self.last_end;
                self.last_end = end;
            }
        }
        let layout = Some(*layout);
        Ok(Words { words, layout })
    }

    fn load_next(&mut self) -> Parsed<()> {
        let run = self
            .coming
            .next()
            .ok_or_else(|| damaged("a page is missing"))?;
        (self.page, self.unread, self.sum) = (None, 0..run.elements, 0);
        if run.starts_cluster {
            self.last_end = 0;
        }
        if let Some((page, layout)) = run.page {
            let mut locator = page.locator;
            if page.has_checksum {
                locator.size = locator.size.saturating_add(CHECKSUM_BYTES as u64);
            }
            let mut stored = self.anchor.blob(locator)?;
            if page.has_checksum {
                strip_checksum(&mut stored, "a page")?;
            }
            let size = (page.elements as u64 * layout.bits as u64).div_ceil(8);
            self.page = Some((unpack(stored, size)?, layout));
        }
        Ok(())
    }
}

/// The `wanted` elements of a page that has at least one.
fn words(page: &[u8], Layout { bits, is_split, .. }: Layout, wanted: Range<usize>) -> Vec<u64> {
    let width = bits / 8;
    if is_split {
        let mut words = vec![0; wanted.len()];
        for (place, plane) in page.chunks_exact(page.len() / width).enumerate() {
            let bytes = plane.get(wanted.clone()).unwrap_or_default();
            for (word, &byte) in words.iter_mut().zip(bytes) {
                *word |= u64::from(byte) << (8 * place);
            }
        }
        return words;
    }
    let element = |index: usize| {
        let from = page.get(index * bits / 8..).unwrap_or_default();
        let word = from
            .first_chunk()
            .map_or_else(|| little_endian(from), |word| u64::from_le_bytes(*word));
        word >> (index * bits % 8) & u64::MAX >> (64 - bits)
    };
    wanted.map(element).collect()
}
