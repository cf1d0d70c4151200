//! Samples B → Dπℓν on GPUs and CPUs, and turns events into the Dπ phase shift, the D0* pole and
//! the scattering length.
//!
//! A [`Model`] holds the physics, and an [`Engine`] says where to compute. A [`Generator`] joins them
//! into events, and an [`Analyzer`] fits those or an [`EventSource`] of your own. [`StudyOptions`],
//! [`Toys`] and [`BootstrapOptions`] build on both. Every result displays as the command's text and
//! serialises as its JSON.
//!
//! ```
//! use semilep::{Analyzer, Backend, Engine, Generator, Method, Model};
//!
//! let engine = Engine::new(Backend::Auto)?;
//! let events = Generator::new(&Model::default(), 1, &engine)?.events(0..100_000)?;
//! let analysis = Analyzer::new().method(Method::Moments).events(&events.into(), &engine)?;
//! // The pole of arXiv:1610.06727 is at 2.105 GeV.
//! assert!(analysis.pole().is_some_and(|(mass, _width)| (mass - 2.105).abs() < 0.02));
//! let [(low, high), _widths] = analysis.pole_intervals();
//! assert!(Some(2.08) < low && low < high && high < Some(2.13));
//! // Its scattering length is 0.37 fm.
//! let (low, high) = analysis.inverse_length_interval();
//! assert!(Some(1.0) < low && low < high && high < Some(5.0));
//! # Ok::<(), semilep::Error>(())
//! ```
//!
//! # Cargo features
//!
//! All are on by default: `gpu`, the formats `hdf5`, `parquet` and `root`, `pdf` for figures, and the command line `cli`.
//! The API is the same without them, and a call that needs a missing one fails with its name. Without
//! `pdf`, a report has its figures as SVG alone.

#![warn(missing_docs)]
// Code that only the command line would call is not worth a condition of its own.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod analysis;
mod analyzer;
pub mod b_to_pi;
mod benchmark;
mod measure;
mod report;
mod spectrum;
mod studies;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

// For the Python package alone.
#[doc(hidden)]
pub use {report::page::Report, semilep_core::spelling::Spelling, semilep_fit::spec::InMemory};

pub use analysis::Analysis;
pub use analyzer::{Analyzer, Objective};
pub use benchmark::Benchmark;
pub use measure::{Measured, MeasurementFile};
pub use report::folder::check_report_folder;
pub use semilep_core::error::{Error, Result};
pub use semilep_core::events::{CellCounts, Event, Events, MassBins};
pub use semilep_core::observer::Observer;
pub use semilep_data::export::Export;
pub use semilep_data::generator_level::GeneratorLevel;
pub use semilep_data::ntuple::{
    ChiConvention, EventSource, InputOptions, InputSummary, Inspection, Rates, Reweighted,
    Reweighting, SampleDensity,
};
pub use semilep_data::settings::{Freedom, Method};
pub use semilep_io::merge::{Merged, merge};
pub use semilep_physics::Model;
pub use semilep_sampler::generator::{Backend, Devices, Engine, Generated, Generator};
pub use semilep_sampler::{Decayer, Frame};
pub use spectrum::{Spectrum, SpectrumFit, SpectrumOptions};
pub use studies::bootstrap::{BootstrapOptions, Convergence};
pub use studies::significance::{SignificanceScan, Significances};
pub use studies::study::{Study, StudyOptions};
pub use studies::toys::{ToyStudy, Toys};
