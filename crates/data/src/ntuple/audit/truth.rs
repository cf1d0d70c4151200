//! Whether a simulation's true values are real ones, and belong to its reconstructed ones.

use super::copies::fingerprint;
use crate::checks::{Alarm, Check};
use crate::ntuple::counts::RowCounts;
use crate::ntuple::names::{CHARGE, TRUE_VARIABLES};
use semilep_core::events::{Event, Events};
use semilep_core::math::elementary::cos_sin;
use std::collections::HashMap;

const NAMES: [&str; 6] = [
    "`q2`",
    "`m_dpi`",
    "`cos_theta`",
    "`cos_theta_l`",
    "cosχ",
    "sinχ",
];
/// Even where half of the neutrinos are the wrong solution, no correlation is below 0.6.
const LEAST_CORRELATION: f64 = 0.2;
/// By so many standard deviations must a correlation lie below that.
const SIGNIFICANCE: f64 = 5.0;
const FEWEST_EVENTS: f64 = 10.0;
/// Of each table and charge.
const ENOUGH_EVENTS: f64 = 20_000.0;
/// So many true points are remembered, in the search for one that stands in for all unmatched candidates.
const REMEMBERED: usize = 20_000;
/// That point occurs this many times as often as any other, even if each true decay is reconstructed repeatedly.
const PLACEHOLDER_EXCESS: u32 = 10;

/// Σ1, Σx, Σy, Σx², Σy² and Σxy.
#[derive(Clone, Copy, Default)]
struct PairSums([f64; 6]);

impl PairSums {
    fn absorb(&mut self, more: [f64; 6]) {
        self.0
            .iter_mut()
            .zip(more)
            .for_each(|(sum, more)| *sum += more);
    }

    /// Pearson's correlation, if it is too low by Fisher's transformation.
    fn too_low(&self) -> Option<f64> {
        let [count, x, y, xx, yy, xy] = self.0;
        let spreads = [(xx, x), (yy, y)].map(|(squares, sum)| count * squares - sum * sum);
        // A reconstructed value that never varies has nothing to follow, and leaves only rounding here.
        if count < FEWEST_EVENTS || spreads[0] <= 1e-10 * count * xx {
            return None;
        }
        let is_constant = spreads[1] <= 1e-10 * count * yy;
        let correlation = if is_constant {
            0.0
        } else {
            ((count * xy - x * y) / (spreads[0] * spreads[1]).sqrt()).clamp(-1.0, 1.0)
        };
        let shortfall = (LEAST_CORRELATION.atanh() - correlation.atanh()) * (count - 3.0).sqrt();
        (shortfall > SIGNIFICANCE).then_some(correlation)
    }
}

/// For ℓ⁻ or an unknown charge, and for ℓ⁺.
#[derive(Clone, Copy, Default)]
struct Correlations([[PairSums; 6]; 2]);

impl Correlations {
    fn add(&mut self, seen: &Event, truth: &Event, charge: usize) {
        let values = |event: &Event| {
            let (cos_chi, sin_chi) = cos_sin(event.chi);
            [
                event.q2,
                event.m_dpi,
                event.cos_theta,
                event.cos_theta_l,
                cos_chi,
                sin_chi,
            ]
        };
        if self.0[charge][0].0[0] < ENOUGH_EVENTS {
            for ((sums, x), y) in self.0[charge]
                .iter_mut()
                .zip(values(seen))
                .zip(values(truth))
            {
                sums.absorb([1.0, x, y, x * x, y * y, x * y]);
            }
        }
    }

    fn alarm(&self) -> Option<Alarm> {
        let has_both = self.0.iter().all(|sums| sums[0].0[0] > 0.0);
        let of_variable = |(at, name): (usize, &str)| {
            let (correlation, leptons) = match self.0.map(|sums| sums[at].too_low()) {
                [Some(correlation), None] if has_both => (correlation, " for ℓ⁻"),
                [None, Some(correlation)] if has_both => (correlation, " for ℓ⁺"),
                [minus, plus] => (minus.or(plus)?, ""),
            };
            let relation = if correlation < -LEAST_CORRELATION {
                "is reversed against"
            } else {
                "does not follow"
            };
            Some(format!(
                "the true {name} {relation} the reconstructed one{leptons} (their correlation is {correlation:.2})"
            ))
        };
        let causes: Vec<String> = NAMES
            .into_iter()
            .enumerate()
            .filter_map(of_variable)
            .collect();
        (!causes.is_empty()).then(|| Check::TruthMismatch.alarm(causes.join(", and ")))
    }
}

#[derive(Default)]
pub(super) struct TruthAudit {
    of_table: Correlations,
    of_all: Correlations,
    mismatch_in_table: Option<Alarm>,
    /// How often each true point occurs, and how often at most one did that had to make room.
    points: HashMap<u64, u32>,
    forgotten: u32,
    unphysical: u64,
    first_unphysical: Option<String>,
}

impl TruthAudit {
    pub(super) fn add(&mut self, events: &Events) {
        let [
            Some(q2),
            Some(m_dpi),
            Some(cos_theta),
            Some(cos_theta_l),
            Some(chi),
        ] = TRUE_VARIABLES.map(|name| events.column(name))
        else {
            return;
        };
        let charges = events.column(CHARGE);
        for (row, seen) in events
            .iter()
            .enumerate()
            .filter(|(row, _)| !q2[*row].is_nan())
        {
            let truth = Event {
                q2: q2[row],
                m_dpi: m_dpi[row],
                cos_theta: cos_theta[row],
                cos_theta_l: cos_theta_l[row],
                chi: chi[row],
            };
            let charge = usize::from(charges.is_some_and(|charges| charges[row] > 0.0));
            self.of_table.add(&seen, &truth, charge);
            self.remember(&truth);
        }
    }

    fn remember(&mut self, truth: &Event) {
        if self.points.len() >= REMEMBERED {
            // Those that repeat most stay, and at least half of the room comes free.
            let mut counts: Vec<u32> = self.points.values().copied().collect();
            let median = *counts.select_nth_unstable(REMEMBERED / 2).1;
            self.points.retain(|_, count| *count > median);
            self.forgotten = self.forgotten.max(median);
        }
        // The mass is left out, since it may be known of a candidate whose lepton is not matched.
        let count = self
            .points
            .entry(fingerprint(&Event {
                m_dpi: 0.0,
                ..*truth
            }))
            .or_default();
        *count = count.saturating_add(1);
    }

    pub(super) fn end_table(&mut self, name: &str, counts: &RowCounts) {
        let of_table = std::mem::take(&mut self.of_table);
        if self.mismatch_in_table.is_none() {
            self.mismatch_in_table = of_table.alarm().map(|alarm| alarm.within(name));
        }
        for (all, more) in self
            .of_all
            .0
            .as_flattened_mut()
            .iter_mut()
            .zip(of_table.0.as_flattened())
        {
            all.absorb(more.0);
        }
        self.unphysical += counts.unphysical_truths;
        if let (None, Some(fault)) = (&self.first_unphysical, &counts.first_unphysical_truth) {
            self.first_unphysical = Some(format!("{name}: {fault}"));
        }
    }

    fn placeholders(&self) -> Option<String> {
        if let Some(first) = &self.first_unphysical {
            return Some(format!(
                "the true values of {} candidates are not physical, so they would count as unmatched. The first is {first}",
                self.unphysical
            ));
        }
        let mut counts =
            Vec::from_iter(self.points.values().copied().chain([self.forgotten.max(1)]));
        counts.sort_unstable();
        let [.., second, most] = counts[..] else {
            return None;
        };
        (most / PLACEHOLDER_EXCESS >= second)
            .then(|| format!("at least {most} candidates have the very same true q² and angles"))
    }

    pub(super) fn alarms(self) -> impl Iterator<Item = Alarm> {
        let placeholders = self
            .placeholders()
            .map(|cause| Check::PlaceholderTruth.alarm(cause));
        let mismatch = self.mismatch_in_table.or_else(|| self.of_all.alarm());
        placeholders.into_iter().chain(mismatch)
    }
}
