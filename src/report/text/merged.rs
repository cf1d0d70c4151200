//! What `merge` joined.

use crate::io::merge::Merged;
use crate::io::provenance::Run;
use std::fmt;

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, count) in &self.rows {
            writeln!(
                f,
                "Merged {count} {name} from {} files into {}",
                self.files, self.output
            )?;
        }
        for Run {
            first,
            count,
            backend,
            device,
            program_version,
        } in &self.runs
        {
            writeln!(
                f,
                "  {count} from index {first}: {backend} ({device}), semilep {program_version}"
            )?;
        }
        Ok(())
    }
}
