//! A study as tables and as text.

use super::analysis::{significance_text, with_interval};
use crate::studies::study::paper::Published;
use crate::studies::study::result::{Scenario, Study};
use semilep_core::table::{Table, exact};
use semilep_fit::stats::profile::Interval;
use std::fmt;

const NONE: &str = "–";

fn number(value: Option<f64>, decimals: usize, otherwise: &str) -> String {
    value.map_or_else(
        || otherwise.to_owned(),
        |value| format!("{value:.decimals$}").replace('-', "−"),
    )
}

impl Scenario {
    fn of_paper(&self, entry: impl Fn(&Published) -> Option<String>) -> String {
        self.paper
            .as_ref()
            .and_then(entry)
            .unwrap_or_else(|| NONE.to_owned())
    }

    fn marked_name(&self) -> String {
        format!(
            "{}{}",
            self.name,
            if self.analysis.converged() {
                ""
            } else {
                " (NOT converged)"
            }
        )
    }
}

impl Study {
    pub(crate) fn description(&self) -> String {
        let data = match self.sample_events.zip(self.replicas) {
            Some((events, replicas)) => format!(
                "{events} events, with errors from {replicas} replicas of each scenario's size"
            ),
            None => "the model's exact expectation".to_owned(),
        };
        format!("Method {}, on {data}.", self.method)
    }

    pub(crate) fn truth(&self) -> String {
        if self.truth.scattering_length.is_none() {
            let fitted = self
                .featured()
                .and_then(|scenario| scenario.analysis.pole());
            let fitted = fitted.map_or("none".to_owned(), |(mass, width)| {
                format!(
                    "one of mass {:.0} MeV and width {:.0} MeV",
                    1e3 * mass,
                    1e3 * width
                )
            });
            return format!(
                "The model's table of phases does not define a pole; the fit to it has {fitted}."
            );
        }
        let pole = self.truth.pole.map_or("no pole".to_owned(), |pole| {
            format!(
                "a pole of mass {:.0} MeV and width {:.0} MeV",
                1e3 * pole.mass,
                1e3 * pole.width
            )
        });
        let length = self
            .truth
            .scattering_length
            .map_or(String::new(), |a| format!(", and a = {a:.3} fm"));
        format!("The model has {pole}{length}.")
    }

    pub(crate) fn interval_note(&self) -> &'static str {
        if self.calibrated {
            "The intervals of the pole and the scattering length are calibrated with toys, at 68%; the errors of δ₀ are not. The exclusion is the median over the model's toys, two-sided."
        } else {
            "Intervals are at Δχ² = 1, and the exclusion is two-sided for two degrees of freedom."
        }
    }

    pub(crate) fn pole_table(&self) -> Table {
        let mut table = Table::new([
            "Scenario",
            "Events",
            "Pole mass (MeV)",
            "Width (MeV)",
            &format!(
                "Δχ² of {}",
                self.featured()
                    .map_or("", |scenario| &scenario.analysis.reference.name)
            ),
            "Excluded",
            "Paper",
        ]);
        for scenario in &self.scenarios {
            let (analysis, pole) = (&scenario.analysis, &scenario.analysis.pole);
            table.row([
                scenario.marked_name(),
                number(
                    analysis.samples.iter().map(|own| Some(own.events?.0)).sum(),
                    0,
                    NONE,
                ),
                with_interval(pole.mass, pole.mass_interval, 1e3, 0),
                with_interval(pole.width, pole.width_interval, 1e3, 0),
                format!("{:.1}", analysis.reference.delta_chi2),
                significance_text(analysis.reference.significance, analysis.reference.is_bound),
                scenario.of_paper(|paper| paper.exclusion.map(str::to_owned)),
            ]);
        }
        self.style.applied_to(table)
    }

    pub(crate) fn length_table(&self) -> Table {
        let mut table = Table::new([
            "Scenario",
            "Scattering length (fm)",
            "Paper",
            "90% limit (fm)",
            "Paper",
        ]);
        for scenario in &self.scenarios {
            let ours = &scenario.analysis.scattering_length;
            table.row([
                scenario.marked_name(),
                with_interval(
                    ours.value,
                    Interval {
                        lower: ours.lower,
                        upper: ours.upper,
                    },
                    1.0,
                    2,
                ),
                scenario.of_paper(|paper| {
                    Some(with_interval(
                        Some(paper.scattering_length),
                        Interval {
                            lower: Some(paper.lower),
                            upper: paper.upper,
                        },
                        1.0,
                        2,
                    ))
                }),
                ours.lower_limit_90
                    .map_or("none".to_owned(), |limit| format!("> {limit:.3}")),
                scenario.of_paper(|paper| Some(format!("> {:.2}", paper.lower_limit_90))),
            ]);
        }
        self.style.applied_to(table)
    }

    /// The phase of each bin, which all scenarios share, and its error in each of them.
    pub(crate) fn phase_table(&self) -> Table {
        let errors = self
            .scenarios
            .iter()
            .map(|scenario| format!("± {}", scenario.name));
        let mut table = Table::new(
            ["M (GeV)", "δ₀ (°)", "Model"]
                .map(str::to_owned)
                .into_iter()
                .chain(errors),
        );
        for (i, bin) in self
            .featured()
            .iter()
            .flat_map(|scenario| &scenario.analysis.bins)
            .enumerate()
        {
            let errors = self
                .scenarios
                .iter()
                .map(|scenario| number(scenario.analysis.bins[i].delta0_error_deg, 1, NONE));
            let start = [
                format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi),
                number(bin.delta0_deg, 1, "empty"),
                number(Some(bin.model_delta0_deg), 1, ""),
            ];
            table.row(start.into_iter().chain(errors));
        }
        self.style.applied_to(table)
    }

    /// One row for each scenario, at full precision.
    pub(crate) fn csv_table(&self) -> Table {
        let mut table = Table::new([
            "luminosity_fb",
            "events",
            "pole_mass",
            "pole_mass_lower",
            "pole_mass_upper",
            "pole_width",
            "pole_width_lower",
            "pole_width_upper",
            "delta_chi2",
            "significance",
            "a_fm",
            "a_lower",
            "a_upper",
            "a_lower_limit_90",
            "converged",
        ]);
        for Scenario {
            luminosity_fb,
            analysis,
            ..
        } in &self.scenarios
        {
            let (pole, a, reference) = (
                &analysis.pole,
                &analysis.scattering_length,
                &analysis.reference,
            );
            let numbers = [
                Some(*luminosity_fb),
                analysis.events.map(|events| events.0),
                pole.mass,
                pole.mass_interval.lower,
                pole.mass_interval.upper,
                pole.width,
                pole.width_interval.lower,
                pole.width_interval.upper,
                Some(reference.delta_chi2),
                Some(reference.significance),
                a.value,
                a.lower,
                a.upper,
                a.lower_limit_90,
            ];
            table.row(
                numbers
                    .map(exact)
                    .into_iter()
                    .chain([analysis.converged().to_string()]),
            );
        }
        table
    }
}

impl fmt::Display for Study {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Sensitivity of B → Dπℓν, beside Du et al. (arXiv:2509.12133)"
        )?;
        writeln!(f, "{}\n{}\n", self.description(), self.truth())?;
        writeln!(
            f,
            "{}\n{}\n{}",
            self.phase_table(),
            self.pole_table(),
            self.length_table()
        )?;
        if let Some(Scenario { name, analysis, .. }) = self.featured() {
            writeln!(
                f,
                "The poles above are those of {}. At {name}:\n\n{}",
                analysis.form,
                analysis.comparison()
            )?;
        }
        writeln!(f, "{}", self.interval_note())?;
        if let Some(uncertainty) = &self.model_uncertainty {
            writeln!(
                f,
                "\n{}\n{}",
                uncertainty.table(&self.scenarios),
                uncertainty.note()
            )?;
        }
        Ok(())
    }
}
