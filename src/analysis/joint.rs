//! The two channels together: the sum of their objectives, with one δ₀(M).

use super::estimator::{PhaseEstimate, PhaseObjective, Phasor};
use super::likelihood::LikelihoodReport;
use crate::math::minimiser::Minimiser;
use crate::ntuple::InputSummary;
use serde::Serialize;
use std::f64::consts::{FRAC_PI_2, PI};
use std::fmt;

/// What the second channel of a joint fit brought.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct SecondChannel {
    pub(crate) channel: &'static str,
    /// Within the mass bins.
    pub(crate) effective_events: f64,
    pub(crate) input: InputSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) likelihood: Option<LikelihoodReport>,
}

impl SecondChannel {
    pub(crate) fn summary(&self) -> String {
        format!(
            "Joint fit with {}, worth {:.0} events. δ₀ and all that follows use both channels; the asymmetries and pairs only the first.",
            self.channel, self.effective_events
        )
    }
}

impl fmt::Display for SecondChannel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.summary())?;
        self.likelihood
            .as_ref()
            .map_or(Ok(()), |report| write!(out, "{report}"))
    }
}

/// A function of the phases that the first channel's bins show.
pub(crate) struct Joint {
    first: Box<dyn PhaseObjective>,
    second: Box<dyn PhaseObjective>,
    /// From each bin's phase in the first channel to that in the second.
    turns: Vec<Phasor>,
}

impl Joint {
    pub(crate) fn new(
        first: Box<dyn PhaseObjective>,
        second: Box<dyn PhaseObjective>,
        turns: Vec<Phasor>,
    ) -> Self {
        Self {
            first,
            second,
            turns,
        }
    }

    fn turned(&self, phases: &[Phasor]) -> Vec<Phasor> {
        phases
            .iter()
            .zip(&self.turns)
            .map(|(phase, turn)| phase * turn)
            .collect()
    }
}

impl PhaseObjective for Joint {
    fn value(&self, phases: &[Phasor]) -> f64 {
        self.first.value(phases) + self.second.value(&self.turned(phases))
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let (bins, mut value) = (phases.len(), 0.0);
        gradient.fill(0.0);
        curvature.fill(0.0);
        for (part, phases) in [(&self.first, phases), (&self.second, &self.turned(phases))] {
            let (entries, stride) = if part.couples_bins() {
                (bins * bins, 1)
            } else {
                (bins, bins + 1)
            };
            let (mut slopes, mut bends) = (vec![0.0; bins], vec![0.0; entries]);
            value += part.expand(phases, &mut slopes, &mut bends);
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
        self.first.refinement(phases) + self.second.refinement(&self.turned(phases))
    }

    fn couples_bins(&self) -> bool {
        true
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        const STARTS: u32 = 24;
        let own = self
            .first
            .estimates()
            .into_iter()
            .zip(self.second.estimates())
            .zip(&self.turns);
        let own: Vec<Option<f64>> = own
            .map(|((first, second), turn)| {
                first
                    .map(|own| own.value)
                    .or(second.map(|own| own.value - turn.arg()))
            })
            .collect();
        let cost = AsCost(self);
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
                let value = self.value(&phasors(&start));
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
        Some(self.first.degrees_of_freedom()? + self.second.degrees_of_freedom()?)
    }

    fn likelihood_report(&self) -> Option<LikelihoodReport> {
        self.first.likelihood_report()
    }
}

fn phasors(angles: &[f64]) -> Vec<Phasor> {
    angles.iter().copied().map(Phasor::cis).collect()
}

struct AsCost<'a>(&'a Joint);

impl crate::math::cost::Cost for AsCost<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.0.value(&phasors(x))
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        self.0.expand(&phasors(x), gradient, curvature)
    }
}
