//! RNTuple, from version 1.0 of its format.

mod clusters;
mod envelopes;
mod fields;
mod nested;
mod pages;
mod schema;

pub(super) use fields::open;
