//! The choice of an instruction set at run time.

use fearless_simd::Level;

/// Runs an expression with the best instruction set enabled for all that is inlined into it.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
    ($body:expr) => {
        vectorised!(_simd => $body)
    };
}
pub(super) use vectorised;

/// The processor and the instruction set that the kernels use on it.
pub(crate) fn description() -> String {
    let level = format!("{:?}", Level::new());
    let level = level
        .split(['(', ' '])
        .next()
        .unwrap_or_default()
        .to_uppercase();
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info
        .lines()
        .find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    format!("{}, {level}", name.unwrap_or(std::env::consts::ARCH))
}
