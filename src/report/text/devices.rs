//! The list of devices, and their checks, as text.

use crate::generator::{Check, Devices};
use crate::table::Table;
use std::fmt;

impl fmt::Display for Devices {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for device in &self.devices {
            writeln!(out, "{:<7}{}", device.backend, device.name)?;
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
                    if x == 0.0 || x >= 1.0 {
                        format!("{x:.0}")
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
            None => writeln!(out, "`auto` is gpu:0."),
        }
    }
}
