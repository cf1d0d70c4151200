//! Masses, widths and constants, from the Particle Data Group (2026).

pub(crate) const B_PLUS: f64 = 5.27941;
pub const B_ZERO: f64 = 5.27972;
pub(crate) const D_PLUS: f64 = 1.86966;
pub const D_ZERO: f64 = 1.86484;
pub(crate) const PI_PLUS: f64 = 0.139_570_39;
pub const PI_ZERO: f64 = 0.134_976_8;
pub const D_STAR_ZERO: f64 = 2.00686;
pub const D_STAR_PLUS: f64 = 2.01027;
pub(crate) const ELECTRON: f64 = 0.000_510_998_95;
pub(crate) const MUON: f64 = 0.105_658_375_5;
pub(crate) const TAU: f64 = 1.77693;

/// In seconds.
pub(crate) const B_PLUS_LIFETIME: f64 = 1.637e-12;
pub(crate) const B_ZERO_LIFETIME: f64 = 1.5113e-12;

/// The PDG's D0*(2300).
pub const PDG_MASS: f64 = 2.343;
pub const PDG_MASS_ERROR: f64 = 0.010;
pub const PDG_WIDTH: f64 = 0.229;
pub const PDG_WIDTH_ERROR: f64 = 0.016;

/// In GeV⁻².
pub(crate) const FERMI_CONSTANT: f64 = 1.166_378_8e-5;
/// Sirlin's short-distance correction.
pub(crate) const ETA_EW: f64 = 1.0066;
/// In GeV s.
pub const HBAR: f64 = 6.582_119_569e-25;
/// In GeV fm.
pub const HBAR_C: f64 = 0.197_326_980_4;
