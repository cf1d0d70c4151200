//! The GPU backend: WGSL compute shaders on Vulkan, Metal or DirectX 12. Only this module names wgpu.

pub(crate) mod adapters;
mod device;
mod kernels;
pub(crate) mod resample;
pub(crate) mod sample;

pub(crate) use device::Gpu;
