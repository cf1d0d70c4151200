//! Sampling on a GPU.

use super::device::{Dispatch, Gpu};
use super::kernels::{Kernel, job};
use crate::error::Result;
use crate::plan::Plan;
use crate::plan::work::{Batch, Output};
use std::sync::Arc;

/// A plan that has been copied to a device.
pub(crate) struct Sampler {
    gpu: Arc<Gpu>,
    /// In the order of their bindings.
    tables: [wgpu::Buffer; 4],
    massive: bool,
    d_wave: bool,
}

impl Sampler {
    pub(crate) fn new(gpu: &Arc<Gpu>, plan: &Plan) -> Result<Self> {
        Ok(Self {
            gpu: Arc::clone(gpu),
            tables: [
                gpu.uniform(&plan.constants)?,
                gpu.storage(&plan.interval_choices)?,
                gpu.storage(&plan.cells)?,
                gpu.storage(&plan.masses.rows)?,
            ],
            massive: plan.constants.massive != 0,
            d_wave: plan.constants.d_wave != 0,
        })
    }

    pub(crate) fn run(
        &self,
        key: [u32; 4],
        output: &Output,
        batches: impl Iterator<Item = Batch>,
        consume: impl FnMut(&Batch, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let edges: &[u32] = if let Output::Tally(edges) = output {
            edges
        } else {
            &[0]
        };
        let (job, edges) = (
            self.gpu.uniform(&job(key, edges.len() as u32 - 1, 0))?,
            self.gpu.storage(edges)?,
        );
        let inputs: Vec<_> = [&job]
            .into_iter()
            .chain(&self.tables)
            .chain([&edges])
            .collect();
        self.gpu.run(
            Kernel::sample(output, self.massive, self.d_wave),
            &inputs,
            batches,
            consume,
        )
    }
}

impl Dispatch for Batch {
    fn tiles(&self) -> (&[u8], usize) {
        (bytemuck::cast_slice(&self.tiles), self.tiles.len())
    }

    fn words(&self) -> usize {
        self.words
    }
}
