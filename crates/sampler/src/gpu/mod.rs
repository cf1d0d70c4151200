//! The GPU backend: WGSL compute shaders on Vulkan, Metal or DirectX 12. Only this module names wgpu.

pub(crate) mod adapters;
mod allocation;
mod device;
pub(crate) mod diagnosis;
#[cfg(any(test, feature = "testing"))]
pub(crate) mod faults;
mod kernels;
mod pace;
mod programs;
mod queue;

pub(crate) use device::{Gpu, Program};
pub(crate) use programs::Tables;
pub(crate) use queue::{MAX_TILES, Queue};
