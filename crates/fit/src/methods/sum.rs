//! Several samples together: the sum of their objectives, with one δ₀(M).

use super::directions::{Derivatives, Directions, blocks};
use super::objective::{ByAngles, Objective, PhaseEstimate, expand_by_lanes, value_by_lanes};
use crate::response::binning::Phasor;
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use semilep_core::math::lanes::{Lanes, WIDTH, flat, flat_mut};
use std::cell::Cell;
use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

/// A phase of a term is that of this `bin` of the sum, times the `offset`.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) bin: usize,
    pub(super) offset: Phasor,
}

/// An objective, with a link for each of its phases. A fit of two channels has two for each bin.
#[derive(Clone)]
pub(super) struct Term {
    pub(super) objective: Arc<dyn Objective>,
    pub(super) links: Arc<[Link]>,
}

/// The phases of a term, for those of the sum.
pub(super) fn linked(links: &[Link], phases: &[Phasor]) -> Vec<Phasor> {
    Vec::from_iter(links.iter().map(|link| phases[link.bin] * link.offset))
}

impl Term {
    fn has_phases_of(&self, bins: usize) -> bool {
        let is_plain = |(bin, link): (usize, &Link)| link.bin == bin && link.offset == Phasor::ONE;
        self.links.len() == bins && self.links.iter().enumerate().all(is_plain)
    }

    /// Its own points for those of a sum of so many `bins`. They are put into `room` unless they are the same.
    fn points<'a>(
        &self,
        bins: usize,
        points: &'a [Directions],
        room: &'a mut Vec<Directions>,
    ) -> &'a [Directions] {
        if self.has_phases_of(bins) {
            return points;
        }
        room.clear();
        for point in points.chunks(blocks(bins)) {
            for links in self.links.chunks(WIDTH) {
                let mut block = point[0];
                for (lane, link) in links.iter().enumerate() {
                    block.set(
                        lane,
                        point[link.bin / WIDTH].get(link.bin % WIDTH) * link.offset,
                    );
                }
                room.push(block);
            }
        }
        room
    }
}

pub(super) struct Sum {
    bins: usize,
    terms: Vec<Term>,
}

impl Sum {
    pub(super) fn of(bins: usize, terms: Vec<Term>) -> Arc<dyn Objective> {
        match &terms[..] {
            [only] if only.has_phases_of(bins) => only.objective.clone(),
            _ => Arc::new(Self { bins, terms }),
        }
    }

    fn add_up(
        &self,
        of_term: fn(&(dyn Objective + 'static), usize, &[Directions], &mut [f64]),
        bins: usize,
        points: &[Directions],
        values: &mut [f64],
    ) {
        let mut scratch = SCRATCH.take();
        scratch.values.resize(values.len(), 0.0);
        values.fill(0.0);
        for term in &self.terms {
            let points = term.points(bins, points, &mut scratch.points);
            of_term(
                &*term.objective,
                term.links.len(),
                points,
                &mut scratch.values,
            );
            values
                .iter_mut()
                .zip(&scratch.values)
                .for_each(|(sum, value)| *sum += value);
        }
        SCRATCH.set(scratch);
    }
}

/// Room for one term's points and results.
#[derive(Default)]
struct Scratch {
    points: Vec<Directions>,
    values: Vec<f64>,
    derivatives: Vec<Lanes>,
}

thread_local! {
    /// To allocate it for each evaluation would take as long as the evaluation.
    static SCRATCH: Cell<Scratch> = Cell::default();
}

impl Objective for Sum {
    fn value(&self, phases: &[Phasor]) -> f64 {
        value_by_lanes(self, phases)
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        expand_by_lanes(self, phases, gradient, curvature)
    }

    fn values_in_lanes(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        self.add_up(Objective::values_in_lanes, bins, points, values);
    }

    fn rough_values(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        self.add_up(Objective::rough_values, bins, points, values);
    }

    fn expand_in_lanes(&self, bins: usize, point: &[Directions], sums: Derivatives<'_>) -> f64 {
        let (mut value, row, mut scratch) = (0.0, WIDTH * blocks(bins), SCRATCH.take());
        let (gradient, curvature) = (flat_mut(sums.gradient), flat_mut(sums.curvature));
        gradient.fill(0.0);
        curvature.fill(0.0);
        for term in &self.terms {
            let (storage, count, is_coupled) = (
                &mut scratch.derivatives,
                term.links.len(),
                term.objective.couples_bins(),
            );
            storage.clear();
            storage.resize(Derivatives::size(count, is_coupled), Lanes::ZERO);
            let point = term.points(bins, point, &mut scratch.points);
            value +=
                term.objective
                    .expand_in_lanes(count, point, Derivatives::within(storage, count));
            let (slopes, rows) = flat(storage).split_at(WIDTH * blocks(count));
            for (at, link) in term.links.iter().enumerate() {
                gradient[link.bin] += slopes[at];
                let sums = &mut curvature[link.bin * row..];
                if is_coupled {
                    let entries = term.links.iter().zip(&rows[at * slopes.len()..]);
                    entries.for_each(|(other, entry)| sums[other.bin] += entry);
                } else {
                    sums[link.bin] += rows[at];
                }
            }
        }
        SCRATCH.set(scratch);
        value
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        let of_term = |term: &Term| term.objective.refinement(&linked(&term.links, phases));
        self.terms.iter().map(of_term).sum()
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        const STARTS: u32 = 24;
        let mut starts: Vec<Option<f64>> = vec![None; self.bins];
        for term in &self.terms {
            for (link, found) in term.links.iter().zip(term.objective.estimates()) {
                starts[link.bin] =
                    starts[link.bin].or(found.map(|found| found.value - link.offset.arg()));
            }
        }
        let cost = ByAngles(self);
        let mut start: Vec<f64> = starts.iter().map(|phase| phase.unwrap_or(0.0)).collect();
        let mut minimiser = Minimiser::new(start.len());
        for (bin, phase) in starts.iter().enumerate() {
            let Some(phase) = phase else {
                minimiser = minimiser.fixed(bin, 0.0);
                continue;
            };
            let mut best = (f64::INFINITY, *phase);
            for step in 0..STARTS {
                start[bin] = phase + PI * f64::from(step) / f64::from(STARTS);
                let value = cost.value(&start);
                if value < best.0 {
                    best = (value, start[bin]);
                }
            }
            start[bin] = best.1;
        }
        let best = minimiser.minimise(&cost, &start);
        let estimate = |bin: usize| {
            let (value, interval) = (best.x[bin], minimiser.minos(&cost, &best, bin, 1.0));
            let [below, above] = [interval.lower, interval.upper]
                .map(|end| end.map_or(FRAC_PI_2, |end| (end - value).abs().min(FRAC_PI_2)));
            PhaseEstimate {
                value,
                error: 0.5 * (below + above),
            }
        };
        starts
            .iter()
            .enumerate()
            .map(|(bin, phase)| phase.map(|_| estimate(bin)))
            .collect()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        self.terms
            .iter()
            .map(|term| term.objective.degrees_of_freedom())
            .sum()
    }
}
