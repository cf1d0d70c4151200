//! What a user can say about their tables.

use super::names;
use crate::error::{Error, Result, suggestion};
use crate::events::four_vectors::{flip_chi, wrap_chi};
use crate::io::table::same_name;
use std::f64::consts::PI;

/// How a table's column `chi` was measured. All but the default need the lepton's charge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChiConvention {
    /// azimuth(D) − azimuth(ℓ) about the Dπ direction, already flipped for ℓ⁺.
    #[default]
    Semilep,
    /// The same angle, not yet flipped for ℓ⁺.
    Unflipped,
    /// EvtGen's: 2π minus the unflipped angle.
    EvtGen,
    /// That of the Belle II software, which is EvtGen's.
    Basf2,
    /// Hammer's: π minus the unflipped angle.
    Hammer,
}

impl ChiConvention {
    const NAMES: [(&str, Self); 5] = [
        ("semilep", Self::Semilep),
        ("unflipped", Self::Unflipped),
        ("evtgen", Self::EvtGen),
        ("basf2", Self::Basf2),
        ("hammer", Self::Hammer),
    ];

    /// Our χ, in [0, 2π).
    pub(super) fn convert(self, chi: f64, lepton_charge: f64) -> f64 {
        match self {
            Self::Semilep => wrap_chi(chi),
            Self::Unflipped => flip_chi(chi, lepton_charge),
            Self::EvtGen | Self::Basf2 => flip_chi(-chi, lepton_charge),
            Self::Hammer => flip_chi(PI - chi, lepton_charge),
        }
    }
}

impl std::str::FromStr for ChiConvention {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::NAMES
            .into_iter()
            .find(|(name, _)| same_name(name, text));
        found.map(|(_, convention)| convention).ok_or_else(|| {
            let known = Self::NAMES.map(|(name, _)| name).join(", ");
            Error::input(format!(
                "`{text}` is not a χ convention; choose from {known}"
            ))
        })
    }
}

/// How to read tables of events. The default reads the standard column names, in GeV and radians.
///
/// `docs/input.md` describes the columns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputOptions {
    pub(super) columns: Vec<(String, String)>,
    pub(super) carried: Vec<String>,
    pub(super) table: Option<String>,
    pub(super) from_four_vectors: bool,
    pub(super) lepton_charge: Option<i8>,
    pub(super) only_charge: Option<i8>,
    pub(super) chi: ChiConvention,
    pub(super) mev: bool,
    pub(super) degrees: bool,
    pub(super) skip_bad_rows: bool,
}

impl InputOptions {
    /// Reads the standard column `name` from the column `source`. An empty `source` leaves it unread.
    pub fn column(mut self, name: &str, source: &str) -> Self {
        self.columns.push((name.to_owned(), source.to_owned()));
        self
    }

    /// Lets a further column of numbers travel with the events; see [`Events::column`](crate::Events::column).
    pub fn carry(mut self, name: &str) -> Self {
        self.carried.push(name.to_owned());
        self
    }

    /// The HDF5 group or compound dataset, or the ROOT tree, in files that hold several.
    pub fn table(mut self, name: &str) -> Self {
        self.table = Some(name.to_owned());
        self
    }

    /// Uses the four-vectors even where the five variables are there too.
    pub fn four_vectors(mut self, yes: bool) -> Self {
        self.from_four_vectors = yes;
        self
    }

    /// The charge, −1 or +1, of every lepton, for tables with no such column.
    pub fn lepton_charge(mut self, charge: i8) -> Self {
        self.lepton_charge = Some(charge);
        self
    }

    /// Keeps only the events whose lepton has this charge.
    pub fn only_charge(mut self, charge: i8) -> Self {
        self.only_charge = Some(charge);
        self
    }

    /// How the column `chi` was measured.
    pub fn chi_convention(mut self, convention: ChiConvention) -> Self {
        self.chi = convention;
        self
    }

    /// Masses and momenta are in MeV, and q² in MeV².
    pub fn mev(mut self, yes: bool) -> Self {
        self.mev = yes;
        self
    }

    /// χ is in degrees.
    pub fn degrees(mut self, yes: bool) -> Self {
        self.degrees = yes;
        self
    }

    /// Skips and counts rows with missing or unphysical values, which otherwise are an error.
    pub fn skip_bad_rows(mut self, yes: bool) -> Self {
        self.skip_bad_rows = yes;
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        for (at, (name, _)) in self.columns.iter().enumerate() {
            if !names::all().any(|standard| same_name(standard, name)) {
                return Err(Error::input(format!(
                    "`{name}` is not one of our columns; a column map reads OURS=YOURS, such as m_dpi=mass{}",
                    suggestion(name, names::all())
                )));
            }
            if self.columns[..at]
                .iter()
                .any(|(other, _)| same_name(other, name))
            {
                return Err(Error::input(format!("the column `{name}` is mapped twice")));
            }
        }
        match [self.lepton_charge, self.only_charge]
            .into_iter()
            .flatten()
            .find(|charge| charge.unsigned_abs() != 1)
        {
            Some(charge) => Err(Error::input(format!(
                "a lepton's charge is -1 or +1, not {charge}"
            ))),
            None => Ok(()),
        }
    }

    /// The user's name for a standard column, if they gave one.
    pub(super) fn mapped(&self, name: &str) -> Option<&str> {
        let entry = self
            .columns
            .iter()
            .find(|(standard, _)| same_name(standard, name));
        entry.map(|(_, source)| source.as_str())
    }

    /// The names by which a header, group or tree is recognised.
    pub(super) fn expected(&self) -> Vec<&str> {
        let names = names::all().map(|name| self.mapped(name).unwrap_or(name));
        names.filter(|name| !name.is_empty()).collect()
    }
}
