//! The Poisson bootstrap of events that arrive a few thousand at a time, as from a file.

use super::engine::Engine;
use super::resample::Grouped;
use crate::plan::cost;
use semilep_core::error::{Error, Result};
use std::ops::Range;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// With 10⁴ replicas this keeps a large card busy for many times a round trip, in a few megabytes.
/// It is the same on every backend, since it sets where the partial sums are rounded.
const GATHERED_EVENTS: usize = 1 << 18;

/// Indexed \[replica\]\[group\].
type Sums = Vec<Vec<f64>>;

/// Gathers events for [`Engine::poisson_sums`], which runs on another thread while the next are read.
pub struct StreamedSums {
    engine: Engine,
    seed: u64,
    group_count: usize,
    replicas: Range<u32>,
    /// The index of the first event in `gathered`.
    first_event: u64,
    gathered: (Vec<u16>, Vec<f64>),
    running: Option<JoinHandle<Result<(Sums, Duration)>>>,
    sums: Sums,
    /// Wall time spent on the draws so far.
    pub drawing: Duration,
}

impl Engine {
    /// Lets `auto` choose its backend for Poisson weights of this many events and replicas.
    #[doc(hidden)]
    pub fn expect_weights(&self, events: u64, replicas: u64) {
        self.expect_work(cost::WEIGHT * events as f64 * replicas as f64);
    }
}

impl StreamedSums {
    pub fn new(engine: &Engine, seed: u64, group_count: usize, replicas: Range<u32>) -> Self {
        Self {
            engine: engine.clone(),
            seed,
            group_count,
            sums: vec![vec![0.0; group_count]; replicas.len()],
            replicas,
            first_event: 0,
            gathered: Default::default(),
            running: None,
            drawing: Duration::ZERO,
        }
    }

    /// Adds the next events, each as its group and its weight.
    pub fn add(&mut self, events: impl IntoIterator<Item = (u16, f64)>) -> Result<()> {
        for (group, weight) in events {
            self.gathered.0.push(group);
            self.gathered.1.push(weight);
            if self.gathered.0.len() == GATHERED_EVENTS {
                self.start()?;
            }
        }
        Ok(())
    }

    /// The sums over all events so far, indexed \[replica\]\[group\].
    pub fn sums(&mut self) -> Result<&[Vec<f64>]> {
        if !self.gathered.0.is_empty() {
            self.start()?;
        }
        self.join()?;
        Ok(&self.sums)
    }

    fn start(&mut self) -> Result<()> {
        self.join()?;
        let (groups, weights) = std::mem::take(&mut self.gathered);
        let (engine, replicas) = (self.engine.clone(), self.replicas.clone());
        let (seed, first_event, group_count) = (self.seed, self.first_event, self.group_count);
        self.first_event += groups.len() as u64;
        let draw = move || {
            let (started, events) = (
                Instant::now(),
                Grouped {
                    groups: &groups,
                    group_count,
                },
            );
            let sums = engine.poisson_sums(seed, first_event, events, Some(&weights), replicas)?;
            Ok((sums, started.elapsed()))
        };
        let thread = std::thread::Builder::new().spawn(draw);
        let thread = thread
            .map_err(|cause| Error::Computation(format!("cannot start a thread: {cause}")))?;
        self.running = Some(thread);
        Ok(())
    }

    fn join(&mut self) -> Result<()> {
        let Some(thread) = self.running.take() else {
            return Ok(());
        };
        let (more, time) = thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let sums = self.sums.iter_mut().flatten();
        sums.zip(more.iter().flatten())
            .for_each(|(sum, more)| *sum += more);
        self.drawing += time;
        Ok(())
    }
}

/// No work outlives a call that has failed.
impl Drop for StreamedSums {
    fn drop(&mut self) {
        drop(self.running.take().map(JoinHandle::join));
    }
}
