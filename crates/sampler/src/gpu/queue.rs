//! The dispatches of one program that are under way, and the proof that results are theirs.

use super::device::{Compiled, Gpu, Program};
use crate::plan::work::Batch;
use bytemuck::Pod;
use semilep_core::error::Result;
use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, mpsc};
use std::time::{Duration, Instant};
use wgpu::BufferUsages;

/// A dispatch takes a tenth of a second, so a device that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// As in `shaders/seal.wgsl`.
const SEAL_BINDING: u32 = 8;
/// The limit of one dimension of a dispatch.
pub(crate) const MAX_TILES: usize = 65_535;

pub(crate) struct Queue<'a> {
    gpu: &'a Gpu,
    kernel: Arc<Compiled>,
    inputs: Vec<wgpu::Buffer>,
    running: VecDeque<Running>,
    spare: Option<Results>,
}

/// A buffer that a kernel writes, and one from which the host reads the seals and then a copy of it.
struct Results {
    on_device: wgpu::Buffer,
    readable: wgpu::Buffer,
}

struct Running {
    stamp: u32,
    results: Results,
    submitted: Instant,
    submission: wgpu::SubmissionIndex,
    mapped: mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
}

impl<'a> Queue<'a> {
    pub(crate) fn new(gpu: &'a Gpu, program: Program) -> Result<Self> {
        #[cfg(any(test, feature = "testing"))]
        {
            gpu.faults.on_run();
        }
        Ok(Self {
            gpu,
            kernel: gpu.compiled(program.kernel)?,
            inputs: program.inputs,
            running: VecDeque::new(),
            spare: None,
        })
    }

    /// The work that the next batch should hold, in core seconds.
    pub(crate) fn budget(&self) -> f64 {
        self.kernel
            .pace
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .budget()
    }

    /// Starts one workgroup for each tile.
    pub(crate) fn submit<T: Pod>(&mut self, batch: &Batch<T>) -> Result<()> {
        let gpu = self.gpu;
        let (seal_bytes, bytes) = (4 * batch.tiles.len() as u64, 4 * batch.words() as u64);
        let results = self.results_of(bytes, seal_bytes + bytes)?;
        let stamp = gpu.new_stamp();
        let tiles = gpu.storage(&batch.tiles)?;
        let seals = gpu.storage(&vec![stamp; batch.tiles.len()])?;
        let buffers = [&tiles, &results.on_device].into_iter().chain(&self.inputs);
        let entries: Vec<_> = (0..)
            .zip(buffers)
            .chain([(SEAL_BINDING, &seals)])
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let extents = (batch.tiles.len() as u32, seal_bytes, bytes);
        #[cfg(any(test, feature = "testing"))]
        let extents = gpu.faults.on_submission(&gpu.device, extents);
        let commands = gpu.guarded(|| {
            let (workgroups, seal_bytes, copied_bytes) = extents;
            let pipeline = &self.kernel.pipeline;
            let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &entries,
            });
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            // A word that the kernel leaves out then adds nothing to its tile's sum.
            encoder.clear_buffer(&results.on_device, 0, Some(bytes));
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(workgroups, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&seals, 0, &results.readable, 0, seal_bytes);
            encoder.copy_buffer_to_buffer(
                &results.on_device,
                0,
                &results.readable,
                seal_bytes,
                copied_bytes,
            );
            encoder.finish()
        })?;
        let submitted = Instant::now();
        let submission = gpu
            .guarded(|| gpu.queue.submit([commands]))?
            .ok_or_else(|| gpu.fail("its queue refused the work"))?;
        let (sender, mapped) = mpsc::channel();
        gpu.guarded(|| {
            let report = move |outcome| drop(sender.send(outcome));
            results
                .readable
                .map_async(wgpu::MapMode::Read, ..seal_bytes + bytes, report)
        })?;
        self.running.push_back(Running {
            stamp,
            results,
            submitted,
            submission,
            mapped,
        });
        Ok(())
    }

    fn results_of(&mut self, bytes: u64, readable_bytes: u64) -> Result<Results> {
        let fits = |results: &Results| {
            results.on_device.size() >= bytes && results.readable.size() >= readable_bytes
        };
        if let Some(results) = self.spare.take().filter(fits) {
            return Ok(results);
        }
        // The room to spare saves new buffers for each batch that is slightly larger.
        let roomy = |bytes: u64| (bytes + bytes / 4).next_multiple_of(4);
        Ok(Results {
            on_device: self
                .gpu
                .buffer(roomy(bytes), BufferUsages::STORAGE | BufferUsages::COPY_SRC)?,
            readable: self
                .gpu
                .buffer(roomy(readable_bytes), BufferUsages::MAP_READ)?,
        })
    }

    /// Waits for the oldest dispatch, which is that of `batch`, checks its seals on the threads of
    /// `pool`, and hands its words to `read`.
    pub(crate) fn finish<T: Sync, R>(
        &mut self,
        batch: &Batch<T>,
        pool: &rayon::ThreadPool,
        read: impl FnOnce(&[u32]) -> R,
    ) -> Result<R> {
        let gpu = self.gpu;
        let running = self
            .running
            .pop_front()
            .ok_or_else(|| gpu.fail("no work is under way"))?;
        self.wait_for(&running, batch.cost)?;
        let readable = &running.results.readable;
        let view = gpu
            .guarded(|| {
                readable.get_mapped_range(..4 * (batch.tiles.len() + batch.words()) as u64)
            })?
            .map_err(|cause| gpu.fail(cause))?;
        let all: &[u32] = bytemuck::try_cast_slice(&view).map_err(|cause| gpu.fail(cause))?;
        let (seals, words) = all.split_at(batch.tiles.len());
        if !pool.install(|| crate::plan::work::are_sealed(batch, running.stamp, seals, words)) {
            return Err(
                gpu.fail("it returned results that are incomplete, or belong to other work")
            );
        }
        let value = read(words);
        drop(view);
        // The results have been used, so a failure here is for the next call to report.
        self.spare = gpu
            .guarded(|| readable.unmap())
            .ok()
            .map(|()| running.results);
        Ok(value)
    }

    fn wait_for(&self, running: &Running, work: f64) -> Result<()> {
        let (gpu, started) = (self.gpu, Instant::now());
        let poll = || {
            #[cfg(any(test, feature = "testing"))]
            gpu.faults.on_wait(work);
            gpu.device.poll(wgpu::PollType::Wait {
                submission_index: Some(running.submission.clone()),
                timeout: Some(PATIENCE),
            })
        };
        let silent = || gpu.fail(format!("it gave no answer for {} s", PATIENCE.as_secs()));
        gpu.guarded(poll)?.map_err(|_| silent())?;
        let mapped = running
            .mapped
            .recv_timeout(PATIENCE)
            .map_err(|_| silent())?;
        mapped.map_err(|_| gpu.fail("its results cannot be read"))?;
        let [waited, since_submission] =
            [started, running.submitted].map(|time| time.elapsed().as_secs_f64());
        let mut pace = self
            .kernel
            .pace
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        pace.record(work, waited, since_submission);
        Ok(())
    }
}
