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

/// An objective, and for each bin the offset from the first objective's phase to this one's.
type Term = (Arc<dyn Objective>, Arc<[Phasor]>);

pub(super) struct Sum(Vec<Term>);

impl Sum {
    pub(super) fn of(terms: Vec<Term>) -> Arc<dyn Objective> {
        match &terms[..] {
            [(only, _)] => only.clone(),
            _ => Arc::new(Self(terms)),
        }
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

/// Rows of blocks, with each bin's phase turned. They are put into `room` unless they stay as they are.
fn turned<'a>(
    points: &'a [Directions],
    phase_offsets: &[Phasor],
    room: &'a mut Vec<Directions>,
) -> &'a [Directions] {
    if phase_offsets.iter().all(|offset| *offset == Phasor::ONE) {
        return points;
    }
    points.clone_into(room);
    for (block, phase_offsets) in room.iter_mut().zip(phase_offsets.chunks(WIDTH).cycle()) {
        for (lane, offset) in phase_offsets.iter().enumerate() {
            block.set(lane, block.get(lane) * offset);
        }
    }
    room
}

fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += term);
}

impl Objective for Sum {
    fn value(&self, phases: &[Phasor]) -> f64 {
        value_by_lanes(self, phases)
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        expand_by_lanes(self, phases, gradient, curvature)
    }

    fn values_in_lanes(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        let mut scratch = SCRATCH.take();
        scratch.values.resize(values.len(), 0.0);
        values.fill(0.0);
        for (term, phase_offsets) in &self.0 {
            term.values_in_lanes(
                bins,
                turned(points, phase_offsets, &mut scratch.points),
                &mut scratch.values,
            );
            add(values, &scratch.values);
        }
        SCRATCH.set(scratch);
    }

    fn expand_in_lanes(&self, bins: usize, point: &[Directions], sums: Derivatives<'_>) -> f64 {
        let (mut value, row, mut scratch) = (0.0, WIDTH * blocks(bins), SCRATCH.take());
        sums.gradient.fill(Lanes::ZERO);
        sums.curvature.fill(Lanes::ZERO);
        for (term, phase_offsets) in &self.0 {
            let storage = &mut scratch.derivatives;
            storage.clear();
            storage.resize(Derivatives::size(bins, term.couples_bins()), Lanes::ZERO);
            value += term.expand_in_lanes(
                bins,
                turned(point, phase_offsets, &mut scratch.points),
                Derivatives::within(storage, bins),
            );
            let (slopes, curvature) = flat(storage).split_at(row);
            add(flat_mut(sums.gradient), slopes);
            if term.couples_bins() {
                add(flat_mut(sums.curvature), curvature);
            } else {
                let diagonal = flat_mut(sums.curvature).iter_mut().step_by(row + 1);
                diagonal
                    .zip(curvature)
                    .for_each(|(sum, entry)| *sum += entry);
            }
        }
        SCRATCH.set(scratch);
        value
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        let of_term = |(term, phase_offsets): &Term| {
            let turned = phases
                .iter()
                .zip(&**phase_offsets)
                .map(|(phase, offset)| phase * offset);
            term.refinement(&Vec::from_iter(turned))
        };
        self.0.iter().map(of_term).sum()
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        const STARTS: u32 = 24;
        let mut starts: Vec<Option<f64>> = vec![None; self.0[0].1.len()];
        for (term, phase_offsets) in &self.0 {
            for ((starts, found), offset) in starts
                .iter_mut()
                .zip(term.estimates())
                .zip(&**phase_offsets)
            {
                *starts = starts.or(found.map(|found| found.value - offset.arg()));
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
        self.0
            .iter()
            .map(|(term, _)| term.degrees_of_freedom())
            .sum()
    }
}
