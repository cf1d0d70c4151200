//! Joining shards, as a user asks for it.

use crate::shards::Shards;
use crate::writer::TableFormat;
use semilep_core::error::Result;
use semilep_core::events::Run;
use semilep_core::files::inputs::refuse_as_output;
use semilep_core::files::output::check_destination;
use semilep_core::observer::Observer;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

/// What [`merge`] joined.
#[derive(Clone, Debug, Serialize)]
pub struct Merged {
    /// The number of rows, under the key `events` or `toys`.
    #[serde(flatten)]
    #[doc(hidden)]
    pub rows: BTreeMap<&'static str, u64>,
    first: u64,
    #[doc(hidden)]
    pub files: usize,
    #[doc(hidden)]
    pub output: String,
    /// Whether the shards come from several backends, devices or releases.
    mixed: bool,
    #[doc(hidden)]
    pub runs: Vec<Run>,
}

/// Joins shards of events or of toys, given in any order, into one file.
///
/// Overlaps, gaps, and differing models, seeds or settings are refused by name. A mix of backends
/// or releases is allowed, recorded in the file, and reported to `observer`.
pub fn merge(
    shards: &[impl AsRef<Path>],
    output: &Path,
    overwrite: bool,
    observer: &dyn Observer,
) -> Result<Merged> {
    TableFormat::of(output)?;
    refuse_as_output(output, shards)?;
    check_destination(output, overwrite)?;
    let found = Shards::open(shards)?;
    found.join(output, overwrite, observer)?;
    let provenance = &found.provenance;
    let origins = [
        ("backends", provenance.distinct(|run| &run.backend)),
        ("devices", provenance.distinct(|run| &run.device)),
        ("releases", provenance.distinct(|run| &run.program_version)),
    ];
    let mixed = origins.iter().filter(|(_, values)| values.len() > 1);
    let mixed: Vec<String> = mixed
        .map(|(what, values)| format!("{what} ({})", values.join(", ")))
        .collect();
    if !mixed.is_empty() {
        observer.warning(&format!(
            "the shards come from different {}. They follow one distribution, but no single run gives the same bits",
            mixed.join(" and ")
        ));
    }
    let range = provenance.range();
    Ok(Merged {
        rows: [(found.content().name(), range.end - range.start)].into(),
        first: range.start,
        files: shards.len(),
        output: output.display().to_string(),
        mixed: !mixed.is_empty(),
        runs: provenance.runs.clone(),
    })
}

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
