//! Which cards a batch system, or the user, has dealt to this process.
//!
//! They say so in variables that CUDA, ROCm and Level Zero obey, and that Vulkan ignores.

const NVIDIA: u32 = 0x10DE;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

/// Each list of cards, and the makers that it is for. The first that is set holds.
const CARD_LISTS: [(&str, &[u32]); 4] = [
    ("ROCR_VISIBLE_DEVICES", &[AMD]),
    ("HIP_VISIBLE_DEVICES", &[AMD]),
    ("CUDA_VISIBLE_DEVICES", &[NVIDIA, AMD]),
    ("ZE_AFFINITY_MASK", &[INTEL]),
];
/// Set within a job of Slurm, HTCondor, PBS and LSF.
const JOB_VARIABLES: [&str; 4] = ["SLURM_JOB_ID", "_CONDOR_JOB_AD", "PBS_JOBID", "LSB_JOBID"];

pub(super) struct Card {
    vendor: u32,
    /// On Windows a card appears once for each.
    api: wgpu::Backend,
    pci_address: String,
    uuid: Option<String>,
}

impl Card {
    pub(super) fn of(info: &wgpu::AdapterInfo) -> Self {
        let path = format!(
            "/proc/driver/nvidia/gpus/{}/information",
            info.device_pci_bus_id
        );
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let uuid = text.lines().find_map(|line| line.strip_prefix("GPU UUID:"));
        Self {
            vendor: info.vendor,
            api: info.backend,
            pci_address: info.device_pci_bus_id.clone(),
            uuid: uuid.map(|uuid| uuid.trim().to_owned()),
        }
    }
}

/// Why `card`, an element of `all`, is not ours; or nothing if it is.
///
/// A list names a card by the start of its UUID, or by its number among its maker's in the order of
/// the PCI bus, as `nvidia-smi` counts.
pub(super) fn withheld(
    card: &Card,
    all: &[Card],
    variable: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let lists = CARD_LISTS
        .iter()
        .filter_map(|(name, makers)| Some((name, *makers, variable(name)?)));
    let lists: Vec<_> = lists.collect();
    let own = lists
        .iter()
        .find(|(_, makers, _)| makers.contains(&card.vendor));
    let Some((name, _, list)) = own.or(lists.first()) else {
        let job = JOB_VARIABLES.iter().find(|name| variable(name).is_some())?;
        return Some(format!(
            "this is a batch job ({job} is set) that was given no card"
        ));
    };
    let mut alike: Vec<_> = all
        .iter()
        .filter(|other| (other.vendor, other.api) == (card.vendor, card.api))
        .collect();
    alike.sort_by_key(|other| &other.pci_address);
    let named = |entry: &str| match entry.parse::<usize>() {
        Ok(number) => alike.get(number),
        Err(_) => alike.iter().find(|other| {
            entry.starts_with("GPU-")
                && other
                    .uuid
                    .as_ref()
                    .is_some_and(|uuid| uuid.starts_with(entry))
        }),
    };
    // As in CUDA, an entry that names no card ends the list.
    let mut dealt = list.split(',').map_while(|entry| named(entry.trim()));
    let is_ours = own.is_some() && dealt.any(|other| std::ptr::eq(*other, card));
    (!is_ours).then(|| format!("{name}={list} does not name it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The positions of the cards that are ours, of three by NVIDIA, one by AMD and one by Intel.
    fn ours(variables: &[(&str, &str)]) -> Vec<usize> {
        let cards = [
            (NVIDIA, "0000:81:00.0", Some("GPU-c3d4e5f6-0000")),
            (NVIDIA, "0000:01:00.0", Some("GPU-a1b2c3d4-0000")),
            (NVIDIA, "0000:41:00.0", Some("GPU-b2c3d4e5-0000")),
            (AMD, "0000:02:00.0", None),
            (INTEL, "0000:00:02.0", None),
        ];
        let cards = cards.map(|(vendor, address, uuid)| Card {
            vendor,
            api: wgpu::Backend::Vulkan,
            pci_address: address.to_owned(),
            uuid: uuid.map(str::to_owned),
        });
        let variable = |name: &str| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| (*value).to_owned())
        };
        (0..cards.len())
            .filter(|at| withheld(&cards[*at], &cards, variable).is_none())
            .collect()
    }

    #[test]
    fn a_job_gets_only_the_cards_that_it_was_dealt() {
        const CUDA: &str = "CUDA_VISIBLE_DEVICES";
        assert_eq!(ours(&[]), [0, 1, 2, 3, 4]);
        assert_eq!(ours(&[(CUDA, "2"), ("SLURM_JOB_ID", "7")]), [0]);
        assert_eq!(ours(&[(CUDA, "2, 1")]), [0, 2]);
        assert_eq!(ours(&[(CUDA, "1,-1,2")]), [2]);
        assert_eq!(ours(&[(CUDA, "GPU-a1b2c3d4")]), [1]);
        assert_eq!(ours(&[("ROCR_VISIBLE_DEVICES", "0")]), [3]);
        assert_eq!(ours(&[("ZE_AFFINITY_MASK", "0"), (CUDA, "1")]), [2, 4]);
        for none in ["", "-1", "NoDevFiles", "10000", "MIG-a1b2c3d4"] {
            assert_eq!(ours(&[(CUDA, none)]), [0; 0], "{none}");
        }
        for job in JOB_VARIABLES {
            assert_eq!(ours(&[(job, "7")]), [0; 0], "{job}");
        }
    }
}
