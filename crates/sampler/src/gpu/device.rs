//! An open device: its buffers, its compiled kernels, and whether it has failed.

use super::kernels::Kernel;
use super::pace::Pace;
use bytemuck::Pod;
use semilep_core::error::{Error, Result, catch_panic};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use wgpu::BufferUsages;

const LOST: &str = "the driver lost it, as after a reset";

pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub description: String,
    /// The first error or loss of the device. Nothing from it is trusted afterwards.
    failure: Arc<OnceLock<String>>,
    compiled: Mutex<HashMap<Kernel, Arc<Compiled>>>,
    next_stamp: AtomicU32,
    #[cfg(any(test, feature = "testing"))]
    pub(crate) faults: super::faults::Faults,
}

pub(super) struct Compiled {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) pace: Mutex<Pace>,
}

/// A kernel and the buffers that it reads, from binding 2 on.
pub struct Program {
    pub(super) kernel: Kernel,
    pub(super) inputs: Vec<wgpu::Buffer>,
}

impl Gpu {
    pub(super) fn open(adapter: &wgpu::Adapter, description: String) -> Result<Self> {
        let request = || {
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_limits: adapter.limits(),
                ..Default::default()
            }))
        };
        let (device, queue) = catch_panic(request)
            .and_then(|opened| opened.map_err(|cause| cause.to_string()))
            .map_err(|cause| {
                Error::Device(format!("cannot open the GPU ({description}): {cause}"))
            })?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            drop(on_error.set(error.to_string()))
        }));
        device.set_device_lost_callback(move |_, _| drop(on_loss.set(LOST.to_owned())));
        Ok(Self {
            device,
            queue,
            description,
            failure,
            compiled: Mutex::default(),
            // Random, so that memory left by another process holds no valid seal either.
            next_stamp: AtomicU32::new(RandomState::new().hash_one(()) as u32),
            #[cfg(any(test, feature = "testing"))]
            faults: Default::default(),
        })
    }

    /// A number for one dispatch alone. The step is large and odd, so neighbours are far apart.
    pub(super) fn new_stamp(&self) -> u32 {
        self.next_stamp.fetch_add(0x9E37_79B9, Ordering::Relaxed)
    }

    pub(super) fn storage<T: Pod>(&self, items: &[T]) -> Result<wgpu::Buffer> {
        self.upload(
            bytemuck::cast_slice(items),
            BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        )
    }

    pub(super) fn uniform<T: Pod>(&self, value: &T) -> Result<wgpu::Buffer> {
        self.upload(bytemuck::bytes_of(value), BufferUsages::UNIFORM)
    }

    fn upload(&self, bytes: &[u8], usage: BufferUsages) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(bytes.len() as u64, usage)?;
        self.guarded(|| self.queue.write_buffer(&buffer, 0, bytes))?;
        Ok(buffer)
    }

    pub(super) fn buffer(&self, bytes: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        self.guarded(|| {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: bytes.max(16),
                usage: usage | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        })
    }

    /// Makes calls to wgpu, which reports most errors later and panics when a driver loses its device.
    pub(super) fn guarded<T>(&self, calls: impl FnOnce() -> T) -> Result<T> {
        self.check()?;
        let value = catch_panic(calls).map_err(|_| self.fail(LOST))?;
        self.check().map(|()| value)
    }

    /// Marks the device as failed, and gives the first cause.
    pub(super) fn fail(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.failure.get_or_init(|| cause.to_string());
        let one_line = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        Error::Device(format!("the GPU ({}) failed: {one_line}", self.description))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.failure
            .get()
            .map_or(Ok(()), |cause| Err(self.fail(cause)))
    }

    pub(super) fn compiled(&self, kernel: Kernel) -> Result<Arc<Compiled>> {
        let compile = || {
            let source = kernel.source();
            #[cfg(any(test, feature = "testing"))]
            let source = self.faults.rewritten(source);
            let module = self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: None,
                    source: wgpu::ShaderSource::Wgsl(source.into()),
                });
            let pipeline = self
                .device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(kernel.entry_point()),
                    layout: None,
                    module: &module,
                    entry_point: Some(kernel.entry_point()),
                    // The kernels clear just the part of workgroup memory that they use.
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &kernel.overrides(),
                        zero_initialize_workgroup_memory: false,
                    },
                    cache: None,
                });
            Arc::new(Compiled {
                pipeline,
                pace: Mutex::default(),
            })
        };
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        self.guarded(|| Arc::clone(compiled.entry(kernel).or_insert_with(compile)))
    }
}
