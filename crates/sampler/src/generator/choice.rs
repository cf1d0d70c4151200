//! Which device an engine uses, and why.

use super::backend::Backend;
use super::replica_tasks::WeightedSums;
use super::task::{run_on_cpu, run_on_gpu};
use crate::gpu::adapters::{self, Adapter};
use crate::gpu::{Gpu, diagnosis};
use crate::plan::resampling::{Member, SUM_TILE_BLOCKS, SUM_TILE_EVENTS, SumTile};
use rayon::ThreadPool;
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_core::spelling::setting;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Loading a driver, compiling the shaders and the race take about as long as a job of this many seconds.
pub(super) const SMALL_JOB_SECONDS: f64 = 1.0;
/// A race is short, and a card must also pay for its start.
const LEAST_SPEED_UP: f64 = 1.5;
const RACE_TIME: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub(super) struct Choice {
    pub(super) card: Option<Arc<Gpu>>,
    /// Why `auto` chose so. A backend that was named has none, and is never replaced.
    pub(super) reason: Option<String>,
    /// Whether `auto` has yet to see a job that is large enough for a card.
    pub(super) is_open: bool,
    /// Whether the CPU has taken over from a card.
    pub(super) fell_back: bool,
}

impl Choice {
    /// Opens a backend that is named. `auto` starts on the CPU, and loads no driver.
    pub(super) fn first(backend: Backend) -> Result<Self> {
        let card = match backend {
            Backend::Cpu => None,
            Backend::Auto if !diagnosis::hardware_is_possible() => {
                return Ok(Self::cpu("this machine shows no GPU".to_owned()));
            }
            Backend::Auto => {
                return Ok(Self {
                    is_open: true,
                    ..Self::cpu(
                        "a GPU is tried only for a job that takes the CPU over a second".to_owned(),
                    )
                });
            }
            Backend::Gpu => Some(best_adapter(adapters::all())?.open()?),
            Backend::Adapter(index) => Some(numbered_adapter(adapters::all(), index)?.open()?),
        };
        Ok(Self {
            card,
            ..Self::default()
        })
    }

    pub(super) fn cpu(reason: String) -> Self {
        Self {
            reason: Some(reason),
            ..Self::default()
        }
    }

    /// The choice of `auto` for a large job.
    pub(super) fn for_large_job(
        speed_up: impl Fn(&Gpu) -> Result<f64>,
        observer: &dyn Observer,
    ) -> Self {
        let hardware = adapters::all()
            .into_iter()
            .filter(|adapter| !adapter.is_software());
        let (ours, others): (Vec<_>, Vec<_>) =
            hardware.partition(|adapter| adapter.withheld.is_none());
        if ours.is_empty() {
            return Self::cpu(
                match others.first().and_then(|adapter| adapter.withheld.as_ref()) {
                    Some(cause) => format!("the GPU is left to others, since {cause}"),
                    None => format!("no hardware GPU was found: {}", diagnosis::diagnosis()),
                },
            );
        }
        Self::among(ours.iter().map(Adapter::open), speed_up, observer)
    }

    /// The first of `cards` that works, if it is clearly faster than the CPU.
    pub(super) fn among(
        cards: impl Iterator<Item = Result<Arc<Gpu>>>,
        speed_up: impl Fn(&Gpu) -> Result<f64>,
        observer: &dyn Observer,
    ) -> Self {
        for card in cards {
            match card.and_then(|gpu| Ok((speed_up(&gpu)?, gpu))) {
                Ok((ratio, gpu)) if ratio >= LEAST_SPEED_UP => {
                    return Self {
                        card: Some(gpu),
                        reason: Some(format!("it proved {ratio:.1} times as fast as the CPU")),
                        ..Self::default()
                    };
                }
                Ok((ratio, gpu)) => {
                    return Self::cpu(format!(
                        "the GPU ({}) proved only {ratio:.2} times as fast",
                        gpu.description
                    ));
                }
                Err(error) => observer.warning(&error.to_string()),
            }
        }
        Self::cpu("no GPU works".to_owned())
    }
}

fn none_found() -> Error {
    Error::Device(format!(
        "no GPU adapter was found: {}",
        diagnosis::diagnosis()
    ))
}

/// A software adapter does not stand in for a card that is withheld.
fn best_adapter(mut adapters: Vec<Adapter>) -> Result<Adapter> {
    let ours = adapters
        .iter()
        .position(|adapter| !adapter.is_software() && adapter.withheld.is_none());
    match adapters.get(ours.unwrap_or(0)).ok_or_else(none_found)? {
        Adapter {
            withheld: Some(cause),
            ..
        } => Err(Error::Device(format!(
            "the GPU is left to others, since {cause}; {backend} takes it all the same",
            backend = setting("backend").to("gpu:0")
        ))),
        _ => Ok(adapters.swap_remove(ours.unwrap_or(0))),
    }
}

fn numbered_adapter(adapters: Vec<Adapter>, index: usize) -> Result<Adapter> {
    let last = adapters.len().checked_sub(1).ok_or_else(none_found)?;
    let missing = || {
        Error::input(format!(
            "there is no adapter gpu:{index}; the last is gpu:{last}"
        ))
    };
    adapters.into_iter().nth(index).ok_or_else(missing)
}

/// The [`race`] on bootstrap weights.
pub(super) fn speed_up(gpu: &Gpu, pool: &ThreadPool) -> Result<f64> {
    let member = |index| Member {
        index: [index, 0],
        value: 1.0,
    };
    let members: Vec<_> = (0..SUM_TILE_EVENTS as u32).map(member).collect();
    let task = WeightedSums {
        members: &members,
        key: [0; 4],
    };
    let tile = SumTile {
        first_member: 0,
        members: members.len() as u32,
        first_block: 0,
        blocks: SUM_TILE_BLOCKS as u32,
        group: 0,
    };
    race(gpu, pool, &task, || std::iter::repeat(tile))
}

/// The card's speed over that of the pool, on the first of some endless `tiles`. It includes reading their words back.
pub(super) fn race<T: super::task::Task, Tiles: Iterator<Item = T::Tile>>(
    gpu: &Gpu,
    pool: &ThreadPool,
    task: &T,
    tiles: impl Fn() -> Tiles,
) -> Result<f64> {
    let tiles = |count| tiles().take(count);
    let on_card = tiles_per_second(|count| {
        run_on_gpu(gpu, pool, task, &mut tiles(count), |_, _| Ok(()))
            .map_err(|failure| failure.error)?
    })?;
    Ok(on_card / tiles_per_second(|count| run_on_cpu(pool, task, tiles(count), |_, _| Ok(())))?)
}

fn tiles_per_second(run: impl Fn(usize) -> Result<()>) -> Result<f64> {
    // The first call compiles the shader.
    run(1)?;
    let (mut tiles, mut best, mut long_runs) = (1, 0.0_f64, 0);
    // Two long runs, so that one delay does not decide.
    while long_runs < 2 {
        let started = Instant::now();
        run(tiles)?;
        let time = started.elapsed();
        best = best.max(tiles as f64 / time.as_secs_f64());
        long_runs += u32::from(time >= RACE_TIME);
        tiles *= 2;
    }
    Ok(best)
}
