//! Each kernel with its inputs. The kernels return the same words as those of `cpu`.

use super::device::{Gpu, Program};
use super::kernels::{Kernel, job};
use crate::plan::Plan;
use crate::plan::resampling::Member;
use crate::plan::work::Output;
use semilep_core::error::Result;

/// A plan's tables on a device, in the order of their bindings.
pub struct Tables([wgpu::Buffer; 4]);

impl Gpu {
    pub fn tables(&self, plan: &Plan) -> Result<Tables> {
        Ok(Tables([
            self.uniform(&plan.constants)?,
            self.storage(&plan.interval_choices)?,
            self.storage(&plan.cells)?,
            self.storage(&plan.masses.rows)?,
        ]))
    }

    pub fn sample(
        &self,
        plan: &Plan,
        tables: &Tables,
        key: [u32; 4],
        output: &Output,
    ) -> Result<Program> {
        let edges: &[u32] = match output {
            Output::Tally(edges) => edges,
            _ => &[0],
        };
        let mut inputs = vec![self.uniform(&job(key, edges.len() as u32 - 1, 0))?];
        inputs.extend_from_slice(&tables.0);
        inputs.push(self.storage(edges)?);
        let kernel = Kernel::sample(output, &plan.constants);
        Ok(Program { kernel, inputs })
    }

    pub(crate) fn weighted_sums(&self, members: &[Member], key: [u32; 4]) -> Result<Program> {
        Ok(Program {
            kernel: Kernel::WeightedSums,
            inputs: vec![self.uniform(&job(key, 0, 0))?, self.storage(members)?],
        })
    }

    pub fn pick_counts(&self, pool: &[u16], slots: usize, key: [u32; 4]) -> Result<Program> {
        let packed = |pair: &[u16]| {
            pair.iter()
                .rev()
                .fold(0, |word, group| word << 16 | u32::from(*group))
        };
        let pairs: Vec<u32> = pool.chunks(2).map(packed).collect();
        Ok(Program {
            kernel: Kernel::pick_counts(slots),
            inputs: vec![
                self.uniform(&job(key, pool.len() as u32, slots as u32))?,
                self.storage(&pairs)?,
            ],
        })
    }
}
