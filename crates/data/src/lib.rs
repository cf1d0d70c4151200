//! Users' tables as checked samples of events, and generated events as files.
//!
//! A part of `semilep`, whose public names are the only stable ones.

pub mod checks;
pub mod export;
pub(crate) mod expression;
pub mod generator_level;
pub mod ntuple;
pub mod published;
pub mod samples;
pub mod settings;
