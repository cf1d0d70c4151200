//! The list of backends on this machine, and the results of checking them.

use super::backend::Backend;
use super::check::{self, Check};
use super::engine::Engine;
use crate::gpu::{adapters, diagnosis};
use semilep_core::error::Result;

/// The CPU and the GPU adapters of this machine. It displays as text and serialises as JSON.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Devices {
    #[doc(hidden)]
    pub devices: Vec<Device>,
    /// What to try, if there is no hardware GPU.
    pub(crate) advice: Option<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Device {
    /// The name of the backend that selects it.
    pub backend: String,
    pub name: String,
    pub(crate) software: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    /// Why the card is left to others, unless it is asked for by its number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) withheld: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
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
            details: None,
            withheld: None,
            checks: Vec::new(),
            failure: None,
        };
        let adapters = adapters::all();
        let on_gpu = adapters.iter().enumerate().map(|(index, adapter)| Device {
            details: Some(adapter.details()),
            withheld: adapter.withheld.clone(),
            ..device(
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
                .then(diagnosis::diagnosis),
        }
    }

    /// The backend that selects each device, but for cards that a batch system has withheld.
    pub fn backends(&self) -> Vec<Backend> {
        self.backends_of(|device| device.withheld.is_none())
    }

    /// The backends of the devices that were checked, and passed.
    #[doc(hidden)]
    pub fn sound_backends(&self) -> Vec<Backend> {
        self.backends_of(|device| !device.checks.is_empty() && device.passed())
    }

    fn backends_of(&self, wanted: impl Fn(&Device) -> bool) -> Vec<Backend> {
        let all = all_backends().zip(&self.devices);
        all.filter(|(_, device)| wanted(device))
            .map(|(backend, _)| backend)
            .collect()
    }

    /// Tests the random words, rate and samples of each device against the f64 model, or only
    /// those of one backend. A device that fails is recorded, and is no error here.
    pub fn check(mut self, only: Option<Backend>, seed: u64) -> Result<Self> {
        let wanted = only.map(Engine::new).transpose()?.map(|engine| {
            engine.expect_work(f64::INFINITY);
            engine.device()
        });
        for (backend, device) in all_backends().zip(&mut self.devices) {
            let is_wanted = match only {
                Some(Backend::Adapter(_)) => only == Some(backend),
                _ => {
                    device.withheld.is_none()
                        && wanted.as_ref().is_none_or(|name| *name == device.name)
                }
            };
            if !is_wanted {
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
        self.devices.iter().all(Device::passed)
    }
}

impl Device {
    fn passed(&self) -> bool {
        self.failure.is_none() && self.checks.iter().all(|check| check.passed)
    }
}

/// In the order of the list of devices.
fn all_backends() -> impl Iterator<Item = Backend> {
    [Backend::Cpu]
        .into_iter()
        .chain((0..).map(Backend::Adapter))
}
