//! All samples of a measurement under one method: their joint objective, and their toys.

use super::diagnostics::FitDiagnostics;
use super::folded::{Folded, Republished};
use super::fractions::Fractions;
use super::likelihood::Likelihood;
use super::moments::Moments;
use super::nuisances::{NuisanceFit, Nuisances};
use super::objective::{Estimator, Objective};
use super::phases::GivenPhases;
use super::signs::Signs;
use super::sum::{Link, Sum, Term, linked};
use crate::response::Dataset;
use crate::response::binning::{Binning, Phasor};
use crate::response::joined_bins::JoinedBins;
use crate::response::overlay::Prediction;
use crate::response::shape::Shape;
use crate::response::toy::{Toy, ToyGenerator};
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_core::rng::Stream;
use semilep_data::published::Published;
use semilep_data::samples::Data;
use semilep_data::settings::Method;
use std::sync::Arc;

/// One term of the joint objective. It is one sample, but `folded` has a single part for all.
#[derive(Clone)]
struct Part {
    estimator: Arc<dyn Estimator>,
    /// The samples that it fits together.
    samples: Vec<usize>,
    /// How each of its phases follows from those of the whole fit.
    links: Arc<[Link]>,
}

/// A function of the phases that the first sample's bins show.
#[derive(Clone)]
pub struct CombinedFit {
    pub method: Method,
    pub datasets: Vec<Dataset>,
    pub observed: Arc<dyn Objective>,
    /// The number of phases.
    bins: usize,
    parts: Vec<Part>,
}

/// The `datasets` are one, unless the method fits all together. Those with the same entry in `wave_sets`
/// then share their waves.
fn estimator(
    method: Method,
    datasets: Vec<Dataset>,
    wave_sets: Vec<usize>,
    observer: &dyn Observer,
) -> Result<Arc<dyn Estimator>> {
    let dataset = &datasets[0];
    Ok(match (&dataset.sample.data, method) {
        (Data::Phases(phases), _) => Arc::new(GivenPhases::new(phases, &dataset.response.binning)),
        (_, Method::Ratio | Method::Asymmetry) => Arc::new(Signs::new(dataset, method)),
        (_, Method::Moments) => Arc::new(Moments::new(dataset, observer)?),
        (_, Method::Likelihood) => Arc::new(Likelihood::new(dataset, observer)?),
        (_, Method::Folded) => Arc::new(Folded::new(datasets, wave_sets, observer)?),
        _ => {
            return Err(Error::input(format!(
                "the method {method} has no estimator"
            )));
        }
    })
}

impl Part {
    /// An `objective` of its phases as one of so many `bins`, with its minimum moved by the `moves`.
    fn shifted(
        &self,
        bins: usize,
        objective: &Arc<dyn Objective>,
        moves: Vec<f64>,
    ) -> Arc<dyn Objective> {
        let link = |(link, moved): (&Link, f64)| Link {
            offset: link.offset * Phasor::cis(-moved),
            ..*link
        };
        let links = self.links.iter().zip(moves).map(link).collect();
        Sum::of(
            bins,
            vec![Term {
                objective: objective.clone(),
                links,
            }],
        )
    }

    fn term(&self, objective: Arc<dyn Objective>) -> Term {
        Term {
            objective,
            links: self.links.clone(),
        }
    }
}

/// What another threshold, δ₁ and weighting add to each bin's phase, for the first model's S wave.
fn phase_offsets(first: &Dataset, other: &Dataset) -> Result<Vec<Phasor>> {
    let (ours, theirs) = (&first.response, &other.response);
    if (&ours.model, &ours.bins) == (&theirs.model, &theirs.bins) {
        return Ok(vec![Phasor::ONE; ours.bins.len()]);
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
        if let Some(files) = datasets[0].sample.likelihoods() {
            let links = JoinedBins::of(files)?.links.into_iter();
            let part = Part {
                estimator: Arc::new(Republished::new(files)?),
                samples: vec![0],
                links: links.map(|(bin, offset)| Link { bin, offset }).collect(),
            };
            let bins = datasets[0].response.binning.bins();
            return Ok(Self::of_parts(method, datasets, bins, vec![part]));
        }
        let groups = vec![0; datasets.len()];
        Self::in_groups(datasets, &groups, method, observer)
    }

    /// A function of the phases of each group of samples in turn. `groups` has each sample's, counted from zero.
    pub(crate) fn in_groups(
        datasets: Vec<Dataset>,
        groups: &[usize],
        method: Method,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (shares_waves, bins) = (
            method.capabilities().shares_waves,
            datasets[0].response.bins.len(),
        );
        let key = |index: usize| (groups[index], datasets[index].sample.model.channel());
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for index in 0..datasets.len() {
            match sets
                .iter_mut()
                .find(|set| shares_waves && key(set[0]) == key(index))
            {
                Some(set) => set.push(index),
                None => sets.push(vec![index]),
            }
        }
        let part = |sets: &[Vec<usize>]| {
            let (samples, mut links) = (sets.concat(), Vec::new());
            for set in sets {
                let offsets =
                    (groups[set[0]] * bins..).zip(phase_offsets(&datasets[0], &datasets[set[0]])?);
                links.extend(offsets.map(|(bin, offset)| Link { bin, offset }));
            }
            let wave_sets = sets
                .iter()
                .enumerate()
                .flat_map(|(index, set)| vec![index; set.len()]);
            let fitted = samples.iter().map(|index| datasets[*index].clone());
            Ok(Part {
                estimator: estimator(method, fitted.collect(), wave_sets.collect(), observer)?,
                links: links.into(),
                samples,
            })
        };
        let parts = sets
            .chunks(if shares_waves { sets.len() } else { 1 })
            .map(part)
            .collect::<Result<_>>()?;
        let count = 1 + groups.iter().max().unwrap_or(&0);
        Ok(Self::of_parts(method, datasets, count * bins, parts))
    }

    fn of_parts(method: Method, datasets: Vec<Dataset>, bins: usize, parts: Vec<Part>) -> Self {
        let terms = parts
            .iter()
            .map(|part| part.term(part.estimator.observed()));
        Self {
            observed: Sum::of(bins, terms.collect()),
            method,
            datasets,
            bins,
            parts,
        }
    }

    /// The objective of a fit [in groups](Self::in_groups), if this `group` has the phases of the first.
    pub(crate) fn with_tied_group(&self, group: usize) -> Arc<dyn Objective> {
        let bins = self.binning().bins();
        let tied = |&Link { bin, offset }: &Link| Link {
            bin: if bin / bins == group { bin % bins } else { bin },
            offset,
        };
        let term = |part: &Part| Term {
            objective: part.estimator.observed(),
            links: part.links.iter().map(tied).collect(),
        };
        Sum::of(self.bins, self.parts.iter().map(term).collect())
    }

    /// Only a method that fits all samples together has any.
    pub(crate) fn nuisances(&self) -> Option<Nuisances<Arc<dyn Objective>>> {
        let [part] = &self.parts[..] else { return None };
        let (
            Nuisances {
                statistical,
                parameters,
            },
            total,
        ) = (part.estimator.nuisances()?, part.estimator.observed());
        let shifted = |objective, moves| part.shifted(self.bins, objective, moves);
        let with_objectives = |fit: NuisanceFit<Vec<f64>>| NuisanceFit {
            moved: fit.moved.map(|moves| shifted(&total, moves)),
            sides: fit.sides.map(|moves| shifted(&statistical, moves)),
            name: fit.name,
            systematic: fit.systematic,
            value: fit.value,
            error: fit.error,
            misfit: fit.misfit,
        };
        Some(Nuisances {
            parameters: parameters.into_iter().map(with_objectives).collect(),
            statistical: Sum::of(self.bins, vec![part.term(statistical)]),
        })
    }

    /// The objective under each systematic that it does not hold, as far as published likelihoods list them.
    pub(crate) fn shifted(&self) -> Vec<Arc<dyn Objective>> {
        let [part] = &self.parts[..] else {
            return Vec::new();
        };
        let shifts = part.estimator.shifts().into_iter();
        shifts
            .map(|moves| part.shifted(self.bins, &part.estimator.observed(), moves))
            .collect()
    }

    pub fn fractions(&self) -> Fractions {
        let of_part = |part: &Part| Some(part.estimator.fractions()?.tied(&part.links, self.bins));
        self.parts.iter().find_map(of_part).unwrap_or_default()
    }

    pub(crate) fn publication(&self, phases: &[Phasor]) -> Option<Published> {
        self.parts
            .iter()
            .find_map(|part| part.estimator.publication(&linked(&part.links, phases)))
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
            links: (0..phases.len())
                .map(|bin| Link {
                    bin,
                    offset: Phasor::ONE,
                })
                .collect(),
        };
        Some(Self::of_parts(
            self.method,
            self.datasets.clone(),
            self.bins,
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
        Ok(parts.map(|parts| Self::of_parts(self.method, self.datasets.clone(), self.bins, parts)))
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
        self.by_sample(|part| part.estimator.predictions(&linked(&part.links, phases)))
    }

    /// The toys of the hypothesis that the bins show `phases`.
    pub fn toys(&self, phases: &[Phasor]) -> Result<ToyGenerators> {
        let of_part = |part: &Part| part.estimator.toy_generator(&linked(&part.links, phases));
        self.parts
            .iter()
            .map(of_part)
            .collect::<Result<_>>()
            .map(ToyGenerators)
    }

    pub fn of_toy(&self, toy: &[Toy]) -> Result<Arc<dyn Objective>> {
        let term = |(part, toy): (&Part, _)| Ok(part.term(part.estimator.of_toy(toy)?));
        let terms = self
            .parts
            .iter()
            .zip(toy)
            .map(term)
            .collect::<Result<_>>()?;
        Ok(Sum::of(self.bins, terms))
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
