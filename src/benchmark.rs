//! Times each kernel against the random stream alone, which is the limit of its speed, and then the fits.

use crate::analyzer::Analyzer;
use crate::studies::toys::Toys;
use cpu_time::ProcessTime;
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_core::input::table::BATCH_ROWS;
use semilep_data::export::Export;
use semilep_data::settings::{CALIBRATION_TOYS, FEWEST_CALIBRATION_TOYS, Method};
use semilep_physics::Model;
use semilep_sampler::generator::resample::Grouped;
use semilep_sampler::generator::{Engine, Generator, StreamedSums};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

const SEED: u64 = 1;
/// An exported event's bytes: the mass in f64 and four f32.
const EVENT_BYTES: u64 = 24;
/// Files of the export benchmark stay below 1.2 GB.
const MAX_EXPORTED: u64 = 50_000_000;
const BOOTSTRAP_EVENTS: u64 = 1_000_000;
/// The default of `bootstrap`.
const FILE_REPLICAS: u32 = 10_000;
const KERNELS: u64 = 18;
const TOY_LUMINOSITY_FB: f64 = 2000.0;
const CALIBRATED_EVENTS: u64 = 600;
/// The name, the method, and whether a toy is only counts of cells, which cost next to nothing to draw.
const STUDIES: [(&str, Method, bool); 5] = [
    ("toys at 2/ab, sampled and fitted", Method::Asymmetry, false),
    ("toys at 2/ab, cells fitted", Method::Asymmetry, true),
    ("toys at 2/ab, moments", Method::Moments, false),
    ("toys at 2/ab, likelihood", Method::Likelihood, false),
    ("toys at 2/ab, folded", Method::Folded, false),
];

/// The speed of the kernels on one or more backends. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Benchmark {
    pub(crate) backends: Vec<BackendTimes>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct BackendTimes {
    pub(crate) backend: &'static str,
    pub(crate) device: String,
    pub(crate) threads: usize,
    pub(crate) efficiency: f64,
    pub(crate) lane_occupancy: f64,
    pub(crate) setup_seconds: f64,
    pub(crate) kernels: Vec<KernelTime>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct KernelTime {
    pub(crate) name: &'static str,
    pub(crate) unit: &'static str,
    pub(crate) per_second: f64,
    pub(crate) per_cpu_second: f64,
    /// The random blocks that the kernel uses in a second, over those of the stream alone.
    pub(crate) share_of_limit: Option<f64>,
}

impl Benchmark {
    pub(crate) fn check_seconds(seconds: f64) -> Result<()> {
        if !(0.001..=600.0).contains(&seconds) {
            return Err(Error::input(format!(
                "each kernel must run for 0.001 to 600 seconds, not {seconds}"
            )));
        }
        Ok(())
    }

    /// Runs each kernel for about `seconds` on each engine. Files are written to `folder` and removed.
    pub fn run(model: &Model, engines: &[Engine], seconds: f64, folder: &Path) -> Result<Self> {
        Self::check_seconds(seconds)?;
        let scratch =
            tempfile::tempdir_in(folder).map_err(|cause| Error::write(folder, cause.kind()))?;
        let time = |engine| {
            BackendTimes::measure(model, engine, seconds, &scratch.path().join("events.h5"))
        };
        Ok(Self {
            backends: engines.iter().map(time).collect::<Result<_>>()?,
        })
    }
}

/// Units of work per second of wall time and of CPU time.
#[derive(Clone, Copy)]
struct Speed(f64, f64);

/// Repeats `work`, which returns the units done for a requested size, at growing sizes up to `limit`.
fn speed(
    seconds: f64,
    mut size: u64,
    limit: u64,
    mut work: impl FnMut(u64) -> Result<u64>,
) -> Result<Speed> {
    // The first call compiles the shader.
    work(1)?;
    loop {
        let (wall, cpu) = (Instant::now(), ProcessTime::try_now());
        let units = work(size)? as f64;
        let (wall, cpu) = (
            wall.elapsed().as_secs_f64(),
            cpu.and_then(|start| start.try_elapsed()),
        );
        if wall >= 0.6 * seconds || size >= limit {
            return Ok(Speed(
                units / wall,
                units / cpu.map_or(f64::NAN, |time| time.as_secs_f64()),
            ));
        }
        size = limit.min((size as f64 * (seconds / wall).clamp(2.0, 30.0)) as u64);
    }
}

/// Some methods refuse some models, such as those with a τ.
fn unless_refused(speed: Result<Speed>) -> Result<Option<Speed>> {
    match speed {
        Err(Error::Input(_)) => Ok(None),
        speed => speed.map(Some),
    }
}

impl BackendTimes {
    fn measure(model: &Model, engine: &Engine, seconds: f64, file: &Path) -> Result<Self> {
        let shown = engine.observer();
        engine.expect_work(f64::INFINITY);
        let engine = &engine.muted();
        let (start, bins) = (Instant::now(), MassBins::default());
        let generator = Generator::new(model, SEED, engine)?;
        generator.count(0..1, &bins)?;
        let setup_seconds = start.elapsed().as_secs_f64();
        let sample = generator.count(0..1 << 20, &bins)?;
        let blocks_per_event = 2.0 / sample.efficiency();

        let groups: Vec<u16> = (0..BOOTSTRAP_EVENTS).map(|row| (row % 48) as u16).collect();
        let pool = Grouped {
            groups: &groups,
            group_count: 48,
        };
        let toy_size = (TOY_LUMINOSITY_FB * semilep_fit::spec::projection::EVENTS_PER_FB) as u32;
        let export = Export::new(file).overwrite(true);

        let mut kernels: Vec<KernelTime> = Vec::new();
        let mut add =
            |name, unit, blocks_per_unit: Option<f64>, Speed(per_second, per_cpu_second)| {
                let limit = 2.0
                    * kernels
                        .first()
                        .map_or(per_second, |stream| stream.per_second);
                let share_of_limit = blocks_per_unit.map(|blocks| blocks * per_second / limit);
                kernels.push(KernelTime {
                    name,
                    unit,
                    per_second,
                    per_cpu_second,
                    share_of_limit,
                });
                shown.step("kernels", kernels.len() as u64, KERNELS)
            };
        let of_events = |limit, work: &dyn Fn(u64) -> Result<()>| {
            speed(seconds, 1 << 16, limit, |events| {
                work(events).map(|()| events)
            })
        };

        add(
            "random stream",
            "trials",
            Some(2.0),
            of_events(u64::MAX, &|trials| generator.draw_stream(trials))?,
        )?;
        let counted = of_events(u64::MAX, &|events| {
            generator.count(0..events, &bins).map(drop)
        })?;
        add(
            "trials",
            "trials",
            Some(2.0),
            Speed(
                counted.0 / sample.efficiency(),
                counted.1 / sample.efficiency(),
            ),
        )?;
        add("events, counted", "events", Some(blocks_per_event), counted)?;
        add(
            "events, read back",
            "events",
            Some(blocks_per_event),
            of_events(u64::MAX, &|events| {
                generator.stream(0..events, |_| Ok(())).map(drop)
            })?,
        )?;
        for (name, reads_back) in [
            ("host alone, events counted", false),
            ("host alone, events read back", true),
        ] {
            let host = semilep_sampler::generator::HostWork::new(&generator, reads_back);
            add(
                name,
                "events",
                None,
                speed(seconds, 1 << 10, u64::MAX >> 20, |tiles| host.run(tiles))?,
            )?;
        }
        add(
            "events, to HDF5",
            "events",
            Some(blocks_per_event),
            of_events(MAX_EXPORTED, &|events| {
                generator.export(0..events, &export).map(drop)
            })?,
        )?;
        add(
            "plain write of the same bytes",
            "events",
            None,
            of_events(MAX_EXPORTED, &|events| {
                plain_write(file, events * EVENT_BYTES)
            })?,
        )?;

        let weigh = |replicas: u64| {
            engine
                .poisson_sums(SEED, 0, pool, None, 0..replicas as u32)
                .map(|_| replicas * BOOTSTRAP_EVENTS)
        };
        add(
            "bootstrap, Poisson weights",
            "draws",
            Some(1.0 / 8.0),
            speed(seconds, 64, 1 << 18, weigh)?,
        )?;
        let pick = |replicas: u64| {
            engine
                .pick_counts(SEED, 0, pool, 1e5, 0..replicas as u32)
                .map(|_| replicas * 100_000)
        };
        add(
            "bootstrap, picks",
            "draws",
            Some(1.0 / 4.0),
            speed(seconds, 8, 1 << 18, pick)?,
        )?;
        let sample_toys = |toys: u64| {
            generator
                .toy_cells(0, &vec![toy_size; toys as usize], &bins)
                .map(|_| toys)
        };
        add(
            "toys at 2/ab, sampled",
            "toys",
            Some(blocks_per_event * f64::from(toy_size)),
            speed(seconds, 64, 1 << 20, sample_toys)?,
        )?;
        for (name, method, cell_level) in STUDIES {
            let analyzer = Analyzer::new().model(model.clone()).method(method);
            let study = Toys::new(analyzer, TOY_LUMINOSITY_FB).cell_level(cell_level);
            let run = |toys| study.run(0..toys, engine).map(|_| toys);
            if let Some(fitted) = unless_refused(speed(seconds, 64, u64::MAX, run))? {
                add(name, "toys", None, fitted)?;
            }
        }
        let weigh_rows = |rows: u64| {
            let mut sums = StreamedSums::new(engine, SEED, pool.group_count, 0..FILE_REPLICAS);
            for first in (0..rows).step_by(BATCH_ROWS) {
                let chunk = &groups[..BATCH_ROWS.min((rows - first) as usize)];
                sums.add(chunk.iter().map(|group| (*group, 1.0)))?;
            }
            sums.sums().map(|_| rows * u64::from(FILE_REPLICAS))
        };
        add(
            "bootstrap, rows as from a file",
            "draws",
            Some(1.0 / 8.0),
            speed(seconds, 1 << 10, u64::MAX, weigh_rows)?,
        )?;
        let data = generator.events(0..CALIBRATED_EVENTS)?.into();
        let calibrate = |toys: u64| {
            let analyzer = Analyzer::new().model(model.clone());
            let count = toys.max(FEWEST_CALIBRATION_TOYS).to_string();
            let analyzer = analyzer.with(&[("calibrate", "true"), ("calibration_toys", &count)])?;
            analyzer.events(&data, engine).map(|_| toys)
        };
        let calibrated = speed(
            seconds,
            FEWEST_CALIBRATION_TOYS,
            CALIBRATION_TOYS,
            calibrate,
        );
        if let Some(calibrated) = unless_refused(calibrated)? {
            add(
                "calibration of 600 events",
                "toys for each hypothesis",
                None,
                calibrated,
            )?;
        }
        shown.step("kernels", KERNELS, KERNELS)?;

        Ok(Self {
            backend: engine.backend_name(),
            device: engine.device(),
            threads: engine.threads(),
            efficiency: sample.efficiency(),
            lane_occupancy: sample.lane_occupancy,
            setup_seconds,
            kernels,
        })
    }
}

/// Writes and flushes to disk, as an export does.
fn plain_write(path: &Path, bytes: u64) -> Result<()> {
    let block: Vec<u8> = (0..1 << 20)
        .map(|byte: u32| (byte.wrapping_mul(2_654_435_761) >> 24) as u8)
        .collect();
    let write = || {
        let mut file = tempfile::tempfile_in(path.parent().unwrap_or(path))?;
        (0..bytes).step_by(block.len()).try_for_each(|done| {
            file.write_all(&block[..block.len().min((bytes - done) as usize)])
        })?;
        file.sync_all()
    };
    write().map_err(|cause| Error::write(path, cause))
}
