//! Where computations run.

use super::backend::Backend;
use super::choice::{Choice, SMALL_JOB_SECONDS};
use super::task::{Failure, Task, run_on_cpu, run_on_gpu};
use crate::gpu::Gpu;
use semilep_core::error::{Error, Result};
use semilep_core::events::Run;
use semilep_core::observer::{Muted, Observer, Silent};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_THREADS: usize = 4096;

/// A backend, a pool of threads and an [`Observer`]. It is cheap to clone, and displays as its device.
#[derive(Clone)]
pub struct Engine {
    choice: Arc<Mutex<Choice>>,
    pool: Arc<rayon::ThreadPool>,
    observer: Arc<dyn Observer>,
    /// Hears of a change of backend, even from a muted engine.
    unmuted: Arc<dyn Observer>,
}

impl Engine {
    /// Opens the backend, with one thread for each core and no observer.
    pub fn new(backend: Backend) -> Result<Self> {
        Self::with_choice(Choice::first(backend)?)
    }

    pub(super) fn with_choice(choice: Choice) -> Result<Self> {
        Ok(Self {
            choice: Arc::new(Mutex::new(choice)),
            pool: pool(0)?,
            observer: Arc::new(Silent),
            unmuted: Arc::new(Silent),
        })
    }

    /// Sets the number of threads, from 1 to 4096. On one backend, no result depends on it.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::input(format!(
                "the number of threads must be 1 to {MAX_THREADS}, not {threads}"
            )));
        }
        Ok(Self {
            pool: pool(threads)?,
            ..self
        })
    }

    /// Sends progress and warnings to `observer`, which can also stop a computation.
    pub fn with_observer(self, observer: impl Observer + 'static) -> Self {
        let observer: Arc<dyn Observer> = Arc::new(observer);
        Self {
            unmuted: Arc::clone(&observer),
            observer,
            ..self
        }
    }

    #[doc(hidden)]
    pub fn observer(&self) -> &(dyn Observer + 'static) {
        &*self.observer
    }

    /// This engine for an inner step, whose progress and warnings say nothing of the whole.
    #[doc(hidden)]
    pub fn muted(&self) -> Self {
        Self {
            observer: Arc::new(Muted(Arc::clone(&self.observer))),
            ..self.clone()
        }
    }

    /// This engine for one run, which then announces no warning twice.
    #[doc(hidden)]
    pub fn without_repeats(&self) -> Self {
        self.clone()
            .with_observer(semilep_core::observer::WithoutRepeats {
                inner: Arc::clone(&self.observer),
                announced: Default::default(),
            })
    }

    /// Fails if the observer wants to stop.
    #[doc(hidden)]
    pub fn check_stop(&self) -> Result<()> {
        if self.observer.should_stop() {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// Runs `work` so that rayon's parallel iterators in it use this engine's threads.
    #[doc(hidden)]
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    #[doc(hidden)]
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    fn choice(&self) -> MutexGuard<'_, Choice> {
        self.choice.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn gpu(&self) -> Option<Arc<Gpu>> {
        self.choice().card.clone()
    }

    /// "gpu" or "cpu". With `auto` it changes when a large job starts and when a card fails.
    #[doc(hidden)]
    pub fn backend_name(&self) -> &'static str {
        if self.gpu().is_some() { "gpu" } else { "cpu" }
    }

    #[doc(hidden)]
    pub fn device(&self) -> String {
        self.gpu()
            .map_or_else(crate::cpu::description, |gpu| gpu.description.clone())
    }

    /// The record that the present backend made the events or toys with these indices.
    ///
    /// Ask after each call of `toy_cells` or `toy_events`, whose toys all come from the backend on which it ends.
    #[doc(hidden)]
    pub fn run_of(&self, indices: Range<u64>) -> Run {
        run_on(self.gpu().as_deref(), indices)
    }

    /// Why `auto` is on its present backend.
    pub(crate) fn reason(&self) -> Option<String> {
        self.choice().reason.clone()
    }

    /// The backend and the reason for it, as a line for the user.
    #[doc(hidden)]
    pub fn announcement(&self) -> String {
        let reason = self.reason().map(|reason| format!("; {reason}"));
        format!("backend: {self}{}", reason.unwrap_or_default())
    }

    /// Announces a job of bootstrap weights, of this many core seconds.
    #[doc(hidden)]
    pub fn expect_work(&self, core_seconds: f64) {
        self.expect_job(core_seconds, super::choice::speed_up);
    }

    /// The first large job settles the choice of `auto`, by the `speed_up` that a card gives its kernel.
    pub(super) fn expect_job(
        &self,
        core_seconds: f64,
        speed_up: impl Fn(&Gpu, &rayon::ThreadPool) -> Result<f64>,
    ) {
        let is_large = core_seconds > SMALL_JOB_SECONDS * self.threads() as f64;
        // The lock is not held during the race, whose threads may pick up work that needs it.
        if is_large && std::mem::take(&mut self.choice().is_open) {
            let choice = Choice::for_large_job(|gpu| speed_up(gpu, &self.pool), &*self.unmuted);
            *self.choice() = choice;
            self.unmuted.note(&self.announcement());
        }
    }

    /// Hands each batch of `tiles` to `consume`, once and in order, with its words and the card that made them.
    pub(super) fn run<T: Task>(
        &self,
        task: &T,
        mut tiles: impl Iterator<Item = T::Tile>,
        mut consume: impl FnMut(&[T::Tile], &[u32], Option<&Arc<Gpu>>) -> Result<()>,
    ) -> Result<()> {
        let mut left_over = Vec::new();
        if let Some(gpu) = self.gpu() {
            let from_card = |tiles: &[T::Tile], words: &[u32]| consume(tiles, words, Some(&gpu));
            match run_on_gpu(&gpu, &self.pool, task, &mut tiles, from_card) {
                Ok(outcome) => return outcome,
                Err(Failure { error, unfinished }) => {
                    self.fall_back(error)?;
                    left_over = unfinished;
                }
            }
        }
        let tiles = left_over.into_iter().chain(tiles);
        run_on_cpu(&self.pool, task, tiles, |tiles, words| {
            consume(tiles, words, None)
        })
    }

    /// Gives up the card for good, unless the user asked for it.
    fn fall_back(&self, error: Error) -> Result<()> {
        if self.reason().is_none() {
            return Err(error);
        }
        let on_cpu = Choice {
            fell_back: true,
            ..Choice::cpu(error.to_string())
        };
        let earlier = std::mem::replace(&mut *self.choice(), on_cpu);
        if !earlier.fell_back {
            self.unmuted
                .warning(&format!("{error}. The CPU does the rest"));
        }
        Ok(())
    }
}

/// The record that this card, or else the CPU, made the events or toys with these indices.
pub(super) fn run_on(card: Option<&Gpu>, indices: Range<u64>) -> Run {
    let (backend, device) = match card {
        Some(gpu) => ("gpu", gpu.description.clone()),
        None => ("cpu", crate::cpu::description()),
    };
    Run {
        first: indices.start,
        count: indices.end.saturating_sub(indices.start),
        backend: backend.to_owned(),
        device,
        program_version: env!("CARGO_PKG_VERSION").to_owned(),
    }
}

/// Results store this text as their device.
impl std::fmt::Display for Engine {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (threads, plural) = (self.threads(), if self.threads() == 1 { "" } else { "s" });
        let history = if self.choice().fell_back {
            ", after a GPU failed"
        } else {
            ""
        };
        write!(
            out,
            "{} ({}), {threads} thread{plural}{history}",
            self.backend_name(),
            self.device()
        )
    }
}

pub(super) fn pool(threads: usize) -> Result<Arc<rayon::ThreadPool>> {
    let spelling = semilep_core::spelling::Spelling::current();
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    let pool = builder.start_handler(move |_| spelling.adopt()).build();
    pool.map(Arc::new)
        .map_err(|cause| Error::Computation(format!("cannot start the threads: {cause}")))
}
