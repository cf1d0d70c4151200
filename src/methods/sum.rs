//! Several samples together: the sum of their objectives, with one δ₀(M).

use super::objective::{ByAngles, Objective, PhaseEstimate};
use crate::response::binning::Phasor;
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimiser;
use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

/// An objective, and what turns the first one's phases into its own.
type Term = (Arc<dyn Objective>, Arc<[Phasor]>);

pub(super) struct Sum(Vec<Term>);

impl Sum {
    pub(super) fn of(terms: Vec<Term>) -> Arc<dyn Objective> {
        match &terms[..] {
            [(only, _)] => only.clone(),
            _ => Arc::new(Self(terms)),
        }
    }

    fn at<'a>(
        &'a self,
        phases: &'a [Phasor],
    ) -> impl Iterator<Item = (&'a dyn Objective, Vec<Phasor>)> {
        let turned = |turns: &[Phasor]| {
            phases
                .iter()
                .zip(turns)
                .map(|(phase, turn)| phase * turn)
                .collect()
        };
        self.0
            .iter()
            .map(move |(term, turns)| (&**term, turned(turns)))
    }
}

impl Objective for Sum {
    fn value(&self, phases: &[Phasor]) -> f64 {
        self.at(phases)
            .map(|(term, phases)| term.value(&phases))
            .sum()
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let (bins, mut value) = (phases.len(), 0.0);
        gradient.fill(0.0);
        curvature.fill(0.0);
        for (part, phases) in self.at(phases) {
            let (entries, stride) = if part.couples_bins() {
                (bins * bins, 1)
            } else {
                (bins, bins + 1)
            };
            let (mut slopes, mut bends) = (vec![0.0; bins], vec![0.0; entries]);
            value += part.expand(&phases, &mut slopes, &mut bends);
            gradient
                .iter_mut()
                .zip(slopes)
                .for_each(|(sum, slope)| *sum += slope);
            curvature
                .iter_mut()
                .step_by(stride)
                .zip(bends)
                .for_each(|(sum, bend)| *sum += bend);
        }
        value
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        self.at(phases)
            .map(|(term, phases)| term.refinement(&phases))
            .sum()
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        const STARTS: u32 = 24;
        let mut own: Vec<Option<f64>> = vec![None; self.0[0].1.len()];
        for (term, turns) in &self.0 {
            for ((own, found), turn) in own.iter_mut().zip(term.estimates()).zip(&**turns) {
                *own = own.or(found.map(|found| found.value - turn.arg()));
            }
        }
        let cost = ByAngles(self);
        let mut start: Vec<f64> = own.iter().map(|phase| phase.unwrap_or(0.0)).collect();
        let mut minimiser = Minimiser::new(start.len());
        for (bin, phase) in own.iter().enumerate() {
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
        own.iter()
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
