//! The speed of the kernels as text.

use crate::benchmark::Benchmark;
use semilep_core::table::Table;
use std::fmt;

impl fmt::Display for Benchmark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for times in &self.backends {
            writeln!(
                out,
                "{}: {}; CPU threads: {}",
                times.backend, times.device, times.threads
            )?;
            let (accepted, busy) = (100.0 * times.efficiency, 100.0 * times.lane_occupancy);
            writeln!(
                out,
                "{accepted:.1}% of trials accepted, {busy:.1}% of lanes busy, first event after {:.3} s\n",
                times.setup_seconds
            )?;
            let mut table = Table::new([
                "kernel",
                "unit",
                "per second",
                "per CPU second",
                "share of the limit",
            ]);
            for kernel in &times.kernels {
                let share = kernel
                    .share_of_limit
                    .map_or_else(String::new, |share| format!("{share:.2}"));
                table.row([
                    kernel.name,
                    kernel.unit,
                    &format!("{:.2e}", kernel.per_second),
                    &format!("{:.2e}", kernel.per_cpu_second),
                    &share,
                ]);
            }
            writeln!(out, "{table}")?;
        }
        Ok(())
    }
}
