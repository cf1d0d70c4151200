//! The mass bins of several published likelihoods side by side. Those with the same edges are one bin.

use super::binning::{Binning, Phasor};
use semilep_core::error::Result;
use semilep_data::published::Likelihood;

pub(crate) struct JoinedBins {
    /// In the channel of the first file.
    pub(crate) binning: Binning,
    /// For each bin of each wave set of each file: the joined bin, and what its phase has more than that bin's.
    pub(crate) links: Vec<(usize, Phasor)>,
}

/// What a `bin` shows for its model's δ₀.
fn model_delta0(binning: &Binning, bin: usize) -> Phasor {
    binning.model_phases()[bin] * Phasor::cis(binning.mean_delta1(bin))
}

impl JoinedBins {
    pub(crate) fn of(files: &[Likelihood]) -> Result<Self> {
        let channel = [("channel", files[0].model.channel().name())];
        let of_file = |file: &Likelihood| {
            Ok([&file.model, &file.model.with(&channel)?]
                .map(|model| Binning::new(model, &file.bins)))
        };
        let binnings: Vec<[Binning; 2]> = files.iter().map(of_file).collect::<Result<_>>()?;
        let mut bins = Vec::from_iter(
            binnings
                .iter()
                .flat_map(|[_, twin]| (0..twin.bins()).map(move |bin| (twin, bin))),
        );
        let range = |(binning, bin): &(&Binning, usize)| binning.ranges[*bin];
        bins.sort_by(|a, b| {
            (range(a).0.total_cmp(&range(b).0)).then(range(a).1.total_cmp(&range(b).1))
        });
        let is_same =
            |a: (f64, f64), b: (f64, f64)| (a.0 - b.0).abs().max((a.1 - b.1).abs()) < 1e-9;
        bins.dedup_by(|a, b| is_same(range(a), range(b)));
        let (binning, mut links) = (Binning::of_bins(&bins), Vec::new());
        for (file, [own, twin]) in files.iter().zip(&binnings) {
            for (bin, waves) in file
                .published
                .layout
                .wave_sets
                .iter()
                .flat_map(|set| set.bins.iter().enumerate())
            {
                let joined = binning
                    .ranges
                    .iter()
                    .position(|range| is_same(*range, own.ranges[bin]))
                    .unwrap_or(0);
                let of_channel = model_delta0(own, bin) * model_delta0(twin, bin).conj();
                let offset = semilep_core::math::angles::modulo_pi(
                    of_channel.arg() + binning.mean_delta1(joined) + waves.offset,
                );
                // Without its rounding, a single file is fitted exactly as its measurement was.
                links.push((
                    joined,
                    Phasor::cis(if offset.abs() < 1e-9 { 0.0 } else { offset }),
                ));
            }
        }
        Ok(Self { binning, links })
    }
}
