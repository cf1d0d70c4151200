//! What became of a table's rows.

use super::audit::neutrino::NeutrinoCounts;
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct RowCounts {
    pub(super) rows: u64,
    pub(super) removed_by_cut: u64,
    pub(super) events: u64,
    /// Events whose q² or mass is not physical.
    pub(super) outside_range: u64,
    pub(super) skipped_by_cause: BTreeMap<&'static str, u64>,
    /// The place and the fault of the first bad row.
    pub(super) first_skipped: Option<String>,
    /// The same of the first cell that the cut took as NaN, although it holds something.
    pub(super) unreadable_in_cut: Option<String>,
    /// Candidates whose true values are no physical point, with the place and the fault of the first.
    pub(super) unphysical_truths: u64,
    pub(super) first_unphysical_truth: Option<String>,
    /// The rows that would have shown a light lepton, had a cut on q² not removed them.
    pub(super) cut_at_low_q2: u64,
    pub(super) neutrinos: NeutrinoCounts,
}

impl RowCounts {
    pub(super) fn skipped(&self) -> u64 {
        self.skipped_by_cause.values().sum()
    }
}
