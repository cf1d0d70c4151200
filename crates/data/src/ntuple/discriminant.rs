//! A variable that tells signal from background, in slices.

use semilep_core::events::Events;
use serde::{Deserialize, Serialize};

const MOST_SLICES: usize = 20;

/// Rows outside the edges are removed, as by a cut.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `column` and `edges`")]
pub struct Discriminant {
    /// A column or an expression.
    pub column: String,
    pub edges: Edges,
}

/// Finite and rising.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Edges(pub Vec<f64>);

impl Eq for Edges {}

impl TryFrom<Vec<f64>> for Edges {
    type Error = String;

    fn try_from(edges: Vec<f64>) -> Result<Self, String> {
        if !(2..=MOST_SLICES + 1).contains(&edges.len()) {
            return Err(format!("there must be 2 to {} `edges`", MOST_SLICES + 1));
        }
        if !edges.iter().all(|edge| edge.is_finite()) {
            return Err("the `edges` must be finite".to_owned());
        }
        match edges.windows(2).find(|pair| pair[0] >= pair[1]) {
            Some(pair) => Err(format!(
                "the `edges` must rise, but {} follows {}",
                pair[1], pair[0]
            )),
            None => Ok(Self(edges)),
        }
    }
}

impl Discriminant {
    /// The name under which events carry its values.
    pub const COLUMN: &str = "<discriminant>";

    pub fn slices(&self) -> usize {
        self.edges.0.len() - 1
    }

    /// The last slice includes its upper edge, as a classifier's output of exactly one needs.
    pub(super) fn holds(&self, value: f64) -> bool {
        (self.edges.0[0]..=self.edges.0[self.slices()]).contains(&value)
    }

    /// The slice of each row of `events`. Without a discriminant there is one slice.
    pub fn slices_of<'a>(of: Option<&'a Self>, events: &'a Events) -> impl Fn(usize) -> usize + 'a {
        let known = of.zip(events.column(Self::COLUMN));
        move |row| {
            known.map_or(0, |(of, values)| {
                of.edges.0[1..of.slices()].partition_point(|edge| *edge <= values[row])
            })
        }
    }
}
