//! The two methods that count signs: `ratio` and `asymmetry`.

use super::asymmetry::AsymmetryChi2;
use super::bin_weights::BinWeights;
use super::cell_sums::{CellSums, Cells, asymmetries, bin_means, signs};
use super::estimator::{Data, Estimator, PhaseObjective, Phasor, Simulator, Toy};
use super::observables::{Observables, Projectors};
use super::points::Pool;
use super::ratio::RatioChi2;
use super::replicas::PoissonCells;
use super::waves::Template;
use crate::error::{Error, Result};
use crate::events::MassBins;
use crate::physics::Model;
use crate::physics::channel::Lepton;

#[derive(Clone, Copy)]
pub(super) enum Combination {
    Ratios,
    Asymmetries,
}

pub(super) struct SignEstimator {
    combination: Combination,
    bins: MassBins,
    weights: BinWeights,
    probabilities: Vec<Cells>,
    /// The model's events behind its detector, if it has one.
    observed: Option<Pool>,
}

/// The terms of the rate pair up as cosΔ and sinΔ only if the lepton is light.
pub(crate) fn refuse_tau(model: &Model) -> Result<()> {
    if model.lepton() == Lepton::Tau {
        return Err(Error::input(
            "this method cannot analyse lepton = tau: its relations assume a light lepton, and a τ shifts the phases by about 50°",
        ));
    }
    Ok(())
}

impl SignEstimator {
    pub(super) fn new(model: &Model, bins: &MassBins, combination: Combination) -> Result<Self> {
        refuse_tau(model)?;
        let observed = model
            .detector()
            .map(|_| Pool::of_model(&Template::new(model, bins)));
        Ok(Self {
            combination,
            bins: bins.clone(),
            weights: BinWeights::of_asymmetries(model, bins),
            probabilities: observed.as_ref().map_or_else(
                || model.cell_probabilities(bins),
                |pool| pool.cells(&pool.model_phases),
            ),
            observed,
        })
    }

    fn chi2(&self, observables: &Observables) -> Box<dyn PhaseObjective> {
        match self.combination {
            Combination::Ratios => Box::new(RatioChi2::new(observables)),
            Combination::Asymmetries => Box::new(AsymmetryChi2::new(observables)),
        }
    }

    /// The model's cells of one bin, with both pairs turned to show `phase`, scaled to `events`.
    fn turned_cells(&self, bin: usize, phase: Phasor, events: f64) -> Cells {
        let own = &self.probabilities[bin];
        let Some(before) = asymmetries(own) else {
            return [0.0; 8];
        };
        let turn = phase * self.weights.model_phases()[bin].conj();
        let mut shift = [0.0; 4];
        for pair in Projectors::OF_SIGNS.components().as_chunks::<2>().0 {
            let [cos, sin] = pair.map(|(term, factor)| before[term] / factor);
            let change = Phasor::new(cos, sin) * (turn - 1.0);
            for ((term, factor), change) in pair.iter().zip([change.re, change.im]) {
                shift[*term] = factor * change;
            }
        }
        let total: f64 = own.iter().sum();
        std::array::from_fn(|cell| {
            let moved: f64 = signs(cell)
                .iter()
                .zip(shift)
                .map(|(sign, shift)| sign * shift)
                .sum();
            events * (own[cell] / total + moved / 8.0).max(0.0)
        })
    }
}

pub(crate) fn observables_of_counts(cells: impl Iterator<Item = Cells>) -> Observables {
    Observables::new(
        cells.map(|bin| bin_means(&bin, &bin)).collect(),
        Projectors::OF_SIGNS,
    )
}

impl Estimator for SignEstimator {
    fn weights(&self) -> &BinWeights {
        &self.weights
    }

    fn objective(&self, data: Data<'_>) -> Result<Box<dyn PhaseObjective>> {
        Ok(match data {
            Data::Source { asymmetries, .. } | Data::Asymmetries(asymmetries) => {
                self.chi2(asymmetries)
            }
            Data::Cells(cells) => self.chi2(&observables_of_counts(
                cells.iter().map(|bin| bin.map(|count| count as f64)),
            )),
            Data::Expected(events) => self.chi2(&observables_of_counts(
                self.probabilities
                    .iter()
                    .map(|bin| bin.map(|share| events * share)),
            )),
            Data::Events(events) => {
                let mut sums = CellSums::new(self.bins.len());
                sums.add(events, &self.bins);
                self.chi2(&sums.observables())
            }
        })
    }

    fn simulator(&self, phases: &[Phasor], yields: &[f64]) -> Result<Simulator<'_>> {
        let observed = self.observed.as_ref().map(|pool| pool.cells(phases));
        let means = (0..self.bins.len()).map(|bin| match &observed {
            Some(cells) => {
                cells[bin].map(|share| yields[bin] * share / cells[bin].iter().sum::<f64>())
            }
            None => self.turned_cells(bin, phases[bin], yields[bin]),
        });
        let cells = PoissonCells::new(&means.collect::<Vec<_>>());
        Ok(Box::new(move |stream| Toy::Cells(cells.draw(stream))))
    }
}
