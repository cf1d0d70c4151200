//! The folded fit of the data, and of their toys.

use super::assembly::{Samples, Selection};
use super::counts::Counts;
use super::deviance::Observation;
use super::diagnostics::Examined;
use super::fit::Fit;
use super::fractions::fractions;
use super::jackknife::Jackknife;
use super::morphing::Morphing;
use super::noise::with_raw_residuals;
use super::profile::Profile;
use super::publication::{Publication, covariance_correction};
use super::template_model::{Origin, SampleRows, TemplateModel};
use super::toys::{fit_toy, toy_generator};
use super::{nuisances, yield_bias};
use crate::methods::diagnostics::FitDiagnostics;
use crate::methods::fractions::Fractions;
use crate::methods::nuisances::Nuisances;
use crate::methods::objective::{Estimator, Objective};
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::overlay::Prediction;
use crate::response::shape::Shape;
use crate::response::toy::{Toy, ToyGenerator};
use nalgebra::DMatrix;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_data::published::Published;
use semilep_data::samples::Data;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What does not depend on the S wave's shape within the bins.
struct Input {
    samples: Samples,
    morphing: Arc<Morphing>,
    /// Only real data have one, and only if some template is a random sample. It gives the sandwich covariance.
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

/// The model's parameters, for samples without data.
fn expected(model: &TemplateModel, datasets: &[Dataset]) -> Option<Vec<f64>> {
    let signal = |dataset: &Dataset| match dataset.sample.data {
        Data::Expected(events) => Some(events * dataset.response.share_in_bins()),
        _ => None,
    };
    Some(model.of_model(&datasets.iter().map(signal).collect::<Option<Vec<_>>>()?))
}

impl Samples {
    /// The counts of all cells, unless they are expected ones.
    fn data(&self) -> Option<Vec<f64>> {
        let samples = self.counts.iter().map(|sample| sample.data.clone());
        Some(samples.collect::<Option<Vec<_>>>()?.concat())
    }

    /// The fit of the smooth templates to the data, real or expected.
    fn fit(&self, model: &TemplateModel) -> Fit {
        let without_data = || {
            let x = expected(model, &self.datasets);
            model.means(&x.unwrap_or_else(|| vec![0.0; model.parameters.len()]))
        };
        Fit::new(
            model,
            Observation::new(model, self.data().unwrap_or_else(without_data)),
        )
    }

    fn morphing(&self) -> Result<Morphing> {
        if self.datasets[0].factors.names.is_empty() {
            return Ok(Morphing::default());
        }
        let layout = TemplateModel::new(self, Arc::default(), Selection::All(&Shape::default()))?;
        Ok(layout.morphing_for(&self.datasets))
    }
}

impl Folded {
    /// [`Samples`] explains the `wave_sets`.
    pub(in crate::methods) fn new(
        datasets: Vec<Dataset>,
        wave_sets: Vec<usize>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let counts = datasets
            .iter()
            .map(|dataset| Counts::new(dataset, observer));
        let samples = Samples {
            counts: counts.collect::<Result<_>>()?,
            datasets,
            wave_sets,
        };
        let shape = samples.datasets[0].factors.shape.clone();
        let is_noisy = |Dataset { sample, .. }: &Dataset| {
            sample.has_data() && (sample.simulation.is_some() || !sample.backgrounds.is_empty())
        };
        let morphing = Arc::new(samples.morphing()?);
        let jackknife = samples
            .datasets
            .iter()
            .any(is_noisy)
            .then(|| Jackknife::new(&samples, &morphing));
        let input = Input {
            jackknife: jackknife.transpose()?,
            samples,
            morphing,
        };
        Self::fitted(Arc::new(input), shape)
    }

    /// Fits the smooth templates, corrects for their noise, and rescales the profile to the sandwich
    /// covariance. A toy needs only the first step, since the smooth templates are its truth.
    fn fitted(input: Arc<Input>, shape: Shape) -> Result<Self> {
        let Input {
            samples,
            morphing,
            jackknife,
            ..
        } = &*input;
        let model = Arc::new(TemplateModel::new(
            samples,
            morphing.clone(),
            Selection::All(&shape),
        )?);
        let mut profile = Profile::new(model.clone(), samples.fit(&model))?;
        let toy_tilts = if let Some(data) = samples.data() {
            let fit = with_raw_residuals(&model, profile.fit, &data, jackknife.as_ref());
            profile = Profile::new(model.clone(), fit)?;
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
        let Some(mut x) = expected(&self.model, &self.input.samples.datasets) else {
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
        let examined = Examined {
            model: &self.model,
            fit: &self.observed.fit,
            covariance: self.covariance.as_ref(),
            datasets: &self.input.samples.datasets,
        };
        examined.diagnostics()
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        let (model, x) = (&*self.model, self.parameters(phases));
        let factors = model.factors(&x);
        let signal = model.signal(&x, &factors);
        let of_sample = |(sample, SampleRows { cells, bins, .. }): (usize, &SampleRows)| {
            let (mut backgrounds, mut simulated_backgrounds) = (Vec::new(), BTreeMap::new());
            let components = model.components.iter().enumerate();
            for (index, component) in components.filter(|(_, component)| component.sample == sample)
            {
                let events = x[component.row] * model.events_per_unit(&factors, index);
                match component.origin {
                    Origin::Sample(..) => backgrounds.push(events),
                    Origin::Simulation(kind, _) => simulated_backgrounds.extend([(kind, events)]),
                }
            }
            let changed = model
                .targets(sample)
                .filter(|(target, _)| factors.changes(*target));
            let of_cells = |(target, part)| {
                (
                    part,
                    factors.of(target, cells.start).take(cells.len()).collect(),
                )
            };
            Prediction {
                waves: bins.clone().map(|bin| model.waves(&x, bin)).collect(),
                shape: self.shape.clone(),
                signal: model.by_bin(cells.clone(), &signal)[bins.clone()].to_vec(),
                backgrounds,
                simulated_backgrounds: Some(simulated_backgrounds),
                cell_factors: changed.map(of_cells).collect(),
            }
        };
        model.samples.iter().enumerate().map(of_sample).collect()
    }

    fn nuisances(&self) -> Option<Nuisances<Vec<f64>>> {
        nuisances::of_phases(&self.model, &self.observed, self.covariance.as_ref()?)
    }

    fn fractions(&self) -> Option<Fractions> {
        let (fit, datasets) = (&self.observed.fit, &self.input.samples.datasets);
        datasets[0].sample.input()?;
        fractions(
            &self.model,
            fit,
            self.covariance.as_ref()?,
            datasets,
            &self.shape,
        )
    }

    fn publication(&self, phases: &[Phasor]) -> Option<Published> {
        let (covariance, datasets) = (self.covariance.as_ref()?, &self.input.samples.datasets);
        datasets[0].sample.input()?;
        let mut file = Publication {
            model: &self.model,
            fit: self.observed.refit(phases),
            covariance,
            datasets,
        }
        .file();
        file.layout.covariance_correction =
            covariance_correction(&self.model, &self.observed.fit, covariance)?;
        Some(file)
    }

    fn with_shape(&self, shape: &Shape) -> Result<Option<Arc<dyn Estimator>>> {
        Ok(Some(Arc::new(Self::fitted(
            self.input.clone(),
            shape.clone(),
        )?)))
    }
}
