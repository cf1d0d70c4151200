//! A scan of the significance as text.

use super::analysis::significance_text;
use crate::studies::significance::{PlainCheck, Significances};
use semilep_core::table::Table;
use semilep_fit::analysis::warnings::calibrated_ratio;
use semilep_fit::stats::confidence::significance_of;
use std::fmt;

impl Significances {
    pub(crate) fn table(&self) -> Table {
        let checked = self.scenarios.iter().any(|point| point.plain.is_some());
        let header = [
            "1/fb",
            "events",
            "paper",
            "expected Δχ²",
            "nominal",
            "median Δχ²",
            "p-value",
            "calibrated",
            "plain toys",
        ];
        let mut table = Table::new(&header[..header.len() - usize::from(!checked)]);
        for point in &self.scenarios {
            let plain = point.plain.map(
                |PlainCheck {
                     toys,
                     beyond_median,
                 }| {
                    // With none beyond, three is the upper limit at 95%.
                    let beyond = if beyond_median == 0 {
                        3.0
                    } else {
                        beyond_median as f64
                    };
                    format!(
                        "{beyond_median} of {toys}, {}",
                        significance_text(
                            significance_of(beyond / toys as f64),
                            beyond_median == 0
                        )
                    )
                },
            );
            table.row([
                point.luminosity_fb.to_string(),
                format!("{:.0}", point.events),
                point.paper.unwrap_or("").to_owned(),
                format!("{:.1}", point.expected_delta_chi2),
                significance_text(point.nominal_significance, false),
                format!("{:.1}", point.median_delta_chi2),
                format!(
                    "{}{:.1e}",
                    if point.is_bound { "< " } else { "" },
                    point.p_value
                ),
                point.significance_error.map_or_else(
                    || significance_text(point.significance, true),
                    |error| format!("{:.2} ± {error:.2}σ", point.significance),
                ),
                plain.unwrap_or_default(),
            ]);
        }
        self.style.applied_to(table)
    }
}

impl fmt::Display for Significances {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "Median significance against the {}, method {}, form {}\n\n{}",
            self.reference,
            self.method,
            self.form,
            self.table()
        )?;
        for needed in &self.needed {
            match needed.luminosity_fb.zip(needed.error_fb) {
                Some((luminosity, error)) => writeln!(
                    out,
                    "{}σ needs {luminosity:.0} ± {error:.0}/fb",
                    needed.significance
                )?,
                None => writeln!(
                    out,
                    "{}σ: the search found no luminosity",
                    needed.significance
                )?,
            }
        }
        if self.method.capabilities().uses_phase_errors {
            writeln!(out, "\nNote: {}.", calibrated_ratio())?;
        }
        Ok(())
    }
}
