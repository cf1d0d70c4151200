//! What was read, what was assumed, what was skipped, and what looked wrong.

use super::audit::Audited;
use super::charges::{ChargeTally, ChargeTerms};
use super::counts::RowCounts;
use super::discriminant::Discriminant;
use semilep_core::error::{Error, Result};
use semilep_core::events::Events;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The two-sided probability of 3σ.
const ALARMING_P_VALUE: f64 = 0.0027;

/// What a pass over an [`EventSource`](super::EventSource) found: the numbers of events and of
/// skipped rows, and the sinχ terms of each lepton charge.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct InputSummary {
    #[doc(hidden)]
    pub files: Vec<String>,
    /// The rows of each of the files, before the cut.
    #[doc(hidden)]
    pub file_rows: Vec<u64>,
    #[doc(hidden)]
    pub friends: Vec<String>,
    #[doc(hidden)]
    pub from_four_vectors: bool,
    #[doc(hidden)]
    pub weighted: bool,
    /// The weight's column or expression.
    #[doc(hidden)]
    pub weight: Option<String>,
    #[doc(hidden)]
    pub cut: Option<String>,
    #[doc(hidden)]
    pub rows: u64,
    pub(crate) removed_by_cut: u64,
    #[doc(hidden)]
    pub events: u64,
    /// Events that were kept, although their q² or mass is not physical.
    #[doc(hidden)]
    pub outside_range: u64,
    pub(crate) skipped: u64,
    pub(crate) skipped_by_cause: BTreeMap<&'static str, u64>,
    pub(crate) charges: Vec<ChargeTerms>,
    /// That the charges' sinχ terms would differ this much by chance.
    pub(crate) charges_p_value: Option<f64>,
    /// With the mistakes that the checks found, which a fit refuses.
    #[doc(hidden)]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) audit: Arc<Audited>,
}

impl InputSummary {
    #[doc(hidden)]
    pub fn alarms(&self) -> &[crate::checks::Alarm] {
        &self.audit.alarms
    }

    /// The number of events that were read and kept.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// The number of bad rows that were skipped.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    pub(crate) fn charges_disagree(&self) -> bool {
        self.charges_p_value.is_some_and(|p| p < ALARMING_P_VALUE)
    }
}

/// Completes an [`InputSummary`] chunk by chunk.
#[derive(Default)]
pub(super) struct Tally {
    summary: InputSummary,
    is_sample: bool,
    charges: ChargeTally,
    first_skipped: Option<String>,
    unreadable_in_cut: Option<String>,
}

impl Tally {
    /// `summary` holds what is known before any row is read. Only a sample has a distribution to check.
    pub(super) fn new(summary: InputSummary, is_sample: bool) -> Self {
        Self {
            summary,
            is_sample,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, events: &Events) {
        if self.is_sample {
            self.charges.add(events);
        }
    }

    /// Ends the table called `name`.
    pub(super) fn add_counts(&mut self, name: &str, counts: RowCounts) {
        let summary = &mut self.summary;
        if !summary.files.is_empty() {
            summary.file_rows.push(counts.rows);
        }
        summary.rows += counts.rows;
        summary.removed_by_cut += counts.removed_by_cut;
        summary.events += counts.events;
        summary.outside_range += counts.outside_range;
        summary.skipped += counts.skipped();
        for (cause, rows) in counts.skipped_by_cause {
            *summary.skipped_by_cause.entry(cause).or_default() += rows;
        }
        for (first, found) in [
            (&mut self.first_skipped, counts.first_skipped),
            (&mut self.unreadable_in_cut, counts.unreadable_in_cut),
        ] {
            *first = first
                .take()
                .or(found.map(|fault| format!("{name}: {fault}")));
        }
    }

    fn check_not_empty(&self, discriminant: Option<&Discriminant>) -> Result<()> {
        let InputSummary {
            files,
            rows,
            removed_by_cut,
            ..
        } = &self.summary;
        if *rows == 0 && !files.is_empty() {
            return Err(Error::input(format!(
                "{}: there are no events",
                files.join(", ")
            )));
        }
        if *rows > 0 && removed_by_cut == rows {
            let hint = self
                .unreadable_in_cut
                .as_ref()
                .map(|cell| format!(". In {cell}"));
            let edges = discriminant.map(|Discriminant { column, .. }| {
                format!(" and has the discriminant `{column}` within its edges, which are in the file's own units")
            });
            return Err(Error::input(format!(
                "{}: none of the {rows} rows passes the cut{}{}",
                files.join(", "),
                edges.unwrap_or_default(),
                hint.unwrap_or_default()
            )));
        }
        Ok(())
    }

    pub(super) fn finish(self, discriminant: Option<&Discriminant>) -> Result<InputSummary> {
        self.check_not_empty(discriminant)?;
        let mut summary = self.summary;
        let chi2 = self.charges.chi2();
        summary.charges = self.charges.terms();
        summary.charges_p_value = chi2.map(|chi2| (-0.5 * chi2).exp());
        if let Some(first) = self.first_skipped {
            summary.warnings.push(format!(
                "skipped {} bad rows. The first is {first}",
                summary.skipped
            ));
        }
        Ok(summary)
    }
}
