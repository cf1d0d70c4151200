//! A measurement's samples without their data, for toys and projections to other luminosities.

use semilep_core::error::{Error, Result};
use semilep_core::math::angles::modulo_pi;
use semilep_data::settings::Freedom;
use semilep_fit::analysis::samples::best_phases;
use semilep_fit::analysis::shape::with_fitted_shape;
use semilep_fit::analysis::{Fitter, checks};
use semilep_fit::methods::CombinedFit;
use semilep_fit::response::Dataset;
use semilep_fit::response::overlay::Prediction;
use semilep_fit::response::waves::Parameters;
use semilep_fit::response::waves::parameter::{P_SIZE, S_SIZE};
use semilep_fit::spec::{MeasurementSpec, Resolved, SampleSpec};
use semilep_sampler::generator::Engine;

/// The table of the fitted phase starts above every channel's threshold, in GeV.
const FIRST_ROW: f64 = 2.012;
const ROWS: u32 = 150;
const LEAST_YIELD: f64 = 1e-3;

/// Rows of the mass and of δ₀ in degrees, on one branch, up to 3.2 GeV.
fn table_of(delta0: impl Fn(f64) -> f64) -> Vec<Vec<f64>> {
    let mut phase = delta0(FIRST_ROW);
    let row = |index: u32| {
        let mass = FIRST_ROW + 1.19 * (f64::from(index) / f64::from(ROWS)).powi(2);
        phase += modulo_pi(delta0(mass) - phase);
        // Six digits make the table the same on every machine.
        [mass, phase.to_degrees()]
            .map(|value| (1e6 * value).round() / 1e6)
            .to_vec()
    };
    (0..=ROWS).map(row).collect()
}

/// The first sample's fitted S wave over its P wave, in units of the model's.
fn s_wave_factor(experiment: &CombinedFit, fit: &Prediction) -> f64 {
    let first = experiment.first();
    let ratio = |waves: &[Parameters]| {
        let total = |wave: usize| {
            waves
                .iter()
                .zip(first.response.exact_norms())
                .map(|(x, norm)| x[wave] * x[wave] * norm.of_waves(x)[wave])
                .sum::<f64>()
        };
        total(S_SIZE) / total(P_SIZE)
    };
    let factor = ratio(&fit.waves) / ratio(&first.model_waves(experiment.binning().model_phases()));
    if factor.is_finite() {
        (1e4 * factor).round() / 1e4
    } else {
        1.0
    }
}

/// Replaces the `sample`'s data by the yields of their `fit`.
fn take_yields(sample: &mut SampleSpec, dataset: &Dataset, fit: &Prediction) -> Result<()> {
    let read = &dataset.sample;
    let refuse = || {
        Error::input(format!(
            "sample `{}` has no signal events to scale to another luminosity",
            read.name
        ))
    };
    let totals = &read.counts.sums.as_ref().ok_or_else(refuse)?.totals;
    // Toys have no weights, so they get as many events as give the same errors. A subtraction adds its own.
    let subtracted = read
        .backgrounds
        .iter()
        .filter(|_| read.capabilities.subtracts_backgrounds());
    let subtracted: f64 = subtracted.filter_map(|background| background.events).sum();
    let (weights, squares) = totals.iter().fold((subtracted, 0.0), |sums, bin| {
        (sums.0 + bin.weights, sums.1 + bin.squares)
    });
    let is_weighted = read.input().is_some_and(|input| input.weighted);
    let worth = if is_weighted { weights / squares } else { 1.0 };
    let signal = Some(worth * fit.signal.iter().sum::<f64>()).filter(|events| *events > 0.0);
    (sample.data, sample.events) = (None, Some(signal.ok_or_else(refuse)?));
    let fitted = read.backgrounds.iter().zip(&fit.backgrounds);
    for (stated, (background, events)) in sample.backgrounds.iter_mut().zip(fitted) {
        // A shared parameter keeps its relative width, and needs a yield to multiply.
        let (events, freedom) = match &background.parameter {
            Some(_) => {
                let events = events.max(LEAST_YIELD);
                (
                    events,
                    background
                        .scaled(events / background.events.unwrap_or(events))
                        .freedom,
                )
            }
            None => (events.max(0.0), background.freedom),
        };
        let error = match freedom {
            Freedom::Fixed => None,
            Freedom::Constrained(error) => Some(worth * error),
            _ => Some(f64::INFINITY),
        };
        if background.has_scale {
            (stated.scale, stated.scale_error) = (
                Some(worth * events / background.size),
                error.map(|error| error / background.size),
            );
        } else {
            (stated.events, stated.yield_error, stated.yield_for) =
                (Some(worth * events), error, None);
        }
    }
    Ok(())
}

/// Samples with data get the yields of the fit, and unless it is `blind` all get its S wave as their truth.
pub(super) fn without_data(
    resolved: &Resolved,
    blind: bool,
    engine: &Engine,
) -> Result<MeasurementSpec> {
    let mut spec = resolved.spec.clone();
    // The default method would change once the data are gone.
    spec.settings.method = resolved.settings.method;
    for (stated, sample) in spec.samples.iter_mut().zip(&resolved.samples) {
        (stated.events, stated.events_bins) = (sample.size.events, None);
    }
    let mut with_data = resolved.clone();
    with_data.samples.retain(|sample| sample.data.is_some());
    with_data.settings = with_data.settings.without_calibration();
    if with_data.samples.is_empty() {
        return Ok(spec);
    }
    let has_all_samples = with_data.samples.len() == resolved.samples.len();
    let variations = if has_all_samples {
        resolved.variations()?
    } else {
        Vec::new()
    };
    let experiment = with_data.experiment(&variations, engine)?;
    let fitter = Fitter::new(
        &resolved.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    let experiment = with_fitted_shape(&experiment, &fitter)?.unwrap_or(experiment);
    checks::without_analysis(&experiment, &with_data.settings.allow, engine.observer())?;
    let estimates = experiment.observed.estimates();
    let predictions = experiment.predictions(&best_phases(&experiment, &estimates));
    let mut models = Vec::from_iter(resolved.samples.iter().map(|sample| sample.model.clone()));
    let samples = spec.samples.iter_mut().zip(&mut models);
    let samples = samples.filter(|(sample, _)| sample.data.is_some());
    for ((sample, model), (dataset, fit)) in
        samples.zip(experiment.datasets.iter().zip(&predictions))
    {
        take_yields(sample, dataset, fit)?;
        model.clone_from(&dataset.sample.model);
    }
    if !blind {
        let fit = fitter.pole.fit(&*experiment.observed);
        if fit
            .best(estimates.iter().flatten().count())
            .fit
            .is_undetermined()
        {
            return Err(Error::input(
                "the data do not determine the form, so there is no fit for toys to follow",
            ));
        }
        let rows = table_of(|mass| fit.delta0(mass));
        let factor = s_wave_factor(&experiment, &predictions[0]);
        for model in &mut models {
            let fraction = (factor * model.config().s_wave_fraction()).min(0.1);
            *model = model.with_s_wave(rows.clone(), fraction)?;
        }
    }
    for (index, model) in models.into_iter().enumerate() {
        spec.set_model(index, model);
    }
    Ok(spec)
}
