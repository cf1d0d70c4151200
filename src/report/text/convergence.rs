//! A convergence study as tables and as text.

use crate::studies::bootstrap::{BinErrors, Convergence, Deviations};
use semilep_core::table::{Table, exact};
use std::fmt;

pub(crate) const STATISTICS: [&str; 3] = ["Asymmetry errors", "Phase errors", "Correlations"];
const OBSERVABLES: [&str; 5] = [
    "sin_chi",
    "cos_l_cos_chi",
    "cos_chi",
    "cos_l_sin_chi",
    "delta0_deg",
];

fn cell(value: impl Into<Option<f64>>, show: impl Fn(f64) -> String) -> String {
    value
        .into()
        .filter(|value| value.is_finite())
        .map_or("–".to_owned(), show)
}

fn cells(deviations: Option<Deviations>) -> [String; 3] {
    let values = deviations.map_or([f64::NAN; 3], Deviations::to_array);
    [0, 1, 2].map(|i| {
        cell(values[i], |value| {
            if i < 2 {
                format!("{:.1}%", 100.0 * value)
            } else {
                format!("{value:.3}")
            }
        })
    })
}

impl Convergence {
    pub(crate) fn description(&self) -> String {
        let (weighted, note) = if self.weighted {
            (" weighted", " Weighted events cannot be resampled by cell.")
        } else {
            ("", "")
        };
        format!(
            "{}{weighted} events within the mass bins, and {} replicas on {}.{note}",
            self.events, self.replicas, self.device
        )
    }

    /// Each with its title.
    pub(crate) fn tables(&self) -> [(&'static str, Table); 5] {
        [
            (
                "Errors from the multinomial formula, from resampling, and from toys of the model",
                self.error_table(),
            ),
            (
                "Scatter of the event-level result among independent bootstraps of R replicas",
                self.replica_table(),
            ),
            (
                "Power of R with which the scatter falls (−0.5 is expected), and the time for the draws",
                self.level_table(),
            ),
            (
                "Replicas needed for a precision (relative for errors, absolute for correlations)",
                self.needed_table(),
            ),
            (
                "Distance of the event-level result from the formula and from toys, for the sample's first events",
                self.size_table(),
            ),
        ]
    }

    fn error_rows(&self) -> impl Iterator<Item = (&BinErrors, usize, [Option<f64>; 4])> {
        self.bins.iter().flat_map(|bin| {
            let ways = [
                Some(&bin.exact),
                Some(&bin.event_level),
                bin.cell_level.as_ref(),
                bin.toys.as_ref(),
            ];
            (0..OBSERVABLES.len())
                .map(move |i| (bin, i, ways.map(|way| way.map(|way| way.errors[i]))))
        })
    }

    fn error_table(&self) -> Table {
        let mut table = Table::new([
            "M (GeV)",
            "Observable",
            "Formula",
            "Event level",
            "Cell level",
            "Toys",
        ]);
        // The other three asymmetries have nearly the same errors as the first.
        for (bin, i, errors) in self.error_rows().filter(|(_, i, _)| [0, 4].contains(i)) {
            let (name, decimals) = if i == 0 {
                ("A(sinχ)", 5)
            } else {
                ("δ0 (°)", 3)
            };
            let errors = errors.map(|error| cell(error, |error| format!("{error:.decimals$}")));
            table.row(
                [format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi), name.to_owned()]
                    .into_iter()
                    .chain(errors),
            );
        }
        table
    }

    fn replica_table(&self) -> Table {
        let mut table = Table::new(
            ["R", "Bootstraps"]
                .into_iter()
                .chain(STATISTICS)
                .chain(["1/√(2(R − 1))"]),
        );
        for rung in self
            .event_level
            .by_replicas
            .iter()
            .filter(|rung| rung.groups > 1)
        {
            let gaussian = format!("{:.1}%", 100.0 / (2.0 * (rung.replicas - 1) as f64).sqrt());
            table.row(
                [rung.replicas.to_string(), rung.groups.to_string()]
                    .into_iter()
                    .chain(cells(Some(rung.scatter)))
                    .chain([gaussian]),
            );
        }
        table
    }

    fn level_table(&self) -> Table {
        let mut table = Table::new(
            ["Resampling"]
                .into_iter()
                .chain(STATISTICS)
                .chain(["Seconds", "Replicas/s"]),
        );
        for (name, level) in self.levels() {
            let exponents = level.laws().map(|law| {
                cell(law.exponent, |exponent| {
                    format!("{exponent:.3}").replace('-', "−")
                })
            });
            let timing = [
                format!("{:.3}", level.seconds),
                cell(self.replicas as f64 / level.seconds, |rate| {
                    format!("{rate:.0}")
                }),
            ];
            table.row([name.to_owned()].into_iter().chain(exponents).chain(timing));
        }
        table
    }

    fn needed_table(&self) -> Table {
        let mut table = Table::new(["Precision"].into_iter().chain(STATISTICS));
        for row in &self.replicas_needed {
            let counts = [row.asymmetry_errors, row.phase_errors, row.correlations]
                .map(|count| count.map_or("–".to_owned(), |count| count.to_string()));
            table.row([row.precision.to_string()].into_iter().chain(counts));
        }
        table
    }

    fn size_table(&self) -> Table {
        let mut table = Table::new([
            "Events",
            "Formula: asymmetries",
            "phases",
            "correlations",
            "Toys: asymmetries",
            "phases",
            "correlations",
        ]);
        for size in &self.by_events {
            table.row(
                [size.events.to_string()]
                    .into_iter()
                    .chain(cells(Some(size.from_exact)))
                    .chain(cells(size.from_toys)),
            );
        }
        table
    }

    /// Named tables at full precision.
    pub(crate) fn csv_tables(&self) -> [(&'static str, Table); 3] {
        const KEYS: [&str; 3] = ["asymmetry_errors", "phase_errors", "correlations"];
        let header = |start: &[&str], prefixes: [&str; 2]| {
            let keys = prefixes
                .into_iter()
                .flat_map(|prefix| KEYS.map(|key| format!("{prefix}_{key}")));
            Table::new(start.iter().map(|name| name.to_string()).chain(keys))
        };
        let numbers = |pair: [Option<Deviations>; 2]| {
            pair.into_iter()
                .flat_map(|one| one.map_or([f64::NAN; 3], Deviations::to_array))
                .map(exact)
        };

        let mut errors = Table::new([
            "m_lo",
            "m_hi",
            "observable",
            "exact",
            "event_level",
            "cell_level",
            "toys",
        ]);
        for (bin, i, values) in self.error_rows() {
            errors.row(
                [exact(bin.m_lo), exact(bin.m_hi), OBSERVABLES[i].to_owned()]
                    .into_iter()
                    .chain(values.map(exact)),
            );
        }
        let mut by_replicas = header(
            &["resampling", "replicas", "groups"],
            ["scatter", "distance"],
        );
        for (name, rung) in self
            .levels()
            .flat_map(|(name, level)| level.by_replicas.iter().map(move |rung| (name, rung)))
        {
            let start = [
                name.to_lowercase().replace(' ', "_"),
                rung.replicas.to_string(),
                rung.groups.to_string(),
            ];
            by_replicas.row(
                start
                    .into_iter()
                    .chain(numbers([Some(rung.scatter), Some(rung.distance)])),
            );
        }
        let mut by_events = header(&["events"], ["from_exact", "from_toys"]);
        for size in &self.by_events {
            by_events.row(
                [size.events.to_string()]
                    .into_iter()
                    .chain(numbers([Some(size.from_exact), size.from_toys])),
            );
        }
        [
            ("errors", errors),
            ("by_replicas", by_replicas),
            ("by_events", by_events),
        ]
    }
}

impl fmt::Display for Convergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input) = &self.input {
            writeln!(f, "{input}")?;
        }
        writeln!(f, "Convergence of the bootstrap\n{}", self.description())?;
        self.tables()
            .iter()
            .try_for_each(|(title, table)| write!(f, "\n{title}:\n{table}"))
    }
}
