//! The fit of a mass spectrum as text.

use crate::spectrum::SpectrumFit;
use semilep_core::table::Table;
use std::fmt;

impl SpectrumFit {
    pub(crate) fn description(&self) -> String {
        format!(
            "{}: {} bins of channel {}, scaled to a branching fraction of {:e}. The P wave is fixed.",
            self.spectrum,
            self.bins.len(),
            self.channel,
            self.total
        )
    }

    pub(crate) fn results(&self) -> Table {
        let fraction = |value: f64, error: Option<f64>| match error {
            Some(error) => format!("({:.3} ± {:.3})e-3", 1e3 * value, 1e3 * error),
            None => format!("{:.3}e-3 fixed", 1e3 * value),
        };
        let mut table = Table::new(["Quantity", "Value"]);
        table.row([
            "S wave, threshold to 2.3 GeV".to_owned(),
            fraction(self.s_wave, Some(self.s_wave_error)),
        ]);
        table.row([
            "D wave, threshold to 2.8 GeV".to_owned(),
            fraction(self.d_wave, self.d_wave_error),
        ]);
        if let Some(correlation) = self.correlation {
            table.row(["Correlation".to_owned(), format!("{correlation:.2}")]);
        }
        table.row([
            "χ² / degrees of freedom".to_owned(),
            format!("{:.1} / {}", self.chi2, self.ndf),
        ]);
        table.row(["p-value".to_owned(), format!("{:.3}", self.p_value)]);
        if let Some(found) = &self.extrapolation {
            let (low, high) = (found.m_lo, found.m_hi);
            table.row([
                format!("Yield from threshold to {high} GeV, over that from {low} GeV"),
                format!("{:.3} ± {:.3}", found.factor, found.factor_error),
            ]);
            if let Some((events, error)) = found.events.zip(found.events_error) {
                table.row([
                    format!("Events from threshold to {high} GeV"),
                    format!("{events:.1} ± {error:.1}"),
                ]);
            }
        }
        table
    }
}

impl fmt::Display for SpectrumFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\n{}", self.description(), self.results())
    }
}
