//! The flags of every subcommand that reads events.

use crate::{ChiConvention, EventSource, InputOptions, Result};
use std::path::PathBuf;

/// Our names and the user's, from one `--column`.
pub type Mappings = Vec<(String, String)>;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading events")]
pub struct InputFlags {
    /// Keep only the rows where this is true, as in 'rank == 1 && abs(m2miss) < 0.5'
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    cut: Option<String>,
    /// Read one of our columns from a column or an expression, as in m_dpi=mass,weight=w_pid*sweight (repeatable)
    #[arg(long = "column", alias = "columns", value_name = "OURS=YOURS", value_parser = mappings)]
    columns: Vec<Mappings>,
    /// Add the columns of this file or pattern, which has a row for each row of the events' files (repeatable)
    #[arg(long = "friend", value_name = "FILE")]
    friends: Vec<PathBuf>,
    /// The HDF5 group or dataset, or the ROOT tree, in files that hold several
    #[arg(long, alias = "tree", value_name = "NAME")]
    table: Option<String>,
    /// Use the four-vectors even if the five variables are there too
    #[arg(long)]
    from_four_vectors: bool,
    /// The charge of every lepton, for files with no lepton_charge column
    #[arg(long, value_name = "-1|+1", allow_negative_numbers = true)]
    lepton_charge: Option<i8>,
    /// Keep only the events with this lepton charge
    #[arg(long, value_name = "-1|+1", allow_negative_numbers = true)]
    only_charge: Option<i8>,
    /// How the column chi was measured: semilep (flipped for ℓ⁺), unflipped, evtgen, basf2 or hammer [default: semilep, unless --column maps chi]
    #[arg(long, value_name = "NAME")]
    chi_convention: Option<ChiConvention>,
    /// Masses and momenta are in MeV, and q2 in MeV²
    #[arg(long)]
    mev: bool,
    /// chi is in degrees
    #[arg(long)]
    degrees: bool,
    /// Skip and count rows with missing or unphysical values, instead of stopping
    #[arg(long)]
    skip_bad_rows: bool,
}

/// Commas part the mappings, except between parentheses or backticks.
pub fn mappings(text: &str) -> std::result::Result<Mappings, String> {
    let (mut depth, mut quoted) = (0, false);
    let is_separator = |letter| {
        match letter {
            '`' => quoted = !quoted,
            '(' if !quoted => depth += 1,
            ')' if !quoted => depth -= 1,
            _ => {}
        }
        letter == ',' && depth <= 0 && !quoted
    };
    let mapping = |part: &str| {
        let (ours, yours) = part
            .split_once('=')
            .ok_or("expected OURS=YOURS, such as m_dpi=mass")?;
        Ok((ours.trim().to_owned(), yours.trim().to_owned()))
    };
    text.split(is_separator).map(mapping).collect()
}

impl InputFlags {
    pub fn open(&self, files: &[PathBuf]) -> Result<EventSource> {
        EventSource::open(files, &self.options())
    }

    pub fn options(&self) -> InputOptions {
        let mut options = InputOptions::default()
            .four_vectors(self.from_four_vectors)
            .mev(self.mev)
            .degrees(self.degrees)
            .skip_bad_rows(self.skip_bad_rows);
        options.columns.0 = self.columns.concat();
        options.chi_convention = self.chi_convention;
        options.cut.clone_from(&self.cut);
        options.friends.clone_from(&self.friends);
        options.table.clone_from(&self.table);
        options.lepton_charge = self.lepton_charge;
        options.only_charge = self.only_charge;
        options
    }
}
