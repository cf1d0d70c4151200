//! The settings that are chosen by a word.

use semilep_core::error::{Error, Result, suggestion};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Lets serde read a type from the text of its flag.
macro_rules! read_from_text {
    ($($name:ty),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                let text = match serde_json::Value::deserialize(from)? {
                    serde_json::Value::String(text) => text,
                    other => other.to_string(),
                };
                text.parse().map_err(serde::de::Error::custom)
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }
    )*};
}

read_from_text!(Method, FormName, Freedom, Shard, Extra);

/// The choice that displays as `text`.
fn named<T: Copy + fmt::Display>(kind: &str, all: &[T], text: &str) -> Result<T> {
    let names: Vec<String> = all.iter().map(T::to_string).collect();
    let found = names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(text));
    found.map(|at| all[at]).ok_or_else(|| {
        let hint = suggestion(text, names.iter().map(String::as_str));
        Error::input(format!(
            "there is no {kind} `{text}`, only {}{hint}",
            names.join(", ")
        ))
    })
}

/// How the phases are taken from the events. `docs/methods.md` compares the methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// That of Du et al.: a phase from each ratio of two asymmetries, and a χ² in the phases.
    Ratio,
    /// A χ² of the four asymmetries themselves, with their sizes free in each bin.
    #[default]
    Asymmetry,
    /// The same χ² of the angular functions' means, which weigh each event better than signs do.
    Moments,
    /// An unbinned fit in q² and the three angles. It needs coherent waves and a known acceptance.
    Likelihood,
    /// A Poisson fit of cells of the reconstructed variables, with the detector folded in by simulation.
    Folded,
}

impl Method {
    #[doc(hidden)]
    pub const ALL: [Self; 5] = [
        Self::Ratio,
        Self::Asymmetry,
        Self::Moments,
        Self::Likelihood,
        Self::Folded,
    ];
}

impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Ratio => "ratio",
            Self::Asymmetry => "asymmetry",
            Self::Moments => "moments",
            Self::Likelihood => "likelihood",
            Self::Folded => "folded",
        })
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        named("method", &Self::ALL, text)
    }
}

/// The form of δ₀(M) whose pole is fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormName {
    /// With this many terms.
    KMatrix(u8),
    BreitWigner,
}

impl FormName {
    /// The K matrix of Du et al.
    pub const TWO_TERMS: Self = Self::KMatrix(2);
    pub const ALL: [Self; 5] = [
        Self::KMatrix(2),
        Self::KMatrix(3),
        Self::KMatrix(4),
        Self::KMatrix(5),
        Self::BreitWigner,
    ];

    pub fn in_words(self) -> String {
        match self {
            Self::KMatrix(terms) => format!("K matrix of {terms} terms"),
            Self::BreitWigner => "Breit–Wigner".to_owned(),
        }
    }
}

impl fmt::Display for FormName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KMatrix(terms) => write!(out, "k-matrix:{terms}"),
            Self::BreitWigner => write!(out, "breit-wigner"),
        }
    }
}

impl FromStr for FormName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        named(
            "form",
            &Self::ALL,
            if text.eq_ignore_ascii_case("k-matrix") {
                "k-matrix:2"
            } else {
                text
            },
        )
    }
}

/// How far a fit may move a nuisance parameter from the model's value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Freedom {
    /// Not at all.
    Fixed,
    /// Under a Gaussian constraint of this width.
    Constrained(f64),
    /// As the data demand.
    #[default]
    Free,
}

/// Reads `fixed`, `free` or the width of a constraint.
impl FromStr for Freedom {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (&*text.to_lowercase(), text.parse::<f64>()) {
            ("fixed", _) => Ok(Self::Fixed),
            ("free", _) => Ok(Self::Free),
            (_, Ok(width)) => Self::Constrained(width)
                .precision(1.0)
                .map(|_| Self::Constrained(width)),
            _ => Err(Error::input(format!(
                "`{text}` is not fixed, free or the width of a constraint"
            ))),
        }
    }
}

impl Freedom {
    /// The precision of a constraint that holds a parameter in place.
    #[doc(hidden)]
    pub const FIXED: f64 = 1e24;

    /// 1/σ². A free parameter keeps the width `unphysical`, lest a handful of events send it to infinity.
    #[doc(hidden)]
    pub fn precision(self, unphysical: f64) -> Result<f64> {
        match self {
            Self::Fixed => Ok(Self::FIXED),
            Self::Free => Ok(unphysical.powi(-2)),
            Self::Constrained(width) if (1e-6..=1e6).contains(&width) => Ok(width.powi(-2)),
            Self::Constrained(width) => Err(Error::input(format!(
                "the width of a constraint must be from 1e-6 to 1e6, not {width}"
            ))),
        }
    }
}

impl fmt::Display for Freedom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed => write!(out, "fixed"),
            Self::Constrained(width) => write!(out, "{width}"),
            Self::Free => write!(out, "free"),
        }
    }
}

/// What figures and tables show beside the result, unless it is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    Model,
    Alice,
    Paper,
}

impl fmt::Display for Extra {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Model => "model",
            Self::Alice => "alice",
            Self::Paper => "paper",
        })
    }
}

impl FromStr for Extra {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        named("extra", &[Self::Model, Self::Alice, Self::Paper], text)
    }
}

/// Part `index` of `count` parts of a calibration, counted from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text
            .split_once('/')
            .map(|(index, count)| (index.parse(), count.parse()))
        {
            Some((Ok(index), Ok(count))) if index < count => Ok(Self { index, count }),
            _ => Err(Error::input(format!(
                "`{text}` is not a shard K/N, with K from 0 to N − 1"
            ))),
        }
    }
}
