//! The Poisson and binomial laws of a toy's counts, set up once for all toys of a hypothesis.
//!
//! Setting up a law costs more than drawing from it.

use crate::stats::splitting::SHARES;
use rand_distr::{Binomial, Distribution, Poisson};
use semilep_core::rng::Stream;
use std::sync::OnceLock;

/// The binomial laws of larger counts are set up for each draw.
const KEPT_COUNTS: u64 = 256;

/// Draws one share of a toy's counts.
pub(super) struct OfShare {
    share: f64,
    fresh: Vec<Option<Poisson<f64>>>,
    /// There is one law for each count from which events are removed.
    removed: Vec<Binomial>,
}

/// The laws for each share that the splitting replaces, and last for a whole toy. Each is made when first needed.
#[derive(Default)]
pub(crate) struct CountLaws([OnceLock<OfShare>; SHARES.len() + 1]);

impl CountLaws {
    /// `None` for any other share. The `means` must always be the same.
    pub(super) fn of(&self, means: &[f64], share: f64) -> Option<&OfShare> {
        let index = SHARES
            .iter()
            .chain(&[1.0])
            .position(|known| *known == share)?;
        let law = |mean: &f64| Poisson::new(share * mean).ok();
        Some(self.0[index].get_or_init(|| OfShare {
            share,
            fresh: means.iter().map(law).collect(),
            removed: Vec::from_iter((0..KEPT_COUNTS).flat_map(|count| Binomial::new(count, share))),
        }))
    }
}

impl OfShare {
    /// A Poisson number for the share of each mean.
    pub(super) fn fresh(&self, stream: &mut Stream) -> Vec<u64> {
        let draw =
            |law: &Option<Poisson<f64>>| law.as_ref().map_or(0, |law| law.sample(stream) as u64);
        self.fresh.iter().map(draw).collect()
    }

    /// How many of `count` events go, if each does with the probability of the share.
    #[inline]
    pub(super) fn removed(&self, count: u64, stream: &mut Stream) -> u64 {
        match self.removed.get(count as usize) {
            Some(law) => law.sample(stream),
            None => binomial(count, self.share, stream),
        }
    }
}

pub(super) fn binomial(count: u64, probability: f64, stream: &mut Stream) -> u64 {
    Binomial::new(count, probability).map_or(0, |law| law.sample(stream))
}
