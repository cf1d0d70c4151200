//! The list of devices, and their checks, as text.

use crate::generator::{Check, Devices};
use semilep_core::table::Table;
use std::fmt;

impl fmt::Display for Devices {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for device in &self.devices {
            writeln!(out, "{:<7}{}", device.backend, device.name)?;
            if let Some(cause) = &device.withheld {
                writeln!(out, "       left to others, since {cause}")?;
            }
            if let Some(failure) = &device.failure {
                writeln!(out, "FAILED: {failure}\n")?;
            }
            let mut table = Table::new(["check", "value", "limit", "result"]);
            for Check {
                name,
                value,
                limit,
                passed,
            } in &device.checks
            {
                let number = |x: f64| {
                    if x.fract() == 0.0 || x >= 10.0 {
                        format!("{x:.0}")
                    } else if x >= 0.01 {
                        format!("{x:.2}")
                    } else {
                        format!("{x:.1e}")
                    }
                };
                table.row([
                    name.as_str(),
                    &number(*value),
                    &number(*limit),
                    if *passed { "ok" } else { "FAILED" },
                ]);
            }
            if !device.checks.is_empty() {
                writeln!(out, "\n{table}")?;
            }
        }
        match &self.advice {
            Some(advice) => writeln!(
                out,
                "No hardware GPU was found, so `auto` is the CPU: {advice}."
            ),
            None => match self.devices[1..]
                .iter()
                .find(|device| !device.software && device.withheld.is_none())
            {
                Some(card) => writeln!(
                    out,
                    "`auto` takes {} for a large job, if it proves faster than the CPU.",
                    card.backend
                ),
                None => writeln!(out, "`auto` is the CPU."),
            },
        }
    }
}
