//! Which variations a fit can hold as nuisance parameters: those that change the prediction and nothing else.

use super::description::SampleSpec;
use super::resolve::Resolved;
use super::variation::Variation;
use crate::analysis::Fitter;
use crate::analysis::samples::best_phases;
use crate::analysis::shape::with_fitted_shape;
use crate::methods::CombinedFit;
use crate::response::Dataset;
use crate::response::overlay::Prediction;
use crate::response::varied::{SampleVariations, VariedSample};
use rayon::prelude::*;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_data::checks::CheckLog;
use semilep_data::samples::{Background, SampleInput};
use semilep_data::settings::Settings;
use semilep_physics::Model;
use std::sync::Arc;

/// The masses in GeV at which two S waves are compared.
const PROBES: [f64; 3] = [2.05, 2.15, 2.3];

/// The S wave's shape is what the fit measures, and the other things decide which events there are.
fn has_frame_of(model: &Model, nominal: &Model) -> bool {
    let frame = |of: &Model| {
        (
            of.mass_range(),
            of.detector().map(|detector| detector.to_owned()),
            PROBES.map(|mass| of.s_wave().line_shape(mass)),
        )
    };
    model.is_same_decay(nominal) && frame(model) == frame(nominal)
}

fn has_data_of(varied: (&SampleSpec, &SampleInput), nominal: (&SampleSpec, &SampleInput)) -> bool {
    let data = |(spec, input): (&SampleSpec, &SampleInput)| {
        let constraint = |background: &Background| {
            (
                background.freedom,
                background.has_scale,
                background.parameter.clone(),
            )
        };
        let selections = Vec::from_iter(
            spec.backgrounds
                .iter()
                .map(|background| background.yield_for.clone()),
        );
        (
            spec.data.clone(),
            spec.reading.options(),
            input.size,
            selections,
            Vec::from_iter(input.backgrounds.iter().map(constraint)),
        )
    };
    data(varied) == data(nominal) && has_frame_of(&varied.1.model, &nominal.1.model)
}

impl Resolved {
    fn with_specs(&self) -> impl Iterator<Item = (&SampleSpec, &SampleInput)> {
        self.spec.samples.iter().zip(&self.samples)
    }

    /// Whether its method can fit a parameter that leads to the `varied` measurement.
    pub(super) fn can_fit(&self, varied: &Self) -> bool {
        self.settings.method().capabilities().has_templates()
            && varied.spec.settings == self.spec.settings
            && varied
                .with_specs()
                .zip(self.with_specs())
                .all(|(varied, nominal)| has_data_of(varied, nominal))
    }
}

/// What the parameters among the `variations` make of a `sample`, whose sources then carry the varied weights.
pub(super) fn of_sample(
    sample: &mut SampleInput,
    index: usize,
    variations: &[Variation],
) -> Result<SampleVariations> {
    let fitted = variations.iter().filter(|variation| variation.is_fitted);
    let varied = fitted
        .flat_map(Variation::parameters)
        .map(|(parameter, sides)| VariedSample {
            parameter,
            sides: sides
                .each_ref()
                .map(|side| side.as_ref().map(|side| side.samples[index].clone())),
        });
    SampleVariations::new(sample, varied.collect())
}

/// The signal of a fit without systematics, or the model's if there are no data.
fn signals(
    datasets: &[Dataset],
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Vec<Prediction>> {
    if !datasets[0].sample.has_data() {
        let of_model = |dataset: &Dataset| {
            Prediction::of_waves(
                dataset,
                dataset.model_waves(dataset.response.binning.model_phases()),
            )
        };
        return Ok(datasets.iter().map(of_model).collect());
    }
    let experiment = CombinedFit::new(datasets.to_vec(), settings.method(), observer)?;
    let fitter = Fitter::new(settings, &datasets[0].sample.model, experiment.binning())?;
    let experiment = with_fitted_shape(&experiment, &fitter)?.unwrap_or(experiment);
    Ok(experiment.predictions(&best_phases(&experiment, &experiment.observed.estimates())))
}

/// Gives the `datasets` the factors of their variations, and refuses what the varied inputs show.
pub(super) fn with_factors(
    mut datasets: Vec<Dataset>,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Vec<Dataset>> {
    let signals = signals(&datasets, settings, observer)?;
    datasets
        .par_iter_mut()
        .zip(signals)
        .try_for_each(|(dataset, signal)| {
            dataset.factors = dataset
                .variations
                .factors(dataset, &signal, observer)?
                .into();
            Result::Ok(())
        })?;
    let mut log = CheckLog::clone(&datasets[0].checks);
    for alarm in datasets.iter().flat_map(|dataset| &dataset.factors.alarms) {
        if log.allowed.iter().all(|known| known.check != alarm.check) {
            log.admit(vec![alarm.clone()], &settings.allow)?;
        }
    }
    let log = Arc::new(log);
    datasets
        .iter_mut()
        .for_each(|dataset| dataset.checks = log.clone());
    Ok(datasets)
}
