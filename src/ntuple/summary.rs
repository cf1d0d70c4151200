//! What was read, what was skipped, and what looked wrong.

use super::charges::{ChargeTally, ChargeTerms, LOWEST_MASS};
use crate::events::Events;
use crate::table::Table;
use serde::Serialize;
use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::fmt;

/// The two-sided probability of 3σ.
const ALARMING_P_VALUE: f64 = 0.0027;
/// Among this many events, that none has χ above π is no accident.
const EVENTS_FOR_HALF_RANGE: u64 = 50;

/// Bad rows by cause.
#[derive(Default)]
pub(super) struct Skipped {
    causes: BTreeMap<&'static str, u64>,
    first: Option<String>,
}

impl Skipped {
    pub(super) fn add(&mut self, cause: &'static str, describe: impl FnOnce() -> String) {
        *self.causes.entry(cause).or_default() += 1;
        self.first.get_or_insert_with(describe);
    }
}

/// What a pass over an [`EventSource`](crate::EventSource) found: the numbers of events and of
/// skipped rows, and the sinχ terms of each lepton charge.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct InputSummary {
    files: Vec<String>,
    from_four_vectors: bool,
    weighted: bool,
    events: u64,
    skipped: u64,
    skipped_by_cause: BTreeMap<&'static str, u64>,
    charges: Vec<ChargeTerms>,
    /// That the charges' sinχ terms would differ this much by chance.
    charges_p_value: Option<f64>,
    warnings: Vec<String>,
}

impl InputSummary {
    /// The number of events that were read and kept.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// The number of bad rows that were skipped.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    pub(super) fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Gathers an [`InputSummary`] chunk by chunk.
#[derive(Default)]
pub(super) struct Tally {
    events: u64,
    charges: ChargeTally,
    chi_above_pi: bool,
    is_sample: bool,
}

impl Tally {
    /// Only a sample has a distribution to check.
    pub(super) fn new(is_sample: bool) -> Self {
        Self {
            is_sample,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, events: &Events) {
        self.events += events.len() as u64;
        if self.is_sample {
            self.charges.add(events);
        }
        self.chi_above_pi = self.chi_above_pi || events.iter().any(|event| event.chi > PI + 1e-3);
    }

    pub(super) fn finish(
        self,
        files: Vec<String>,
        from_four_vectors: bool,
        weighted: bool,
        skipped: Skipped,
        mut warnings: Vec<String>,
    ) -> InputSummary {
        let total_skipped = skipped.causes.values().sum();
        if let Some(first) = skipped.first {
            warnings.push(format!(
                "skipped {total_skipped} bad rows. The first is {first}"
            ));
        }
        let chi2 = self.charges.chi2();
        let charges_p_value = chi2.map(|chi2| (-0.5 * chi2).exp());
        if let Some(chi2) = chi2.filter(|_| charges_p_value < Some(ALARMING_P_VALUE)) {
            warnings.push(format!(
                "the sinχ terms of the two lepton charges disagree (χ² = {chi2:.1} for 2 degrees of freedom). \
                 That is the mark of a missed or doubled flip of χ for ℓ⁺, which cancels the phase; see --chi-convention"
            ));
        }
        if self.is_sample && self.events >= EVENTS_FOR_HALF_RANGE && !self.chi_above_pi {
            warnings.push("no χ lies between π and 2π. An angle from an arc cosine has lost its sign, and with it the phase".to_owned());
        }
        InputSummary {
            files,
            from_four_vectors,
            weighted,
            events: self.events,
            skipped: total_skipped,
            skipped_by_cause: skipped.causes,
            charges: self.charges.terms(),
            charges_p_value,
            warnings,
        }
    }
}

impl fmt::Display for InputSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = match &self.files[..] {
            [] => "memory".to_owned(),
            [file] => file.clone(),
            files => format!("{} files", files.len()),
        };
        let weighted = if self.weighted { " weighted" } else { "" };
        let kinematics = if self.from_four_vectors {
            ", as four-vectors"
        } else {
            ""
        };
        writeln!(
            f,
            "Read {}{weighted} events from {origin}{kinematics}",
            self.events
        )?;
        if self.skipped > 0 {
            let causes = self
                .skipped_by_cause
                .iter()
                .map(|(cause, rows)| format!("{cause}: {rows}"));
            writeln!(
                f,
                "Skipped {} bad rows ({})",
                self.skipped,
                causes.collect::<Vec<_>>().join(", ")
            )?;
        }
        if self.charges.is_empty() {
            return Ok(());
        }
        let mut table = Table::new([
            "lepton",
            "events",
            "⟨sinθ sinθℓ sinχ⟩",
            "⟨cosθℓ sinθ sinθℓ sinχ⟩",
        ]);
        let mean = |value: Option<f64>, error: Option<f64>| {
            value
                .zip(error)
                .map_or("none".to_owned(), |(value, error)| {
                    format!("{value:.4} ± {error:.4}")
                })
        };
        for terms in &self.charges {
            table.row([
                if terms.lepton_charge > 0 {
                    "ℓ⁺"
                } else {
                    "ℓ⁻"
                }
                .to_owned(),
                terms.events.to_string(),
                mean(terms.mean_sin_chi, terms.mean_sin_chi_error),
                mean(terms.mean_cos_l_sin_chi, terms.mean_cos_l_sin_chi_error),
            ]);
        }
        write!(
            f,
            "\nThe sinχ terms by charge, above {LOWEST_MASS} GeV\n{table}"
        )?;
        match self.charges_p_value {
            Some(p) if p < ALARMING_P_VALUE => writeln!(
                f,
                "The charges DISAGREE (p = {p:.1e}): check the flip of χ for ℓ⁺"
            ),
            Some(p) => writeln!(f, "The charges agree (p = {p:.3})"),
            None => Ok(()),
        }
    }
}
