//! The eight sign cells of a mass bin, on which all four asymmetries are built.

use super::{Event, MassBins};
use std::f64::consts::{FRAC_PI_2, PI};

pub const CELLS_PER_BIN: usize = 8;

/// 4[cosθℓ ≥ 0] + 2[cosχ ≥ 0] + [sinχ ≥ 0], for χ in [0, 2π).
#[inline]
pub fn sign_cell(cos_theta_l: f64, chi: f64) -> usize {
    let cos_chi_positive = (chi <= FRAC_PI_2) | (chi > 3.0 * FRAC_PI_2);
    4 * usize::from(cos_theta_l >= 0.0) + 2 * usize::from(cos_chi_positive) + usize::from(chi <= PI)
}

/// An event's cell counted through all mass bins, or `u16::MAX` outside them.
#[inline]
pub fn cell_group(event: &Event, bins: &MassBins) -> u16 {
    let group = |bin: usize| CELLS_PER_BIN * bin + sign_cell(event.cos_theta_l, event.chi);
    bins.index(event.m_dpi)
        .map_or(u16::MAX, |bin| group(bin) as u16)
}

/// Numbers of events by mass bin and sign cell.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(transparent)]
pub struct CellCounts {
    #[doc(hidden)]
    pub cells: Vec<[u64; CELLS_PER_BIN]>,
    /// For each bin, the number of events with cosθ ≥ 0.
    #[serde(skip)]
    #[doc(hidden)]
    pub forward: Vec<u64>,
}

impl CellCounts {
    #[doc(hidden)]
    pub fn zero(bins: usize) -> Self {
        Self {
            cells: vec![[0; CELLS_PER_BIN]; bins],
            forward: vec![0; bins],
        }
    }

    /// Counts the events that lie within `bins`.
    #[cfg(any(test, feature = "testing"))]
    #[doc(hidden)]
    pub fn of(events: impl IntoIterator<Item = Event>, bins: &MassBins) -> Self {
        let mut counts = Self::zero(bins.len());
        for event in events {
            if let Some(bin) = bins.index(event.m_dpi) {
                counts.cells[bin][sign_cell(event.cos_theta_l, event.chi)] += 1;
                counts.forward[bin] += u64::from(event.cos_theta >= 0.0);
            }
        }
        counts
    }

    /// For each mass bin, the counts at index 4\[cosθℓ ≥ 0\] + 2\[cosχ ≥ 0\] + \[sinχ ≥ 0\].
    pub fn cells(&self) -> &[[u64; 8]] {
        &self.cells
    }

    /// The number of events within the mass bins.
    pub fn total(&self) -> u64 {
        self.cells.as_flattened().iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cell_follows_the_signs_of_sine_and_cosine() {
        for chi in (0..628)
            .map(|i| f64::from(i) / 100.0)
            .chain([FRAC_PI_2, PI, 3.0 * FRAC_PI_2])
        {
            let expected = 2 * usize::from(chi.cos() >= 0.0) + usize::from(chi.sin() >= 0.0);
            assert_eq!(sign_cell(-0.1, chi), expected, "{chi}");
            assert_eq!(sign_cell(0.0, chi), expected + 4, "{chi}");
        }
    }
}
