//! Bins in the Dπ mass.

use crate::error::{Error, Result};

/// Adjacent bins in the Dπ mass. Each includes its lower edge; the last includes both.
///
/// The default is the paper's six bins of 50 MeV from 2.0 to 2.3 GeV.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(transparent)]
pub struct MassBins {
    edges: Vec<f64>,
}

impl MassBins {
    /// The sampling shader tallies all cells in workgroup memory, which bounds their number.
    #[doc(hidden)]
    pub const MAX: usize = 256;

    /// Bins between `edges`, which are in GeV and rise. There can be 256 bins at most.
    pub fn new(edges: &[f64]) -> Result<Self> {
        Self::check_count(edges.len().saturating_sub(1))?;
        if let Some(edge) = edges.iter().find(|edge| !(1.0..=6.0).contains(*edge)) {
            return Err(Error::input(format!(
                "the mass bin edge {edge} is not a Dπ mass in GeV"
            )));
        }
        if let Some(pair) = edges.windows(2).find(|pair| pair[0] >= pair[1]) {
            return Err(Error::input(format!(
                "mass bin edges must rise, but {} follows {}",
                pair[1], pair[0]
            )));
        }
        Ok(Self {
            edges: edges.to_vec(),
        })
    }

    /// `count` bins of equal width from `low` to `high`.
    pub fn uniform(low: f64, high: f64, count: usize) -> Result<Self> {
        Self::check_count(count)?;
        // Rounding makes 2.0 + 0.3/6 the same number as a typed 2.05.
        let edge =
            |i: usize| ((low + (high - low) * i as f64 / count as f64) * 1e12).round() / 1e12;
        let inner = (1..count).map(edge);
        Self::new(
            &[low]
                .into_iter()
                .chain(inner)
                .chain([high])
                .collect::<Vec<_>>(),
        )
    }

    fn check_count(count: usize) -> Result<()> {
        if !(1..=Self::MAX).contains(&count) {
            return Err(Error::input(format!(
                "there must be 1 to {} mass bins, not {count}",
                Self::MAX
            )));
        }
        Ok(())
    }

    /// The edges, one more than there are bins.
    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    #[doc(hidden)]
    pub fn len(&self) -> usize {
        self.edges.len() - 1
    }

    /// The lower and upper edge of each bin.
    #[doc(hidden)]
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = (f64, f64)> + Clone + '_ {
        self.edges.windows(2).map(|pair| (pair[0], pair[1]))
    }

    #[inline]
    #[doc(hidden)]
    pub fn index(&self, mass: f64) -> Option<usize> {
        let last = self.len();
        let inside = self.edges[0] <= mass && mass <= self.edges[last];
        inside.then(|| self.edges[1..last].partition_point(|edge| *edge <= mass))
    }
}

impl Default for MassBins {
    fn default() -> Self {
        Self {
            edges: vec![2.0, 2.05, 2.1, 2.15, 2.2, 2.25, 2.3],
        }
    }
}

/// Reads `LOW:HIGH:COUNT` or a list of edges such as `2.0,2.1,2.3`.
impl std::str::FromStr for MassBins {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::input(format!(
                "`{text}` is neither LOW:HIGH:COUNT nor a list of edges such as 2.0,2.1,2.3"
            ))
        };
        let number = |part: &str| part.trim().parse::<f64>().map_err(|_| malformed());
        if let [low, high, count] = text.split(':').collect::<Vec<_>>()[..] {
            return Self::uniform(
                number(low)?,
                number(high)?,
                count.trim().parse().map_err(|_| malformed())?,
            );
        }
        Self::new(&text.split(',').map(number).collect::<Result<Vec<_>>>()?)
    }
}

/// A list of edges, or the text that [`std::str::FromStr`] reads.
impl<'de> serde::Deserialize<'de> for MassBins {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        #[serde(untagged, expecting = "a list of edges, or LOW:HIGH:COUNT")]
        enum Written {
            Edges(Vec<f64>),
            Text(String),
        }
        match Written::deserialize(from)? {
            Written::Edges(edges) => Self::new(&edges),
            Written::Text(text) => text.parse(),
        }
        .map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_give_the_default_bins() {
        for text in ["2.0:2.3:6", "2, 2.05, 2.1, 2.15, 2.2, 2.25, 2.3"] {
            assert_eq!(text.parse::<MassBins>().unwrap(), MassBins::default());
        }
    }

    #[test]
    fn an_edge_belongs_to_the_bin_above_it_except_the_last() {
        let indices =
            [1.99, 2.0, 2.05, 2.3, 2.31, f64::NAN].map(|mass| MassBins::default().index(mass));
        assert_eq!(indices, [None, Some(0), Some(1), Some(5), None, None]);
    }

    #[test]
    fn impossible_bins_are_refused() {
        for text in [
            "",
            "2.1",
            "2.2,2.1",
            "2000:2300:6",
            "2:2.3:0",
            "2:2.3:257",
            "2,nan",
        ] {
            assert!(text.parse::<MassBins>().is_err(), "{text}");
        }
    }
}
