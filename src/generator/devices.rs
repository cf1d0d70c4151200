//! The list of backends on this machine, and the results of checking them.

use super::check::{self, Check};
use super::{Backend, Engine};
use crate::error::Result;
use crate::gpu::adapters;
use crate::table::Table;
use std::fmt;

/// The CPU and the GPU adapters of this machine. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Devices {
    devices: Vec<Device>,
    /// What to try, if there is no hardware GPU.
    advice: Option<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
struct Device {
    /// The value of `--backend` that selects it.
    backend: String,
    name: String,
    software: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check>,
    /// Why the checks could not be completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

impl Devices {
    /// Lists the CPU, then the adapters from the best to the worst.
    pub fn find() -> Self {
        let device = |backend, name, software| Device {
            backend,
            name,
            software,
            checks: Vec::new(),
            failure: None,
        };
        let adapters = adapters::all();
        let on_gpu = adapters.iter().enumerate().map(|(index, adapter)| {
            device(
                format!("gpu:{index}"),
                adapter.description(),
                adapter.is_software(),
            )
        });
        Self {
            devices: [device("cpu".to_owned(), crate::cpu::description(), false)]
                .into_iter()
                .chain(on_gpu)
                .collect(),
            advice: adapters
                .iter()
                .all(adapters::Adapter::is_software)
                .then(adapters::diagnosis),
        }
    }

    /// The backend that selects each device.
    pub fn backends(&self) -> Vec<Backend> {
        [Backend::Cpu]
            .into_iter()
            .chain((0..self.devices.len() - 1).map(Backend::Adapter))
            .collect()
    }

    /// Tests the random words, rate and samples of each device against the f64 model, or only
    /// those of one backend. A device that fails is recorded, and is no error here.
    pub fn check(mut self, only: Option<Backend>, seed: u64) -> Result<Self> {
        let wanted = only
            .map(Engine::new)
            .transpose()?
            .map(|engine| engine.device());
        for (backend, device) in self.backends().into_iter().zip(&mut self.devices) {
            let is_other_adapter =
                matches!(only, Some(Backend::Adapter(_))) && only != Some(backend);
            if is_other_adapter || wanted.as_ref().is_some_and(|name| *name != device.name) {
                continue;
            }
            match Engine::new(backend).and_then(|engine| check::run(&engine, seed)) {
                Ok(checks) => device.checks = checks,
                Err(error) => device.failure = Some(error.to_string()),
            }
        }
        Ok(self)
    }

    /// Whether no check has failed.
    pub fn passed(&self) -> bool {
        self.devices.iter().all(|device| {
            device.failure.is_none() && device.checks.iter().all(|check| check.passed)
        })
    }
}

impl fmt::Display for Devices {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for device in &self.devices {
            writeln!(out, "{:<7}{}", device.backend, device.name)?;
            if let Some(failure) = &device.failure {
                writeln!(out, "FAILED: {failure}\n")?;
            }
            let mut table = Table::new(["check", "value", "limit", "result"]);
            for Check {
                name,
                value,
                limit,
                passed,
            } in &device.checks
            {
                let number = |x: f64| {
                    if x == 0.0 || x >= 1.0 {
                        format!("{x:.0}")
                    } else {
                        format!("{x:.1e}")
                    }
                };
                table.row([
                    name.as_str(),
                    &number(*value),
                    &number(*limit),
                    if *passed { "ok" } else { "FAILED" },
                ]);
            }
            if !device.checks.is_empty() {
                writeln!(out, "\n{table}")?;
            }
        }
        match &self.advice {
            Some(advice) => writeln!(
                out,
                "No hardware GPU was found, so `auto` is the CPU: {advice}."
            ),
            None => writeln!(out, "`auto` is gpu:0."),
        }
    }
}
