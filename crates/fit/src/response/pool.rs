//! Weighted points of phase space as a detector sees them, from which toys are drawn.

use super::amplitudes::Amplitudes;
use super::binning::Phasor;
use super::waves::{Parameters, rates_at};
use rand::RngExt;
use rand_distr::StandardNormal;
use semilep_core::events::{Event, sign_cell};
use semilep_core::math::quadrature::halton;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::samples::cell_sums::Cells;
use statrs::function::erf::erf_inv;
use std::array::from_fn;
use std::f64::consts::{SQRT_2, TAU};

#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// The event as it is observed.
    pub event: Event,
    pub truth: Event,
    /// The phase space that it stands for, times the efficiency.
    pub(crate) volume: f64,
    /// Its share as an event of the detector's feed-down, which has no volume.
    pub(crate) feed_down: f64,
}

/// For each point of each bin, its observed events for each signal event of the model's mass range.
pub(crate) type Shares = Vec<Vec<f64>>;

#[derive(Clone, Debug)]
pub(crate) struct Pool {
    /// The points, by the bin of their observed mass.
    pub(crate) bins: Vec<Vec<Point>>,
    pub(crate) model_shares: Shares,
    /// The background's share of a point, over its volume.
    pub(crate) background_density: f64,
    /// What the model's waves, without their interference, add up to in each bin of true mass.
    sizes: Vec<f64>,
}

impl Pool {
    /// `count` quasi-random points in each bin, seen through the model's detector.
    pub(crate) fn of_model(amplitudes: &Amplitudes, phases: &[Phasor], count: usize) -> Self {
        let (model, bins) = (&amplitudes.model, amplitudes.bins.len());
        let threshold = model.channel().pair().threshold();
        let (first, last) = model.mass_range();
        let all_masses = (
            first.max(amplitudes.bins.edges()[0]),
            last.min(amplitudes.bins.edges()[bins]),
        );
        let mut points = vec![Vec::new(); bins];
        for bin in 0..bins {
            let (low, high) = amplitudes.masses(bin);
            if low.max(first) >= high.min(last) {
                continue;
            }
            let [start, end] = [low, high].map(|mass| (mass - threshold).sqrt());
            for index in bin * count..(bin + 1) * count {
                let [chi, cos_theta, cos_l, q2, mass] = halton(index, [2, 3, 5, 7, 11]);
                let root = start + (end - start) * mass;
                let m_dpi = threshold + root * root;
                let (lowest, highest) = model.q2_range(m_dpi);
                let truth = Event {
                    q2: lowest + (highest - lowest) * q2,
                    m_dpi,
                    cos_theta: 2.0 * cos_theta - 1.0,
                    cos_theta_l: 2.0 * cos_l - 1.0,
                    chi: TAU * chi,
                };
                let volume = 2.0 * root * (end - start) * (highest - lowest) / count as f64;
                let (event, efficiency) = model.detector().map_or((truth, 1.0), |detector| {
                    let normal = halton(index, [13, 17, 19, 23, 29])
                        .map(|u| SQRT_2 * erf_inv(2.0 * u - 1.0));
                    (
                        detector.smeared(model, &truth, all_masses, normal),
                        detector.efficiency(model, &truth),
                    )
                });
                if let Some(observed_bin) = amplitudes.bins.index(event.m_dpi) {
                    points[observed_bin].push(Point {
                        event,
                        truth,
                        volume: volume * efficiency,
                        feed_down: 0.0,
                    });
                }
            }
        }
        add_feed_down(amplitudes, count, all_masses, &mut points);
        Self::new(amplitudes, phases, points)
    }

    /// `phases` are the model's. The yields of the scenarios are of reconstructed signal, so an
    /// efficiency only moves events about.
    pub(crate) fn new(amplitudes: &Amplitudes, phases: &[Phasor], bins: Vec<Vec<Point>>) -> Self {
        let (model, edges) = (&amplitudes.model, amplitudes.bins.edges());
        let (first, last) = model.mass_range();
        let waves =
            model.branching_fractions(first.max(edges[0]), last.min(edges[edges.len() - 1]));
        let signal = waves.iter().sum::<f64>() / model.branching_fraction();
        let mut pool = Self {
            bins,
            model_shares: Vec::new(),
            background_density: 0.0,
            sizes: Vec::new(),
        };
        let waves: Vec<_> = phases
            .iter()
            .map(|phase| amplitudes.of_model(*phase))
            .collect();
        let (rates, sizes) = pool.rates(amplitudes, &waves);
        let total: f64 = rates.iter().flatten().map(|(_, rate)| rate.max(0.0)).sum();
        let volume: f64 = pool.bins.iter().flatten().map(|point| point.volume).sum();
        let scale = if total > 0.0 { signal / total } else { 0.0 };
        if let Some(detector) = model.detector().filter(|_| total > 0.0) {
            let [flat, feed_down] = detector.background_ratios().map(|ratio| ratio * signal);
            pool.background_density = flat / volume;
            let drawn: f64 = pool
                .bins
                .iter()
                .flatten()
                .map(|point| point.feed_down)
                .sum();
            let points = pool
                .bins
                .iter_mut()
                .flatten()
                .filter(|point| point.feed_down > 0.0);
            points.for_each(|point| point.feed_down *= feed_down / drawn);
        }
        pool.sizes = sizes.iter().map(|size| size * scale).collect();
        pool.model_shares = pool.normalised(rates, &sizes);
        pool
    }

    /// Each point's bin of true mass and its rate times its volume, and each such bin's size.
    fn rates(
        &self,
        amplitudes: &Amplitudes,
        waves: &[Parameters],
    ) -> (Vec<Vec<(usize, f64)>>, Vec<f64>) {
        let (rates, mut sizes): (Vec<_>, Vec<f64>) =
            waves.iter().map(|x| (rates_at(x), 0.0)).unzip();
        let mut of_point = |point: &Point| {
            let bin = amplitudes.nearest_bin(point.truth.m_dpi);
            let [whole, apart] = rates[bin](&amplitudes.waves(bin, &point.truth));
            sizes[bin] += apart * point.volume;
            (bin, whole * point.volume)
        };
        let all = self
            .bins
            .iter()
            .map(|points| points.iter().map(&mut of_point).collect())
            .collect();
        (all, sizes)
    }

    fn normalised(&self, rates: Vec<Vec<(usize, f64)>>, sizes: &[f64]) -> Shares {
        let share = |((bin, rate), point): ((usize, f64), &Point)| {
            (rate * self.sizes[bin] / sizes[bin]
                + self.background_density * point.volume
                + point.feed_down)
                .max(0.0)
        };
        let of_bin =
            |(rates, points): (Vec<_>, _)| rates.into_iter().zip(points).map(share).collect();
        rates.into_iter().zip(&self.bins).map(of_bin).collect()
    }

    /// The points' shares for other `waves` in each bin. The bins keep the model's proportions.
    pub(crate) fn shares(&self, amplitudes: &Amplitudes, waves: &[Parameters]) -> Shares {
        let (rates, sizes) = self.rates(amplitudes, waves);
        self.normalised(rates, &sizes)
    }

    /// Each bin's points with their `shares`.
    pub(crate) fn with<'a>(
        &'a self,
        shares: &'a Shares,
    ) -> impl Iterator<Item = impl Iterator<Item = (&'a Event, f64)>> {
        let of_bin = |(points, shares): (&'a Vec<Point>, &'a Vec<f64>)| {
            points
                .iter()
                .map(|point| &point.event)
                .zip(shares.iter().copied())
        };
        self.bins.iter().zip(shares).map(of_bin)
    }

    pub(crate) fn cells(&self, shares: &Shares) -> Vec<Cells> {
        self.with(shares).map(cells_of).collect()
    }
}

/// Tries four times `count` events, of which about half fall within the usual bins.
fn add_feed_down(
    amplitudes: &Amplitudes,
    count: usize,
    (low, high): (f64, f64),
    points: &mut [Vec<Point>],
) {
    let model = &amplitudes.model;
    let Some(detector) = model
        .detector()
        .filter(|detector| detector.background_ratios()[1] > 0.0)
    else {
        return;
    };
    let mut stream = Stream::new(0, Purpose::FeedDown, 0);
    for _ in 0..4 * count {
        let truth = model.feed_down_event(&mut stream);
        let event = detector.smeared(
            model,
            &truth,
            (low, high),
            from_fn(|_| stream.sample(StandardNormal)),
        );
        if let Some(bin) = amplitudes
            .bins
            .index(event.m_dpi)
            .filter(|_| (low..high).contains(&truth.m_dpi))
        {
            points[bin].push(Point {
                event,
                truth,
                volume: 0.0,
                feed_down: detector.efficiency(model, &truth),
            });
        }
    }
}

pub(super) fn cells_of<'a>(events: impl Iterator<Item = (&'a Event, f64)>) -> Cells {
    let mut cells = Cells::default();
    events.for_each(|(event, weight)| cells[sign_cell(event.cos_theta_l, event.chi)] += weight);
    cells
}
