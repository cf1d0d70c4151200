//! An open device, and the loop that keeps it busy while results are read.

use super::adapters::Adapter;
use super::kernels::Kernel;
use crate::error::{Error, Result};
use bytemuck::Pod;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;
use wgpu::BufferUsages;

/// A dispatch takes well under a second, so a device that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pub(crate) description: String,
    pub(crate) is_software: bool,
    /// The first error or loss of the device. Nothing from it is trusted afterwards.
    failure: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<Kernel, wgpu::ComputePipeline>>,
}

/// Tiles, one for each workgroup, and the number of words that they return.
pub(super) trait Dispatch {
    fn tiles(&self) -> (&[u8], usize);
    fn words(&self) -> usize;
}

/// A buffer that a kernel writes, and its copy that the host can read.
struct Results {
    on_device: wgpu::Buffer,
    readable: wgpu::Buffer,
}

struct Running<D> {
    dispatch: D,
    results: Results,
    submission: wgpu::SubmissionIndex,
    mapped: mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
}

impl Gpu {
    pub(crate) fn open(adapter: &Adapter) -> Result<Self> {
        let description = adapter.description();
        let request = adapter.0.request_device(&wgpu::DeviceDescriptor {
            required_limits: adapter.0.limits(),
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request)
            .map_err(|cause| Error::Device(format!("cannot open {description}: {cause}")))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            drop(on_error.set(error.to_string()))
        }));
        device.set_device_lost_callback(move |reason, message| {
            drop(on_loss.set(format!("the device was lost ({reason:?}) {message}")))
        });
        Ok(Self {
            device,
            queue,
            description,
            is_software: adapter.is_software(),
            failure,
            pipelines: Mutex::default(),
        })
    }

    /// Enough workgroups to fill a large card, and few enough to keep a desktop responsive.
    pub(crate) fn tiles_per_dispatch(&self) -> usize {
        if self.is_software { 128 } else { 16384 }
    }

    #[cfg(test)]
    pub(crate) fn lose(&self) {
        self.device.destroy();
    }

    pub(super) fn storage<T: Pod>(&self, items: &[T]) -> Result<wgpu::Buffer> {
        self.upload(bytemuck::cast_slice(items), BufferUsages::STORAGE)
    }

    pub(super) fn uniform<T: Pod>(&self, value: &T) -> Result<wgpu::Buffer> {
        self.upload(bytemuck::bytes_of(value), BufferUsages::UNIFORM)
    }

    /// Unlike wgpu's `create_buffer_init`, this does not panic on a lost device.
    fn upload(&self, bytes: &[u8], usage: BufferUsages) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(bytes.len(), usage | BufferUsages::COPY_DST);
        self.queue.write_buffer(&buffer, 0, bytes);
        self.check().map(|()| buffer)
    }

    fn buffer(&self, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes.max(16) as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.failure.get_or_init(|| cause.to_string());
        Error::Device(format!(
            "the GPU ({}) failed: {}",
            self.description,
            cause.trim()
        ))
    }

    fn check(&self) -> Result<()> {
        self.failure
            .get()
            .map_or(Ok(()), |cause| Err(self.failed(cause)))
    }

    fn pipeline(&self, kernel: Kernel) -> Result<wgpu::ComputePipeline> {
        let compile = || {
            let source = wgpu::ShaderSource::Wgsl(kernel.source().into());
            self.device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(kernel.entry_point()),
                    layout: None,
                    module: &self
                        .device
                        .create_shader_module(wgpu::ShaderModuleDescriptor {
                            label: None,
                            source,
                        }),
                    entry_point: Some(kernel.entry_point()),
                    // The kernels clear just the part of workgroup memory that they use.
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &kernel.overrides(),
                        zero_initialize_workgroup_memory: false,
                    },
                    cache: None,
                })
        };
        let pipeline = self
            .pipelines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(kernel)
            .or_insert_with(compile)
            .clone();
        self.check().map(|()| pipeline)
    }

    /// Runs the dispatches in order. The device works on the next while `consume` has the last.
    ///
    /// Binding 0 holds the tiles, 1 the results, and `inputs` follow from 2 on.
    pub(super) fn run<D: Dispatch>(
        &self,
        kernel: Kernel,
        inputs: &[&wgpu::Buffer],
        dispatches: impl Iterator<Item = D>,
        mut consume: impl FnMut(&D, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let pipeline = self.pipeline(kernel)?;
        let (mut running, mut spare) = (None, None);
        for dispatch in dispatches {
            if let Some(earlier) =
                running.replace(self.submit(&pipeline, inputs, dispatch, spare.take())?)
            {
                spare = Some(self.finish(earlier, &mut consume)?);
            }
        }
        running.map_or(Ok(()), |last| self.finish(last, &mut consume).map(drop))
    }

    fn submit<D: Dispatch>(
        &self,
        pipeline: &wgpu::ComputePipeline,
        inputs: &[&wgpu::Buffer],
        dispatch: D,
        spare: Option<Results>,
    ) -> Result<Running<D>> {
        let bytes = 4 * dispatch.words();
        let results = spare
            .filter(|results| results.readable.size() >= bytes as u64)
            .unwrap_or_else(|| Results {
                on_device: self.buffer(
                    bytes,
                    BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
                ),
                readable: self.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            });
        let (tiles, workgroups) = dispatch.tiles();
        let tiles = self.storage(tiles)?;
        let buffers = [&tiles, &results.on_device]
            .into_iter()
            .chain(inputs.iter().copied());
        let entries: Vec<_> = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });

        let mut encoder = self.device.create_command_encoder(&Default::default());
        // A dispatch that silently did nothing must not return an earlier one's results.
        encoder.clear_buffer(&results.on_device, 0, Some(bytes as u64));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(workgroups as u32, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&results.on_device, 0, &results.readable, 0, bytes as u64);
        let commands = encoder.finish();
        self.check()?;
        let submission = self
            .queue
            .submit([commands])
            .ok_or_else(|| self.failed("the queue refused the work"))?;
        let (sender, mapped) = mpsc::channel();
        results
            .readable
            .map_async(wgpu::MapMode::Read, ..bytes as u64, move |outcome| {
                drop(sender.send(outcome))
            });
        self.check().map(|()| Running {
            dispatch,
            results,
            submission,
            mapped,
        })
    }

    fn finish<D: Dispatch>(
        &self,
        running: Running<D>,
        consume: &mut impl FnMut(&D, &[u32]) -> Result<()>,
    ) -> Result<Results> {
        let Running {
            dispatch,
            results,
            submission,
            mapped,
        } = running;
        let wait = wgpu::PollType::Wait {
            submission_index: Some(submission),
            timeout: Some(PATIENCE),
        };
        // wgpu panics here when the driver reports a lost device.
        let waited =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.device.poll(wait)));
        waited
            .map_err(|_| self.failed("the device was lost"))?
            .map_err(|cause| self.failed(cause))?;
        mapped
            .recv_timeout(PATIENCE)
            .map_err(|cause| self.failed(cause))?
            .map_err(|cause| self.failed(cause))?;
        self.check()?;
        let view = results
            .readable
            .get_mapped_range(..4 * dispatch.words() as u64)
            .map_err(|cause| self.failed(cause))?;
        consume(
            &dispatch,
            bytemuck::try_cast_slice(&view).map_err(|cause| self.failed(cause))?,
        )?;
        drop(view);
        results.readable.unmap();
        Ok(results)
    }
}
