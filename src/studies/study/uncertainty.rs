//! Model uncertainty: the expected data of a varied model, analysed as if nothing had changed.

use crate::analyzer::Analyzer;
use crate::error::Result;
use crate::fit::Fitter;
use crate::fit::critical_values::CriticalValues;
use crate::generator::Engine;
use crate::methods::objective::Objective;
use crate::physics::Model;
use crate::settings::{FormName, PDG_POLE, Settings};
use crate::studies::projection::Projection;
use serde::Serialize;

/// Factors on q₀, which take the default radius of 4/GeV to 5/GeV and 3/GeV. Our choice.
pub(crate) const Q0_FACTORS: [f64; 2] = [0.8, 4.0 / 3.0];
/// The relative error of the S wave in our fit to Belle's spectrum, 0.676(75)e-3.
const S_WAVE_ERROR: f64 = 0.075 / 0.676;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ModelUncertainty {
    /// The scenario of the limit and of Δχ². The other shifts are the same for all.
    pub(crate) luminosity_fb: f64,
    pub(crate) nominal: Outcome,
    /// Differences from the nominal outcome.
    pub(crate) variations: Vec<Variation>,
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
pub(crate) struct Variation {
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

    fn combined(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let (own, others) = (self.numbers(), other.numbers());
        Self::from_numbers(
            std::array::from_fn(|i| combine(own[i], others[i])),
            self.converged && other.converged,
        )
    }
}

impl ModelUncertainty {
    pub(super) fn new(
        analyzer: &Analyzer,
        luminosity_fb: f64,
        events_per_fb: f64,
        engine: &Engine,
    ) -> Result<Self> {
        let (analyzer, observer) = (
            analyzer.clone().free_g1(false).free_g2(false),
            engine.observer(),
        );
        let projection = Projection::new(&analyzer, events_per_fb, engine)?;
        let (model, expected) = (
            projection.model(),
            projection.at(luminosity_fb, observer)?.observed,
        );
        let outcome = |varied: &Model| -> Result<Outcome> {
            let varied = Projection::new(
                &analyzer.clone().model(varied.clone()),
                events_per_fb,
                engine,
            )?;
            Ok(Outcome::of(
                &projection.fitter,
                &*varied.at(luminosity_fb, observer)?.observed,
            ))
        };
        let nominal = Outcome::of(&projection.fitter, &*expected);

        let eigenvectors = model.form_factor_variations()?;
        let mut form_factors = Outcome::from_numbers([0.0; 5], true);
        for (done, [up, down]) in eigenvectors.iter().enumerate() {
            observer.step("model variations", done as u64, eigenvectors.len() as u64)?;
            let slope = outcome(up)?.combined(&outcome(down)?, |up, down| 0.5 * (up - down));
            form_factors = form_factors.combined(&slope, f64::hypot);
        }
        observer.step("model variations", 1, 1)?;
        let mut variations = vec![Variation {
            name: "D* form factors".to_owned(),
            symmetric: true,
            shift: form_factors,
        }];
        let mut add = |name: String, varied: Outcome| {
            variations.push(Variation {
                name,
                symmetric: false,
                shift: varied.combined(&nominal, |varied, nominal| varied - nominal),
            });
        };

        let with = |key: &str, value: f64| outcome(&model.with(&[(key, &value.to_string())])?);
        for q0 in Q0_FACTORS.map(|factor| (factor * model.config().q0).clamp(0.05, 1.5)) {
            add(format!("q0 = {q0:.3} GeV"), with("q0", q0)?);
        }
        for change in [-S_WAVE_ERROR, S_WAVE_ERROR] {
            let fraction = (1.0 + change) * model.config().s_wave_fraction();
            add(
                format!("S-wave fraction × {:.2}", 1.0 + change),
                with("s_wave.branching_fraction", fraction)?,
            );
        }
        for (name, free_g1) in [("g1 free", true), ("g2 free", false)] {
            let freer = Settings {
                form: Some(FormName::TWO_TERMS),
                free_g1,
                free_g2: !free_g1,
                ..projection.settings.clone()
            };
            add(
                name.to_owned(),
                Outcome::of(
                    &Fitter::new(&freer, model, &projection.fitter.binning)?,
                    &*expected,
                ),
            );
        }
        let other_set = model.with_other_set()?;
        add(
            format!("p_wave.set = {}", other_set.config().p_wave.set.name()),
            outcome(&other_set)?,
        );
        Ok(Self {
            luminosity_fb,
            nominal,
            variations,
        })
    }
}
