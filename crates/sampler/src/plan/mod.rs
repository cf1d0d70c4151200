//! The model as data for the samplers: line-shape tables, form-factor polynomials and the envelope.
//!
//! Everything that is hard depends on the mass alone and is computed here in f64. A backend only
//! evaluates the short angular amplitude, so a new line shape touches no shader.

mod alias;
pub(crate) mod constants;
pub(crate) mod cost;
mod envelope;
pub(crate) mod mass_table;
pub(crate) mod resampling;
mod tables;
pub(crate) mod trial;
pub(crate) mod work;

pub(crate) use alias::alias_pick;
pub(crate) use envelope::{CELL_BITS, CELLS};
#[cfg(test)]
pub(crate) use tables::Cell;
pub(crate) use tables::Plan;
