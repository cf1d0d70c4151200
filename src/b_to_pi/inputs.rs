//! Input sets: built in, or read from TOML.

use super::constants::{Constants, TwoBody};
use super::estimate::Measured;
use super::form_factor::Shape;
use super::rate::Rate;
use super::source::{Kind, Measurement, Source};
use semilep_core::error::{Error, Result, suggestion};
use semilep_core::files::toml_text;
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
const MAX_SOURCES: usize = 50;

const BUILT_IN: [(&str, &str); 3] = [
    ("luo-rosner-2003", include_str!("sets/luo_rosner_2003.toml")),
    (
        "hflav-2021",
        concat!(
            include_str!("sets/hflav_2021.toml"),
            include_str!("sets/present_day.toml")
        ),
    ),
    (
        "flag-2024",
        concat!(
            include_str!("sets/flag_2024.toml"),
            include_str!("sets/present_day.toml")
        ),
    ),
];

const TOML_HEADER: &str = "\
# Inputs of `semilep b-to-pi --inputs FILE`.
# Units: GeV, |Vub| in 1e-3, branching fractions in 1e-6. A pair is [value, error].
# Shapes: becirevic-kaidalov, dipole, luo-rosner, bcl-N.
# Kinds of source: spectrum (with q2_bins), lattice and sum-rule (with q2), lattice-bcl, vub.
# A source has `covariance`, or `errors` with an optional `correlation`.

";

/// Everything that enters the fit: constants, the shape of F₊, and the measurements.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    pub(super) set: InputSet,
}

/// The schema of an input file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InputSet {
    #[serde(default = "first_version")]
    format_version: u32,
    pub(super) name: String,
    pub(super) shape: Shape,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) compare_with: Option<Publication>,
    pub(super) constants: Constants,
    pub(super) two_body: TwoBody,
    #[serde(default, rename = "source")]
    pub(super) sources: Vec<Source>,
}

/// A published result to show beside ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Publication {
    #[serde(rename = "luo-rosner-2003")]
    LuoRosner,
    #[serde(rename = "hflav-2021")]
    Hflav,
}

fn first_version() -> u32 {
    1
}

impl Inputs {
    pub(super) fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// `luo-rosner-2003`, `hflav-2021` or `flag-2024`.
    pub fn built_in(name: &str) -> Result<Self> {
        let (_, text) = BUILT_IN
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| {
                let names = Self::built_in_names().collect::<Vec<_>>().join(", ");
                Error::input(format!(
                    "`{name}` is not a file or a built-in input set ({names}){}",
                    suggestion(name, Self::built_in_names())
                ))
            })?;
        Self::from_toml(text)
    }

    /// Reads the text of an input file, as [`Self::to_toml`] writes it.
    pub fn from_toml(text: &str) -> Result<Self> {
        let table: toml::Table = toml_text::deserialize(text).map_err(Error::input)?;
        if let Some(version) = table
            .get("format_version")
            .and_then(toml::Value::as_integer)
            .filter(|version| *version > FORMAT_VERSION.into())
        {
            return Err(Error::input(format!(
                "`format_version` is {version}, but this release reads up to {FORMAT_VERSION}"
            )));
        }
        let inputs = Self {
            set: toml_text::deserialize(text).map_err(Error::input)?,
        };
        inputs.measurements()?;
        Ok(inputs)
    }

    /// The text of an input file, to be edited and read back.
    pub fn to_toml(&self) -> String {
        let text = toml::to_string(&self.set).unwrap_or_default();
        let matrix_in_rows = |line: &str| match line
            .split_once(" = [[")
            .filter(|(key, _)| ["covariance", "correlation"].contains(key))
        {
            Some((key, rows)) => format!(
                "{key} = [\n  [{}\n",
                rows.replace("], [", "],\n  [").replace("]]", "],\n]")
            ),
            None => format!("{line}\n"),
        };
        TOML_HEADER.to_owned() + &text.lines().map(matrix_in_rows).collect::<String>()
    }

    /// Fits another shape of F₊.
    pub fn with_shape(mut self, shape: Shape) -> Self {
        self.set.shape = shape;
        self
    }

    /// Sets the QCD correction |a₁| to factorization, which is 1 in the built-in sets.
    pub fn with_a1(mut self, a1: f64) -> Result<Self> {
        self.set.constants.a1 = a1;
        self.check_constants()?;
        Ok(self)
    }

    /// Replaces the lattice input with seven of the 26 points that Luo and Rosner used.
    ///
    /// Only their central values are known to us; the errors are assumed to be 20% and independent.
    pub fn with_fermilab_points(self) -> Result<Self> {
        let values = vec![1.13, 1.36, 1.59, 1.72, 1.84, 1.96, 2.10];
        self.with_lattice(vec![Source {
            name: "Fermilab 2001 (partial, assumed errors)".to_owned(),
            kind: Kind::Lattice,
            citation: "El-Khadra et al., hep-ph/0101023 (quenched), as tabulated in BaBar's XslFFReweighting package".to_owned(),
            caveat: "These are 7 of the 26 lattice points of Luo and Rosner. Their q² is inferred, and their errors are assumed to be 20% and independent.".to_owned(),
            q2: vec![17.23, 18.27, 19.32, 20.35, 21.39, 22.41, 23.42],
            errors: values.iter().map(|value: &f64| (200.0 * value).round() / 1000.0).collect(),
            values,
            ..Source::default()
        }])
    }

    /// Replaces the lattice input, since an average must not be combined with its members.
    pub(crate) fn with_lattice(mut self, lattice: Vec<Source>) -> Result<Self> {
        self.set.sources.retain(|source| !source.is_lattice());
        self.set.sources.extend(lattice);
        self.measurements()?;
        Ok(self)
    }

    pub(crate) fn name(&self) -> &str {
        &self.set.name
    }

    pub(crate) fn rate<'a>(&'a self, parameters: &'a [f64]) -> Rate<'a> {
        Rate {
            constants: &self.set.constants,
            shape: self.set.shape,
            parameters,
        }
    }

    /// Checks the whole set.
    pub(super) fn measurements(&self) -> Result<Vec<Measurement>> {
        self.check_constants()?;
        let sources = &self.set.sources;
        if sources.len() > MAX_SOURCES {
            return Err(Error::input(format!(
                "there can be {MAX_SOURCES} sources at most, not {}",
                sources.len()
            )));
        }
        for (i, one) in sources.iter().enumerate() {
            for other in &sources[..i] {
                if one.name == other.name {
                    return Err(Error::input(format!(
                        "two sources are named `{}`",
                        one.name
                    )));
                }
                let alike = one.kind == other.kind || (one.is_lattice() && other.is_lattice());
                if let Some(member) = one
                    .shared_member(other)
                    .or(other.shared_member(one))
                    .filter(|_| alike)
                {
                    return Err(Error::input(format!(
                        "the sources `{}` and `{}` both contain {member}; an average must not be combined with its members",
                        other.name, one.name
                    )));
                }
            }
        }
        let checked = |source: &Source| {
            source
                .checked(&self.set.constants)
                .map_err(|cause| Error::input(format!("source `{}`: {cause}", source.name)))
        };
        sources.iter().map(checked).collect()
    }

    /// The ranges are wide, and meant to catch other units.
    fn check_constants(&self) -> Result<()> {
        let (c, two_body) = (&self.set.constants, &self.set.two_body);
        let exact = |value| Measured(value, 0.0);
        let ranges = [
            ("constants.m_b", exact(c.m_b), 5.2, 5.4),
            ("constants.m_b_star", exact(c.m_b_star), 5.3, 5.5),
            ("constants.m_pi", exact(c.m_pi), 0.13, 0.15),
            ("constants.tau_b0_ps", exact(c.tau_b0_ps), 1.0, 2.0),
            ("constants.g_f", exact(c.g_f), 1.1e-5, 1.3e-5),
            ("constants.v_ud", exact(c.v_ud), 0.9, 1.0),
            ("constants.a1", exact(c.a1), 0.1, 10.0),
            ("constants.f_pi", c.f_pi, 0.11, 0.15),
            ("constants.f_k_over_f_pi", c.f_k_over_f_pi, 1.0, 1.5),
            ("constants.v_us", c.v_us, 0.1, 0.4),
            ("constants.lifetime_ratio", c.lifetime_ratio, 0.8, 1.3),
            (
                "two_body.pi_plus_pi_minus",
                two_body.pi_plus_pi_minus,
                0.1,
                100.0,
            ),
            (
                "two_body.pi_plus_pi_zero",
                two_body.pi_plus_pi_zero,
                0.1,
                100.0,
            ),
            (
                "two_body.k_zero_pi_plus",
                two_body.k_zero_pi_plus,
                0.1,
                100.0,
            ),
            (
                "two_body.one_plus_c_over_t",
                two_body.one_plus_c_over_t,
                0.1,
                10.0,
            ),
        ];
        for (key, Measured(value, error), low, high) in ranges {
            if !(low..=high).contains(&value) {
                return Err(Error::input(format!(
                    "`{key}` must lie between {low} and {high}, not {value}"
                )));
            }
            if !(0.0..value).contains(&error) {
                return Err(Error::input(format!(
                    "the error of `{key}` must lie between 0 and its value, not {error}"
                )));
            }
        }
        Ok(())
    }
}
