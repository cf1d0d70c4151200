//! The four interference terms of each mass bin, with their covariance (Du et al., Eqs. 24–28).
//!
//! Their order is always sinχ, cosθℓ cosχ, cosχ, cosθℓ sinχ.

use nalgebra::{DMatrix, Matrix4};
use std::f64::consts::FRAC_PI_2;

/// The factors by which the terms' amplitudes u and v appear in the measured means.
#[derive(Clone, Copy, Debug)]
pub struct Projectors {
    /// Of sinχ and cosχ.
    pub single: f64,
    /// Of the two terms with cosθℓ.
    pub double: f64,
}

impl Projectors {
    pub const OF_SIGNS: Self = Self {
        single: FRAC_PI_2,
        double: 2.0 / 3.0,
    };

    /// For each of u cosΔ, u sinΔ, v cosΔ and v sinΔ: the term that measures it, and its factor there.
    pub fn components(self) -> [(usize, f64); 4] {
        [
            (1, self.double),
            (0, -self.single),
            (2, self.single),
            (3, -self.double),
        ]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BinMeans {
    pub means: [f64; 4],
    pub covariance: Matrix4<f64>,
}

/// u cosΔ, u sinΔ, v cosΔ and v sinΔ of one bin: the f pair and the g pair.
#[derive(Clone, Copy, Debug)]
pub struct Pairs {
    pub values: [f64; 4],
    pub covariance: Matrix4<f64>,
}

#[derive(Clone, Debug)]
pub struct Observables {
    /// `None` for an empty bin.
    pub bins: Vec<Option<BinMeans>>,
    pub(crate) projectors: Projectors,
    /// The covariance of all terms of all bins, if bins are correlated.
    joint_covariance: Option<DMatrix<f64>>,
}

impl Observables {
    /// For independent bins.
    pub fn new(bins: Vec<Option<BinMeans>>, projectors: Projectors) -> Self {
        Self {
            bins,
            projectors,
            joint_covariance: None,
        }
    }

    /// Asymmetries with a covariance of four rows for each bin.
    pub fn correlated(means: &[Option<[f64; 4]>], covariance: DMatrix<f64>) -> Self {
        let of_bin = |(bin, means): (usize, &Option<[f64; 4]>)| {
            let covariance = covariance.fixed_view::<4, 4>(4 * bin, 4 * bin).into_owned();
            means.map(|means| BinMeans { means, covariance })
        };
        let rows = covariance.nrows();
        let mut entries = (0..rows).flat_map(|i| (0..rows).map(move |j| (i, j)));
        let coupled = entries.any(|(i, j)| i / 4 != j / 4 && covariance[(i, j)] != 0.0);
        Self {
            bins: means.iter().enumerate().map(of_bin).collect(),
            projectors: Projectors::OF_SIGNS,
            joint_covariance: coupled.then_some(covariance),
        }
    }

    /// Replaces each bin's covariance, as by that of bootstrap replicas.
    pub fn set_covariances(&mut self, covariances: &[Matrix4<f64>]) {
        for (bin, covariance) in self.bins.iter_mut().zip(covariances) {
            bin.iter_mut().for_each(|bin| bin.covariance = *covariance);
        }
    }

    /// `None` for a bin that is empty or whose covariance is singular, as with very few events.
    pub fn pairs(&self) -> impl Iterator<Item = Option<Pairs>> + '_ {
        let parts = self
            .projectors
            .components()
            .map(|(term, factor)| (term, factor.recip()));
        self.bins.iter().map(move |bin| {
            let bin = bin.as_ref().filter(|bin| is_regular(&bin.covariance))?;
            Some(Pairs {
                values: parts.map(|(term, scale)| bin.means[term] * scale),
                covariance: Matrix4::from_fn(|i, j| {
                    bin.covariance[(parts[i].0, parts[j].0)] * parts[i].1 * parts[j].1
                }),
            })
        })
    }

    /// The covariance of the [`Pairs`] of the bins `chosen`, if bins are correlated.
    pub fn joint_covariance(&self, chosen: &[usize]) -> Option<DMatrix<f64>> {
        let (joint, parts) = (
            self.joint_covariance.as_ref()?,
            self.projectors.components(),
        );
        let source = |row: usize| 4 * chosen[row / 4] + parts[row % 4].0;
        Some(DMatrix::from_fn(
            4 * chosen.len(),
            4 * chosen.len(),
            |i, j| joint[(source(i), source(j))] / (parts[i % 4].1 * parts[j % 4].1),
        ))
    }

    /// Whether the covariance of the bins that carry information is positive definite.
    pub(crate) fn is_jointly_regular(&self) -> bool {
        let used: Vec<usize> = self
            .pairs()
            .enumerate()
            .filter_map(|(bin, pairs)| pairs.map(|_| bin))
            .collect();
        self.joint_covariance(&used)
            .is_none_or(|joint| joint.cholesky().is_some())
    }

    /// For each bin, the number of unweighted events whose asymmetries would have these errors.
    pub fn effective_events(&self) -> Vec<f64> {
        let of_bin = |bin: &BinMeans| {
            let spread: f64 = bin.means.iter().map(|mean| 1.0 - mean * mean).sum();
            Some(spread / bin.covariance.trace())
                .filter(|events| events.is_finite() && *events > 0.0)
        };
        self.bins
            .iter()
            .map(|bin| bin.as_ref().and_then(of_bin).unwrap_or(0.0))
            .collect()
    }
}

/// Whether every pivot of Gauss's elimination is clearly positive.
fn is_regular(covariance: &Matrix4<f64>) -> bool {
    let (mut columns, least) = (covariance.data.0, (1e-10 * covariance.trace()).max(0.0));
    let mut regular = true;
    for j in 0..4 {
        let pivots = columns[j];
        regular &= pivots[j] > least;
        let inverse = pivots[j].recip();
        for k in j + 1..4 {
            for i in k..4 {
                columns[k][i] -= pivots[i] * pivots[k] * inverse;
            }
        }
    }
    regular
}
