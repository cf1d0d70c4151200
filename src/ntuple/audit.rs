//! Mistakes in a sample that only its rows show: events that count twice, and a forgotten weight.

use super::convert::{Chunk, Ntuple};
use super::event_numbers::{EventNumbers, mixed};
use super::unused_weights;
use crate::error::Result;
use crate::events::Event;
use std::collections::HashMap;

/// The same for an event in any format, since it looks at single precision only.
fn fingerprint(event: &Event) -> u64 {
    let pair =
        |a: f64, b: f64| u64::from((a as f32).to_bits()) << 32 | u64::from((b as f32).to_bits());
    mixed(
        mixed(0, pair(event.q2, event.m_dpi)),
        pair(event.cos_theta, event.cos_theta_l),
    )
}

/// Follows the rows of one table.
pub(super) struct TableAudit {
    numbers: EventNumbers,
    /// The position of basf2's weight if it is unused, and its range.
    weight: Option<usize>,
    weight_range: (f64, f64),
    /// The fingerprint of the first event, and the sum of all, which their order does not change.
    first: Option<u64>,
    sum: u64,
}

impl TableAudit {
    pub(super) fn of(ntuple: &Ntuple<'_>) -> Self {
        Self {
            numbers: EventNumbers::of(&ntuple.table),
            weight: unused_weights::unused_basf2_weight(ntuple),
            weight_range: (f64::INFINITY, f64::NEG_INFINITY),
            first: None,
            sum: 0,
        }
    }

    /// The positions in the table of the columns that must come last in each batch.
    pub(super) fn columns(&self) -> Vec<usize> {
        self.numbers
            .columns
            .iter()
            .copied()
            .chain(self.weight)
            .collect()
    }

    pub(super) fn add(&mut self, ntuple: &Ntuple<'_>, chunk: &Chunk<'_>) -> Result<()> {
        let mut columns = &chunk.batch.columns[..];
        if let Some((weights, others)) = self.weight.and(columns.split_last()) {
            let weights = weights.numbers();
            self.weight_range = chunk
                .rows
                .iter()
                .fold(self.weight_range, |(low, high), &row| {
                    (low.min(weights[row]), high.max(weights[row]))
                });
            columns = others;
        }
        let events = chunk.events.as_slice();
        self.first = self.first.or(events.first().map(fingerprint));
        self.sum = events
            .iter()
            .map(fingerprint)
            .fold(self.sum, u64::wrapping_add);
        let numbers = &columns[columns.len() - self.numbers.columns.len()..];
        self.numbers.add(&ntuple.table, chunk, numbers)
    }
}

/// What the tables of a sample have shown. Each kind of mistake gets one warning.
#[derive(Default)]
pub(super) struct Audit {
    /// The name of the table with each sum of fingerprints, and with each first one.
    by_sum: HashMap<u64, String>,
    by_first: HashMap<u64, String>,
    copies: Option<String>,
    unused_weights: Option<String>,
    repeats: u64,
    first_repeat: Option<String>,
    weight_range: Option<(f64, f64)>,
}

impl Audit {
    pub(super) fn add(&mut self, name: &str, ntuple: &Ntuple<'_>, found: TableAudit) {
        if let Some(first) = found.first {
            let same = self.by_sum.insert(found.sum, name.to_owned());
            let same_start = self.by_first.insert(first, name.to_owned());
            let warning = match (same, same_start) {
                (Some(other), _) => Some(format!(
                    "{other} and {name} hold the same events, which count twice and make errors too small"
                )),
                (_, Some(other)) => Some(format!(
                    "{other} and {name} begin with the same event, as a merged file and its first part do; events that count twice make errors too small"
                )),
                _ => None,
            };
            self.copies = self.copies.take().or(warning);
        }
        self.repeats += found.numbers.repeats;
        if let (None, Some(place)) = (&self.first_repeat, &found.numbers.first_repeat) {
            let columns = found.numbers.names(&ntuple.table);
            self.first_repeat = Some(format!(
                "{columns} of an earlier one, first in {name}, {place}"
            ));
        }
        if self.unused_weights.is_none() {
            // The weight may be constant in each file, and differ between them.
            let (low, high) = self.weight_range.get_or_insert(found.weight_range);
            (*low, *high) = (
                low.min(found.weight_range.0),
                high.max(found.weight_range.1),
            );
            let mut names = unused_weights::unused_weights(ntuple);
            let varying = found.weight.filter(|_| low < high);
            names.extend(varying.map(|at| ntuple.table.fields()[at].name.as_str()));
            self.unused_weights = unused_weights::warning(ntuple, &names);
        }
    }

    /// `overlap` is the warning about files whose provenance shows that they share events.
    pub(super) fn warnings(self, overlap: Option<String>) -> Vec<String> {
        let candidates = self.first_repeat.map(|first| {
            format!(
                "some events have several candidates: {} rows have the {first}. They count as independent, \
                 which makes errors too small; keep one for each event, as with ‹cut='rank == 1'›",
                self.repeats
            )
        });
        [overlap.or(self.copies), self.unused_weights, candidates]
            .into_iter()
            .flatten()
            .collect()
    }
}
