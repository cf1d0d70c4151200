//! A study's model uncertainty as tables.

use crate::studies::study::paper::scenario_name;
use crate::studies::study::result::Scenario;
use crate::studies::study::uncertainty::{ModelShift, ModelUncertainty, Outcome};
use semilep_core::table::{Table, exact};
use semilep_fit::stats::confidence::nominal_significance;

impl ModelUncertainty {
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
            nominal_significance(
                (self.nominal.delta_chi2 + shift) * smallest / self.luminosity_fb,
                2,
            )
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
        for ModelShift {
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
