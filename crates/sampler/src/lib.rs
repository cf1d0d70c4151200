//! Draws events and bootstrap weights on a GPU or on the CPU. `docs/architecture.md` describes how.
//!
//! A part of `semilep`, whose public names are the only stable ones.

// Code that only the GPU backend would call is not worth a condition of its own.
#![cfg_attr(
    not(feature = "gpu"),
    allow(dead_code, unused_imports, unused_variables)
)]

pub(crate) mod cpu;
mod decayer;
pub mod frame;
pub mod generator;
#[cfg_attr(not(feature = "gpu"), path = "gpu/left_out.rs")]
mod gpu;
pub(crate) mod plan;

pub use decayer::Decayer;
pub use frame::Frame;
