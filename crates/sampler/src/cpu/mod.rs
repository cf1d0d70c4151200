//! The CPU backend: plain loops over arrays, compiled for each SIMD level and chosen at run time.
//!
//! No loop fuses a multiplication with an addition, so every level gives the same bits.

mod columns;
mod gather;
pub mod resample;
pub(crate) mod sample;
mod simd;

pub(crate) use simd::description;
