//! The folded fit of a channel's data, and of its toys.

use super::channel::{Channel, Role};
use super::counts::Counts;
use super::deviance::Observation;
use super::findings::Examined;
use super::fit::{FOR_DATA, FOR_TOYS, Fit};
use super::goodness::{observation, simulator};
use super::noise::without_bias;
use super::profile::Profile;
use crate::error::Result;
use crate::measurement::Data;
use crate::methods::findings::Findings;
use crate::methods::objective::{Estimator, Objective};
use crate::observer::Observer;
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::folding::GivenCounts;
use crate::response::overlay::Prediction;
use crate::response::shape::Shape;
use crate::response::toy::{Simulator, Toy};
use crate::response::waves::parameter::PHASE;
use std::sync::Arc;

pub(in crate::methods) struct Folded {
    datasets: Vec<Dataset>,
    counts: Vec<Counts>,
    shape: Shape,
    pub(super) channel: Arc<Channel>,
    pub(super) observed: Arc<Profile>,
}

/// The model's parameters, for samples without data.
fn expected(channel: &Channel, datasets: &[Dataset]) -> Option<Vec<f64>> {
    let signal = |dataset: &Dataset| match dataset.sample.data {
        Data::Expected(events) => Some(events * dataset.response.share_in_bins()),
        _ => None,
    };
    Some(channel.of_model(&datasets.iter().map(signal).collect::<Option<Vec<_>>>()?))
}

impl Folded {
    /// The `datasets` are of one channel.
    pub(in crate::methods) fn new(datasets: Vec<Dataset>, observer: &dyn Observer) -> Result<Self> {
        let counts = datasets
            .iter()
            .map(|dataset| Counts::new(dataset, observer))
            .collect::<Result<_>>()?;
        Self::fitted(datasets, counts, Shape::default())
    }

    fn fitted(datasets: Vec<Dataset>, counts: Vec<Counts>, shape: Shape) -> Result<Self> {
        let backgrounds: Vec<_> = counts.iter().map(|own| own.backgrounds.clone()).collect();
        let weights = counts.iter().flat_map(|own| own.weights.clone()).collect();
        let channel = Arc::new(Channel::new(&datasets, &backgrounds, weights, &shape)?);
        let data: Option<Vec<_>> = counts.iter().map(|own| own.data.clone()).collect();
        let observed = Observation {
            counts: match (data, expected(&channel, &datasets)) {
                (Some(data), _) => data.concat(),
                (None, model) => {
                    channel.means(&model.unwrap_or_else(|| vec![0.0; channel.parameters()]))
                }
            },
            centres: channel.priors.iter().map(|prior| prior.centre).collect(),
        };
        let mut profile = Profile::new(channel.clone(), Fit::new(&channel, observed, FOR_DATA))?;
        let is_noisy = |own: &Dataset| {
            own.sample.has_data() && own.given.is_none() && own.sample.simulation.is_some()
        };
        let noisy = Vec::from_iter(datasets.iter().map(is_noisy));
        if noisy.contains(&true) {
            profile = Profile::new(channel.clone(), without_bias(&channel, profile.fit, &noisy))?;
        }
        Ok(Self {
            datasets,
            counts,
            shape,
            channel,
            observed: Arc::new(profile),
        })
    }

    /// All parameters if the bins show `phases`: at their best fit to real data, or else the model's.
    fn parameters(&self, phases: &[Phasor]) -> Vec<f64> {
        let Some(mut x) = expected(&self.channel, &self.datasets) else {
            return self.observed.refit(phases).x;
        };
        phases
            .iter()
            .enumerate()
            .for_each(|(bin, phase)| x[self.channel.row(bin, PHASE)] = phase.arg());
        x
    }
}

impl Estimator for Folded {
    fn observed(&self) -> Arc<dyn Objective> {
        self.observed.clone()
    }

    fn simulator(&self, phases: &[Phasor]) -> Result<Simulator> {
        Ok(simulator(&self.channel, &self.parameters(phases)))
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        let fit = Fit::new(&self.channel, observation(&self.channel, toy), FOR_TOYS);
        Ok(Arc::new(Profile::new(self.channel.clone(), fit)?))
    }

    fn findings(&self) -> Vec<Findings> {
        Examined {
            channel: &self.channel,
            profile: &self.observed,
            datasets: &self.datasets,
        }
        .findings()
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        let (channel, x) = (&*self.channel, self.parameters(phases));
        let (signal, means) = (channel.signal(&x), channel.means(&x));
        let of_sample = |(sample, cells): (usize, &std::ops::Range<usize>)| {
            let own = channel
                .components
                .iter()
                .enumerate()
                .filter(|(_, own)| own.sample == sample);
            let (mut backgrounds, mut strays) = (Vec::new(), std::collections::BTreeMap::new());
            for (index, component) in own {
                match component.role {
                    Role::Background(_) => backgrounds.push(x[channel.yield_of(index)]),
                    Role::Stray(kind, _) => strays.extend([(kind, x[channel.yield_of(index)])]),
                }
            }
            Prediction {
                waves: (0..phases.len())
                    .map(|bin| channel.waves(&x, bin))
                    .collect(),
                shape: self.shape.clone(),
                signal: channel.by_bin(cells.clone(), &signal),
                backgrounds,
                strays: Some(strays),
                counts: self.datasets[sample]
                    .response
                    .folding
                    .as_ref()
                    .map(|folding| GivenCounts {
                        cells: folding.cells.clone(),
                        counts: means[cells.clone()].to_vec(),
                        weights: channel.weights[cells.clone()].to_vec(),
                    }),
            }
        };
        channel.samples.iter().enumerate().map(of_sample).collect()
    }

    fn with_shape(&self, shape: &Shape) -> Result<Option<Arc<dyn Estimator>>> {
        Ok(Some(Arc::new(Self::fitted(
            self.datasets.clone(),
            self.counts.clone(),
            shape.clone(),
        )?)))
    }
}
