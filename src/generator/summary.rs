//! The record of a generator run.

use super::engine::Engine;
use super::sampler::Totals;
use crate::events::{CellCounts, MassBins};
use std::ops::Range;

/// What a run of a [`Generator`](crate::Generator) made. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Generated {
    pub(crate) events: u64,
    pub(crate) first_event: u64,
    pub(crate) seed: u64,
    pub(crate) backend: &'static str,
    pub(crate) device: String,
    pub(crate) trials: u64,
    pub(crate) efficiency: f64,
    /// The share of SIMD or GPU lanes that had a trial to make.
    #[serde(skip)]
    pub(crate) lane_occupancy: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mass_edges: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cells: Option<CellCounts>,
}

impl Generated {
    pub(super) fn new(seed: u64, engine: &Engine, range: Range<u64>, totals: Totals) -> Self {
        Self {
            events: totals.events,
            first_event: range.start,
            seed,
            backend: engine.backend_name(),
            device: engine.device(),
            trials: totals.trials,
            efficiency: totals.events as f64 / totals.trials as f64,
            lane_occupancy: totals.trials as f64 / totals.lane_slots as f64,
            mass_edges: None,
            cells: None,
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
