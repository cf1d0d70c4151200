//! The report of `devices`: all that is needed to judge a card from afar.

use crate::benchmark::Benchmark;
use crate::report::page::Report;
use semilep_core::error::Result;
use semilep_sampler::generator::Devices;
use std::collections::BTreeMap;
use std::path::Path;

/// The variables that choose or change drivers and cards.
fn affects_gpus(name: &str) -> bool {
    ["VK_", "WGPU_", "MESA_"]
        .iter()
        .any(|start| name.starts_with(start))
        || name.ends_with("_VISIBLE_DEVICES")
        || ["ZE_AFFINITY_MASK", "NVIDIA_DRIVER_CAPABILITIES"].contains(&name)
}

#[derive(serde::Serialize)]
struct Stored<'a> {
    program_version: &'static str,
    system: String,
    environment: BTreeMap<String, String>,
    seed: u64,
    #[serde(flatten)]
    devices: &'a Devices,
    bench: Vec<&'a Benchmark>,
    bench_failures: Vec<String>,
}

/// Writes `report.html` and `devices.json`, with the outcome of timing each device.
pub(crate) fn write_device_report(
    devices: &Devices,
    seed: u64,
    timings: &[Result<Benchmark>],
    folder: &Path,
    overwrite: bool,
) -> Result<()> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let failures = timings.iter().filter_map(|timing| timing.as_ref().err());
    let stored = Stored {
        program_version: env!("CARGO_PKG_VERSION"),
        system: format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH),
        environment: variables.filter(|(name, _)| affects_gpus(name)).collect(),
        seed,
        devices,
        bench: timings.iter().flatten().collect(),
        bench_failures: failures.map(ToString::to_string).collect(),
    };
    let mut report = Report::new("Devices: checks and speed", "devices", &stored)?;
    report.heading("Checks");
    report.preformatted(&devices.to_string());
    report.heading("Speed");
    report.paragraph("The speed of a software adapter says nothing about a card.");
    for benchmark in &stored.bench {
        report.preformatted(&benchmark.to_string());
    }
    for failure in &stored.bench_failures {
        report.warning(failure);
    }
    report.provenance("System", &stored.system);
    report.provenance("Seed", seed);
    for device in &devices.devices {
        report.provenance(
            &device.backend,
            device.details.as_ref().unwrap_or(&device.name),
        );
    }
    for (name, value) in &stored.environment {
        report.provenance(name, value);
    }
    report.write(folder, overwrite)
}
