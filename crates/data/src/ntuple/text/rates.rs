//! The text of `semilep rate`.

use crate::ntuple::Rates;
use crate::ntuple::names::VARIABLES;
use std::fmt;

/// Each column is as wide as its name or its longest value.
const WIDTHS: [usize; 5] = [10, 9, 10, 11, 9];

impl fmt::Display for Rates {
    /// Row by row, since there may be millions.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(output) = &self.output {
            return writeln!(f, "{}\nWrote them with their rates to {output}", self.input);
        }
        for (name, width) in VARIABLES.into_iter().zip(WIDTHS) {
            write!(f, "{name:>width$}  ")?;
        }
        writeln!(f, "{:>15}", "rate")?;
        for (point, rate) in self.points.iter().zip(self.values().iter().flatten()) {
            let variables = [
                point.q2,
                point.m_dpi,
                point.cos_theta,
                point.cos_theta_l,
                point.chi,
            ];
            for (value, width) in variables.into_iter().zip(WIDTHS) {
                write!(f, "{value:>width$.7}  ")?;
            }
            writeln!(f, "{rate:>15.9e}")?;
        }
        Ok(())
    }
}
