//! Weighted points of phase space: exact rules for integrals, and a pool from which toys are drawn.

use super::cell_sums::Cells;
use super::estimator::{Phasor, Simulator, Toy};
use super::waves::{Template, Waves, angles_of};
use crate::error::{Error, Result};
use crate::events::{Event, Events, MassBins, sign_cell};
use crate::math::quadrature::Rule;
use crate::physics::Model;
use num_complex::Complex64;
use rand_distr::weighted::WeightedAliasIndex;
use rand_distr::{Distribution, Poisson};
use statrs::function::erf::erf_inv;
use std::f64::consts::{SQRT_2, TAU};

/// Smooth integrals over this many points of a bin are good to about 1e-3.
const POOL_PER_BIN: usize = 1 << 14;
const LARGEST_POOL: usize = 1 << 19;
/// About 1 GB.
pub(crate) const MOST_EVENTS_PER_TOY: f64 = 1e7;

pub(super) fn check_toy_size(events: f64) -> Result<()> {
    if events > MOST_EVENTS_PER_TOY {
        return Err(Error::input(format!(
            "the toys of this method can hold {MOST_EVENTS_PER_TOY:e} events at most"
        )));
    }
    Ok(())
}

/// Numbers of points in cosθ, cosθℓ and χ.
pub(crate) type Orders = [usize; 3];
/// Integrates the rate exactly, the D wave included.
pub(crate) const FOR_RATE: Orders = [3, 2, 3];
/// Also with a factor of degree three in cosθ, five in cosθℓ and two in χ.
pub(crate) const FOR_MOMENTS: Orders = [4, 4, 5];

/// Visits the points of a product rule over a bin, each with its volume and its amplitudes.
///
/// Odd powers of a sine come with odd harmonics of χ and cancel, so the rest is a polynomial.
pub(crate) fn integrate(
    template: &Template,
    bin: usize,
    orders: Orders,
    mut visit: impl FnMut(&Event, f64, &[Waves; 2]),
) {
    let mut directions = Vec::new();
    let [hadron, lepton] = [orders[0], orders[1]].map(Rule::new);
    let chi_step = TAU / orders[2] as f64;
    for (cos_theta, first) in hadron.on(-1.0, 1.0) {
        for (cos_theta_l, second) in lepton.on(-1.0, 1.0) {
            directions.extend((0..orders[2]).map(|i| {
                let event = Event {
                    cos_theta,
                    cos_theta_l,
                    chi: chi_step * i as f64,
                    ..Event::default()
                };
                (event, angles_of(&event), first * second * chi_step)
            }));
        }
    }
    let (low, high) = template.masses(bin);
    for (m_dpi, mass_step) in template.model.mass_nodes(low, high) {
        for (q2, q2_step) in template.model.q2_nodes(m_dpi) {
            let hadronic = template.hadronic(bin, q2, m_dpi);
            for (event, angles, step) in &directions {
                visit(
                    &Event {
                        q2,
                        m_dpi,
                        ..*event
                    },
                    mass_step * q2_step * step,
                    &hadronic.waves(angles),
                );
            }
        }
    }
}

/// An event as it is observed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) event: Event,
    /// The phase space that it stands for, times the efficiency.
    pub(crate) volume: f64,
    /// The bin of its true mass, whose phase it carries.
    source: usize,
    /// Its share of the events is `steady` + Re(`turning` e^{iΔ}).
    steady: f64,
    turning: Complex64,
}

impl Point {
    pub(crate) fn share(&self, phases: &[Phasor]) -> f64 {
        (self.steady + (self.turning * phases[self.source]).re).max(0.0)
    }
}

/// Points that fill each mass bin, weighted as the model's events are for any phases of the bins.
///
/// Shares are numbers of observed events for each signal event of the model's mass range.
#[derive(Clone, Debug)]
pub(crate) struct Pool {
    pub(crate) bins: Vec<Vec<Point>>,
    /// The background's share of a point, over its volume.
    pub(crate) background_density: f64,
    pub(crate) model_phases: Vec<Phasor>,
}

/// The number of observed events in each sign cell, for each signal event of the model's mass range.
pub(crate) fn observed_cells(model: &Model, bins: &MassBins) -> Vec<Cells> {
    if model.detector().is_none() {
        return model.cell_probabilities(bins);
    }
    let pool = Pool::of_model(&Template::new(model, bins));
    pool.cells(&pool.model_phases)
}

/// Point `index` of Halton's sequence in the open unit cube.
fn halton<const N: usize>(index: usize, bases: [usize; N]) -> [f64; N] {
    bases.map(|base| {
        let (mut rest, mut scale, mut sum) = (index + 1, 1.0, 0.0);
        while rest > 0 {
            scale /= base as f64;
            sum += scale * (rest % base) as f64;
            rest /= base;
        }
        sum
    })
}

impl Pool {
    /// Quasi-random points, seen through the model's detector.
    pub(crate) fn of_model(template: &Template) -> Self {
        let (model, bins) = (&template.model, template.bins.len());
        let count = POOL_PER_BIN.min(LARGEST_POOL / bins);
        let threshold = model.channel().pair().threshold();
        let (first, last) = model.mass_range();
        let all_masses = (
            first.max(template.bins.edges()[0]),
            last.min(template.bins.edges()[bins]),
        );
        let mut pool = Self::empty(template);
        for bin in 0..bins {
            let (low, high) = template.masses(bin);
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
                let (observed, efficiency) = model.detector().map_or((truth, 1.0), |detector| {
                    let normal = halton(index, [13, 17, 19, 23, 29])
                        .map(|u| SQRT_2 * erf_inv(2.0 * u - 1.0));
                    (
                        detector.smeared(model, &truth, all_masses, normal),
                        detector.efficiency(model, &truth),
                    )
                });
                pool.add(template, &truth, observed, volume * efficiency);
            }
        }
        pool.normalised(
            template,
            model
                .detector()
                .map_or(0.0, |detector| detector.background_ratio()),
        )
    }

    /// A user's accepted events, each with the phase space that it stands for.
    pub(crate) fn of_accepted(
        template: &Template,
        events: impl Iterator<Item = (Event, f64)>,
    ) -> Self {
        let mut pool = Self::empty(template);
        let threshold = template.model.channel().pair().threshold();
        for (event, volume) in events {
            // The data end where the model's mass range does.
            let masses = template
                .bins
                .index(event.m_dpi)
                .map(|bin| template.masses(bin));
            if masses.is_some_and(|(low, high)| (low..=high).contains(&event.m_dpi.max(threshold)))
            {
                pool.add(template, &event, event, volume);
            }
        }
        pool.normalised(template, 0.0)
    }

    fn empty(template: &Template) -> Self {
        Self {
            bins: vec![Vec::new(); template.bins.len()],
            background_density: 0.0,
            model_phases: template.weights.model_phases().to_vec(),
        }
    }

    fn add(&mut self, template: &Template, truth: &Event, event: Event, volume: f64) {
        if let [Some(source), Some(bin)] =
            [truth.m_dpi, event.m_dpi].map(|mass| template.bins.index(mass))
        {
            let (steady, turning) = template.rate(&template.waves(source, truth));
            self.bins[bin].push(Point {
                event,
                volume,
                source,
                steady: steady * volume,
                turning: turning * volume,
            });
        }
    }

    /// The yields of the scenarios are of reconstructed signal, so an efficiency only moves events about.
    fn normalised(mut self, template: &Template, background_ratio: f64) -> Self {
        let (model, edges) = (&template.model, template.bins.edges());
        let (first, last) = model.mass_range();
        let waves =
            model.branching_fractions(first.max(edges[0]), last.min(edges[edges.len() - 1]));
        let signal = waves.iter().sum::<f64>() / model.branching_fraction();
        let total: f64 = self.yields(&self.model_phases).iter().sum();
        let volume: f64 = self.bins.iter().flatten().map(|point| point.volume).sum();
        if total > 0.0 {
            self.background_density = background_ratio * signal / volume;
            for point in self.bins.iter_mut().flatten() {
                point.steady =
                    point.steady * signal / total + self.background_density * point.volume;
                point.turning *= signal / total;
            }
        }
        self
    }

    pub(crate) fn yields(&self, phases: &[Phasor]) -> Vec<f64> {
        self.cells(phases)
            .iter()
            .map(|cells| cells.iter().sum())
            .collect()
    }

    pub(crate) fn cells(&self, phases: &[Phasor]) -> Vec<Cells> {
        let of_bin = |points: &Vec<Point>| {
            let mut cells = Cells::default();
            for point in points {
                cells[sign_cell(point.event.cos_theta_l, point.event.chi)] += point.share(phases);
            }
            cells
        };
        self.bins.iter().map(of_bin).collect()
    }

    /// Of the model's events with cosθ ≥ 0, in each bin.
    pub(crate) fn forward_shares(&self) -> impl Iterator<Item = f64> {
        self.bins.iter().map(|points| {
            let forward = points.iter().filter(|point| point.event.cos_theta >= 0.0);
            forward.map(|point| point.share(&self.model_phases)).sum()
        })
    }

    /// Draws a Poisson number of events of mean `yields` in each bin.
    pub(crate) fn simulator(&self, phases: &[Phasor], yields: &[f64]) -> Result<Simulator<'_>> {
        check_toy_size(yields.iter().sum())?;
        let mut bins = Vec::new();
        for (points, mean) in self.bins.iter().zip(yields) {
            let shares = points.iter().map(|point| point.share(phases)).collect();
            if let (Ok(count), Ok(pick)) = (Poisson::new(*mean), WeightedAliasIndex::new(shares)) {
                bins.push((points, count, pick));
            }
        }
        Ok(Box::new(move |stream| {
            let mut events = Vec::new();
            for (points, count, pick) in &bins {
                let count = count.sample(stream) as usize;
                // Picking apart from loading lets many cache misses overlap.
                let picks: Vec<usize> = pick.sample_iter(&mut *stream).take(count).collect();
                events.extend(picks.iter().map(|index| points[*index].event));
            }
            Toy::Events(Events::from_iter(events))
        }))
    }
}
