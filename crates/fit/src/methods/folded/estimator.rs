//! The folded fit of a channel's data, and of its toys.

use super::assembly::Selection;
use super::counts::Counts;
use super::deviance::Observation;
use super::diagnostics::Examined;
use super::fit::Fit;
use super::jackknife::Jackknife;
use super::noise::{Source, with_raw_residuals};
use super::profile::Profile;
use super::template_model::{Origin, SampleRows, TemplateModel};
use super::toys::{fit_toy, toy_generator};
use super::yield_bias;
use crate::methods::diagnostics::FitDiagnostics;
use crate::methods::objective::{Estimator, Objective};
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::folding::AsimovData;
use crate::response::overlay::Prediction;
use crate::response::shape::Shape;
use crate::response::toy::{Toy, ToyGenerator};
use nalgebra::DMatrix;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_data::samples::Data;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What does not depend on the S wave's shape within the bins.
struct Input {
    datasets: Vec<Dataset>,
    counts: Vec<Counts>,
    /// Only real data have one, and only if some template is a random sample.
    jackknife: Option<Jackknife>,
}

pub(in crate::methods) struct Folded {
    input: Arc<Input>,
    shape: Shape,
    pub(super) model: Arc<TemplateModel>,
    pub(super) observed: Arc<Profile>,
    /// The covariance of all parameters.
    covariance: Option<DMatrix<f64>>,
    /// The tilts with which toys are fitted. Expected data need none, but their toys do.
    pub(super) toy_tilts: Vec<f64>,
}

fn is_real(dataset: &Dataset) -> bool {
    dataset.sample.has_data() && dataset.given.is_none()
}

/// The model's parameters, for samples without data.
fn expected(model: &TemplateModel, datasets: &[Dataset]) -> Option<Vec<f64>> {
    let signal = |dataset: &Dataset| match dataset.sample.data {
        Data::Expected(events) => Some(events * dataset.response.share_in_bins()),
        _ => None,
    };
    Some(model.of_model(&datasets.iter().map(signal).collect::<Option<Vec<_>>>()?))
}

impl Folded {
    /// The `datasets` are of one channel.
    pub(in crate::methods) fn new(datasets: Vec<Dataset>, observer: &dyn Observer) -> Result<Self> {
        let counts = datasets
            .iter()
            .map(|dataset| Counts::new(dataset, observer));
        let counts: Vec<_> = counts.collect::<Result<_>>()?;
        let is_noisy = |dataset: &Dataset| {
            is_real(dataset)
                && (dataset.sample.simulation.is_some() || !dataset.sample.backgrounds.is_empty())
        };
        let jackknife = datasets
            .iter()
            .any(is_noisy)
            .then(|| Jackknife::new(&datasets, &counts))
            .transpose()?;
        Self::fitted(
            Arc::new(Input {
                datasets,
                counts,
                jackknife,
            }),
            Shape::default(),
        )
    }

    fn fitted(input: Arc<Input>, shape: Shape) -> Result<Self> {
        let Input {
            datasets,
            counts,
            jackknife,
        } = &*input;
        let model = Arc::new(TemplateModel::new(
            datasets,
            counts,
            Selection::All(&shape),
        )?);
        let data: Option<Vec<_>> = counts.iter().map(|sample| sample.data.clone()).collect();
        let data = data.map(|samples| samples.concat());
        let counts = match (&data, expected(&model, datasets)) {
            // Counts that raw templates predict can be negative.
            (Some(data), _) => data.iter().map(|count| count.max(0.0)).collect(),
            (None, x) => model.means(&x.unwrap_or_else(|| vec![0.0; model.parameters.len()])),
        };
        let fit = Fit::new(&model, Observation::new(&model, counts));
        let mut profile = Profile::new(model.clone(), fit)?;
        let toy_tilts = if let Some(data) = data {
            let source = match is_real(&datasets[0]) {
                true => Source::Data(jackknife.as_ref()),
                false => Source::Prediction,
            };
            profile = Profile::new(
                model.clone(),
                with_raw_residuals(&model, profile.fit, &data, source),
            )?;
            profile.fit.observed.tilts.clone()
        } else {
            yield_bias::tilts(&model, &profile.fit, &profile.fit.x)
        };
        let sandwich = jackknife
            .as_ref()
            .and_then(|jackknife| jackknife.covariance(&model, &profile.fit));
        if let Some(covariance) = &sandwich {
            profile = profile.with_covariance(covariance);
        }
        let covariance = sandwich.or_else(|| {
            let information = profile.fit.whole_information(&model, &profile.fit.x);
            information.cholesky().map(|factor| factor.inverse())
        });
        Ok(Self {
            input,
            shape,
            model,
            observed: Arc::new(profile),
            covariance,
            toy_tilts,
        })
    }

    /// All parameters if the bins show `phases`: at their best fit to real data, or else the model's.
    fn parameters(&self, phases: &[Phasor]) -> Vec<f64> {
        let Some(mut x) = expected(&self.model, &self.input.datasets) else {
            return self.observed.refit(phases).x;
        };
        for (bin, phase) in phases.iter().enumerate() {
            x[self.model.phase_row(bin)] = phase.arg();
        }
        x
    }
}

impl Estimator for Folded {
    fn observed(&self) -> Arc<dyn Objective> {
        self.observed.clone()
    }

    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator> {
        Ok(toy_generator(&self.model, &self.parameters(phases)))
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        let fit = fit_toy(&self.model, toy, &self.toy_tilts);
        Ok(Arc::new(Profile::new(self.model.clone(), fit)?))
    }

    fn diagnostics(&self) -> Vec<FitDiagnostics> {
        Examined {
            model: &self.model,
            fit: &self.observed.fit,
            covariance: self.covariance.as_ref(),
            datasets: &self.input.datasets,
        }
        .diagnostics()
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        let (model, x) = (&*self.model, self.parameters(phases));
        let (signal, means) = (model.signal(&x), model.raw_means(&x));
        let of_sample = |(sample, SampleRows { cells, .. }): (usize, &SampleRows)| {
            let (mut backgrounds, mut simulated_backgrounds) = (Vec::new(), BTreeMap::new());
            for component in model
                .components
                .iter()
                .filter(|component| component.sample == sample)
            {
                match component.origin {
                    Origin::Sample(_) => backgrounds.push(x[component.row]),
                    Origin::Simulation(kind, _) => {
                        simulated_backgrounds.extend([(kind, x[component.row])])
                    }
                }
            }
            let folding = self.input.datasets[sample].response.folding.as_ref();
            Prediction {
                waves: (0..phases.len()).map(|bin| model.waves(&x, bin)).collect(),
                shape: self.shape.clone(),
                signal: model.by_bin(cells.clone(), &signal),
                backgrounds,
                simulated_backgrounds: Some(simulated_backgrounds),
                counts: folding.map(|folding| AsimovData {
                    cells: folding.cells.clone(),
                    counts: means[cells.clone()].to_vec(),
                    weights: model.weights[cells.clone()].to_vec(),
                }),
            }
        };
        model.samples.iter().enumerate().map(of_sample).collect()
    }

    fn with_shape(&self, shape: &Shape) -> Result<Option<Arc<dyn Estimator>>> {
        Ok(Some(Arc::new(Self::fitted(
            self.input.clone(),
            shape.clone(),
        )?)))
    }
}
