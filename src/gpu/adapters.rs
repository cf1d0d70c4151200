//! Finding adapters, and saying what is missing when there is none.

use std::path::Path;

pub(crate) struct Adapter(pub(super) wgpu::Adapter);

/// All adapters that can run compute shaders: discrete GPUs first, software last.
pub(crate) fn all() -> Vec<Adapter> {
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
    let mut adapters: Vec<Adapter> = found.into_iter().filter(computes).map(Adapter).collect();
    adapters.sort_by_key(|adapter| {
        (
            adapter.is_software(),
            adapter.0.get_info().device_type != wgpu::DeviceType::DiscreteGpu,
        )
    });
    adapters
}

/// False if this is Linux with no device node of any graphics driver. Loading the Vulkan drivers
/// only to find none takes longer than many runs, and makes some of them print errors.
pub(crate) fn hardware_is_possible() -> bool {
    let is_graphics = |node: std::fs::DirEntry| {
        let name = node.file_name().to_string_lossy().into_owned();
        ["dri", "nvidia", "dxg", "mali", "kgsl", "nvgpu"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    !cfg!(target_os = "linux")
        || std::fs::read_dir("/dev").map_or(true, |nodes| nodes.flatten().any(is_graphics))
}

impl Adapter {
    pub(crate) fn is_software(&self) -> bool {
        self.0.get_info().device_type == wgpu::DeviceType::Cpu
    }

    pub(crate) fn description(&self) -> String {
        let info = self.0.get_info();
        let kind = if self.is_software() {
            ", a software adapter"
        } else {
            ""
        };
        let driver = format!("{} {}", info.driver, info.driver_info);
        format!("{}, {:?}, {}{kind}", info.name, info.backend, driver.trim())
    }
}

/// Why no hardware GPU may have been found, and what to install.
pub(crate) fn diagnosis() -> String {
    if !cfg!(target_os = "linux") {
        return "check that the graphics driver is installed, and supports Vulkan, Metal or DirectX 12".to_owned();
    }
    for variable in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "WGPU_BACKEND"] {
        if let Ok(value) = std::env::var(variable) {
            return format!("{variable}={value} restricts the drivers; check it or unset it");
        }
    }
    let search_path = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    let system = [
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/lib",
        "/usr/lib/x86_64-linux-gnu",
        "/usr/lib/aarch64-linux-gnu",
    ];
    if !search_path
        .split(':')
        .chain(system)
        .any(|folder| Path::new(folder).join("libvulkan.so.1").exists())
    {
        return "the Vulkan loader libvulkan.so.1 is missing; install libvulkan1 (Debian, Ubuntu) or vulkan-loader (RHEL, Fedora)".to_owned();
    }
    if !hardware_is_possible() {
        return "this machine or container shows no card in /dev; without one, mesa-vulkan-drivers gives a software adapter".to_owned();
    }
    let folders = [
        "/usr/share/vulkan/icd.d",
        "/etc/vulkan/icd.d",
        "/usr/local/share/vulkan/icd.d",
    ];
    let files = folders
        .iter()
        .filter_map(|folder| std::fs::read_dir(folder).ok())
        .flatten()
        .flatten();
    let drivers: Vec<String> = files
        .map(|file| file.file_name().to_string_lossy().into_owned())
        .collect();
    if Path::new("/dev/nvidiactl").exists() {
        let lacking = if drivers.iter().any(|name| name.contains("nvidia")) {
            "library libGLX_nvidia.so.0 does not load"
        } else {
            "file nvidia_icd.json is missing"
        };
        return format!(
            "an NVIDIA card is present, but its Vulkan driver {lacking}; in a container, set NVIDIA_DRIVER_CAPABILITIES=all and install libxext6 and libegl1"
        );
    }
    if drivers.is_empty() {
        return format!(
            "there is no Vulkan driver file in {}; install the card's driver, or mesa-vulkan-drivers",
            folders[0]
        );
    }
    format!(
        "none of the Vulkan drivers ({}) found a card; check that there is one, and that /dev/dri is readable",
        drivers.join(", ")
    )
}
