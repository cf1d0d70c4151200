//! The record of a generator run.

use super::Generator;
use super::sampler::Totals;
use crate::events::{CellCounts, MassBins};
use crate::table::Table;
use std::fmt;
use std::ops::Range;

/// What a run of a [`Generator`] made. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Generated {
    events: u64,
    first_event: u64,
    seed: u64,
    backend: &'static str,
    device: String,
    trials: u64,
    efficiency: f64,
    /// The share of SIMD or GPU lanes that had a trial to make.
    #[serde(skip)]
    pub(crate) lane_occupancy: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mass_edges: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cells: Option<CellCounts>,
}

impl Generated {
    pub(super) fn new(generator: &Generator, range: Range<u64>, totals: Totals) -> Self {
        Self {
            events: totals.events,
            first_event: range.start,
            seed: generator.seed(),
            backend: generator.engine().backend_name(),
            device: generator.engine().device(),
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

impl fmt::Display for Generated {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            events,
            first_event,
            seed,
            backend,
            ..
        } = self;
        write!(
            out,
            "{events} events from index {first_event}, seed {seed}, on the {backend} backend"
        )?;
        writeln!(out, "; {:.1}% of trials accepted", 100.0 * self.efficiency)?;
        let (Some(edges), Some(counts)) = (&self.mass_edges, &self.cells) else {
            return Ok(());
        };
        let mut table = Table::new([
            "M (GeV)",
            "−−−",
            "−−+",
            "−+−",
            "−++",
            "+−−",
            "+−+",
            "++−",
            "+++",
        ]);
        for (range, cells) in edges.windows(2).zip(counts.cells()) {
            table.row(
                [format!("{}–{}", range[0], range[1])]
                    .into_iter()
                    .chain(cells.map(|count| count.to_string())),
            );
        }
        writeln!(
            out,
            "\nEvents by the signs of cosθℓ, cosχ and sinχ\n{table}"
        )?;
        match events - counts.total() {
            0 => Ok(()),
            outside => writeln!(
                out,
                "{outside} events lie outside these bins; --bins sets others"
            ),
        }
    }
}
