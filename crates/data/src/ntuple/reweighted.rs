//! What a reweighting cost in statistical power.

use super::summary::InputSummary;
use semilep_core::observer::Observer;
use serde::Serialize;

/// Below this share of effective events, a few large weights decide any result.
const POOR_EFFICIENCY: f64 = 0.05;

#[derive(Default)]
pub struct WeightSums {
    pub(super) events: u64,
    zero: u64,
    sum: f64,
    squares: f64,
    largest: f64,
}

impl WeightSums {
    pub(super) fn add(&mut self, weights: &[f64]) {
        self.events += weights.len() as u64;
        for weight in weights {
            self.zero += u64::from(*weight == 0.0);
            self.sum += weight;
            self.squares += weight * weight;
            self.largest = self.largest.max(weight.abs());
        }
    }
}

/// The outcome of a [`Reweighting`](super::Reweighting).
#[derive(Clone, Debug, Serialize)]
pub struct Reweighted {
    #[doc(hidden)]
    pub events: u64,
    #[doc(hidden)]
    pub effective_events: f64,
    pub(crate) sum_of_weights: f64,
    pub(crate) largest_weight: f64,
    pub(crate) zero_weights: u64,
    #[doc(hidden)]
    pub from: String,
    /// The new model's branching fraction over the old one's, in the masses that both cover.
    pub(crate) branching_fraction_ratio: Option<f64>,
    #[doc(hidden)]
    pub columns: Vec<String>,
    #[doc(hidden)]
    pub output: Option<String>,
    #[doc(hidden)]
    pub input: InputSummary,
    #[serde(skip)]
    pub(super) sets: Vec<Vec<f64>>,
}

impl Reweighted {
    pub(super) fn new(
        input: InputSummary,
        from: String,
        columns: Vec<String>,
        sums: &WeightSums,
        branching_fraction_ratio: Option<f64>,
        observer: &dyn Observer,
    ) -> Self {
        let effective = if sums.squares > 0.0 {
            sums.sum * sums.sum / sums.squares
        } else {
            0.0
        };
        let counted = sums.events - sums.zero;
        if counted == 0 {
            observer.warning("every weight is zero: no event lies in the new model's mass range");
        } else if effective < POOR_EFFICIENCY * counted as f64 {
            observer.warning(&format!(
                "the {counted} weighted events are worth only {effective:.1}: the sample is thin where the new model is large"
            ));
        }
        Self {
            events: sums.events,
            effective_events: effective,
            sum_of_weights: sums.sum,
            largest_weight: sums.largest,
            zero_weights: sums.zero,
            from,
            branching_fraction_ratio,
            columns,
            output: None,
            input,
            sets: Vec::new(),
        }
    }

    /// (Σw)²/Σw²: the number of unweighted events that would give the same precision.
    pub fn effective_events(&self) -> f64 {
        self.effective_events
    }

    /// Each set of weights with its name, `weight` first. None are held if they went to a file.
    pub fn weights(&self) -> impl Iterator<Item = (&str, &[f64])> {
        self.columns
            .iter()
            .map(String::as_str)
            .zip(self.sets.iter().map(Vec::as_slice))
    }
}
