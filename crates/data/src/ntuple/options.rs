//! What a user can say about their tables.

use super::discriminant::Discriminant;
use super::names;
use super::other_weights::OtherWeight;
use crate::expression::names_in;
use semilep_core::error::{Error, Result, suggestion};
use semilep_core::events::four_vectors::{flip_chi, wrap_chi};
use semilep_core::input::table::same_name;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::PI;
use std::path::{Path, PathBuf};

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
    #[inline]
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

impl Serialize for ChiConvention {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let found = Self::NAMES.into_iter().find(|(_, known)| known == self);
        serializer.serialize_str(found.unwrap_or_default().0)
    }
}

impl<'de> Deserialize<'de> for ChiConvention {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(serde::de::Error::custom)
    }
}

/// Our names of columns, each with the user's column or expression. It serialises as a map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, String>", into = "BTreeMap<String, String>")]
pub struct ColumnMap(pub Vec<(String, String)>);

impl From<BTreeMap<String, String>> for ColumnMap {
    fn from(map: BTreeMap<String, String>) -> Self {
        Self(map.into_iter().collect())
    }
}

impl From<ColumnMap> for BTreeMap<String, String> {
    fn from(map: ColumnMap) -> Self {
        map.0.into_iter().collect()
    }
}

impl ColumnMap {
    /// What the user gave for one of our columns.
    pub fn get(&self, name: &str) -> Option<&str> {
        let entry = self.0.iter().find(|(ours, _)| same_name(ours, name));
        entry.map(|(_, source)| source.as_str())
    }

    fn check(&self) -> Result<()> {
        for (at, (name, _)) in self.0.iter().enumerate() {
            if !names::all().any(|standard| same_name(standard, name)) {
                return Err(Error::input(format!(
                    "`{name}` is not one of our columns; a column map reads OURS=YOURS, such as m_dpi=mass{}",
                    suggestion(name, names::all())
                )));
            }
            if self.0[..at].iter().any(|(other, _)| same_name(other, name)) {
                return Err(Error::input(format!("the column `{name}` is mapped twice")));
            }
        }
        Ok(())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// How to read tables of events. The default reads the standard column names, in GeV and radians.
///
/// `docs/input.md` describes the columns. The options serialise under the names of Python's
/// keywords, without those that have their default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InputOptions {
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub columns: ColumnMap,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub table: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub cut: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub friends: Vec<PathBuf>,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub from_four_vectors: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub lepton_charge: Option<i8>,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub only_charge: Option<i8>,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub chi_convention: Option<ChiConvention>,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub mev: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub degrees: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub skip_bad_rows: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub discriminant: Option<Discriminant>,
    /// Even a column that is called `chi` needs its convention stated, as in a measurement file.
    #[serde(skip)]
    #[doc(hidden)]
    pub requires_chi_convention: bool,
    #[serde(skip)]
    pub(super) carried: Vec<String>,
    #[serde(skip)]
    pub(super) other_weights: Vec<OtherWeight>,
    /// The true variables or four-vectors of simulated events, in the units and conventions of the
    /// reconstructed ones. The events then have the columns `names::TRUE_VARIABLES`, which hold a
    /// physical point, or NaN throughout for a candidate that matches no true decay.
    #[serde(skip)]
    #[doc(hidden)]
    pub truth: Option<ColumnMap>,
    /// A model is to be evaluated at each row, so it must be physical and have all its columns.
    #[serde(skip)]
    pub(super) physical_only: bool,
}

impl InputOptions {
    /// Reads the standard column `name` from `source`, which is a column or an expression such as
    /// `w_pid*sweight`. An empty `source` leaves it unread.
    pub fn column(mut self, name: &str, source: &str) -> Self {
        self.columns.0.push((name.to_owned(), source.to_owned()));
        self
    }

    /// Keeps only the rows for which `expression` is true, such as `rank == 1 && abs(m2miss) < 0.5`.
    pub fn cut(mut self, expression: &str) -> Self {
        self.cut = Some(expression.to_owned());
        self
    }

    /// Adds the columns of the file or pattern `files`, which has a row for each row of the events' files.
    pub fn friend(mut self, files: impl AsRef<Path>) -> Self {
        self.friends.push(files.as_ref().to_owned());
        self
    }

    /// Lets a further column or expression travel with the events, NaN included; see
    /// [`Events::column`](semilep_core::events::Events::column).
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

    /// How the column `chi` was measured. It must be stated if `chi` is read from another column.
    pub fn chi_convention(mut self, convention: ChiConvention) -> Self {
        self.chi_convention = Some(convention);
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

    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.columns.check()?;
        self.truth.iter().try_for_each(ColumnMap::check)?;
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

    /// Whether χ is stated to be in another convention than ours.
    pub(super) fn converts_chi(&self) -> bool {
        self.chi_convention.unwrap_or_default() != ChiConvention::Semilep
    }

    /// Whether they change how a table is read.
    pub(crate) fn change_anything(&self) -> bool {
        let stated = Self {
            chi_convention: self.chi_convention.filter(|_| self.converts_chi()),
            requires_chi_convention: false,
            ..self.clone()
        };
        stated != Self::default()
    }

    /// The further columns of the events, each with its name and its source: those that are carried, the
    /// discriminant, and last the other weights.
    pub(super) fn travelling(&self) -> impl Iterator<Item = (&str, &String)> {
        let carried = self.carried.iter().map(|name| (name.as_str(), name));
        let discriminant = self
            .discriminant
            .iter()
            .map(|stated| (Discriminant::COLUMN, &stated.column));
        let weights = self
            .other_weights
            .iter()
            .map(|weight| (weight.column.as_str(), &weight.expression));
        carried.chain(discriminant).chain(weights)
    }

    /// The cut, unless it is blank.
    pub(super) fn selection(&self) -> Option<&str> {
        self.cut
            .as_deref()
            .map(str::trim)
            .filter(|cut| !cut.is_empty())
    }

    /// The names by which a header, group or tree is recognised.
    #[doc(hidden)]
    pub fn expected(&self) -> Vec<&str> {
        let standard = names::all().map(|name| self.columns.get(name).unwrap_or(name));
        let truth = self
            .truth
            .iter()
            .flat_map(|map| &map.0)
            .map(|entry| &entry.1);
        let further = truth
            .chain(self.travelling().map(|(_, source)| source))
            .map(String::as_str);
        let sources = standard.chain(further).chain(self.selection());
        // Only a table can tell whether a source is a name or an expression.
        let names = sources.flat_map(|source| names_in(source).into_iter().chain([source]));
        let mut seen = BTreeSet::from([""]);
        names.filter(|name| seen.insert(*name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_pass_through_toml_under_the_keywords_names() {
        let text = "chi_convention = \"evtgen\"\nmev = true\n\n[columns]\nm_dpi = \"M\"\n";
        let options = InputOptions::default()
            .column("m_dpi", "M")
            .chi_convention(ChiConvention::EvtGen)
            .mev(true);
        assert_eq!(toml::to_string(&options).unwrap(), text);
        assert_eq!(toml::from_str::<InputOptions>(text).unwrap(), options);
        assert!(toml::from_str::<InputOptions>("gev = true").is_err());
    }
}
