//! A measurement's samples without their data, for toys and projections to other luminosities.

use super::systematics::experiment_of;
use crate::analyzer::Analyzer;
use crate::error::{Error, Result};
use crate::fit::Fitter;
use crate::fit::samples::best_phases;
use crate::fit::shape::with_fitted_shape;
use crate::generator::Engine;
use crate::math::angles::modulo_pi;
use crate::measurement::Background;
use crate::methods::Experiment;
use crate::physics::Model;
use crate::response::overlay::Prediction;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::{P_SIZE, S_SIZE};

/// The table of the fitted phase starts above every channel's threshold, in GeV.
const FIRST_ROW: f64 = 2.012;
const ROWS: u32 = 150;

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
fn s_wave_factor(experiment: &Experiment, fit: &Prediction) -> f64 {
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

/// Samples with data get the yields of the fit, and unless it is `blind` all get its S wave as their truth.
pub(super) fn without_data(analyzer: &Analyzer, blind: bool, engine: &Engine) -> Result<Analyzer> {
    let (mut expected, mut with_data) = (
        analyzer.clone(),
        analyzer.samples().filter(|own| own.data.is_some()).cloned(),
    );
    let Some(first) = with_data.next() else {
        return Ok(expected);
    };
    let experiment = experiment_of(
        &Analyzer {
            first,
            others: with_data.collect(),
            ..analyzer.clone()
        },
        &[],
        engine,
    )?;
    let fitter = Fitter::new(
        &analyzer.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    let experiment = with_fitted_shape(&experiment, &fitter)?.unwrap_or(experiment);
    let estimates = experiment.observed.estimates();
    let predictions = experiment.predictions(&best_phases(&experiment, &estimates));
    let fitted = experiment.datasets.iter().zip(&predictions);
    for (sample, (dataset, fit)) in expected
        .samples_mut()
        .filter(|own| own.data.is_some())
        .zip(fitted)
    {
        let refuse = || {
            Error::input(format!(
                "sample `{}` has no signal events to scale to another luminosity",
                dataset.sample.name
            ))
        };
        let totals = &dataset
            .sample
            .counts
            .sums
            .as_ref()
            .ok_or_else(refuse)?
            .totals;
        // Toys have no weights, so they get as many events as give the same errors. A subtraction adds its own.
        let subtracted = dataset
            .sample
            .backgrounds
            .iter()
            .filter(|_| dataset.sample.subtracts)
            .filter_map(|own| own.events);
        let (weights, squares) = totals
            .iter()
            .fold((subtracted.sum::<f64>(), 0.0), |sums, bin| {
                (sums.0 + bin.weights, sums.1 + bin.squares)
            });
        let worth = if dataset.sample.input().is_some_and(|input| input.weighted) {
            weights / squares
        } else {
            1.0
        };
        sample.size.events = Some(
            Some(worth * fit.signal.iter().sum::<f64>())
                .filter(|events| *events > 0.0)
                .ok_or_else(refuse)?,
        );
        let with_yield = |(own, events): (&Background, &f64)| {
            Background {
                events: Some(*events),
                ..own.clone()
            }
            .scaled(worth)
        };
        sample.backgrounds = sample
            .backgrounds
            .iter()
            .zip(&fit.backgrounds)
            .map(with_yield)
            .collect();
        (sample.data, sample.model) = (None, Some(dataset.sample.model.clone()));
    }
    if blind {
        return Ok(expected);
    }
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
    let (rows, factor) = (
        table_of(|mass| fit.delta0(mass)),
        s_wave_factor(&experiment, &predictions[0]),
    );
    let with_fit = |model: &Model| {
        model.with_s_wave(
            rows.clone(),
            (factor * model.config().s_wave_fraction()).min(0.1),
        )
    };
    for sample in expected.samples_mut() {
        sample.model = sample.model.as_ref().map(with_fit).transpose()?;
    }
    Ok(expected)
}
