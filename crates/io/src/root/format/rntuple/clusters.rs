//! The page lists: which pages hold each column in each cluster of rows.

use super::super::bytes::Bytes;
use super::super::fault::{Parsed, require, verify_checksum};
use super::envelopes::{Anchor, Link, Locator, Role, list, records};

const IS_SHARDED: u64 = 1;

pub(super) struct Cluster {
    pub(super) first_row: u64,
    pub(super) rows: u64,
    /// The pages of each column, unless another one stands in for it here. The columns that were
    /// added after this cluster are missing.
    pub(super) columns: Vec<Option<Vec<Page>>>,
}

pub(super) struct Page {
    pub(super) elements: usize,
    pub(super) has_checksum: bool,
    pub(super) locator: Locator,
}

/// All clusters in the order of their rows, from the footer's list of groups.
pub(super) fn read(
    anchor: &Anchor,
    footer: &mut Bytes,
    header_checksum: u64,
) -> Parsed<Vec<Cluster>> {
    let group = |bytes: &mut Bytes| {
        let _rows_and_clusters = bytes.take(20)?;
        Link::read(bytes)
    };
    let (mut clusters, mut next_row) = (Vec::new(), 0u64);
    for link in records(footer, group)? {
        let envelope = anchor.envelope(link, Role::PageList)?;
        let mut bytes = envelope.payload();
        verify_checksum(header_checksum, bytes.little(8)?, "an RNTuple's header")?;
        let summary =
            |bytes: &mut Bytes| Ok((bytes.little(8)?, bytes.little(7)?, bytes.little(1)?));
        let summaries = records(&mut bytes, summary)?;
        let (pages, _) = list(&mut bytes, |bytes| Ok(list(bytes, column_pages)?.0))?;
        require(pages.len() == summaries.len(), "a cluster has no pages")?;
        for ((first_row, rows, flags), columns) in summaries.into_iter().zip(pages) {
            let follows = first_row == next_row && flags & IS_SHARDED == 0;
            require(follows, "the clusters do not follow each other")?;
            next_row = next_row.saturating_add(rows);
            clusters.push(Cluster {
                first_row,
                rows,
                columns,
            });
        }
    }
    Ok(clusters)
}

fn column_pages(bytes: &mut Bytes) -> Parsed<Option<Vec<Page>>> {
    let (pages, mut rest) = list(bytes, |bytes| {
        let elements = bytes.little(4)? as i32;
        Ok(Page {
            elements: elements.unsigned_abs() as usize,
            has_checksum: elements < 0,
            locator: Locator::read(bytes)?,
        })
    })?;
    let is_suppressed = (rest.little(8)? as i64) < 0;
    Ok((!is_suppressed).then_some(pages))
}
