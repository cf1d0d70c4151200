//! The B → Dπℓν model in double precision. `docs/physics.md` has the formulas.
//!
//! "Du et al." is arXiv:2509.12133. Units are GeV.

pub(crate) mod amplitude;
pub(crate) mod angular_integrals;
pub(crate) mod bgl;
pub(crate) mod bgl_sets;
pub(crate) mod channel;
pub(crate) mod constants;
pub(crate) mod d_wave;
pub(crate) mod detector;
pub(crate) mod k_matrix;
pub(crate) mod kinematics;
pub(crate) mod loops;
pub(crate) mod model;
pub(crate) mod p_wave;
pub(crate) mod poles;
pub(crate) mod s_wave;

#[cfg(test)]
pub(crate) mod reference;
#[cfg(test)]
mod tests;

pub use model::Model;
