//! The shapes of the form factor F₊(q²).

use super::constants::Constants;
use semilep_core::error::{Error, Result, suggestion};
use std::fmt;

/// How F₊ depends on q². It is read from and written as a name; below, x = q²/m(B*)².
///
/// | Name | F₊ |
/// |---|---|
/// | `becirevic-kaidalov` | F(0)/((1 − x)(1 − αx)), Eq. 5 |
/// | `dipole` | F(0)(1 + ax)/((1 − x)(1 − αx)), Eq. 6 |
/// | `luo-rosner` | F(0)(1 + ax)/(1 − x), Eq. 7 |
/// | `bcl-3` | The z series of Bourrely, Caprini and Lellouch, here with three terms |
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shape(Form);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    BecirevicKaidalov,
    Dipole,
    LuoRosner,
    Bcl(usize),
}

const NAMED: [(&str, Form); 3] = [
    ("becirevic-kaidalov", Form::BecirevicKaidalov),
    ("dipole", Form::Dipole),
    ("luo-rosner", Form::LuoRosner),
];

/// A free parameter of a shape.
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) start: f64,
    pub(super) bounds: (f64, f64),
}

impl Shape {
    /// With |z| < 0.3, later terms are lost in the rounding of the fit.
    pub(super) const MAX_TERMS: usize = 10;

    pub(super) fn bcl(terms: usize) -> Self {
        Self(Form::Bcl(terms))
    }

    pub(super) fn parameters(self) -> Vec<Parameter> {
        let free = |name: &str, start| Parameter {
            name: name.to_owned(),
            start,
            bounds: (f64::NEG_INFINITY, f64::INFINITY),
        };
        // The second pole lies above the B*.
        let alpha = || Parameter {
            bounds: (0.0, 1.0),
            ..free("alpha", 0.5)
        };
        match self.0 {
            Form::BecirevicKaidalov => vec![free("F(0)", 0.25), alpha()],
            Form::Dipole => vec![free("F(0)", 0.25), free("a", 0.2), alpha()],
            Form::LuoRosner => vec![free("F(0)", 0.25), free("a", 1.0)],
            Form::Bcl(terms) => (0..terms)
                .map(|n| free(&format!("b{n}"), if n == 0 { 0.4 } else { 0.0 }))
                .collect(),
        }
    }

    pub(super) fn at(self, parameters: &[f64], constants: &Constants, q2: f64) -> f64 {
        let x = q2 / constants.m_b_star.powi(2);
        let p = parameters;
        let without_pole = match self.0 {
            Form::BecirevicKaidalov => p[0] / (1.0 - p[1] * x),
            // The two poles of Eq. 6 over one denominator, which stays regular where they meet.
            Form::Dipole => p[0] * (1.0 + p[1] * x) / (1.0 - p[2] * x),
            Form::LuoRosner => p[0] * (1.0 + p[1] * x),
            Form::Bcl(terms) => {
                let (z, order) = (conformal_z(constants, q2), terms as i32);
                let basis = |n: i32| {
                    z.powi(n)
                        - (-1.0_f64).powi(n - order) * f64::from(n) / f64::from(order)
                            * z.powi(order)
                };
                p.iter().zip(0..).map(|(b, n)| b * basis(n)).sum()
            }
        };
        without_pole / (1.0 - x)
    }
}

/// With the t₀ that makes the physical range of z symmetric.
fn conformal_z(&Constants { m_b, m_pi, .. }: &Constants, q2: f64) -> f64 {
    let t_plus = (m_b + m_pi).powi(2);
    let t_0 = (m_b + m_pi) * (m_b.sqrt() - m_pi.sqrt()).powi(2);
    let (here, origin) = ((t_plus - q2).sqrt(), (t_plus - t_0).sqrt());
    (here - origin) / (here + origin)
}

impl std::str::FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        if let Some((_, form)) = NAMED.iter().find(|(known, _)| *known == name) {
            return Ok(Self(*form));
        }
        match name
            .strip_prefix("bcl-")
            .and_then(|terms| terms.parse().ok())
        {
            Some(terms @ 1..=Self::MAX_TERMS) => Ok(Self::bcl(terms)),
            _ => Err(Error::input(format!(
                "the shape `{text}` is not becirevic-kaidalov, dipole, luo-rosner, or bcl-1 to bcl-{}{}",
                Self::MAX_TERMS,
                suggestion(
                    &name,
                    NAMED.iter().map(|(known, _)| *known).chain(["bcl-3"])
                )
            ))),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Form::Bcl(terms) = self.0 {
            return write!(f, "bcl-{terms}");
        }
        f.write_str(
            NAMED
                .iter()
                .find(|(_, form)| *form == self.0)
                .map_or("", |(name, _)| name),
        )
    }
}

impl TryFrom<String> for Shape {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Shape> for String {
    fn from(shape: Shape) -> Self {
        shape.to_string()
    }
}
