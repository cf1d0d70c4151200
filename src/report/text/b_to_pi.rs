//! The fit of B → πℓν as tables and as text.

use crate::b_to_pi::{Comparison, Estimate, Fit, Fitted};
use semilep_core::table::{Table, exact};
use std::fmt;

const FACTORIZATION_CAVEAT: &str =
    "The errors leave out corrections to factorization and to flavour SU(3).";

/// Enough decimals for three digits of the error.
fn decimals(estimate: &Estimate) -> usize {
    if (1e-9..0.05).contains(&estimate.up.max(estimate.down)) {
        4
    } else {
        3
    }
}

fn shown(estimate: &Estimate) -> String {
    format!("{estimate:.*}", decimals(estimate))
}

impl Fit {
    pub(crate) fn summary(&self) -> String {
        let p_value = self
            .p_value
            .map_or_else(String::new, |p| format!(", p = {p:.2}"));
        let status = if self.converged {
            "converged"
        } else {
            "NOT converged"
        };
        format!(
            "χ²/ndf = {:.2}/{}{p_value}; {status}. |Vub| is in units of 1e-3, branching fractions in 1e-6.",
            self.chi2(),
            self.ndf
        )
    }

    fn fitted(&self) -> impl Iterator<Item = &Fitted> {
        let at_zero = &self.form_factor_at_zero;
        let is_new = self
            .parameters
            .iter()
            .all(|parameter| parameter.name != at_zero.name);
        self.parameters
            .iter()
            .chain(is_new.then_some(at_zero))
            .chain([&self.branching_fraction, &self.fitted_b_tree])
    }

    pub(crate) fn parameter_table(&self) -> Table {
        let mut table = Table::new(["Quantity", "Profile interval (Δχ² = 1)", "Parabolic error"]);
        for Fitted {
            name,
            profile,
            error,
        } in self.fitted()
        {
            let error = error.map_or("none".to_owned(), |error| {
                format!("{error:.*}", decimals(profile))
            });
            table.row([name, &shown(profile), &error]);
        }
        table
    }

    /// The paper's Table II.
    pub(crate) fn source_table(&self) -> Table {
        let mut table = Table::new(["Source", "Points", "χ²", "Reference"]);
        for source in &self.sources {
            table.row([
                &source.name,
                &source.points.to_string(),
                &format!("{:.2}", source.chi2),
                &source.citation,
            ]);
        }
        table
    }

    fn derived(&self) -> Vec<(&'static str, Estimate)> {
        let a = &self.amplitudes;
        let mut rows = vec![
            ("|T| from the fit", a.t_from_fit),
            ("|T + C| from π⁺π⁰", a.t_plus_c),
            ("|T| from π⁺π⁰", a.t_from_pi_plus_pi_zero),
            (
                "Lower bound on B_tree from π⁺π⁰",
                Estimate::exact(a.b_tree_bound),
            ),
        ];
        if a.truncated {
            rows.extend([
                ("B_tree, truncated at that bound", a.b_tree),
                ("|T|, truncated and used below", a.t),
            ]);
        }
        rows.extend([
            ("R_ππ = B(π⁺π⁻)/B_tree", a.r_pipi),
            ("|P′|", a.p_prime),
            ("|P|", a.p),
            ("|P/T|", a.p_over_t),
            ("r = |T′/P′|", a.r),
            ("Lower bound on Re C/T", Estimate::exact(a.c_over_t_bound)),
        ]);
        rows
    }

    pub(crate) fn amplitude_table(&self) -> Table {
        let mut table = Table::new(["Two-body amplitudes", "Value"]);
        for (name, estimate) in self.derived() {
            table.row([name, &shown(&estimate)]);
        }
        table
    }

    pub(crate) fn a1_note(&self) -> String {
        format!(
            "{FACTORIZATION_CAVEAT} Here a₁ = {}; a₁ = {:.3} would make R_ππ = 1.",
            self.a1, self.amplitudes.a1_for_tree_alone
        )
    }

    /// Every result at full precision.
    pub(crate) fn csv_table(&self) -> Table {
        let mut table = Table::new(["quantity", "value", "error_up", "error_down"]);
        let fitted = self
            .fitted()
            .map(|fitted| (fitted.name.as_str(), fitted.profile));
        for (name, Estimate { value, up, down }) in fitted.chain(self.derived()) {
            table.row([name.to_owned(), exact(value), exact(up), exact(down)]);
        }
        table
    }
}

impl Comparison {
    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new([self.publication, "Published", "Ours", "Outcome"]);
        for row in &self.rows {
            table.row([
                row.quantity.as_str(),
                &row.published,
                &shown(&row.ours),
                if row.reproduced {
                    "reproduced"
                } else {
                    "NOT reproduced"
                },
            ]);
        }
        table
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "B⁰ → π⁻ℓ⁺ν with the inputs {} and the shape {}\n{}\n",
            self.inputs.name(),
            self.shape,
            self.summary()
        )?;
        writeln!(
            f,
            "{}\n{}\n{}",
            self.parameter_table(),
            self.source_table(),
            self.amplitude_table()
        )?;
        writeln!(f, "{}", self.a1_note())?;
        self.warnings
            .iter()
            .try_for_each(|warning| writeln!(f, "{warning}"))?;
        if let Some(comparison) = &self.comparison {
            writeln!(
                f,
                "\n{}\n{}",
                comparison.table(),
                comparison.notes.join("\n")
            )?;
        }
        Ok(())
    }
}
