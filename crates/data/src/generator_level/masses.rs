//! The distribution of the Dπ mass, as a histogram whose bins are as narrow as the events allow.
//!
//! It follows the D* peak, which is 80 keV wide, and the sharp ends that generators give their resonances.
//! Masses are given by the root of their distance from threshold, whose cube is the volume of phase space.

use std::ops::Range;

/// The finest bins are 4 keV wide at the D* peak, and reach beyond the B's mass.
const FINEST: usize = 1 << 16;
const FINEST_WIDTH: f64 = 1.85 / FINEST as f64;
/// Neighbours are merged unless they hold more events than this, or their densities differ by so many σ.
const MOST_EVENTS: f64 = 800.0;
const SIGNIFICANT: f64 = 4.0;

/// Σw and Σw².
#[derive(Clone, Copy, Default)]
struct Sums(f64, f64);

pub(super) struct MassSums(Vec<Sums>);

struct Bin {
    finest: Range<usize>,
    sums: Sums,
}

impl Bin {
    fn roots(&self) -> [f64; 2] {
        [self.finest.start, self.finest.end].map(|edge| edge as f64 * FINEST_WIDTH)
    }

    fn volume(&self) -> f64 {
        let [low, high] = self.roots();
        high.powi(3) - low.powi(3)
    }

    fn merged(&self, next: &Self) -> Option<Self> {
        let sums = Sums(self.sums.0 + next.sums.0, self.sums.1 + next.sums.1);
        let finest = self.finest.start..next.finest.end;
        let merged = Self { finest, sums };
        let share = self.volume() / merged.volume();
        let excess = self.sums.0 - share * sums.0;
        let agree = excess.powi(2) <= SIGNIFICANT.powi(2) * share * (1.0 - share) * sums.1;
        (agree && sums.0.powi(2) <= MOST_EVENTS * sums.1).then_some(merged)
    }
}

impl MassSums {
    pub(super) fn new() -> Self {
        Self(vec![Sums::default(); FINEST])
    }

    pub(super) fn add(&mut self, root: f64, weight: f64) {
        let sums = &mut self.0[((root / FINEST_WIDTH) as usize).min(FINEST - 1)];
        *sums = Sums(sums.0 + weight, sums.1 + weight * weight);
    }

    fn push_bins(&self, finest: Range<usize>, bins: &mut Vec<Bin>) {
        if finest.len() == 1 {
            let sums = self.0[finest.start];
            return bins.push(Bin { finest, sums });
        }
        let (before, middle) = (bins.len(), finest.start.midpoint(finest.end));
        self.push_bins(finest.start..middle, bins);
        self.push_bins(middle..finest.end, bins);
        if let [lower, upper] = &bins[before..]
            && let Some(merged) = lower.merged(upper)
        {
            bins.splice(before.., [merged]);
        }
    }

    pub(super) fn histogram(&self) -> MassHistogram {
        let mut bins = Vec::new();
        self.push_bins(0..FINEST, &mut bins);
        let total = bins.iter().fold(Sums::default(), |all, bin| {
            Sums(all.0 + bin.sums.0, all.1 + bin.sums.1)
        });
        MassHistogram { bins, total }
    }
}

pub(super) struct MassHistogram {
    bins: Vec<Bin>,
    total: Sums,
}

impl MassHistogram {
    /// The probability density in 1/GeV: as found, and if a bin had half an event at least.
    pub(super) fn density(&self, root: f64) -> [f64; 2] {
        let finest = ((root / FINEST_WIDTH) as usize).min(FINEST - 1);
        let bin = &self.bins[self.bins.partition_point(|bin| bin.finest.end <= finest)];
        let least = 0.5 * self.total.1 / self.total.0;
        [0.0, least].map(|floor| bin.sums.0.max(floor) / self.total.0 * 1.5 * root / bin.volume())
    }

    /// The share of the events between two roots.
    pub(super) fn share(&self, [low, high]: [f64; 2]) -> f64 {
        let within = |bin: &Bin| {
            let [start, end] = bin.roots().map(|root| root.max(low).min(high));
            bin.sums.0 * (end.powi(3) - start.powi(3)) / bin.volume()
        };
        self.bins.iter().map(within).sum::<f64>() / self.total.0
    }

    /// The number of unweighted events that the sample is worth; zero unless its weights add up to more than that.
    pub(super) fn effective_events(&self) -> f64 {
        self.total.0.max(0.0).powi(2) / self.total.1.max(f64::MIN_POSITIVE)
    }
}
