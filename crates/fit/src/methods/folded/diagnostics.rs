//! What the fit finds besides the phases, for each of its samples.

use super::fit::Fit;
use super::goodness::goodness;
use super::template_model::{Origin, TemplateModel};
use crate::methods::diagnostics::{
    BinWaves, Constraint, Correlations, FitDiagnostics, Fitted, FittedWaves, TemplateSize, Yield,
};
use crate::response::Dataset;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::*;
use nalgebra::DMatrix;
use std::collections::BTreeSet;

pub(super) struct Examined<'a> {
    pub(super) model: &'a TemplateModel,
    pub(super) fit: &'a Fit,
    pub(super) covariance: Option<&'a DMatrix<f64>>,
    pub(super) datasets: &'a [Dataset],
}

impl Examined<'_> {
    fn covariance(&self, i: usize, j: usize) -> Option<f64> {
        let is_held = self.fit.held[i] || self.fit.held[j];
        self.covariance.filter(|_| !is_held).map(|all| all[(i, j)])
    }

    fn fitted(&self, row: usize) -> Fitted {
        Fitted {
            value: self.fit.x[row],
            error: self.covariance(row, row).map(f64::sqrt),
        }
    }

    /// The fitted parameters that a reader may ask about, each with its row.
    fn named(&self) -> Vec<(usize, String)> {
        let model = self.model;
        let phases = (0..model.bins()).map(|bin| model.phase_row(bin));
        let shared = model
            .wave_rows
            .iter()
            .flat_map(|rows| rows[OWN..].iter().copied());
        let yields = model.components.iter().map(|component| component.row);
        let (rows, mut seen) = (phases.chain(shared).chain(yields), BTreeSet::new());
        rows.filter(|row| seen.insert(*row) && self.covariance(*row, *row).is_some())
            .map(|row| (row, model.parameters[row].name.clone()))
            .collect()
    }

    fn correlations(&self) -> Correlations {
        let (rows, parameters): (Vec<usize>, _) = self.named().into_iter().unzip();
        let entry = |i: usize, j: usize| self.covariance(i, j).unwrap_or(f64::NAN);
        let mut channels = Vec::from_iter(
            self.datasets
                .iter()
                .map(|dataset| dataset.sample.model.channel().name()),
        );
        channels.dedup();
        Correlations {
            channel: channels.join(", "),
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
            let constraint = self.model.parameters[row]
                .constraint
                .filter(|constraint| constraint.is_measured)?;
            let Fitted { value, error } = self.fitted(row);
            Some(Constraint {
                name,
                pull: (value - constraint.centre) / constraint.width,
                error: error? / constraint.width,
            })
        };
        self.named().into_iter().filter_map(of_row).collect()
    }

    fn waves(&self, sample: usize) -> FittedWaves {
        let (model, fit, dataset) = (self.model, self.fit, &self.datasets[sample]);
        let bins = &model.samples[sample].bins;
        let shared = &model.wave_rows[bins.start];
        let of_bin = |&bin: &usize| {
            let block = model
                .blocks
                .iter()
                .find(|block| (block.bin, block.sample) == (bin, sample))?;
            let error = |gradient: &Parameters| {
                let term = |(i, j)| {
                    gradient[i]
                        * gradient[j]
                        * self
                            .covariance(model.wave_rows[bin][i], model.wave_rows[bin][j])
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
                dataset.response.binning.ranges[bin - bins.start],
                &block.norm,
                &model.waves(&fit.x, bin),
                dataset.response.d_wave,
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
                        .zip(&model.samples)
                        .filter(|(_, rows)| rows.bins == *bins)
                        .map(|(dataset, _)| dataset.response.simulated_rows())
                        .sum::<u64>()
                ),
                (None, true) => "an ideal detector".to_owned(),
                (None, false) => "the model's detector".to_owned(),
            },
            g_ratio: self.fitted(shared[G_RATIO]),
            longitudinal_ratio: self.fitted(shared[LONGITUDINAL_RATIO]),
            s_wave_slope: self.fitted(shared[S_SLOPE]),
            bins: fit.bins.iter().filter_map(of_bin).collect(),
            goodness_of_fit: None,
        }
    }

    fn signal_errors(&self) -> Option<Vec<f64>> {
        let (model, covariance) = (self.model, self.covariance?);
        let signals = |x: &[f64]| {
            let signal = model.signal(x, &model.factors(x));
            nalgebra::DVector::from_fn(model.samples.len(), |sample, _| {
                model.in_sample(sample, &signal)
            })
        };
        let jacobian = super::fractions::jacobian(self.fit, covariance, signals);
        Some(
            (&jacobian * covariance * jacobian.transpose())
                .diagonal()
                .iter()
                .map(|variance| variance.sqrt())
                .collect(),
        )
    }

    fn of_sample(&self, sample: usize, signal_errors: Option<&[f64]>) -> FitDiagnostics {
        let (model, x, dataset) = (self.model, &self.fit.x, &self.datasets[sample]);
        let total = |values: &[f64]| model.in_sample(sample, values);
        let [means, variances] = model.means_and_variances(x);
        let factors = model.factors(x);
        let [signal, of_simulation] = model.signal_and_variances(x, &factors, true);
        let (signal, signal_variance) = (total(&signal), total(&of_simulation));
        let of_data = Vec::from_iter(
            means
                .iter()
                .zip(&model.weights)
                .map(|(mean, weight)| mean * weight),
        );
        let noise = total(&variances);
        let size = TemplateSize {
            cells: model.samples[sample].cells.len(),
            effective_events: signal * signal / signal_variance,
            variance_share: noise / (noise + total(&of_data)),
        };
        // One heavy weight costs only its own cell, so the cells' shares are averaged and not their variances.
        let kept =
            (of_data.iter().zip(of_simulation)).map(|(data, noise)| data * data / (data + noise));
        let [kept, of_data] = [&kept.collect(), &of_data]
            .map(|values: &Vec<f64>| model.by_bin(0..values.len(), values));
        let ratios = (model.samples[sample].bins.clone()).map(|bin| of_data[bin] / kept[bin] - 1.0);
        let simulation_noise = dataset.sample.bins.ranges().zip(ratios).collect();
        let mut warnings = Vec::new();
        let end = dataset.sample.bins.edges()[dataset.sample.bins.len()];
        if dataset.response.folding.as_ref().is_some_and(|folding| {
            dataset.sample.simulation.is_some()
                && folding.has_mass_resolution
                && folding.heaviest <= end
        }) {
            warnings.push(format!("no simulated event migrates in from above {end} GeV, as real ones do; simulate beyond the last bin, with a higher mass_max"));
        }
        let yields = |with_a_sample: bool| {
            let components = model
                .components
                .iter()
                .enumerate()
                .filter(|(_, component)| {
                    component.sample == sample
                        && matches!(component.origin, Origin::Sample(..)) == with_a_sample
                });
            Vec::from_iter(components.map(|(index, component)| {
                let (fitted, unit) = (
                    self.fitted(component.row),
                    model.events_per_unit(&factors, index),
                );
                Yield {
                    name: component.name.clone(),
                    events: Fitted {
                        value: unit * fitted.value,
                        error: fitted.error.map(|error| unit * error),
                    },
                }
            }))
        };
        FitDiagnostics {
            waves: Some(self.waves(sample)),
            signal: Some(signal),
            signal_error: signal_errors.map(|errors| errors[sample]),
            backgrounds: Some(yields(true)),
            simulated_backgrounds: yields(false),
            templates: Some(size),
            simulation_noise,
            warnings,
            ..FitDiagnostics::default()
        }
    }

    /// What concerns the whole fit stands with its first sample.
    pub(super) fn diagnostics(&self) -> Vec<FitDiagnostics> {
        let signal_errors = self.signal_errors();
        let mut all: Vec<FitDiagnostics> = (0..self.datasets.len())
            .map(|sample| self.of_sample(sample, signal_errors.as_deref()))
            .collect();
        let fit = self.fit;
        let mut tests = if self.datasets[0].sample.has_data() {
            goodness(self.model, fit)
        } else {
            Vec::new()
        };
        let of_all = tests.pop().flatten();
        all.iter_mut()
            .zip(tests)
            .for_each(|(found, test)| found.goodness_of_cells = test);
        let first = &mut all[0];
        (first.correlations, first.constraints) = (Some(self.correlations()), self.constraints());
        first
            .waves
            .iter_mut()
            .for_each(|waves| waves.goodness_of_fit = of_all);
        if !fit.converged {
            first
                .warnings
                .push("the folded fit did NOT converge".to_owned());
        }
        all
    }
}
