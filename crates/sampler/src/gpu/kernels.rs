//! The compute kernels: their sources and their variants.

use crate::plan::constants::Constants;
use crate::plan::work::Output;
use semilep_core::events::CELLS_PER_BIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kernel {
    Sample {
        output: u8,
        massive: bool,
        d_wave: bool,
        coherent: bool,
        tally_slots: u32,
    },
    WeightedSums,
    PickCounts {
        tally_slots: u32,
    },
}

/// Rounded up, so that few variants are compiled.
fn tally_slots(needed: usize) -> u32 {
    needed.max(1).next_multiple_of(64) as u32
}

impl Kernel {
    pub(super) fn sample(output: &Output, constants: &Constants) -> Self {
        let (output, bins) = match output {
            Output::Events => (0, 0),
            Output::Tally(edges) => (1, edges.len() - 1),
            Output::Probe => (2, 0),
            Output::Stream => (3, 0),
        };
        Self::Sample {
            output,
            massive: constants.massive != 0,
            d_wave: constants.d_wave != 0,
            coherent: constants.interference != 0,
            tally_slots: tally_slots(CELLS_PER_BIN * bins),
        }
    }

    pub(super) fn pick_counts(slots: usize) -> Self {
        Self::PickCounts {
            tally_slots: tally_slots(slots),
        }
    }

    pub(super) fn source(self) -> String {
        let own = match self {
            Self::Sample { .. } => concat!(
                include_str!("../../shaders/rate.wgsl"),
                include_str!("../../shaders/trial.wgsl"),
                include_str!("../../shaders/sample.wgsl"),
            ),
            Self::WeightedSums | Self::PickCounts { .. } => {
                include_str!("../../shaders/bootstrap.wgsl")
            }
        };
        [
            include_str!("../../shaders/rng.wgsl"),
            include_str!("../../shaders/seal.wgsl"),
            own,
        ]
        .concat()
    }

    pub(super) fn entry_point(self) -> &'static str {
        match self {
            Self::Sample { .. } => "sample_tile",
            Self::WeightedSums => "weighted_sums",
            Self::PickCounts { .. } => "pick_counts",
        }
    }

    pub(super) fn overrides(self) -> Vec<(&'static str, f64)> {
        match self {
            Self::Sample {
                output,
                massive,
                d_wave,
                coherent,
                tally_slots,
            } => vec![
                ("OUTPUT", output.into()),
                ("MASSIVE", massive.into()),
                ("D_WAVE", d_wave.into()),
                ("COHERENT", coherent.into()),
                ("TALLY_SLOTS", tally_slots.into()),
            ],
            Self::PickCounts { tally_slots } => vec![("TALLY_SLOTS", tally_slots.into())],
            Self::WeightedSums => Vec::new(),
        }
    }
}

/// Laid out as `Job` in the shaders: the key, and two numbers that each kernel names for itself.
pub(super) fn job(key: [u32; 4], first: u32, second: u32) -> [[u32; 4]; 2] {
    [key, [first, second, 0, 0]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Cell;
    use crate::plan::resampling::{Member, PickTile, SumTile};
    use crate::plan::work::Tile;
    use bytemuck::Zeroable;
    use naga::back::{hlsl, msl, pipeline_constants::process_overrides, spv};
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    use std::mem::offset_of;

    fn specialised(kernel: Kernel) -> (naga::Module, naga::valid::ModuleInfo) {
        let module = naga::front::wgsl::parse_str(&kernel.source()).unwrap();
        // No optional capability is allowed: no f64, 64-bit integers or subgroups.
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty())
            .validate(&module)
            .unwrap();
        let overrides = kernel
            .overrides()
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        let entry = Some((naga::ShaderStage::Compute, kernel.entry_point()));
        let (module, info) = process_overrides(&module, &info, entry, &overrides).unwrap();
        (module.into_owned(), info.into_owned())
    }

    #[test]
    fn workgroup_memory_follows_the_bins() {
        let bytes = |kernel| {
            let (module, _) = specialised(kernel);
            let variables = module.global_variables.iter().map(|(_, variable)| variable);
            let shared =
                variables.filter(|variable| variable.space == naga::AddressSpace::WorkGroup);
            shared
                .map(|variable| module.types[variable.ty].inner.size(module.to_ctx()))
                .sum::<u32>()
        };
        let counting =
            |bins: usize| Kernel::sample(&Output::Tally(vec![0; bins + 1]), &Constants::zeroed());
        for small in [
            Kernel::sample(&Output::Events, &Constants::zeroed()),
            counting(6),
            Kernel::pick_counts(49),
        ] {
            assert!(bytes(small) <= 320, "{small:?}");
        }
        assert!(bytes(counting(256)) >= 4 * 8 * 256);
    }

    #[test]
    fn naga_translates_every_kernel_for_vulkan_metal_and_directx() {
        let samplers = (0..32).map(|i| Kernel::Sample {
            output: i / 8,
            massive: i & 1 == 1,
            d_wave: i & 2 == 2,
            coherent: i & 4 == 4,
            tally_slots: 64,
        });
        for kernel in samplers.chain([Kernel::WeightedSums, Kernel::pick_counts(49)]) {
            let (module, info) = specialised(kernel);

            assert!(
                spv::write_vec(&module, &info, &spv::Options::default(), None)
                    .unwrap()
                    .len()
                    > 1000
            );
            let options = msl::Options {
                lang_version: (2, 1),
                ..Default::default()
            };
            let (_, metal) =
                msl::write_string(&module, &info, &options, &Default::default()).unwrap();
            assert!(matches!(metal.entry_point_names[..], [Ok(_)]), "{kernel:?}");
            let (mut text, options, pipeline) =
                (String::new(), hlsl::Options::default(), Default::default());
            let direct_x = hlsl::Writer::new(&mut text, &options, &pipeline)
                .write(&module, &info, None)
                .unwrap();
            assert!(
                matches!(direct_x.entry_point_names[..], [Ok(_)]),
                "{kernel:?}"
            );
        }
    }

    #[test]
    fn rust_and_wgsl_agree_on_every_layout() {
        macro_rules! check {
            ($kernel:expr, $name:ident: $($field:ident),*) => {
                let module = naga::front::wgsl::parse_str(&$kernel.source()).unwrap();
                let (_, found) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(stringify!($name))).unwrap();
                let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("not a struct") };
                let offsets: Vec<_> = members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
                assert_eq!(offsets, [$((stringify!($field), offset_of!($name, $field))),*]);
                assert_eq!(*span as usize, size_of::<$name>());
            };
        }
        let sample = Kernel::sample(&Output::Events, &Constants::zeroed());
        check!(sample, Constants: form_factors, isgur_wise, b_mass, lepton_mass_squared, inverse_splitting, interval_bits, massive, d_wave, interference);
        check!(sample, Cell: choice, height);
        check!(sample, Tile: event, count, output, owner);
        check!(Kernel::WeightedSums, Member: index, value);
        check!(Kernel::WeightedSums, SumTile: first_member, members, first_block, blocks, group);
        check!(Kernel::pick_counts(49), PickTile: replica, first_block, draws);
    }
}
