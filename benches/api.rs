//! Criterion benchmarks of the public API, on one CPU thread: `cargo bench`.
//!
//! They follow changes to semilep itself. `peers.sh` compares it with other programs.

use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput, measurement::WallTime};
use semilep::{
    Analyzer, Backend, BootstrapOptions, Engine, EventSource, Generator, MassBins, Method, Model,
    Result, Toys,
};

const EVENTS: u64 = 1_000_000;
const LUMINOSITY_FB: f64 = 2000.0;
/// The mean yield at that luminosity.
const ANALYSED_EVENTS: u64 = 1036;

const MODELS: [(&str, &[(&str, &str)]); 4] = [
    ("default", &[]),
    ("neutral_b", &[("channel", "D0pi+")]),
    ("tau", &[("lepton", "tau")]),
    (
        "d_wave",
        &[
            ("d_wave.branching_fraction", "1.68e-3"),
            ("mass_max", "2.8"),
        ],
    ),
];

struct Group<'a>(BenchmarkGroup<'a, WallTime>);

impl<'a> Group<'a> {
    /// Each job of the group makes `amount` events, toys or the like.
    fn new(criterion: &'a mut Criterion, name: &str, amount: u64) -> Self {
        let mut group = criterion.benchmark_group(name);
        group
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Elements(amount));
        Self(group)
    }

    /// A job that fails is an error, since its time would mean nothing.
    fn time<T>(&mut self, name: &str, job: impl Fn() -> Result<T>) -> Result<()> {
        let mut failure = None;
        self.0.bench_function(name, |bencher| {
            bencher.iter(|| job().map_err(|error| failure = Some(error)))
        });
        failure.map_or(Ok(()), Err)
    }
}

fn set_up(criterion: &mut Criterion, engine: &Engine) -> Result<()> {
    let mut group = Group::new(criterion, "set_up", 1);
    for (name, settings) in MODELS {
        // A model built from text shares nothing with earlier ones.
        let text = Model::default().with(settings)?.to_toml();
        group.time(name, || {
            Generator::new(&Model::from_toml(&text)?, 1, engine)
        })?;
    }
    Ok(())
}

fn sampling(criterion: &mut Criterion, engine: &Engine) -> Result<()> {
    let (mut group, bins) = (Group::new(criterion, "sample", EVENTS), MassBins::default());
    for (name, settings) in MODELS {
        let generator = Generator::new(&Model::default().with(settings)?, 1, engine)?;
        group.time(&format!("count/{name}"), || {
            generator.count(0..EVENTS, &bins)
        })?;
        group.time(&format!("events/{name}"), || generator.events(0..EVENTS))?;
    }
    Ok(())
}

fn sample(events: u64, engine: &Engine) -> Result<EventSource> {
    let generator = Generator::new(&Model::default(), 1, engine)?;
    Ok(generator.events(0..events)?.into())
}

fn analysis(criterion: &mut Criterion, engine: &Engine) -> Result<()> {
    let mut group = Group::new(criterion, "analyze", 1);
    let source = sample(ANALYSED_EVENTS, engine)?;
    for method in [
        Method::Ratio,
        Method::Asymmetry,
        Method::Moments,
        Method::Likelihood,
    ] {
        let analyzer = Analyzer::new().method(method);
        group.time(&method.to_string(), || analyzer.events(&source, engine))?;
    }
    Ok(())
}

fn toys(criterion: &mut Criterion, engine: &Engine) -> Result<()> {
    const TOYS: u64 = 1000;
    let mut group = Group::new(criterion, "toys", TOYS);
    for (name, cell_level) in [("events", false), ("cells", true)] {
        let toys = Toys::new(Analyzer::new(), LUMINOSITY_FB).cell_level(cell_level);
        group.time(name, || toys.run(0..TOYS, engine))?;
    }
    Ok(())
}

fn bootstrap(criterion: &mut Criterion, engine: &Engine) -> Result<()> {
    const REPLICAS: u64 = 1000;
    let source = sample(100_000, engine)?;
    let options = BootstrapOptions::default().replicas(REPLICAS);
    Group::new(criterion, "bootstrap", REPLICAS)
        .time("1e5_events", || options.events(&source, engine))
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let engine = Engine::new(Backend::Cpu)?.with_threads(1)?;
    for group in [set_up, sampling, analysis, toys, bootstrap] {
        group(&mut criterion, &engine)?;
    }
    criterion.final_summary();
    Ok(())
}
