//! The hypothesis that an analysis tests.

use semilep_core::error::{Error, Result};
use semilep_physics::Model;
use semilep_physics::constants::{PDG_MASS, PDG_WIDTH};
use semilep_physics::kinematics::Pole;
use serde::{Deserialize, Serialize};

/// The mass and width that the Particle Data Group lists for the D0*(2300), taken as a pole as in Du et al.
pub const PDG_POLE: Pole = Pole {
    mass: PDG_MASS,
    width: PDG_WIDTH,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub enum Reference {
    /// The whole phase of the Breit–Wigner whose parameters the Particle Data Group lists.
    #[default]
    Pdg,
    /// Any amplitude of the fitted form that has this pole.
    Pole(Pole),
    /// This model's whole phase.
    Model(Model),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "`pdg`, a mass and a width in GeV, or a model")]
enum Written {
    Pole([f64; 2]),
    /// As on the command line.
    Text(String),
    /// The text of a model file.
    Model {
        model: String,
    },
}

impl Reference {
    /// To follow "the".
    pub fn name(&self) -> String {
        match self {
            Self::Pdg => "PDG Breit–Wigner".to_owned(),
            Self::Pole(pole) if *pole == PDG_POLE => "PDG D0*(2300)".to_owned(),
            Self::Pole(Pole { mass, width }) => format!(
                "pole of {:.0} MeV and width {:.0} MeV",
                1e3 * mass,
                1e3 * width
            ),
            Self::Model(_) => "reference model".to_owned(),
        }
    }

    fn pole([mass, width]: [f64; 2]) -> Result<Self> {
        if (1.9..=3.0).contains(&mass) && (0.001..=2.0).contains(&width) {
            return Ok(Self::Pole(Pole { mass, width }));
        }
        Err(Error::input(format!(
            "a tested pole needs a mass from 1.9 to 3 GeV and a width from 0.001 to 2 GeV, not {mass} and {width}"
        )))
    }
}

/// Reads `pdg`, `MASS,WIDTH`, or else the path of a model file.
impl std::str::FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| part.trim().parse::<f64>();
        match text
            .split_once(',')
            .map(|(mass, width)| (number(mass), number(width)))
        {
            Some((Ok(mass), Ok(width))) => Self::pole([mass, width]),
            _ if text.eq_ignore_ascii_case("pdg") => Ok(Self::Pdg),
            _ => Model::from_file(text, &[]).map(Self::Model),
        }
    }
}

impl TryFrom<Written> for Reference {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        match written {
            Written::Pole(numbers) => Self::pole(numbers),
            Written::Text(text) => text.parse(),
            Written::Model { model } => Model::from_toml(&model).map(Self::Model),
        }
    }
}

impl From<Reference> for Written {
    fn from(reference: Reference) -> Self {
        match reference {
            Reference::Pdg => Self::Text("pdg".to_owned()),
            Reference::Pole(pole) => Self::Pole([pole.mass, pole.width]),
            Reference::Model(model) => Self::Model {
                model: model.to_toml(),
            },
        }
    }
}
