//! A run of the generator as text.

use crate::generator::Generated;
use semilep_core::spelling::setting;
use semilep_core::table::Table;
use std::fmt;

impl fmt::Display for Generated {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            events,
            first_event,
            seed,
            backend,
            ..
        } = self;
        write!(
            out,
            "{events} events from index {first_event}, seed {seed}, "
        )?;
        match &self.runs[..] {
            [_, rest] => write!(
                out,
                "on the gpu backend and from index {} on the cpu",
                rest.first
            )?,
            _ => write!(out, "on the {backend} backend")?,
        }
        writeln!(out, "; {:.1}% of trials accepted", 100.0 * self.efficiency)?;
        if let Some(output) = &self.output {
            writeln!(out, "Wrote them to {output}")?;
        }
        let (Some(edges), Some(counts)) = (&self.mass_edges, &self.cells) else {
            return Ok(());
        };
        let mut table = Table::new([
            "M (GeV)",
            "−−−",
            "−−+",
            "−+−",
            "−++",
            "+−−",
            "+−+",
            "++−",
            "+++",
        ]);
        for (range, cells) in edges.windows(2).zip(counts.cells()) {
            table.row(
                [format!("{}–{}", range[0], range[1])]
                    .into_iter()
                    .chain(cells.map(|count| count.to_string())),
            );
        }
        writeln!(
            out,
            "\nEvents by the signs of cosθℓ, cosχ and sinχ\n{table}"
        )?;
        match events - counts.total() {
            0 => Ok(()),
            outside => writeln!(
                out,
                "{outside} events lie outside these bins; {bins} sets others",
                bins = setting("bins")
            ),
        }
    }
}
