//! Stands in for the module `gpu` without the Cargo feature `gpu`: a machine that has no adapter.
//!
//! No value of these types can exist, so none of their methods is ever called.

use crate::plan::Plan;
use crate::plan::resampling::Member;
use crate::plan::work::{Batch, Output};
use semilep_core::error::Result;
use std::convert::Infallible;

pub(crate) const MAX_TILES: usize = 0;

pub(crate) mod adapters {
    use super::{Gpu, Infallible, Result};
    use std::sync::Arc;

    pub(crate) struct Adapter {
        pub(crate) withheld: Option<String>,
        never: Infallible,
    }

    pub(crate) fn all() -> Vec<Adapter> {
        Vec::new()
    }

    impl Adapter {
        pub(crate) fn is_software(&self) -> bool {
            match self.never {}
        }

        pub(crate) fn description(&self) -> String {
            match self.never {}
        }

        pub(crate) fn details(&self) -> String {
            match self.never {}
        }

        pub(crate) fn open(&self) -> Result<Arc<Gpu>> {
            match self.never {}
        }
    }
}

pub(crate) mod diagnosis {
    /// True, so that `auto` gives the diagnosis as its reason, and does not blame the machine.
    pub(crate) fn hardware_is_possible() -> bool {
        true
    }

    pub(crate) fn diagnosis() -> String {
        "semilep was built without its Cargo feature `gpu`".to_owned()
    }
}

pub struct Gpu {
    pub description: String,
    never: Infallible,
}

pub struct Program(Infallible);
pub struct Tables(Infallible);
pub(crate) struct Queue(Infallible);

impl Gpu {
    pub fn tables(&self, _: &Plan) -> Result<Tables> {
        match self.never {}
    }

    pub fn sample(&self, _: &Plan, _: &Tables, _: [u32; 4], _: &Output) -> Result<Program> {
        match self.never {}
    }

    pub(crate) fn weighted_sums(&self, _: &[Member], _: [u32; 4]) -> Result<Program> {
        match self.never {}
    }

    pub fn pick_counts(&self, _: &[u16], _: usize, _: [u32; 4]) -> Result<Program> {
        match self.never {}
    }
}

impl Queue {
    pub(crate) fn new(gpu: &Gpu, _: Program) -> Result<Self> {
        match gpu.never {}
    }

    pub(crate) fn budget(&self) -> f64 {
        match self.0 {}
    }

    pub(crate) fn submit<T>(&mut self, _: &Batch<T>) -> Result<()> {
        match self.0 {}
    }

    pub(crate) fn finish<T, R>(
        &mut self,
        _: &Batch<T>,
        _: &rayon::ThreadPool,
        _: impl FnOnce(&[u32]) -> R,
    ) -> Result<R> {
        match self.0 {}
    }
}
