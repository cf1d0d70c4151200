//! How far each variation moves the pole and 1/a.
//!
//! With few events the data's own shift is mostly noise. So a variation is fitted to the expected data
//! of the nominal fit wherever those can stay as they are.

use super::variations::{Changes, Variation};
use crate::analyzer::Analyzer;
use crate::error::{Error, Result};
use crate::fit::samples::best_phases;
use crate::fit::shape::with_fitted_shape;
use crate::fit::{Analysis, Fitter, form_bias};
use crate::generator::Engine;
use crate::measurement::{DataInput, Measurement, SampleInput, Scope};
use crate::methods::Experiment;
use crate::response::Dataset;
use crate::response::folding::GivenCounts;
use rayon::prelude::*;
use serde::Serialize;
use std::array::from_fn;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The pole's mass and width in GeV, and 1/a in 1/fm; NaN where a fit gives none.
type Outcome = [f64; 3];

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Quantities<T> {
    pub(crate) mass: T,
    pub(crate) width: T,
    pub(crate) inverse_scattering_length: T,
}

impl<T: Copy> Quantities<T> {
    fn new([mass, width, inverse_scattering_length]: [T; 3]) -> Self {
        Self {
            mass,
            width,
            inverse_scattering_length,
        }
    }

    pub(crate) fn all(&self) -> [T; 3] {
        [self.mass, self.width, self.inverse_scattering_length]
    }
}

/// `None` for a side that the variation does not have, and NaN if the fit lost the quantity.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Shift {
    pub(crate) up: Option<f64>,
    pub(crate) down: Option<f64>,
}

/// What a shift was found on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    Expected,
    Data,
    Model,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Systematic {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) shifts: Quantities<Shift>,
    pub(crate) basis: Basis,
}

impl Systematic {
    fn new(name: &str, [up, down]: [Option<Outcome>; 2], basis: Basis) -> Self {
        let shifts = Quantities::new(from_fn(|at| Shift {
            up: up.map(|all| all[at]),
            down: down.map(|all| all[at]),
        }));
        Self {
            name: name.to_owned(),
            shifts,
            basis,
        }
    }

    pub(super) fn is_lost(&self) -> bool {
        self.shifts
            .all()
            .iter()
            .flat_map(|shift| [shift.up, shift.down])
            .flatten()
            .any(f64::is_nan)
    }
}

/// The larger side of each, in quadrature. Without any it is unknown, and NaN.
pub(super) fn total(systematics: &[Systematic]) -> Quantities<f64> {
    let larger = |Shift { up, down }| {
        [up, down]
            .into_iter()
            .flatten()
            .map(f64::abs)
            .fold(0.0, f64::max)
    };
    Quantities::new(from_fn(|at| {
        systematics
            .iter()
            .map(|own| larger(own.shifts.all()[at]))
            .reduce(f64::hypot)
            .unwrap_or(f64::NAN)
    }))
}

/// Reads the samples. Those without data get the events that they state.
pub(super) fn experiment_of(
    analyzer: &Analyzer,
    given: &[GivenCounts],
    engine: &Engine,
) -> Result<Experiment> {
    let (settings, observer) = (&analyzer.settings, engine.observer());
    let measurement = Measurement::read(
        &Vec::from_iter(analyzer.samples().cloned()),
        settings,
        engine,
    )?;
    let filled = |dataset: Dataset| match dataset.sample.has_data() {
        true => Ok(dataset),
        false => dataset.scaled(1.0, observer),
    };
    let datasets = Dataset::all(measurement, settings, given, observer)?
        .into_iter()
        .map(filled);
    Experiment::new(
        datasets.collect::<Result<_>>()?,
        settings.method(),
        observer,
    )
}

fn outcome(analyzer: &Analyzer, given: &[GivenCounts], engine: &Engine) -> Result<Outcome> {
    let experiment = experiment_of(analyzer, given, engine)?;
    let fitter = Fitter::new(
        &analyzer.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    let objective = with_fitted_shape(&experiment, &fitter)?
        .unwrap_or(experiment)
        .observed;
    let pole = fitter
        .pole
        .fit(&*objective)
        .best(objective.estimates().iter().flatten().count());
    Ok([
        pole.mass,
        pole.width,
        Some(fitter.inverse_length(&*objective)),
    ]
    .map(|value| value.unwrap_or(f64::NAN)))
}

fn has_same_data(one: &SampleInput, other: &SampleInput) -> bool {
    let described = |sample: &SampleInput| match &sample.data {
        Some(DataInput::Events(source)) => Some((
            source.options().clone(),
            Vec::from_iter(source.files().iter().map(ToString::to_string)),
        )),
        _ => None,
    };
    described(one) == described(other)
}

struct Nominal<'a> {
    analyzer: &'a Analyzer,
    experiment: &'a Experiment,
    of_data: Outcome,
    /// If the method has cells: the expected data, and what the nominal fit makes of them.
    expected: Option<(Vec<GivenCounts>, Outcome)>,
}

impl Nominal<'_> {
    fn basis(&self, varied: &Analyzer) -> Basis {
        let keeps_data = varied.settings == self.analyzer.settings
            && varied
                .samples()
                .zip(self.analyzer.samples())
                .all(|(one, other)| has_same_data(one, other));
        if keeps_data && self.expected.is_some() {
            Basis::Expected
        } else {
            Basis::Data
        }
    }

    fn shift(&self, varied: &Analyzer, engine: &Engine) -> Result<Outcome> {
        // A yield refers to the nominal cut and bins, so under others it changes as its sample does.
        let (mut varied, other_bins) = (
            varied.clone(),
            varied.settings.bins != self.analyzer.settings.bins,
        );
        for (sample, nominal) in varied.samples_mut().zip(&self.experiment.datasets) {
            for (own, nominal) in sample
                .backgrounds
                .iter_mut()
                .zip(&nominal.sample.backgrounds)
            {
                if other_bins || own.source.options().cut != nominal.source.options().cut {
                    own.scope = Scope::Size(nominal.size);
                }
            }
        }
        let (given, before) = match self
            .expected
            .as_ref()
            .filter(|_| self.basis(&varied) == Basis::Expected)
        {
            Some((counts, outcome)) => (&counts[..], outcome),
            None => (&[][..], &self.of_data),
        };
        varied.settings = varied.settings.without_calibration();
        let after = outcome(&varied, given, engine)?;
        Ok(from_fn(|at| after[at] - before[at]))
    }
}

/// `experiment` is that of the `analysis`, with its fitted shape.
pub(super) fn systematics(
    analyzer: &Analyzer,
    experiment: &Experiment,
    analysis: &Analysis,
    variations: &[Variation],
    engine: &Engine,
) -> Result<Vec<Systematic>> {
    let (quiet, objective) = (&engine.muted(), &*experiment.observed);
    let fitter = Fitter::new(
        &analyzer.settings,
        &experiment.first().sample.model,
        experiment.binning(),
    )?;
    let phases = match analysis.pole.fit.is_undetermined() {
        true => best_phases(experiment, &objective.estimates()),
        false => fitter.phases_of(&*fitter.pole.fit(objective)),
    };
    let counts: Option<Vec<_>> = experiment
        .predictions(&phases)
        .into_iter()
        .map(|own| own.counts)
        .collect();
    let nominal = Nominal {
        analyzer,
        experiment,
        of_data: [
            analysis.pole.mass,
            analysis.pole.width,
            analysis.scattering_length.inverse.value,
        ]
        .map(|value| value.unwrap_or(f64::NAN)),
        expected: counts
            .map(|counts| outcome(analyzer, &counts, quiet).map(|outcome| (counts, outcome)))
            .transpose()?,
    };
    let fits = |own: &Variation| match &own.changes {
        Changes::Sides(sides) => sides.iter().flatten().count(),
        Changes::Eigenvectors(all) => all.len(),
    };
    let (done, planned) = (
        AtomicU64::new(0),
        variations.iter().map(fits).sum::<usize>() as u64,
    );
    let of_variation = |Variation { name, changes }: &Variation| {
        let shift = |varied: &Analyzer| {
            let shift = nominal.shift(varied, quiet).map_err(|error| match error {
                Error::Input(cause) => Error::input(format!("systematic `{name}`: {cause}")),
                other => other,
            })?;
            engine
                .observer()
                .step(
                    "systematic variations",
                    done.fetch_add(1, Relaxed) + 1,
                    planned,
                )
                .map(|()| shift)
        };
        match changes {
            Changes::Sides(sides) => {
                let [up, down] = sides
                    .each_ref()
                    .map(|side| side.as_ref().map(shift).transpose());
                let on_data = sides
                    .iter()
                    .flatten()
                    .any(|side| nominal.basis(side) == Basis::Data);
                Ok(Systematic::new(
                    name,
                    [up?, down?],
                    if on_data {
                        Basis::Data
                    } else {
                        Basis::Expected
                    },
                ))
            }
            Changes::Eigenvectors(all) => {
                let shifts = all.par_iter().map(shift).collect::<Result<Vec<_>>>()?;
                let size: Outcome =
                    from_fn(|at| shifts.iter().map(|shift| shift[at]).fold(0.0, f64::hypot));
                Ok(Systematic::new(
                    name,
                    [Some(size), Some(size.map(|size| -size))],
                    nominal.basis(analyzer),
                ))
            }
        }
    };
    let mut all = variations
        .par_iter()
        .map(of_variation)
        .collect::<Result<Vec<_>>>()?;
    let bias = form_bias(analysis, experiment, &fitter)?;
    all.push(Systematic::new("form", [Some(bias), None], Basis::Model));
    Ok(all)
}
