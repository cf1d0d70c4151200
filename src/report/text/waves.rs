//! The waves that a likelihood has fitted, as text.

use crate::methods::diagnostics::{Fitted, FittedWaves};
use crate::table::Table;
use std::fmt;

const MOMENTS_TEST: &str = "χ² of 15 moments";

impl FittedWaves {
    pub(crate) fn summary(&self) -> String {
        let goodness = match self.goodness_of_fit {
            _ if self.is_binned => String::new(),
            test => format!(
                "\n  Goodness of fit: {}.",
                test.map_or("too few events".to_owned(), |test| test.in_words())
            ),
        };
        format!(
            "{} {}.\n  Factors on the model's g/f {} and F₁/f {}; further S-wave slope {}.{goodness}",
            if self.is_binned {
                "Fit of the waves, folded with"
            } else {
                "Unbinned fit, normalised with"
            },
            self.normalisation,
            self.g_ratio,
            self.longitudinal_ratio,
            self.s_wave_slope
        )
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new(["M (GeV)", "S share", "P share", "D share", MOMENTS_TEST]);
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "–".to_owned());
        for bin in &self.bins {
            table.row([
                format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi),
                bin.s_share.to_string(),
                bin.p_share.to_string(),
                or_dash(bin.d_share.map(|share| share.to_string())),
                or_dash(bin.chi2.map(|chi2| format!("{chi2:.1}"))),
            ]);
        }
        if self.is_binned {
            table.without(MOMENTS_TEST)
        } else {
            table
        }
    }
}

impl fmt::Display for Fitted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3}", self.value)?;
        self.error
            .map_or(Ok(()), |error| write!(out, " ± {error:.3}"))
    }
}

impl fmt::Display for FittedWaves {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n\n{}", self.summary(), self.table())
    }
}
