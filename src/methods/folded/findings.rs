//! What the fit of a channel finds besides the phases, for each of its samples.

use super::channel::{Channel, Role};
use super::goodness::goodness;
use super::profile::Profile;
use crate::methods::findings::{
    BinWaves, Constraint, Correlations, Findings, Fitted, FittedWaves, TemplateSize, Yield,
};
use crate::response::Dataset;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::*;

/// If the templates hold more of the cells' variance than this, their noise begins to bias the fit.
const NOISY_SHARE: f64 = 1.0 / 3.0;
const SHARED_NAMES: [&str; SHARED] = ["g_ratio", "longitudinal_ratio", "s_wave_slope"];

pub(super) struct Examined<'a> {
    pub(super) channel: &'a Channel,
    pub(super) profile: &'a Profile,
    pub(super) datasets: &'a [Dataset],
}

impl Examined<'_> {
    fn covariance(&self, i: usize, j: usize) -> Option<f64> {
        let is_held = [i, j]
            .iter()
            .any(|row| self.profile.fit.minimiser.is_fixed(*row));
        self.profile
            .covariance
            .as_ref()
            .filter(|_| !is_held)
            .map(|all| all[(i, j)])
    }

    fn fitted(&self, row: usize) -> Fitted {
        Fitted {
            value: self.profile.fit.x[row],
            error: self.covariance(row, row).map(f64::sqrt),
        }
    }

    /// The parameters that a reader may ask about, by their rows.
    fn named(&self) -> Vec<(usize, String)> {
        let channel = self.channel;
        let phases =
            (0..channel.model.len()).map(|bin| (channel.row(bin, PHASE), format!("delta0_{bin}")));
        let shared = (OWN..COUNT)
            .zip(SHARED_NAMES)
            .map(|(parameter, name)| (channel.row(0, parameter), name.to_owned()));
        let yields = channel.components.iter().enumerate().map(|(index, own)| {
            (
                channel.yield_of(index),
                format!("{}: {}", self.datasets[own.sample].sample.name, own.name),
            )
        });
        phases
            .chain(shared)
            .chain(yields)
            .filter(|(row, _)| self.covariance(*row, *row).is_some())
            .collect()
    }

    fn correlations(&self) -> Correlations {
        let (rows, parameters): (Vec<usize>, _) = self.named().into_iter().unzip();
        let entry = |i: usize, j: usize| self.covariance(i, j).unwrap_or(f64::NAN);
        Correlations {
            channel: self.datasets[0].sample.model.channel().name(),
            parameters,
            matrix: rows
                .iter()
                .map(|&i| {
                    rows.iter()
                        .map(|&j| entry(i, j) / (entry(i, i) * entry(j, j)).sqrt())
                        .collect()
                })
                .collect(),
        }
    }

    fn constraints(&self) -> Vec<Constraint> {
        let of_row = |(row, name): (usize, String)| {
            let prior = self
                .channel
                .priors
                .iter()
                .find(|prior| prior.parameter == row && prior.is_measured)?;
            let Fitted { value, error } = self.fitted(row);
            Some(Constraint {
                name,
                pull: (value - prior.centre) / prior.width,
                error: error? / prior.width,
            })
        };
        self.named().into_iter().filter_map(of_row).collect()
    }

    fn waves(&self, sample: usize) -> FittedWaves {
        let (channel, fit, dataset) = (self.channel, &self.profile.fit, &self.datasets[sample]);
        let of_bin = |&bin: &usize| {
            let block = channel
                .blocks
                .iter()
                .find(|block| (block.bin, block.sample) == (bin, sample))?;
            let error = |gradient: &Parameters| {
                let term = |(i, j)| {
                    gradient[i]
                        * gradient[j]
                        * self
                            .covariance(channel.row(bin, i), channel.row(bin, j))
                            .unwrap_or(0.0)
                };
                Some(
                    (0..COUNT)
                        .flat_map(|i| (0..COUNT).map(move |j| (i, j)))
                        .map(term)
                        .sum::<f64>()
                        .sqrt(),
                )
            };
            Some(BinWaves::new(
                dataset.response.binning.ranges[bin],
                &block.norm,
                &channel.waves(&fit.x, bin),
                channel.d_wave,
                error,
            ))
        };
        FittedWaves {
            is_binned: true,
            converged: fit.converged,
            normalisation: match (&dataset.sample.simulation, dataset.response.is_ideal()) {
                (Some(_), _) => format!(
                    "{} simulated events",
                    self.datasets
                        .iter()
                        .map(|own| own.response.simulated_rows())
                        .sum::<u64>()
                ),
                (None, true) => "an ideal detector".to_owned(),
                (None, false) => "the model's detector".to_owned(),
            },
            g_ratio: self.fitted(channel.row(0, G_RATIO)),
            longitudinal_ratio: self.fitted(channel.row(0, LONGITUDINAL_RATIO)),
            s_wave_slope: self.fitted(channel.row(0, S_SLOPE)),
            bins: fit.bins.iter().filter_map(of_bin).collect(),
            goodness_of_fit: None,
        }
    }

    fn of_sample(&self, sample: usize) -> Findings {
        let (channel, x, dataset) = (self.channel, &self.profile.fit.x, &self.datasets[sample]);
        let total = |values: &[f64]| channel.in_sample(sample, values);
        let of_data: Vec<f64> = channel
            .means(x)
            .iter()
            .zip(&channel.weights)
            .map(|(mean, weight)| mean * weight)
            .collect();
        let (signal, noise) = (total(&channel.signal(x)), total(&channel.variances(x)));
        let size = TemplateSize {
            cells: channel.samples[sample].len(),
            effective_events: signal * signal / total(&channel.signal_variances(x)),
            variance_share: noise / (noise + total(&of_data)),
        };
        let mut warnings = Vec::new();
        if size.variance_share > NOISY_SHARE {
            warnings.push("the simulation and the backgrounds' samples hold over a third of the cells' variance. The errors include that, but such noise also biases a fit; simulate more, best with the model key interference = false".to_owned());
        }
        let end = dataset.sample.bins.edges()[channel.model.len()];
        if dataset.response.folding.as_ref().is_some_and(|own| {
            dataset.sample.simulation.is_some() && own.has_mass_resolution && own.heaviest <= end
        }) {
            warnings.push(format!("no simulated event migrates in from above {end} GeV, as real ones do; simulate beyond the last bin, with a higher mass_max"));
        }
        let yields = |of_backgrounds: bool| {
            let own = channel
                .components
                .iter()
                .enumerate()
                .filter(move |(_, own)| {
                    own.sample == sample
                        && matches!(own.role, Role::Background(_)) == of_backgrounds
                });
            own.map(|(index, own)| Yield {
                name: own.name.clone(),
                events: self.fitted(channel.yield_of(index)),
            })
            .collect()
        };
        Findings {
            waves: Some(self.waves(sample)),
            signal: Some(signal),
            backgrounds: Some(yields(true)),
            simulated_backgrounds: yields(false),
            templates: Some(size),
            warnings,
            ..Findings::default()
        }
    }

    /// What concerns the whole channel stands with its first sample.
    pub(super) fn findings(&self) -> Vec<Findings> {
        let mut all: Vec<Findings> = (0..self.datasets.len())
            .map(|sample| self.of_sample(sample))
            .collect();
        let (first, fit) = (&mut all[0], &self.profile.fit);
        (first.correlations, first.constraints) = (Some(self.correlations()), self.constraints());
        let test = self.datasets[0]
            .sample
            .has_data()
            .then(|| goodness(self.channel, fit))
            .flatten();
        first
            .waves
            .iter_mut()
            .for_each(|waves| waves.goodness_of_fit = test);
        if !fit.converged {
            first
                .warnings
                .push("the folded fit did NOT converge".to_owned());
        }
        all
    }
}
