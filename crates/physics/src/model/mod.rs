//! The decay model: its inputs, its files, and what it predicts.

mod assembly;
pub mod config;
mod detection;
mod feed_down;
mod file;
mod integrals;
pub(crate) mod keys;
mod p_wave_inputs;
mod physical;
pub(crate) mod summary;
pub mod tabulated;
mod text;

pub use assembly::Model;
