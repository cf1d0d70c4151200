//! The instruction set that is chosen at run time.

use fearless_simd::Level;
use std::sync::LazyLock;

/// The processor and the instruction set that the kernels use on it.
pub(crate) fn description() -> String {
    static KNOWN: LazyLock<String> = LazyLock::new(read_description);
    KNOWN.clone()
}

fn read_description() -> String {
    let level = format!("{:?}", Level::new());
    let level = level
        .split(['(', ' '])
        .next()
        .unwrap_or_default()
        .to_uppercase()
        .replace("SSE4_2", "SSE2");
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info
        .lines()
        .find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    format!("{}, {level}", name.unwrap_or(std::env::consts::ARCH))
}
