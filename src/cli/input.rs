//! The flags of every subcommand that reads events.

use crate::{ChiConvention, Error, EventSource, InputOptions, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading events")]
pub struct InputFlags {
    /// Read one of our columns from one of yours, as in m_dpi=mass,weight=w (repeatable)
    #[arg(long = "column", alias = "columns", value_name = "OURS=YOURS", value_delimiter = ',', value_parser = mapping)]
    columns: Vec<(String, String)>,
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
    /// How the column chi was measured: semilep (flipped for ℓ⁺), unflipped, evtgen, basf2 or hammer
    #[arg(long, value_name = "NAME", default_value = "semilep")]
    chi_convention: ChiConvention,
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

fn mapping(text: &str) -> std::result::Result<(String, String), String> {
    let (ours, yours) = text
        .split_once('=')
        .ok_or("expected OURS=YOURS, such as m_dpi=mass")?;
    Ok((ours.trim().to_owned(), yours.trim().to_owned()))
}

impl InputFlags {
    pub fn open(&self, files: &[PathBuf]) -> Result<EventSource> {
        EventSource::open(files, &self.options())
    }

    /// As the data, but for the weight: an sWeight is no efficiency.
    pub fn open_accepted(&self, files: &[PathBuf], weight: Option<&str>) -> Result<EventSource> {
        let (of_weight, mut columns): (Vec<_>, Vec<_>) = self
            .columns
            .iter()
            .cloned()
            .partition(|(ours, _)| ours.eq_ignore_ascii_case("weight"));
        if weight.is_none() && !of_weight.is_empty() {
            return Err(Error::Input(
                "--column names the data's weight; name that of the accepted events with --accepted-weight COLUMN, or --accepted-weight= for none".to_owned(),
            ));
        }
        columns.extend(weight.map(|yours| ("weight".to_owned(), yours.to_owned())));
        EventSource::open(files, &self.with_columns(&columns))
    }

    pub fn options(&self) -> InputOptions {
        self.with_columns(&self.columns)
    }

    fn with_columns(&self, columns: &[(String, String)]) -> InputOptions {
        let mut options = InputOptions::default()
            .four_vectors(self.from_four_vectors)
            .chi_convention(self.chi_convention)
            .mev(self.mev)
            .degrees(self.degrees)
            .skip_bad_rows(self.skip_bad_rows);
        for (ours, yours) in columns {
            options = options.column(ours, yours);
        }
        if let Some(name) = &self.table {
            options = options.table(name);
        }
        if let Some(charge) = self.lepton_charge {
            options = options.lepton_charge(charge);
        }
        if let Some(charge) = self.only_charge {
            options = options.only_charge(charge);
        }
        options
    }
}
