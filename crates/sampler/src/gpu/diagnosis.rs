//! What the system shows of its graphics drivers, without loading them.

use std::path::Path;

/// The variables that name the Vulkan drivers to load.
const DRIVER_VARIABLES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// False if this is Linux with no device node of any graphics driver, and no driver is named. Loading
/// the drivers only to find none takes longer than many runs, and makes some of them print errors.
pub(crate) fn hardware_is_possible() -> bool {
    let is_graphics = |node: std::fs::DirEntry| {
        let name = node.file_name().to_string_lossy().into_owned();
        ["dri", "nvidia", "dxg", "mali", "kgsl", "nvgpu"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    !cfg!(target_os = "linux")
        || DRIVER_VARIABLES
            .iter()
            .any(|name| std::env::var_os(name).is_some())
        || std::fs::read_dir("/dev").map_or(true, |nodes| nodes.flatten().any(is_graphics))
}

/// Why no hardware GPU may have been found, and what to install.
pub(crate) fn diagnosis() -> String {
    if !cfg!(target_os = "linux") {
        return "check that the graphics driver is installed, and supports Vulkan, Metal or DirectX 12".to_owned();
    }
    for variable in DRIVER_VARIABLES.into_iter().chain(["WGPU_BACKEND"]) {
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
