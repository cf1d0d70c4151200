//! Tests of the command line and the public API. One binary, so that the suite links once.

// Helpers outside `#[test]` functions may fail loudly too.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod b_to_pi;
mod rate;
mod spectrum;
mod support;
