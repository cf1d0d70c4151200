//! The list of backends on this machine, and the results of checking them.

use super::check::{self, Check};
use super::engine::{Backend, Engine};
use crate::error::Result;
use crate::gpu::adapters;

/// The CPU and the GPU adapters of this machine. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Devices {
    pub(crate) devices: Vec<Device>,
    /// What to try, if there is no hardware GPU.
    pub(crate) advice: Option<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Device {
    /// The name of the backend that selects it.
    pub(crate) backend: String,
    pub(crate) name: String,
    pub(crate) software: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) checks: Vec<Check>,
    /// Why the checks could not be completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<String>,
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
