//! Where computations run.

use crate::error::{Error, Result};
use crate::gpu::{Gpu, adapters};
use crate::observer::{Muted, Observer, Silent};
use std::sync::Arc;

const MAX_THREADS: usize = 4096;

/// What samples and resamples events. Fits always run on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU if there is one, and otherwise the CPU, which beats a software adapter.
    #[default]
    Auto,
    /// The best adapter, even if it is software.
    Gpu,
    /// The adapter at this position in the list of `semilep devices`.
    Adapter(usize),
    /// SIMD and threads.
    Cpu,
}

/// Reads `auto`, `gpu`, `gpu:N` or `cpu`.
impl std::str::FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        match (name.as_str(), name.strip_prefix("gpu:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("gpu", _) => Ok(Self::Gpu),
            ("cpu", _) => Ok(Self::Cpu),
            (_, Some(Ok(index))) => Ok(Self::Adapter(index)),
            _ => Err(Error::input(format!(
                "the backend must be auto, gpu, gpu:N or cpu, not `{text}`"
            ))),
        }
    }
}

/// A backend, a pool of threads and an [`Observer`]. It is cheap to clone, and displays as its device.
#[derive(Clone)]
pub struct Engine {
    gpu: Option<Arc<Gpu>>,
    pool: Arc<rayon::ThreadPool>,
    observer: Arc<dyn Observer>,
}

impl Engine {
    /// Opens the backend, with one thread for each core and no observer.
    pub fn new(backend: Backend) -> Result<Self> {
        let gpu = open(backend)?.map(Arc::new);
        Ok(Self {
            gpu,
            pool: pool(0)?,
            observer: Arc::new(Silent),
        })
    }

    /// Sets the number of threads, from 1 to 4096. No result depends on it.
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
        Self {
            observer: Arc::new(observer),
            ..self
        }
    }

    pub(crate) fn observer(&self) -> &(dyn Observer + 'static) {
        &*self.observer
    }

    /// This engine for an inner step, whose progress and warnings say nothing of the whole.
    pub(crate) fn muted(&self) -> Self {
        self.clone()
            .with_observer(Muted(Arc::clone(&self.observer)))
    }

    /// Fails if the observer wants to stop.
    pub(crate) fn check_stop(&self) -> Result<()> {
        if self.observer.should_stop() {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// Runs `work` so that rayon's parallel iterators in it use this engine's threads.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// "gpu" or "cpu".
    pub(crate) fn backend_name(&self) -> &'static str {
        if self.gpu.is_some() { "gpu" } else { "cpu" }
    }

    pub(crate) fn device(&self) -> String {
        self.gpu
            .as_ref()
            .map_or_else(crate::cpu::description, |gpu| gpu.description.clone())
    }

    pub(super) fn gpu(&self) -> Option<&Arc<Gpu>> {
        self.gpu.as_ref()
    }

    pub(super) fn tiles_per_batch(&self, per_thread: usize) -> usize {
        self.gpu
            .as_ref()
            .map_or(per_thread * self.threads(), |gpu| gpu.tiles_per_dispatch())
    }
}

impl std::fmt::Display for Engine {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (threads, plural) = (self.threads(), if self.threads() == 1 { "" } else { "s" });
        write!(
            out,
            "{} ({}), {threads} thread{plural}",
            self.backend_name(),
            self.device()
        )
    }
}

fn pool(threads: usize) -> Result<Arc<rayon::ThreadPool>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map(Arc::new)
        .map_err(|cause| Error::Computation(format!("cannot start the threads: {cause}")))
}

fn open(backend: Backend) -> Result<Option<Gpu>> {
    let index = match backend {
        Backend::Cpu => return Ok(None),
        Backend::Auto if !adapters::hardware_is_possible() => return Ok(None),
        Backend::Auto => {
            let mut hardware = adapters::all()
                .into_iter()
                .filter(|adapter| !adapter.is_software());
            return Ok(hardware.find_map(|adapter| Gpu::open(&adapter).ok()));
        }
        Backend::Gpu => 0,
        Backend::Adapter(index) => index,
    };
    let adapters = adapters::all();
    match adapters.get(index) {
        Some(adapter) => Gpu::open(adapter).map(Some),
        None if adapters.is_empty() => Err(Error::Device(format!(
            "no GPU adapter was found: {}",
            adapters::diagnosis()
        ))),
        None => Err(Error::input(format!(
            "there is no adapter gpu:{index}; the last is gpu:{}",
            adapters.len() - 1
        ))),
    }
}
