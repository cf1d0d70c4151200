//! All samples of a measurement under one method: their joint objective, and their toys.

use super::findings::Findings;
use super::likelihood::Likelihood;
use super::moments::Moments;
use super::objective::{Estimator, Objective};
use super::phases::GivenPhases;
use super::signs::Signs;
use super::sum::Sum;
use crate::error::Result;
use crate::measurement::Data;
use crate::observer::Observer;
use crate::response::Dataset;
use crate::response::binning::{Binning, Phasor};
use crate::response::toy::{Simulator, Toy};
use crate::rng::Stream;
use crate::settings::Method;
use std::sync::Arc;

struct Part {
    estimator: Box<dyn Estimator>,
    /// From each bin's phase in the first sample to that in this part.
    turns: Arc<[Phasor]>,
}

/// A function of the phases that the first sample's bins show.
pub(crate) struct Experiment {
    pub(crate) method: Method,
    pub(crate) datasets: Vec<Dataset>,
    pub(crate) observed: Arc<dyn Objective>,
    parts: Vec<Part>,
}

fn estimator(
    method: Method,
    dataset: &Dataset,
    observer: &dyn Observer,
) -> Result<Box<dyn Estimator>> {
    Ok(match (&dataset.sample.data, method) {
        (Data::Phases(phases), _) => Box::new(GivenPhases::new(phases, &dataset.response.binning)),
        (_, Method::Ratio | Method::Asymmetry) => Box::new(Signs::new(dataset, method)),
        (_, Method::Moments) => Box::new(Moments::new(dataset, observer)?),
        (_, Method::Likelihood) => Box::new(Likelihood::new(dataset, observer)?),
    })
}

/// What another threshold, δ₁ and weighting add to each bin's phase, for the first model's S wave.
fn turns(first: &Dataset, other: &Dataset) -> Result<Arc<[Phasor]>> {
    let (ours, theirs) = (&first.response, &other.response);
    if (&ours.model, &ours.bins) == (&theirs.model, &theirs.bins) {
        return Ok(vec![Phasor::ONE; ours.bins.len()].into());
    }
    let (low, high) = theirs.model.mass_range();
    let twin = ours.model.with(&[
        ("channel", theirs.model.channel().name()),
        ("mass_min", &low.to_string()),
        ("mass_max", &high.to_string()),
    ])?;
    let turned = Binning::new(&twin, &theirs.bins);
    let phases = ours
        .binning
        .model_phases()
        .iter()
        .zip(turned.model_phases());
    Ok(phases.map(|(ours, theirs)| theirs * ours.conj()).collect())
}

impl Experiment {
    /// There is at least one data set.
    pub(crate) fn new(
        datasets: Vec<Dataset>,
        method: Method,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let part = |dataset| {
            Ok(Part {
                estimator: estimator(method, dataset, observer)?,
                turns: turns(&datasets[0], dataset)?,
            })
        };
        let parts = datasets.iter().map(part).collect::<Result<Vec<_>>>()?;
        let observed = Sum::of(
            parts
                .iter()
                .map(|part| (part.estimator.observed(), part.turns.clone()))
                .collect(),
        );
        Ok(Self {
            method,
            datasets,
            observed,
            parts,
        })
    }

    pub(crate) fn first(&self) -> &Dataset {
        &self.datasets[0]
    }

    pub(crate) fn binning(&self) -> &Binning {
        &self.first().response.binning
    }

    /// Those of each sample.
    pub(crate) fn findings(&self) -> Vec<Findings> {
        self.parts
            .iter()
            .map(|part| part.estimator.findings())
            .collect()
    }

    /// The toys of the hypothesis that the bins show `phases`.
    pub(crate) fn toys(&self, phases: &[Phasor]) -> Result<Simulators> {
        let of_part = |part: &Part| {
            let turned: Vec<_> = phases
                .iter()
                .zip(&*part.turns)
                .map(|(phase, turn)| phase * turn)
                .collect();
            part.estimator.simulator(&turned)
        };
        self.parts
            .iter()
            .map(of_part)
            .collect::<Result<_>>()
            .map(Simulators)
    }

    pub(crate) fn of_toy(&self, toy: &[Toy]) -> Result<Arc<dyn Objective>> {
        let term = |(part, toy): (&Part, _)| Ok((part.estimator.of_toy(toy)?, part.turns.clone()));
        self.parts
            .iter()
            .zip(toy)
            .map(term)
            .collect::<Result<_>>()
            .map(Sum::of)
    }
}

/// Draws the toys of a whole experiment, which have one [`Toy`] for each of its parts.
pub(crate) struct Simulators(Vec<Simulator>);

impl Simulators {
    /// See [`Simulator::tabulated`].
    pub(crate) fn tabulated(self) -> Self {
        Self(self.0.into_iter().map(Simulator::tabulated).collect())
    }

    pub(crate) fn draw(&self, stream: &mut Stream) -> Vec<Toy> {
        self.0.iter().map(|part| part.draw(stream)).collect()
    }

    pub(crate) fn vary(&self, toy: &[Toy], share: f64, stream: &mut Stream) -> Vec<Toy> {
        self.0
            .iter()
            .zip(toy)
            .map(|(part, toy)| part.vary(toy, share, stream))
            .collect()
    }
}
