//! The record of a generator run.

use super::engine::{Engine, run_on};
use super::sampler::Totals;
use semilep_core::events::Run;
use semilep_core::events::{CellCounts, MassBins};
use std::ops::Range;

/// What a run of a [`Generator`](crate::generator::Generator) made. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Generated {
    #[doc(hidden)]
    pub events: u64,
    #[doc(hidden)]
    pub first_event: u64,
    #[doc(hidden)]
    pub seed: u64,
    /// Both are "mixed" if a card failed midway.
    #[doc(hidden)]
    pub backend: String,
    device: String,
    /// Why `auto` chose the backend, or gave up a card.
    #[serde(skip_serializing_if = "Option::is_none")]
    backend_reason: Option<String>,
    /// Which backend made which events.
    #[serde(skip_serializing_if = "is_single")]
    #[doc(hidden)]
    pub runs: Vec<Run>,
    pub(crate) trials: u64,
    #[doc(hidden)]
    pub efficiency: f64,
    /// The share of SIMD or GPU lanes that had a trial to make.
    #[serde(skip)]
    #[doc(hidden)]
    pub lane_occupancy: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mass_edges: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub cells: Option<CellCounts>,
    /// The file that the events were written to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub output: Option<String>,
}

fn is_single(runs: &[Run]) -> bool {
    runs.len() == 1
}

impl Generated {
    pub(super) fn new(seed: u64, engine: &Engine, range: Range<u64>, totals: Totals) -> Self {
        let runs = match &totals.from_card {
            None => vec![run_on(None, range.clone())],
            Some((card, events)) if *events == totals.events => {
                vec![run_on(Some(card), range.clone())]
            }
            Some((card, events)) => {
                let middle = range.start + events;
                vec![
                    run_on(Some(card), range.start..middle),
                    run_on(None, middle..range.end),
                ]
            }
        };
        let [backend, device] = match &runs[..] {
            [only] => [only.backend.clone(), only.device.clone()],
            _ => ["mixed"; 2].map(str::to_owned),
        };
        Self {
            events: totals.events,
            first_event: range.start,
            seed,
            backend,
            device,
            backend_reason: engine.reason(),
            runs,
            trials: totals.trials,
            efficiency: totals.events as f64 / totals.trials as f64,
            lane_occupancy: totals.trials as f64 / totals.lane_slots as f64,
            mass_edges: None,
            cells: None,
            output: None,
        }
    }

    pub(super) fn with_counts(self, bins: &MassBins, counts: CellCounts) -> Self {
        Self {
            mass_edges: Some(bins.edges().to_vec()),
            cells: Some(counts),
            ..self
        }
    }

    /// The share of trials that were accepted.
    pub fn efficiency(&self) -> f64 {
        self.efficiency
    }

    /// The counts, if the events were counted.
    pub fn counts(&self) -> Option<&CellCounts> {
        self.cells.as_ref()
    }
}
