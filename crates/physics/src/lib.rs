//! The B → Dπℓν model in double precision. `docs/physics.md` has the formulas.
//!
//! "Du et al." is arXiv:2509.12133. Units are GeV.
//!
//! A part of `semilep`, whose public names are the only stable ones.

pub mod amplitude;
pub mod angular_integrals;
pub mod bgl;
pub(crate) mod bgl_sets;
pub mod channel;
pub mod constants;
pub(crate) mod d_wave;
pub mod detector;
pub mod k_matrix;
pub mod kinematics;
pub mod loops;
pub mod model;
pub(crate) mod p_wave;
pub mod poles;
pub mod s_wave;

#[cfg(test)]
mod tests;

pub use model::Model;
