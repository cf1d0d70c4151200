//! Which of a table's columns describe the events.

use super::formula::Formula;
use super::names::{self, CHARGE, PARENT, PRODUCTS, VARIABLES, WEIGHT};
use super::options::{ColumnMap, InputOptions};
use semilep_core::error::{Error, Result};
use semilep_core::input::table::{Table, excerpt, same_name};
use semilep_core::spelling::sample_setting;
use semilep_io::hepmc;
use semilep_io::provenance::{Content, Provenance};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kinematics {
    Variables,
    /// The D, the pion, the lepton and the neutrino.
    Products,
    /// As `Products`, with the B in place of the neutrino.
    Parent,
}

impl Kinematics {
    fn names(self) -> Vec<&'static str> {
        match self {
            Self::Variables => VARIABLES.to_vec(),
            Self::Products => PRODUCTS.concat(),
            Self::Parent => [PRODUCTS[..3].as_flattened(), &PARENT].concat(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) kinematics: Kinematics,
    /// The kinematics, the weight, the charge, the carried columns and the true kinematics.
    pub(super) values: Vec<Formula>,
    /// Positions in `values`.
    pub(super) weight: Option<usize>,
    pub(super) charge: Option<usize>,
    pub(super) first_carried: usize,
    pub(super) truth: Option<(Kinematics, usize)>,
    pub(super) cut: Option<Formula>,
    /// The positions in the table of all that these read, in rising order.
    pub(super) columns: Vec<usize>,
}

struct Finder<'a> {
    table: &'a Table,
    map: &'a ColumnMap,
}

impl Finder<'_> {
    /// What the user has named must be there.
    fn find(&self, name: &str) -> Result<Option<Formula>> {
        match self.map.get(name) {
            Some("") => Ok(None),
            Some(source) => Formula::of(self.table, source).map(Some),
            None => Ok(self
                .table
                .find(name)?
                .map(|at| Formula::column(self.table, at))),
        }
    }

    fn count(&self, names: &[&str]) -> usize {
        names
            .iter()
            .filter(|name| !matches!(self.find(name), Ok(None)))
            .count()
    }

    fn require(&self, name: &str) -> Result<Formula> {
        self.find(name)?.ok_or_else(|| {
            Error::input(format!(
                "{}\nEvents need the columns {}, or four-vectors (D_E, D_px, D_py, D_pz, likewise pi_, l_, and nu_ or B_). \
                 Name another column with {columns}, or add another file's columns with {friends}",
                self.table.missing(name),
                VARIABLES.join(", "), columns = sample_setting("columns").entry(name, "YOURS"), friends = sample_setting("friends")))
        })
    }

    fn maps_any(&self, mut names: impl Iterator<Item = &'static str>) -> bool {
        names.any(|name| self.map.get(name).is_some_and(|source| !source.is_empty()))
    }

    fn kinematics(&self, from_four_vectors: bool) -> Kinematics {
        let asked = from_four_vectors || self.maps_any(names::four_vectors());
        let visible = self.count(PRODUCTS[..3].as_flattened());
        let variables = self.count(&VARIABLES);
        if !asked && (variables == VARIABLES.len() || (visible < 12 && visible <= variables)) {
            Kinematics::Variables
        } else if self.count(&PRODUCTS[3]) < self.count(&PARENT) {
            Kinematics::Parent
        } else {
            Kinematics::Products
        }
    }

    /// The standard names are those of reconstructed values, so every true one must be mapped.
    fn truth(&self) -> Result<(Kinematics, Vec<Formula>)> {
        let kinematics = if self.maps_any(PARENT.into_iter()) {
            Kinematics::Parent
        } else if self.maps_any(names::four_vectors()) {
            Kinematics::Products
        } else {
            Kinematics::Variables
        };
        let formula = |name| match self.map.get(name) {
            Some(source) => Formula::of(self.table, source),
            None => Err(Error::input(format!("the true values lack `{name}`"))),
        };
        let values = kinematics.names().into_iter().map(formula);
        Ok((kinematics, values.collect::<Result<_>>()?))
    }
}

impl Layout {
    pub(super) fn of(table: &Table, options: &InputOptions) -> Result<Self> {
        let map = &options.columns;
        let finder = Finder { table, map };
        let kinematics = finder.kinematics(options.from_four_vectors);
        let mut names = kinematics.names();
        let mut values = names
            .iter()
            .map(|name| finder.require(name))
            .collect::<Result<Vec<_>>>()?;
        let mut optional = |name| {
            Result::Ok(finder.find(name)?.map(|found| {
                names.push(name);
                values.push(found);
                values.len() - 1
            }))
        };
        let (weight, charge) = (optional(WEIGHT)?, optional(CHARGE)?);
        check_distinct(table, &names, &values)?;
        let first_carried = values.len();
        for (_, text) in options.travelling() {
            values.push(Formula::of(table, text)?);
        }
        let mut truth = None;
        if let Some(map) = &options.truth {
            let (kinematics, more) = Finder { table, map }.truth()?;
            check_distinct(table, &kinematics.names(), &more)?;
            truth = Some((kinematics, values.len()));
            values.extend(more);
        }
        let cut = options.selection().map(|text| Formula::of(table, text));
        let cut = cut.transpose()?;
        let inputs = values.iter().chain(&cut).flat_map(|value| &value.inputs);
        let mut columns: Vec<usize> = inputs.copied().collect();
        columns.sort_unstable();
        columns.dedup();
        if columns.is_empty() {
            return Err(table.error("none of its columns would be read"));
        }
        let layout = Self {
            kinematics,
            values,
            weight,
            charge,
            first_carried,
            truth,
            cut,
            columns,
        };
        layout
            .check_conventions(options)
            .and_then(|()| layout.check_chi_is_stated(table, options))
            .map_err(|cause| table.error(cause))?;
        Ok(layout)
    }

    pub(super) fn weight(&self) -> Option<&Formula> {
        self.weight.map(|at| &self.values[at])
    }

    /// Whether the cut reads a column that q² comes from, or that is named after it.
    pub(super) fn cuts_on_q2(&self, table: &Table) -> bool {
        let is_q2 = |at: &usize| {
            let is_read =
                self.kinematics == Kinematics::Variables && self.values[0].inputs.contains(at);
            is_read || table.fields()[*at].name.to_lowercase().contains("q2")
        };
        self.cut.iter().flat_map(|cut| &cut.inputs).any(is_q2)
    }

    /// Nothing in the events tells χ from −χ, which mirrors the phase. So the user must say which it is.
    fn check_chi_is_stated(
        &self,
        table: &Table,
        options: &InputOptions,
    ) -> std::result::Result<(), String> {
        let mut kinematics = [(self.kinematics, 0)].into_iter().chain(self.truth);
        let Some((_, first)) = kinematics.find(|(kind, _)| *kind == Kinematics::Variables) else {
            return Ok(());
        };
        let source = &self.values[first + VARIABLES.len() - 1].text;
        let is_mapped = first > 0 || options.columns.get("chi").is_some();
        let is_needed = options.requires_chi_convention || is_mapped && !same_name(source, "chi");
        if !is_needed || options.chi_convention.is_some() || has_our_chi(table) {
            return Ok(());
        }
        Err(format!(
            "χ is read from `{}`, and programs differ in its sense, which can mirror the phase unseen. \
             State how it was measured with {chi_convention}: semilep (azimuth(D) − azimuth(ℓ), already flipped for ℓ⁺), \
             unflipped, evtgen, basf2 or hammer",
            excerpt(source),
            chi_convention = sample_setting("chi_convention")
        ))
    }

    fn check_conventions(&self, options: &InputOptions) -> std::result::Result<(), String> {
        let true_kinematics = self.truth.map_or(self.kinematics, |truth| truth.0);
        let computed = [self.kinematics, true_kinematics].map(|kind| kind != Kinematics::Variables);
        let foreign_chi = options.converts_chi();
        if computed == [true; 2] && (foreign_chi || options.degrees) {
            return Err(format!(
                "χ is computed from its four-vectors, so {chi_convention} and {degrees} do not apply",
                chi_convention = sample_setting("chi_convention"),
                degrees = sample_setting("degrees")
            ));
        }
        let needs = [
            (
                computed.contains(&true),
                "χ from four-vectors must be flipped for ℓ⁺",
            ),
            (foreign_chi, "χ in this convention must be flipped for ℓ⁺"),
            (
                options.only_charge.is_some(),
                &format!(
                    "{only_charge} selects by it",
                    only_charge = sample_setting("only_charge")
                ),
            ),
        ];
        let has_charge = self.charge.is_some() || options.lepton_charge.is_some();
        match needs.into_iter().find(|(needed, _)| *needed && !has_charge) {
            Some((_, reason)) => Err(format!(
                "has no column `{CHARGE}`, and {reason}. Name the column with {columns}, \
                 or state the charge of all leptons with {lepton_charge} or +1",
                columns = sample_setting("columns").entry(CHARGE, "YOURS"),
                lepton_charge = sample_setting("lepton_charge").to("-1")
            )),
            None => Ok(()),
        }
    }
}

/// Whether we generated the table's χ, or computed it from an event record.
fn has_our_chi(table: &Table) -> bool {
    let is_generated =
        matches!(Provenance::of(table), Ok(Some(found)) if found.content == Content::Events);
    is_generated || table.attributes().contains_key(hepmc::CHANNEL)
}

fn check_distinct(table: &Table, names: &[&str], values: &[Formula]) -> Result<()> {
    for (at, value) in values.iter().enumerate() {
        let same = |other: &Formula| {
            value
                .as_column()
                .is_some_and(|own| other.as_column() == Some(own))
        };
        if let Some(other) = values[..at].iter().position(same) {
            return Err(table.error(format!(
                "its column `{}` would be read as both `{}` and `{}`",
                value.text, names[other], names[at]
            )));
        }
    }
    Ok(())
}
