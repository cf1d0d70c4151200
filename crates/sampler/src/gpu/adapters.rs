//! The adapters of this machine. A process loads the drivers once, and opens each device once.

use super::allocation::{self, Card};
use super::device::Gpu;
use semilep_core::error::Result;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Adapter {
    shared: Arc<Shared>,
    /// Why this process should leave the card to others.
    pub(crate) withheld: Option<String>,
}

struct Shared {
    adapter: wgpu::Adapter,
    info: wgpu::AdapterInfo,
    device: Mutex<Option<Arc<Gpu>>>,
}

/// All adapters that can run compute shaders: discrete GPUs first, software last.
pub(crate) fn all() -> Vec<Adapter> {
    // With the process that found them. The lock also keeps two threads out of the driver's loader.
    static FOUND: Mutex<(Option<u32>, Vec<Arc<Shared>>)> = Mutex::new((None, Vec::new()));
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    let process = Some(std::process::id());
    if found.0 != process {
        // A forked child can neither use nor close its parent's drivers.
        std::mem::forget(std::mem::replace(&mut *found, (process, enumerate())));
    }
    let cards: Vec<_> = found
        .1
        .iter()
        .map(|shared| Card::of(&shared.info))
        .collect();
    let adapter = |(shared, card): (&Arc<Shared>, &Card)| Adapter {
        shared: Arc::clone(shared),
        withheld: (shared.info.device_type != wgpu::DeviceType::Cpu)
            .then(|| allocation::withheld(card, &cards, |name| std::env::var(name).ok()))
            .flatten(),
    };
    found.1.iter().zip(&cards).map(adapter).collect()
}

fn enumerate() -> Vec<Arc<Shared>> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Vec::new();
    }
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let descriptor = descriptor.with_env();
    let backends = descriptor.backends;
    let found = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let computes = |adapter: &wgpu::Adapter| {
        adapter
            .get_downlevel_capabilities()
            .flags
            .contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
    };
    let share = |adapter: wgpu::Adapter| {
        Arc::new(Shared {
            info: adapter.get_info(),
            adapter,
            device: Mutex::default(),
        })
    };
    let mut adapters: Vec<_> = found.into_iter().filter(computes).map(share).collect();
    adapters.sort_by_key(|shared| {
        let kind = shared.info.device_type;
        (
            kind == wgpu::DeviceType::Cpu,
            kind != wgpu::DeviceType::DiscreteGpu,
        )
    });
    adapters
}

impl Adapter {
    pub(crate) fn is_software(&self) -> bool {
        self.shared.info.device_type == wgpu::DeviceType::Cpu
    }

    pub fn description(&self) -> String {
        let info = &self.shared.info;
        let kind = if self.is_software() {
            ", a software adapter"
        } else {
            ""
        };
        let driver = format!("{} {}", info.driver, info.driver_info);
        format!("{}, {:?}, {}{kind}", info.name, info.backend, driver.trim())
    }

    /// What else identifies the card, for a report on it.
    pub(crate) fn details(&self) -> String {
        let info = &self.shared.info;
        format!(
            "{:?}, PCI identifier {:04x}:{:04x}, subgroups of {} to {} lanes",
            info.device_type,
            info.vendor,
            info.device,
            info.subgroup_min_size,
            info.subgroup_max_size
        )
    }

    /// The open device, with the shaders that it has compiled so far. One that has failed is opened anew.
    pub fn open(&self) -> Result<Arc<Gpu>> {
        let mut device = self
            .shared
            .device
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(gpu) = device.as_ref().filter(|gpu| gpu.check().is_ok()) {
            return Ok(Arc::clone(gpu));
        }
        let gpu = Arc::new(self.open_unshared()?);
        // Closing a device waits for it, and a failed one may have hung.
        std::mem::forget(device.replace(Arc::clone(&gpu)));
        Ok(gpu)
    }

    pub(crate) fn open_unshared(&self) -> Result<Gpu> {
        Gpu::open(&self.shared.adapter, self.description())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_share_one_device_until_it_fails() {
        let open = || all()[0].open().unwrap();
        let others = [(); 4].map(|()| std::thread::spawn(open));
        for other in others {
            assert!(Arc::ptr_eq(&other.join().unwrap(), &open()));
        }

        let shared = enumerate().remove(0);
        let own = Adapter {
            shared,
            withheld: None,
        };
        own.open().unwrap().fail("on purpose");
        assert!(own.open().unwrap().check().is_ok());
    }
}
