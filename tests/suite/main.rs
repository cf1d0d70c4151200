//! Tests of the command line and the public API. One binary, so that the suite links once.

// Helpers outside `#[test]` functions may fail loudly too.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod analyze;
mod b_to_pi;
mod bench;
mod binned_input;
mod bootstrap;
mod decayer;
mod devices;
mod export;
mod interference;
mod likelihood;
mod merge;
mod mismatch;
mod model;
mod rate;
mod reweight;
mod scratch;
mod selection;
mod spectrum;
mod study;
mod support;
mod toy_reports;
mod toys;
