//! The text that says what was read and what was assumed.

use crate::ntuple::{CHARGE_TEST_FROM, InputSummary};
use semilep_core::table::Table;
use std::fmt;

impl fmt::Display for InputSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let weighted = if self.weighted {
            "weighted"
        } else {
            "unweighted"
        };
        let origin = files(&self.files).unwrap_or_else(|| "memory".to_owned());
        write!(f, "Read {} {weighted} events from {origin}", self.events)?;
        if let Some(friends) = files(&self.friends) {
            write!(f, ", with columns from {friends}")?;
        }
        if self.from_four_vectors {
            write!(f, ", as four-vectors")?;
        }
        writeln!(f)?;
        if let Some(weight) = &self.weight {
            writeln!(f, "The weight is `{weight}`")?;
        }
        if let Some(cut) = &self.cut {
            writeln!(
                f,
                "The cut `{cut}` removed {} of {} rows",
                self.removed_by_cut, self.rows
            )?;
        }
        if self.outside_range > 0 {
            writeln!(
                f,
                "Kept {} events ({:.1}%) whose q² or mass lies outside its physical range",
                self.outside_range,
                100.0 * self.outside_range as f64 / self.events as f64
            )?;
        }
        if self.skipped > 0 {
            let causes = self.skipped_by_cause.iter();
            let causes: Vec<_> = causes
                .map(|(cause, rows)| format!("{cause}: {rows}"))
                .collect();
            writeln!(
                f,
                "Skipped {} bad rows ({})",
                self.skipped,
                causes.join(", ")
            )?;
        }
        charges(self, f)
    }
}

fn files(names: &[String]) -> Option<String> {
    match names {
        [] => None,
        [file] => Some(file.clone()),
        files => Some(format!("{} files", files.len())),
    }
}

fn charges(input: &InputSummary, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if input.charges.is_empty() {
        return Ok(());
    }
    let mut table = Table::new([
        "lepton",
        "events",
        "⟨sinθ sinθℓ sinχ⟩",
        "⟨cosθℓ sinθ sinθℓ sinχ⟩",
    ]);
    let mean = |value: Option<f64>, error: Option<f64>| {
        let known = value.zip(error);
        known.map_or("none".to_owned(), |(value, error)| {
            format!("{value:.4} ± {error:.4}")
        })
    };
    for terms in &input.charges {
        let lepton = if terms.lepton_charge > 0 {
            "ℓ⁺"
        } else {
            "ℓ⁻"
        };
        table.row([
            lepton.to_owned(),
            terms.events.to_string(),
            mean(terms.mean_sin_chi, terms.mean_sin_chi_error),
            mean(terms.mean_cos_l_sin_chi, terms.mean_cos_l_sin_chi_error),
        ]);
    }
    write!(
        f,
        "\nThe sinχ terms by charge, above {CHARGE_TEST_FROM} GeV\n{table}"
    )?;
    match input.charges_p_value {
        Some(p) if input.charges_disagree() => writeln!(
            f,
            "The charges DISAGREE (p = {p:.1e}): check the flip of χ for ℓ⁺"
        ),
        Some(p) => writeln!(f, "The charges agree (p = {p:.3})"),
        None => Ok(()),
    }
}
