//! The text of `semilep reweight`.

use crate::ntuple::Reweighted;
use std::fmt;

impl fmt::Display for Reweighted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\nReweighted from {}", self.input, self.from)?;
        let share = 100.0 * self.effective_events / self.events.max(1) as f64;
        writeln!(
            f,
            "Effective sample size      {:.1} ({share:.1}% of the events)",
            self.effective_events
        )?;
        writeln!(f, "Sum of weights             {:.2}", self.sum_of_weights)?;
        writeln!(f, "Largest weight             {:.4}", self.largest_weight)?;
        writeln!(f, "Events with weight zero    {}", self.zero_weights)?;
        if let Some(ratio) = self.branching_fraction_ratio {
            writeln!(f, "Branching fraction ratio   {ratio:.5}")?;
        }
        let variations = match &self.columns[..] {
            [_, first, .., last] => format!(" and `{first}` to `{last}`"),
            _ => String::new(),
        };
        match &self.output {
            Some(output) => writeln!(f, "Wrote {output} with `weight`{variations}"),
            None => Ok(()),
        }
    }
}
