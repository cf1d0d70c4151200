//! The waves that a likelihood has fitted, as text.

use crate::methods::findings::{Fitted, FittedWaves};
use crate::table::Table;
use std::fmt;

impl FittedWaves {
    pub(crate) fn summary(&self) -> String {
        let goodness = self
            .goodness_of_fit
            .map_or("too few events".to_owned(), |test| test.in_words());
        format!(
            "Unbinned fit, normalised with {}.\n  Factors on the model's g/f {} and F₁/f {}; further S-wave slope {}.\n  Goodness of fit: {goodness}.",
            self.normalisation, self.g_ratio, self.longitudinal_ratio, self.s_wave_slope
        )
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new([
            "M (GeV)",
            "S share",
            "P share",
            "D share",
            "χ² of 15 moments",
        ]);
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
        table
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
