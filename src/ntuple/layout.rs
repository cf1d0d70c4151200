//! Which of a table's columns describe the events.

use super::names::{self, CHARGE, PARENT, PRODUCTS, VARIABLES, WEIGHT};
use super::options::{ChiConvention, InputOptions};
use crate::error::{Error, Result};
use crate::io::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kinematics {
    Variables,
    /// The D, the pion, the lepton and the neutrino.
    Products,
    /// As `Products`, with the B in place of the neutrino.
    Parent,
}

/// The columns to read, in order: the kinematics, then the weight, the charge and the carried ones.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) kinematics: Kinematics,
    /// Positions in the table.
    pub(super) columns: Vec<usize>,
    /// Positions in `columns`.
    pub(super) weight: Option<usize>,
    pub(super) charge: Option<usize>,
    pub(super) first_carried: usize,
}

struct Finder<'a> {
    table: &'a Table,
    options: &'a InputOptions,
}

impl Finder<'_> {
    /// A column that the user has named must be there.
    fn find(&self, name: &str) -> Result<Option<usize>> {
        match self.options.columns.get(name) {
            Some("") => Ok(None),
            Some(source) => self.table.require(source).map(Some),
            None => self.table.find(name),
        }
    }

    fn count(&self, names: &[&str]) -> usize {
        names
            .iter()
            .filter(|name| !matches!(self.find(name), Ok(None)))
            .count()
    }

    fn require(&self, name: &str) -> Result<usize> {
        self.find(name)?.ok_or_else(|| {
            Error::input(format!(
                "{}\nEvents need the columns {}, or four-vectors (D_E, D_px, D_py, D_pz, likewise pi_, l_, and nu_ or B_). \
                 Name another column with --column {name}=YOURS",
                self.table.missing(name),
                VARIABLES.join(", ")
            ))
        })
    }

    fn kinematics(&self) -> Kinematics {
        let options = self.options;
        let asked = options.from_four_vectors
            || names::four_vectors().any(|name| {
                options
                    .columns
                    .get(name)
                    .is_some_and(|source| !source.is_empty())
            });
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
}

impl Layout {
    pub(super) fn of(table: &Table, options: &InputOptions) -> Result<Self> {
        let finder = Finder { table, options };
        let kinematics = finder.kinematics();
        let mut names = match kinematics {
            Kinematics::Variables => VARIABLES.to_vec(),
            Kinematics::Products => PRODUCTS.concat(),
            Kinematics::Parent => [PRODUCTS[..3].as_flattened(), &PARENT].concat(),
        };
        let mut columns = names
            .iter()
            .map(|name| finder.require(name))
            .collect::<Result<Vec<_>>>()?;
        let mut optional = |name| {
            let found = finder.find(name)?;
            names.extend(found.map(|_| name));
            columns.extend(found);
            Result::Ok(found.map(|_| columns.len() - 1))
        };
        let (weight, charge) = (optional(WEIGHT)?, optional(CHARGE)?);
        for (at, column) in columns.iter().enumerate() {
            if let Some(other) = columns[..at].iter().position(|other| other == column) {
                return Err(table.error(format!(
                    "its column `{}` would be read as both `{}` and `{}`",
                    table.fields()[*column].name,
                    names[other],
                    names[at]
                )));
            }
        }
        let first_carried = columns.len();
        for name in &options.carried {
            columns.push(table.require(name)?);
        }
        let layout = Self {
            kinematics,
            columns,
            weight,
            charge,
            first_carried,
        };
        layout
            .check_conventions(options)
            .map_err(|cause| table.error(cause))?;
        Ok(layout)
    }

    pub(super) fn has_charge(&self, options: &InputOptions) -> bool {
        self.charge.is_some() || options.lepton_charge.is_some()
    }

    fn check_conventions(&self, options: &InputOptions) -> std::result::Result<(), String> {
        let four_vectors = self.kinematics != Kinematics::Variables;
        let foreign_chi = options.chi_convention != ChiConvention::Semilep;
        if four_vectors && (foreign_chi || options.degrees) {
            return Err("χ is computed from its four-vectors, so --chi-convention and --degrees do not apply".to_owned());
        }
        let needs = [
            (four_vectors, "χ from four-vectors must be flipped for ℓ⁺"),
            (foreign_chi, "χ in this convention must be flipped for ℓ⁺"),
            (options.only_charge.is_some(), "--only-charge selects by it"),
        ];
        match needs
            .into_iter()
            .find(|(needed, _)| *needed && !self.has_charge(options))
        {
            Some((_, reason)) => Err(format!(
                "has no column `{CHARGE}`, and {reason}. Name the column with --column {CHARGE}=YOURS, \
                 or state the charge of all leptons with --lepton-charge -1 or +1"
            )),
            None => Ok(()),
        }
    }
}
