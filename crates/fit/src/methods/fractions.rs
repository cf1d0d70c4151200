//! The branching fractions of the waves in each bin of true mass, with one covariance for them and the phases.

use super::diagnostics::Fitted;
use super::sum::Link;
use nalgebra::{DMatrix, DVector};
use semilep_core::math::angles::modulo_pi;
use serde::Serialize;
use serde::ser::SerializeMap;

pub const WAVES: [&str; 3] = ["S", "P", "D"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FractionGroup {
    pub(super) channel: &'static str,
    pub(super) lepton: &'static str,
    pub(super) bins: Vec<(f64, f64)>,
}

/// It serialises as the keys `branching_fractions` and `joint_covariance`.
#[derive(Clone, Debug, Default)]
pub struct Fractions {
    pub(super) groups: Vec<FractionGroup>,
    /// So many phases come first. Then follow the [`WAVES`] in each bin of each group.
    pub(super) phases: usize,
    pub(super) values: DVector<f64>,
    pub(super) covariance: DMatrix<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct OfWaves {
    pub s_wave: Fitted,
    pub p_wave: Fitted,
    pub d_wave: Fitted,
}

impl OfWaves {
    pub fn all(&self) -> [Fitted; 3] {
        [self.s_wave, self.p_wave, self.d_wave]
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct BinFractions {
    pub m_lo: f64,
    pub m_hi: f64,
    #[serde(flatten)]
    pub waves: OfWaves,
}

#[derive(Clone, Debug, Serialize)]
pub struct BranchingFractions {
    pub channel: &'static str,
    pub lepton: &'static str,
    /// Within all mass bins.
    #[serde(flatten)]
    pub waves: OfWaves,
    pub bins: Vec<BinFractions>,
}

#[derive(Clone, Debug, Serialize)]
pub struct JointCovariance {
    pub parameters: Vec<String>,
    pub matrix: Vec<Vec<f64>>,
}

impl Fractions {
    /// With the phases that have one bin in their `links` made equal, to first order, and then given once for
    /// each of these `bins`.
    pub(super) fn tied(mut self, links: &[Link], bins: usize) -> Self {
        let mut firsts: Vec<Option<usize>> = vec![None; bins];
        let fitted =
            Vec::from_iter((0..self.phases).filter(|at| self.covariance[(*at, *at)] > 0.0));
        for at in fitted {
            let first = *firsts[links[at].bin].get_or_insert(at);
            let with_all = self.covariance.column(at) - self.covariance.column(first);
            let variance = with_all[at] - with_all[first];
            if variance > 0.0 {
                let [ours, theirs] = [at, first].map(|at| self.values[at] - links[at].offset.arg());
                self.values -= &with_all * (modulo_pi(ours - theirs) / variance);
                self.covariance -= &with_all * with_all.transpose() / variance;
            }
        }
        let rows = Vec::from_iter(
            firsts
                .into_iter()
                .chain((self.phases..self.values.len()).map(Some)),
        );
        Self {
            phases: bins,
            values: DVector::from_fn(rows.len(), |i, _| {
                rows[i].map_or(0.0, |row| self.values[row])
            }),
            covariance: DMatrix::from_fn(rows.len(), rows.len(), |i, j| {
                rows[i]
                    .zip(rows[j])
                    .map_or(f64::NAN, |at| self.covariance[at])
            }),
            ..self
        }
    }

    /// With the phases' errors in degrees as the profiles give them, and their correlations kept.
    pub(crate) fn with_phase_errors(mut self, errors: impl Iterator<Item = Option<f64>>) -> Self {
        for (bin, error) in errors.enumerate().take(self.phases) {
            let factor = error.unwrap_or(f64::NAN) / self.covariance[(bin, bin)].sqrt();
            self.covariance.row_mut(bin).scale_mut(factor);
            self.covariance.column_mut(bin).scale_mut(factor);
        }
        self
    }

    /// How far each fraction lies above that of the `nominal` fit. They count as equal if their bins differ.
    pub fn shifts_from(&self, nominal: &Self) -> Vec<f64> {
        let pairs = self.values.iter().zip(&nominal.values).skip(self.phases);
        pairs
            .filter(|_| self.groups == nominal.groups)
            .map(|(ours, theirs)| ours - theirs)
            .collect()
    }

    /// Adds the error that moves the phases, and after them the fractions, by these `shifts`.
    pub(crate) fn add_shifts(&mut self, shifts: &[f64]) {
        let moved = DVector::from_fn(self.values.len(), |row, _| {
            shifts.get(row).copied().unwrap_or(0.0)
        });
        self.covariance += &moved * moved.transpose();
    }

    /// Of the bins whose S waves have these `rows`.
    fn sum(&self, rows: &[usize]) -> OfWaves {
        let [s_wave, p_wave, d_wave] = [0, 1, 2].map(|wave| {
            let rows = Vec::from_iter(rows.iter().map(|row| row + wave));
            let variance = self
                .covariance
                .select_rows(&rows)
                .select_columns(&rows)
                .sum();
            Fitted {
                value: self.values.select_rows(&rows).sum(),
                error: Some(variance.max(0.0).sqrt()),
            }
        });
        OfWaves {
            s_wave,
            p_wave,
            d_wave,
        }
    }

    pub fn branching_fractions(&self) -> Vec<BranchingFractions> {
        let mut rows = (self.phases..).step_by(WAVES.len());
        let of_group = |group: &FractionGroup| {
            let rows = Vec::from_iter(rows.by_ref().take(group.bins.len()));
            let of_bin = |(&(m_lo, m_hi), &row): (&(f64, f64), &usize)| BinFractions {
                m_lo,
                m_hi,
                waves: self.sum(&[row]),
            };
            BranchingFractions {
                channel: group.channel,
                lepton: group.lepton,
                waves: self.sum(&rows),
                bins: group.bins.iter().zip(&rows).map(of_bin).collect(),
            }
        };
        self.groups.iter().map(of_group).collect()
    }

    pub fn joint_covariance(&self) -> Option<JointCovariance> {
        let mut parameters =
            Vec::from_iter((0..self.phases).map(|bin| format!("delta0_deg of bin {bin}")));
        for FractionGroup {
            channel,
            lepton,
            bins,
        } in &self.groups
        {
            parameters.extend((0..bins.len()).flat_map(|bin| {
                WAVES.map(|wave| format!("{wave} wave of bin {bin} in {channel} {lepton}"))
            }));
        }
        let matrix = self
            .covariance
            .column_iter()
            .map(|column| column.iter().copied().collect());
        (!self.groups.is_empty()).then(|| JointCovariance {
            parameters,
            matrix: matrix.collect(),
        })
    }
}

impl Serialize for Fractions {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut keys = out.serialize_map(Some(2))?;
        keys.serialize_entry("branching_fractions", &self.branching_fractions())?;
        keys.serialize_entry("joint_covariance", &self.joint_covariance())?;
        keys.end()
    }
}
