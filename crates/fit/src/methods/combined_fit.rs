//! All samples of a measurement under one method: their joint objective, and their toys.

use super::diagnostics::FitDiagnostics;
use super::folded::Folded;
use super::likelihood::Likelihood;
use super::moments::Moments;
use super::objective::{Estimator, Objective};
use super::phases::GivenPhases;
use super::signs::Signs;
use super::sum::Sum;
use crate::response::Dataset;
use crate::response::binning::{Binning, Phasor};
use crate::response::overlay::Prediction;
use crate::response::shape::Shape;
use crate::response::toy::{Toy, ToyGenerator};
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_core::rng::Stream;
use semilep_data::samples::Data;
use semilep_data::settings::Method;
use std::sync::Arc;

#[derive(Clone)]
struct Part {
    estimator: Arc<dyn Estimator>,
    /// The samples that it fits together.
    samples: Vec<usize>,
    /// The offset from each bin's phase in the first sample to that in this part.
    phase_offsets: Arc<[Phasor]>,
}

/// A function of the phases that the first sample's bins show.
#[derive(Clone)]
pub struct CombinedFit {
    pub method: Method,
    pub datasets: Vec<Dataset>,
    pub observed: Arc<dyn Objective>,
    parts: Vec<Part>,
}

/// The `datasets` are one, unless the method fits a channel's samples together.
fn estimator(
    method: Method,
    datasets: Vec<Dataset>,
    observer: &dyn Observer,
) -> Result<Arc<dyn Estimator>> {
    let dataset = &datasets[0];
    Ok(match (&dataset.sample.data, method) {
        (Data::Phases(phases), _) => Arc::new(GivenPhases::new(phases, &dataset.response.binning)),
        (_, Method::Ratio | Method::Asymmetry) => Arc::new(Signs::new(dataset, method)),
        (_, Method::Moments) => Arc::new(Moments::new(dataset, observer)?),
        (_, Method::Likelihood) => Arc::new(Likelihood::new(dataset, observer)?),
        (_, Method::Folded) => Arc::new(Folded::new(datasets, observer)?),
        _ => {
            return Err(Error::input(format!(
                "the method {method} has no estimator"
            )));
        }
    })
}

impl Part {
    fn turned(&self, phases: &[Phasor]) -> Vec<Phasor> {
        phases
            .iter()
            .zip(&*self.phase_offsets)
            .map(|(phase, offset)| phase * offset)
            .collect()
    }
}

/// What another threshold, δ₁ and weighting add to each bin's phase, for the first model's S wave.
fn phase_offsets(first: &Dataset, other: &Dataset) -> Result<Arc<[Phasor]>> {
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

impl CombinedFit {
    /// There is at least one data set.
    pub fn new(datasets: Vec<Dataset>, method: Method, observer: &dyn Observer) -> Result<Self> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (index, dataset) in datasets.iter().enumerate() {
            let shares_waves = |group: &&mut Vec<usize>| {
                method.capabilities().shares_waves
                    && datasets[group[0]].sample.model.channel() == dataset.sample.model.channel()
            };
            match groups.iter_mut().find(shares_waves) {
                Some(group) => group.push(index),
                None => groups.push(vec![index]),
            }
        }
        let part = |samples: Vec<usize>| {
            Ok(Part {
                estimator: estimator(
                    method,
                    samples
                        .iter()
                        .map(|index| datasets[*index].clone())
                        .collect(),
                    observer,
                )?,
                phase_offsets: phase_offsets(&datasets[0], &datasets[samples[0]])?,
                samples,
            })
        };
        let parts = groups.into_iter().map(part).collect::<Result<_>>()?;
        Ok(Self::of_parts(method, datasets, parts))
    }

    fn of_parts(method: Method, datasets: Vec<Dataset>, parts: Vec<Part>) -> Self {
        let observed = Sum::of(
            parts
                .iter()
                .map(|part| (part.estimator.observed(), part.phase_offsets.clone()))
                .collect(),
        );
        Self {
            method,
            datasets,
            observed,
            parts,
        }
    }

    /// The experiment as if it had measured `phases` with Gaussian errors of this `covariance`, in square
    /// degrees. Only its objective and its toys mean anything.
    pub(crate) fn of_gaussian_phases(
        &self,
        phases: &[Phasor],
        covariance: &[Vec<f64>],
    ) -> Option<Self> {
        let part = Part {
            estimator: Arc::new(GivenPhases::of_covariance(phases, covariance)?),
            samples: Vec::new(),
            phase_offsets: vec![Phasor::ONE; phases.len()].into(),
        };
        Some(Self::of_parts(
            self.method,
            self.datasets.clone(),
            vec![part],
        ))
    }

    /// The same fit with the S wave's `shape` within each bin, if the method depends on that.
    pub fn with_shape(&self, shape: &Shape) -> Result<Option<Self>> {
        let reshaped = |part: &Part| {
            Ok(part.estimator.with_shape(shape)?.map(|estimator| Part {
                estimator,
                ..part.clone()
            }))
        };
        let parts = self
            .parts
            .iter()
            .map(reshaped)
            .collect::<Result<Option<_>>>()?;
        Ok(parts.map(|parts| Self::of_parts(self.method, self.datasets.clone(), parts)))
    }

    /// What each part gives for its samples, in the order of all samples.
    fn by_sample<T: Clone + Default>(&self, of_part: impl Fn(&Part) -> Vec<T>) -> Vec<T> {
        let mut all = vec![T::default(); self.datasets.len()];
        for part in &self.parts {
            part.samples
                .iter()
                .zip(of_part(part))
                .for_each(|(sample, of_sample)| all[*sample] = of_sample);
        }
        all
    }

    pub fn first(&self) -> &Dataset {
        &self.datasets[0]
    }

    pub fn binning(&self) -> &Binning {
        &self.first().response.binning
    }

    /// The diagnostics of each sample.
    pub fn diagnostics(&self) -> Vec<FitDiagnostics> {
        self.by_sample(|part| part.estimator.diagnostics())
    }

    /// What each sample holds if the bins show `phases`.
    pub fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        self.by_sample(|part| part.estimator.predictions(&part.turned(phases)))
    }

    /// The toys of the hypothesis that the bins show `phases`.
    pub fn toys(&self, phases: &[Phasor]) -> Result<ToyGenerators> {
        let of_part = |part: &Part| part.estimator.toy_generator(&part.turned(phases));
        self.parts
            .iter()
            .map(of_part)
            .collect::<Result<_>>()
            .map(ToyGenerators)
    }

    pub fn of_toy(&self, toy: &[Toy]) -> Result<Arc<dyn Objective>> {
        let term =
            |(part, toy): (&Part, _)| Ok((part.estimator.of_toy(toy)?, part.phase_offsets.clone()));
        self.parts
            .iter()
            .zip(toy)
            .map(term)
            .collect::<Result<_>>()
            .map(Sum::of)
    }
}

/// Draws the toys of a whole experiment, which have one [`Toy`] for each of its parts.
pub struct ToyGenerators(Vec<ToyGenerator>);

impl ToyGenerators {
    pub fn draw(&self, stream: &mut Stream) -> Vec<Toy> {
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
