//! Model uncertainty: the expected data of a varied model, analysed as if nothing had changed.

use semilep_core::error::Result;
use semilep_data::settings::{FormName, PDG_POLE};
use semilep_fit::analysis::Fitter;
use semilep_fit::analysis::critical_values::CriticalValues;
use semilep_fit::methods::objective::Objective;
use semilep_fit::spec::projection::Projection;
use semilep_fit::spec::variation::{Q0_FACTORS, Shifts, Variation, shifts};
use semilep_fit::spec::{MeasurementSpec, Resolved};
use semilep_physics::Model;
use semilep_sampler::generator::Engine;
use serde::Serialize;

/// The relative error of the S wave in our fit to Belle's spectrum, 0.676(75)e-3.
const S_WAVE_ERROR: f64 = 0.075 / 0.676;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ModelUncertainty {
    /// The scenario of the limit and of Δχ². The other shifts are the same for all.
    pub(crate) luminosity_fb: f64,
    pub(crate) nominal: Outcome,
    /// Differences from the nominal outcome.
    pub(crate) variations: Vec<ModelShift>,
}

/// In GeV and fm; NaN where a fit gives none.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Outcome {
    mass: f64,
    width: f64,
    scattering_length: f64,
    lower_limit_90: f64,
    pub(crate) delta_chi2: f64,
    pub(crate) converged: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ModelShift {
    pub(crate) name: String,
    /// The shift is a size, and holds with either sign.
    pub(crate) symmetric: bool,
    #[serde(flatten)]
    pub(crate) shift: Outcome,
}

impl Outcome {
    fn of(fitter: &Fitter, expected: &dyn Objective) -> Self {
        // No true pole is needed, so any point will do.
        let fits = fitter.fit_toy(
            expected,
            &CriticalValues::default(),
            fitter.pole.point_of(PDG_POLE),
        );
        let (pole, length) = (&fits.pole, &fits.length);
        let numbers = [
            pole.mass,
            pole.width,
            length.value,
            length.lower_limit_90,
            Some(fits.reference_delta_chi2),
        ];
        Self::from_numbers(
            numbers.map(|number| number.unwrap_or(f64::NAN)),
            pole.fit.converged && length.fit.converged,
        )
    }

    fn from_numbers(
        [mass, width, scattering_length, lower_limit_90, delta_chi2]: [f64; 5],
        converged: bool,
    ) -> Self {
        Self {
            mass,
            width,
            scattering_length,
            lower_limit_90,
            delta_chi2,
            converged,
        }
    }

    pub(crate) fn numbers(&self) -> [f64; 5] {
        [
            self.mass,
            self.width,
            self.scattering_length,
            self.lower_limit_90,
            self.delta_chi2,
        ]
    }
}

/// Each changes the model of every sample, or the form that is fitted.
fn variations(nominal: &Resolved) -> Result<Vec<Variation>> {
    let mut all = vec![Variation::of_form_factors(
        "D* form factors",
        nominal,
        true,
    )?];
    // The rows are named after the values in the first sample. Others have the same unless they state their own.
    let mut add = |name: &dyn Fn(&Model) -> String, varied: Resolved| {
        let name = name(&varied.samples[0].model);
        all.push(Variation::of_sides(&name, Some(varied), None));
    };
    for factor in Q0_FACTORS {
        add(
            &|model| format!("q0 = {:.3} GeV", model.config().q0),
            nominal.with_scaled_q0(factor)?,
        );
    }
    for factor in [1.0 - S_WAVE_ERROR, 1.0 + S_WAVE_ERROR] {
        let varied = nominal.with_models(|_, model| {
            let fraction = factor * model.config().s_wave_fraction();
            model.with(&[("s_wave.branching_fraction", &fraction.to_string())])
        })?;
        add(&|_| format!("S-wave fraction × {factor:.2}"), varied);
    }
    for (name, free_g1) in [("g1 free", true), ("g2 free", false)] {
        let varied = nominal.varied(|spec| {
            spec.settings.form = Some(FormName::TWO_TERMS);
            (spec.settings.free_g1, spec.settings.free_g2) = (free_g1, !free_g1);
            Ok(())
        })?;
        add(&|_| name.to_owned(), varied);
    }
    add(
        &|model| format!("p_wave.set = {}", model.config().p_wave.set.name()),
        nominal.with_models(|_, model| model.with_other_set())?,
    );
    Ok(all)
}

impl ModelUncertainty {
    pub(super) fn new(
        spec: &MeasurementSpec,
        luminosity_fb: f64,
        events_per_fb: f64,
        engine: &Engine,
    ) -> Result<Self> {
        let (mut spec, quiet) = (spec.clone(), engine.muted());
        spec.settings.form = Some(spec.settings.form());
        (spec.settings.free_g1, spec.settings.free_g2) = (false, false);
        let resolved = spec.resolve()?;
        let frame = Projection::new(&resolved, events_per_fb, &quiet)?;
        // The fit keeps the nominal model's P-wave phase and weights within the bins.
        let outcome = |varied: &Resolved| {
            let fitter = Fitter::new(&varied.settings, frame.model(), &frame.fitter.binning)?;
            let projection = Projection::new(varied, events_per_fb, &quiet)?;
            let expected = projection.at(luminosity_fb, quiet.observer())?;
            Result::Ok(Outcome::of(&fitter, &*expected.observed))
        };
        let (nominal, all) = (outcome(&resolved)?, variations(&resolved)?);
        let shift = |_: &_, varied: &Resolved| {
            let found = outcome(varied)?;
            let (after, before) = (found.numbers(), nominal.numbers());
            Ok((
                std::array::from_fn(|at| after[at] - before[at]),
                found.converged,
            ))
        };
        let found = engine.install(|| shifts(&Vec::from_iter(&all), engine.observer(), shift))?;
        let row = |(variation, Shifts { sides, fits }): (&Variation, Shifts<5, bool>)| ModelShift {
            name: variation.name.clone(),
            symmetric: variation.is_symmetric,
            shift: Outcome::from_numbers(
                sides[0].unwrap_or([f64::NAN; 5]),
                nominal.converged && !fits.concat().contains(&false),
            ),
        };
        Ok(Self {
            luminosity_fb,
            nominal,
            variations: all.iter().zip(found).map(row).collect(),
        })
    }
}
