//! The four decay channels and the four leptons.

use super::constants::*;
use super::kinematics::Pair;
use semilep_core::events::species::{CHANNELS, Species};

/// In the order of [`CHANNELS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// B⁻ → D⁺π⁻ℓ⁻ν̄, through the D*⁰, which lies below threshold.
    DPlusPiMinus,
    /// B̄⁰ → D⁰π⁺ℓ⁻ν̄, through the D*⁺, which lies above it.
    DZeroPiPlus,
    /// B⁻ → D⁰π⁰ℓ⁻ν̄, through the D*⁰, which lies above threshold.
    DZeroPiZero,
    /// B̄⁰ → D⁺π⁰ℓ⁻ν̄, through the D*⁺, which does too.
    DPlusPiZero,
}

impl Channel {
    pub const ALL: [Self; 4] = [
        Self::DPlusPiMinus,
        Self::DZeroPiPlus,
        Self::DZeroPiZero,
        Self::DPlusPiZero,
    ];

    pub(crate) fn pick<T>(self, charged_b: T, neutral_b: T) -> T {
        match self {
            Self::DPlusPiMinus | Self::DZeroPiZero => charged_b,
            Self::DZeroPiPlus | Self::DPlusPiZero => neutral_b,
        }
    }

    pub fn name(self) -> &'static str {
        CHANNELS[self as usize].0
    }

    pub(crate) fn has_neutral_pion(self) -> bool {
        matches!(self, Self::DZeroPiZero | Self::DPlusPiZero)
    }

    /// A massless lepton counts as an electron.
    pub fn species(self, lepton: Lepton, lepton_charge: i8) -> Species {
        Species {
            channel: self as usize,
            lepton: match lepton {
                Lepton::Massless | Lepton::Electron => 11,
                Lepton::Muon => 13,
                Lepton::Tau => 15,
            },
            lepton_charge,
        }
    }

    pub fn b_mass(self) -> f64 {
        self.pick(B_PLUS, B_ZERO)
    }

    pub(crate) fn b_lifetime(self) -> f64 {
        self.pick(B_PLUS_LIFETIME, B_ZERO_LIFETIME)
    }

    /// The D and the pion of the final state.
    pub fn pair(self) -> Pair {
        if self.has_neutral_pion() {
            self.neutral_pion_pair()
        } else {
            self.charged_pion_pair()
        }
    }

    /// The two strong decays of the channel's D*.
    pub(crate) fn charged_pion_pair(self) -> Pair {
        Pair::new(self.pick(D_PLUS, D_ZERO), PI_PLUS)
    }

    pub(crate) fn neutral_pion_pair(self) -> Pair {
        Pair::new(self.pick(D_ZERO, D_PLUS), PI_ZERO)
    }

    pub fn d_star_mass(self) -> f64 {
        self.pick(D_STAR_ZERO, D_STAR_PLUS)
    }

    /// 1/(M_B² − M*²).
    pub fn inverse_d_star_splitting(self) -> f64 {
        (self.b_mass().powi(2) - self.d_star_mass().powi(2)).recip()
    }

    /// Γ(D* → Dγ).
    pub(crate) fn d_star_radiative_width(self) -> f64 {
        self.pick(19.6e-6, 1.33e-6)
    }

    /// The S wave up to 2.3 GeV: from Belle's spectrum (arXiv:2211.09833), and by isospin.
    pub(crate) fn default_s_wave_fraction(self) -> f64 {
        self.pick(0.68e-3, 0.63e-3) * if self.has_neutral_pion() { 0.5 } else { 1.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lepton {
    Massless,
    Electron,
    Muon,
    Tau,
}

impl Lepton {
    pub const ALL: [Self; 4] = [Self::Massless, Self::Electron, Self::Muon, Self::Tau];

    pub fn name(self) -> &'static str {
        match self {
            Self::Massless => "massless",
            Self::Electron => "e",
            Self::Muon => "mu",
            Self::Tau => "tau",
        }
    }

    pub fn mass(self) -> f64 {
        match self {
            Self::Massless => 0.0,
            Self::Electron => ELECTRON,
            Self::Muon => MUON,
            Self::Tau => TAU,
        }
    }
}
