//! The inputs of a model, their defaults, and the checks that involve more than one of them.

use super::p_wave_inputs::PWaveConfig;
use crate::bgl_sets::BglSet;
use crate::channel::{Channel, Lepton};
use crate::constants::{PDG_MASS, PDG_WIDTH};
use crate::detector::Detector;
use crate::k_matrix::KMatrix;
use crate::kinematics::Pole;
use crate::s_wave::{Chiral, LowEnergyConstants, PhaseTable, Shape};
use semilep_core::error::{Error, Result};

/// The highest Dπ mass that can be generated. The waves' descriptions end well below it.
pub const MASS_LIMIT: f64 = 3.2;
/// The branching fractions of the S and D wave are counted from threshold to these masses.
pub const S_WAVE_RANGE_END: f64 = 2.3;
pub(crate) const D_WAVE_RANGE_END: f64 = 2.8;
/// The samplers' mass grid is a thousand times finer than this.
const NARROWEST_MASS_RANGE: f64 = 1e-5;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub channel: Channel,
    pub lepton: Lepton,
    /// `None` is the channel's threshold.
    pub(crate) mass_min: Option<f64>,
    pub(crate) mass_max: f64,
    /// `None` is that of the P wave's set.
    pub(crate) vcb: Option<f64>,
    pub q0: f64,
    pub interference: bool,
    pub s_wave: SWaveConfig,
    pub p_wave: PWaveConfig,
    pub d_wave: DWaveConfig,
    pub detector: Detector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    Chiral,
    KMatrix,
    BreitWigner,
    Table,
}

impl ShapeKind {
    pub const ALL: [Self; 4] = [Self::Chiral, Self::KMatrix, Self::BreitWigner, Self::Table];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chiral => "uchpt",
            Self::KMatrix => "k-matrix",
            Self::BreitWigner => "breit-wigner",
            Self::Table => "table",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormFactorKind {
    Pole,
    ZExpansion,
}

impl FormFactorKind {
    pub const ALL: [Self; 2] = [Self::Pole, Self::ZExpansion];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pole => "pole",
            Self::ZExpansion => "z-expansion",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SWaveConfig {
    pub shape: ShapeKind,
    /// `None` is the channel's default.
    pub branching_fraction: Option<f64>,
    pub sign: f64,
    pub form_factor: FormFactorKind,
    /// p₁ and p₂ of the pole form.
    pub slopes: [f64; 2],
    /// a from a₀ and b from b₁, of the z expansion. `None` is a single term.
    pub series: [Option<Vec<f64>>; 2],
    pub(crate) chiral: LowEnergyConstants,
    pub(crate) k_matrix: KMatrix,
    /// Mass and width of a pole that replaces `k_matrix`.
    pub pole: [Option<f64>; 2],
    /// Mass and width.
    pub(crate) breit_wigner: [f64; 2],
    pub table: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DWaveConfig {
    pub branching_fraction: f64,
    pub sign: f64,
    pub mass: f64,
    pub width: f64,
    /// τ(1), its relative slope, τ₁ and τ₂.
    pub isgur_wise: [f64; 4],
}

/// The z expansion with a₀ and b₀ alone.
pub(super) const ONE_TERM: [&[f64]; 2] = [&[1.0], &[]];

/// The K matrix whose pole is the PDG's D0*(2300).
const DEFAULT_K_MATRIX: KMatrix = KMatrix {
    m_r: 2.376356,
    g0: 13.02482,
    g1: 0.0,
    g2: 0.0,
};

impl Default for Config {
    fn default() -> Self {
        Self {
            channel: Channel::DPlusPiMinus,
            lepton: Lepton::Massless,
            mass_min: None,
            mass_max: 2.3,
            vcb: None,
            q0: 0.25,
            interference: true,
            s_wave: SWaveConfig {
                shape: ShapeKind::Chiral,
                branching_fraction: None,
                sign: 1.0,
                form_factor: FormFactorKind::Pole,
                slopes: [0.0; 2],
                series: Default::default(),
                chiral: LowEnergyConstants::default(),
                k_matrix: DEFAULT_K_MATRIX,
                pole: [None; 2],
                breit_wigner: [PDG_MASS, PDG_WIDTH],
                table: Vec::new(),
            },
            p_wave: PWaveConfig {
                set: BglSet::Lattice,
                series: Default::default(),
                covariance: Vec::new(),
                enforce_unitarity: true,
                d_star_width: 83.4e-6,
            },
            d_wave: DWaveConfig {
                branching_fraction: 0.0,
                sign: 1.0,
                mass: 2.4611,
                width: 0.0473,
                isgur_wise: [0.70, -1.6, -0.5, 2.9],
            },
            detector: Detector::default(),
        }
    }
}

impl Config {
    pub fn mass_range(&self) -> (f64, f64) {
        (
            self.mass_min
                .unwrap_or(0.0)
                .max(self.channel.pair().threshold()),
            self.mass_max,
        )
    }

    pub fn s_wave_fraction(&self) -> f64 {
        self.s_wave
            .branching_fraction
            .unwrap_or(self.channel.default_s_wave_fraction())
    }

    pub(super) fn vcb(&self) -> f64 {
        self.vcb.unwrap_or(self.p_wave.set.vcb())
    }

    pub(super) fn s_wave_series(&self) -> [&[f64]; 2] {
        [0, 1].map(|i| self.s_wave.series[i].as_deref().unwrap_or(ONE_TERM[i]))
    }

    /// Lets the keys that only spell out the P wave's set follow a change of it.
    pub(super) fn forget_values_of_set(&mut self) {
        let set = self.p_wave.set;
        self.vcb.take_if(|own| *own == set.vcb());
        for (own, of_set) in self.p_wave.series.iter_mut().zip(set.coefficients().0) {
            own.take_if(|own| *own == of_set);
        }
    }

    fn k_matrix(&self) -> Option<KMatrix> {
        match self.s_wave.pole {
            [Some(mass), Some(width)] => {
                KMatrix::with_pole(self.channel.pair(), Pole { mass, width })
            }
            _ => Some(self.s_wave.k_matrix),
        }
    }

    /// Requires that [`Self::check`] has passed.
    pub(super) fn s_wave_shape(&self) -> Shape {
        let (pair, wave) = (self.channel.pair(), &self.s_wave);
        let [mass, width] = wave.breit_wigner;
        match wave.shape {
            ShapeKind::Chiral => Shape::Chiral(Chiral::new(pair, wave.chiral)),
            ShapeKind::KMatrix => Shape::KMatrix(self.k_matrix().unwrap_or(wave.k_matrix)),
            ShapeKind::BreitWigner => Shape::BreitWigner { mass, width },
            ShapeKind::Table => Shape::Table(PhaseTable::new(pair, &wave.table)),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let (low, high) = self.mass_range();
        if high - low < NARROWEST_MASS_RANGE {
            return Err(Error::input(format!(
                "`mass_max` = {high} must lie at least 10 keV above `mass_min` and the threshold, here {low:.6} GeV"
            )));
        }
        if self.detector.signal_fraction() < 0.099 {
            return Err(Error::input(
                "`detector.background_fraction` and `detector.feed_down_fraction` can add up to 0.9 at most",
            ));
        }
        self.p_wave.check()?;
        self.check_unitarity([0.0; 3])?;
        if self.s_wave_series()[0].iter().all(|term| *term == 0.0) {
            return Err(Error::input(
                "`s_wave.a` needs a term that is not zero; to remove the wave, set `s_wave.branching_fraction` = 0",
            ));
        }
        match self.s_wave.shape {
            ShapeKind::KMatrix => self.check_pole(),
            ShapeKind::Table => PhaseTable::check(
                self.channel.pair(),
                &self.s_wave.table,
                high.max(S_WAVE_RANGE_END),
            )
            .map_err(|cause| Error::input(format!("`s_wave.table` {cause}"))),
            ShapeKind::Chiral | ShapeKind::BreitWigner => Ok(()),
        }
    }

    /// `s_wave` is what that wave's series adds to the vector, axial and pseudoscalar sum.
    pub(super) fn check_unitarity(&self, s_wave: [f64; 3]) -> Result<()> {
        let p_wave = self.p_wave.coefficients().unitarity_sums();
        let keys = [
            ("`p_wave.a`", ""),
            (
                "`p_wave.b` and `p_wave.c`",
                ", with those of `s_wave.a` at the S wave's branching fraction,",
            ),
            (
                "`p_wave.d`",
                ", with those of `s_wave.b` at the S wave's branching fraction,",
            ),
        ];
        for (i, (keys, shared)) in keys.into_iter().enumerate() {
            let (sum, shared) = (
                p_wave[i] + s_wave[i],
                if s_wave[i] > 0.0 { shared } else { "" },
            );
            if sum > 1.0 && self.p_wave.enforce_unitarity {
                return Err(Error::input(format!(
                    "the squares of {keys}{shared} add up to {sum:.3}, above the unitarity bound of 1; set `p_wave.enforce_unitarity` = false to allow it"
                )));
            }
        }
        Ok(())
    }

    fn check_pole(&self) -> Result<()> {
        let cause = match self.s_wave.pole {
            [None, None] => return Ok(()),
            [None, _] | [_, None] => "must be given together",
            _ if self.s_wave.k_matrix != DEFAULT_K_MATRIX => {
                "replace `s_wave.m_r`, `s_wave.g0`, `s_wave.g1` and `s_wave.g2`; give only one set"
            }
            _ if self.k_matrix().is_none() => {
                "give a pole that no K matrix with real M_R and g0 has"
            }
            _ => return Ok(()),
        };
        Err(Error::input(format!(
            "`s_wave.pole_mass` and `s_wave.pole_width` {cause}"
        )))
    }
}
