//! Errors, events, numerical tools and plain files. Nothing here knows the model.
//!
//! A part of `semilep`, whose public names are the only stable ones.

pub mod error;
pub mod events;
pub mod files;
pub mod input;
pub mod math;
pub mod observer;
pub mod rng;
pub mod spelling;
pub mod table;

#[cfg(any(test, feature = "testing"))]
pub mod reference;
