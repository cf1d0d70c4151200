//! The flags of `generate` that describe its output file.

use crate::{Export, Frame};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Output file")]
pub struct ExportFlags {
    /// The file to write: .h5, .parquet, .csv, .tsv, .hepmc3 or .hepmc2
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add randomly oriented four-vectors, for both lepton charges
    #[arg(long, conflicts_with = "count")]
    four_vectors: bool,
    /// Their frame: b-rest (the default), upsilon, belle2 or belle. Implies --four-vectors
    #[arg(long, value_name = "NAME", conflicts_with = "count")]
    frame: Option<Frame>,
    /// Give all leptons this charge. Implies --four-vectors
    #[arg(
        long,
        value_name = "-1|+1",
        allow_negative_numbers = true,
        conflicts_with = "count"
    )]
    lepton_charge: Option<i8>,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
}

impl ExportFlags {
    /// Nothing if no file was asked for.
    pub fn export(&self) -> Option<Export> {
        let mut export = Export::new(self.output.as_ref()?).overwrite(self.force);
        if self.four_vectors || self.frame.is_some() {
            export = export.four_vectors(self.frame.unwrap_or_default());
        }
        if let Some(charge) = self.lepton_charge {
            export = export.lepton_charge(charge);
        }
        Some(export)
    }
}
