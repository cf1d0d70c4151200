//! The tables of a model, as both backends read them.

use super::alias::AliasTable;
use super::constants::Constants;
use super::envelope::{self, CELLS};
use super::mass_table::MassTable;
use super::trial;
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, MassBins};
use semilep_physics::Model;

/// Below this share of accepted trials an event could run out of attempts.
const LOWEST_EFFICIENCY: f64 = 0.05;

#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Cell {
    /// This cell's entry in its mass interval's alias table.
    pub(crate) choice: u32,
    /// The envelope, exactly proportional to the probability of proposing this cell.
    pub height: f32,
}

pub struct Plan {
    pub model: Model,
    pub constants: Constants,
    pub masses: MassTable,
    /// The alias table that picks a mass interval.
    pub(crate) interval_choices: Vec<u32>,
    /// [`CELLS`] for each mass interval.
    pub cells: Vec<Cell>,
    /// The expected share of accepted trials.
    pub efficiency: f64,
}

impl Plan {
    pub fn new(model: &Model) -> Result<Self> {
        let masses = MassTable::new(model)?;
        let mut constants = Constants::new(model)?;
        let cells_of = |row| AliasTable::new(&envelope::bounds(&constants, row));
        let cell_tables: Vec<AliasTable> = masses.rows.par_iter().map(cells_of).collect();
        let intervals = AliasTable::new(
            &cell_tables
                .iter()
                .map(AliasTable::total)
                .collect::<Vec<_>>(),
        );

        // The weights are normalised to integrate to one.
        let efficiency = CELLS as f64 / intervals.total();
        if !(LOWEST_EFFICIENCY..=1.0).contains(&efficiency) {
            return Err(Error::Computation(format!(
                "the envelope of this model would accept a share of {efficiency:.3} of all trials, so it cannot be sampled"
            )));
        }
        let cells =
            cell_tables
                .iter()
                .zip(intervals.weights())
                .flat_map(|(table, interval_weight)| {
                    let stretch = interval_weight / table.total();
                    let cell = move |(&choice, weight): (&u32, f64)| Cell {
                        choice,
                        height: (stretch * weight) as f32,
                    };
                    table.entries.iter().zip(table.weights()).map(cell)
                });
        let cells = cells.collect();
        constants.interval_bits = intervals.entries.len().ilog2();
        Ok(Self {
            model: model.clone(),
            constants,
            masses,
            interval_choices: intervals.entries,
            cells,
            efficiency,
        })
    }

    /// For each edge, the first mass key that lies in or above the bin that the edge opens.
    pub(crate) fn edge_keys(&self, bins: &MassBins) -> Vec<u32> {
        let mut edges = bins.edges().to_vec();
        // The last bin includes its upper edge.
        edges
            .last_mut()
            .into_iter()
            .for_each(|last| *last = last.next_up());
        edges
            .into_iter()
            .map(|edge| self.masses.first_key_from(edge))
            .collect()
    }

    /// The probability that a trial at `event`, drawn from `cell`, is kept there, from the f64 rate.
    pub(crate) fn exact_acceptance(&self, event: &Event, cell: usize) -> f64 {
        let (low, high) = self.model.q2_range(event.m_dpi);
        let q2_jacobian = 2.0 * ((high - event.q2) * (high - low)).max(0.0).sqrt();
        let volume = trial::FOLDED_ANGULAR_VOLUME * self.masses.width(cell / CELLS) * q2_jacobian;
        let height = self
            .cells
            .get(cell)
            .map_or(f64::NAN, |cell| cell.height.into());
        self.model.rate(event) * volume / (self.masses.branching_fraction * height)
    }
}
