//! Model uncertainty: the expected data of a varied model, analysed as if nothing had changed.

use super::Scenario;
use super::paper::scenario_name;
use crate::analysis::CellSums;
use crate::analysis::estimator::Data;
use crate::analysis::fitter::Fitter;
use crate::analysis::levels::{Levels, nominal_significance};
use crate::analysis::result::{LengthResult, PoleResult};
use crate::analyzer::Analyzer;
use crate::error::Result;
use crate::observer::Observer;
use crate::physics::Model;
use crate::table::{Table, exact};
use serde::Serialize;

/// Factors on q₀, which take the default radius of 4/GeV to 5/GeV and 3/GeV. Our choice.
const Q0_FACTORS: [f64; 2] = [0.8, 4.0 / 3.0];
/// The relative error of the S wave in our fit to Belle's spectrum, 0.676(75)e-3.
const S_WAVE_ERROR: f64 = 0.075 / 0.676;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ModelUncertainty {
    /// The scenario of the limit and of Δχ². The other shifts are the same for all.
    luminosity_fb: f64,
    nominal: Outcome,
    /// Differences from the nominal outcome.
    variations: Vec<Variation>,
}

/// In GeV and fm; NaN where a fit gives none.
#[derive(Clone, Copy, Debug, Serialize)]
struct Outcome {
    mass: f64,
    width: f64,
    scattering_length: f64,
    lower_limit_90: f64,
    delta_chi2: f64,
    converged: bool,
}

#[derive(Clone, Debug, Serialize)]
struct Variation {
    name: String,
    /// The shift is a size, and holds with either sign.
    symmetric: bool,
    #[serde(flatten)]
    shift: Outcome,
}

impl Outcome {
    fn of(pole: &PoleResult, length: &LengthResult, delta_chi2: f64) -> Self {
        let numbers = [
            pole.mass,
            pole.width,
            length.value,
            length.lower_limit_90,
            Some(delta_chi2),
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

    fn numbers(&self) -> [f64; 5] {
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
        events: f64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let fitter_of = |model: &Model| analyzer.fitter(model);
        let fitter = fitter_of(&analyzer.own_model())?.with_free_couplings([false; 2]);
        let (model, levels) = (&fitter.model, Levels::default());
        let expected = fitter.estimator().objective(Data::Expected(events))?;
        let truth = fitter.truth()?.point;
        let outcome = |data_from: &Fitter| -> Result<Outcome> {
            let fits = fitter.fit_toy(
                &*data_from.estimator().objective(Data::Expected(events))?,
                &levels,
                truth,
            );
            Ok(Outcome::of(&fits.pole, &fits.length, fits.listed_rise))
        };
        let nominal = outcome(&fitter)?;

        let eigenvectors = model.form_factor_variations()?;
        let mut form_factors = Outcome::from_numbers([0.0; 5], true);
        for (done, [up, down]) in eigenvectors.iter().enumerate() {
            observer.step("model variations", done as u64, eigenvectors.len() as u64)?;
            let slope = outcome(&fitter_of(up)?)?
                .combined(&outcome(&fitter_of(down)?)?, |up, down| 0.5 * (up - down));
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

        let with = |key: &str, value: f64| {
            outcome(&fitter_of(&model.with(&[(key, &value.to_string())])?)?)
        };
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
        let asymmetries = CellSums::expected(model, &fitter.bins, events).observables();
        for (name, free) in [("g1 free", [true, false]), ("g2 free", [false, true])] {
            let freer = fitter_of(model)?.with_free_couplings(free).analyse(
                &*expected,
                &asymmetries,
                None,
                &levels,
            );
            add(
                name.to_owned(),
                Outcome::of(
                    &freer.pole,
                    &freer.scattering_length,
                    freer.reference.delta_chi2,
                ),
            );
        }
        Ok(Self {
            luminosity_fb,
            nominal,
            variations,
        })
    }

    pub(crate) fn table(&self, scenarios: &[Scenario]) -> Table {
        let smallest = scenarios
            .iter()
            .map(|scenario| scenario.luminosity_fb)
            .fold(self.luminosity_fb, f64::min);
        let featured = scenario_name(self.luminosity_fb);
        let mut table = Table::new([
            "Model uncertainty",
            "Mass (MeV)",
            "Width (MeV)",
            "a (fm)",
            &format!("Limit, {featured}"),
            &format!("Δχ², {featured}"),
            &format!("Excluded, {}", scenario_name(smallest)),
        ]);
        // On expected data Δχ² is proportional to the luminosity.
        let significance = |shift: f64| {
            nominal_significance((self.nominal.delta_chi2 + shift) * smallest / self.luminosity_fb)
        };
        let mut row =
            |name: &str, outcome: &Outcome, sign: fn(f64) -> &'static str, exclusion: String| {
                let formats = [(1e3, 1), (1e3, 1), (1.0, 3), (1.0, 3), (1.0, 1)];
                let numbers =
                    outcome
                        .numbers()
                        .into_iter()
                        .zip(formats)
                        .map(|(number, (unit, decimals))| match unit * number {
                            shown if shown.is_finite() => {
                                format!("{}{:.decimals$}", sign(shown), shown.abs())
                            }
                            _ => "–".to_owned(),
                        });
                let name = format!(
                    "{name}{}",
                    if outcome.converged {
                        ""
                    } else {
                        " (NOT converged)"
                    }
                );
                table.row(std::iter::once(name).chain(numbers).chain([exclusion]));
            };
        row(
            "Nominal",
            &self.nominal,
            |value| if value < 0.0 { "−" } else { "" },
            format!("{:.2}σ", significance(0.0)),
        );
        for Variation {
            name,
            symmetric,
            shift,
        } in &self.variations
        {
            let (moved, nominal) = (significance(shift.delta_chi2), significance(0.0));
            if *symmetric {
                row(name, shift, |_| "±", format!("±{:.2}σ", moved - nominal));
            } else {
                row(
                    name,
                    shift,
                    |value| if value < 0.0 { "−" } else { "+" },
                    format!("{moved:.2}σ"),
                );
            }
        }
        table
    }

    pub(crate) fn note(&self) -> &'static str {
        "Shifts for the exact expectation of a varied model with the same yield, fitted with the nominal model's\n\
         P-wave phase and bin weights. The form factors' eigenvectors are added in quadrature. Nothing here is calibrated."
    }

    pub(crate) fn csv_table(&self) -> Table {
        let mut table = Table::new([
            "variation",
            "pole_mass",
            "pole_width",
            "a_fm",
            "a_lower_limit_90",
            "delta_chi2",
        ]);
        let shifts = self
            .variations
            .iter()
            .map(|variation| (variation.name.as_str(), &variation.shift));
        for (name, outcome) in std::iter::once(("nominal", &self.nominal)).chain(shifts) {
            table.row(std::iter::once(name.to_owned()).chain(outcome.numbers().map(exact)));
        }
        table
    }
}
