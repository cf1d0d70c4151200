//! What the distribution of the angles says about their conventions, whatever the phase is.
//!
//! Each test divides a sum by the root of its terms' squares. The tails of such a ratio are close to
//! Gaussian or lighter, for few events and for any weights (Efron, J. Am. Stat. Assoc. 64, 1278). No
//! alarm gives its test's value, from which the phase of a blinded sample could be read.

use crate::checks::{Alarm, Check};
use crate::ntuple::charges::CHARGE_TEST_FROM;
use crate::ntuple::names::CHARGE;
use semilep_core::events::{Event, Events};
use semilep_core::math::elementary::cos_sin;

/// In standard deviations. The two-sided probability is 1e-5, since a measurement has many sources.
pub(super) const FLIP_IN_ONE_SOURCE: f64 = 4.4;
/// For all data of a measurement together: 2e-4.
pub(crate) const FLIP_IN_ALL_DATA: f64 = 3.7;
/// For each of two samples, with opposite signs: 1e-6.
const MIRRORED_SAMPLES: f64 = 3.2;
/// These are one-sided, and for a sample that has no P wave at all: 5e-6 and 5e-5.
pub(crate) const REVERSAL_IN_ONE_SOURCE: f64 = 4.4;
pub(crate) const REVERSAL_IN_ALL_DATA: f64 = 3.9;
/// The P wave's term has a mean of 0.10 to 0.16 of its spread. Through a steep efficiency, the other
/// waves can add a little of either sign.
const LEAST_REVERSED_MEAN: f64 = 0.03;
/// Above this mass the S and the D wave's interference can imitate the P wave's term, in GeV.
const P_WAVE_UP_TO: f64 = 2.3;
/// Of each charge. The tests have long been decisive by then.
const MOST_EVENTS: u64 = 1 << 17;
/// No half of the circle holds less than 0.35 of the events, so it is empty by chance with 2e-6.
const EVENTS_FOR_EMPTY_HALF: u64 = 30;
/// Of sinχ and cosχ, for a π that was rounded.
const ROUNDING: f64 = 2e-3;

/// The sums of a function x of weighted events.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Moment {
    w: f64,
    wx: f64,
    ww: f64,
    wwx: f64,
    wwxx: f64,
}

impl Moment {
    fn add(&mut self, weight: f64, x: f64) {
        let square = weight * weight;
        self.absorb(&Self {
            w: weight,
            wx: weight * x,
            ww: square,
            wwx: square * x,
            wwxx: square * x * x,
        });
    }

    fn absorb(&mut self, other: &Self) {
        self.w += other.w;
        self.wx += other.wx;
        self.ww += other.ww;
        self.wwx += other.wwx;
        self.wwxx += other.wwxx;
    }

    fn mean(&self) -> f64 {
        self.wx / self.w
    }

    /// The mean's distance from zero, in standard deviations.
    fn significance(&self) -> f64 {
        self.wx / self.wwxx.sqrt()
    }

    /// Σ w² (x − centre)².
    fn scatter_about(&self, centre: f64) -> f64 {
        self.wwxx - 2.0 * centre * self.wwx + centre * centre * self.ww
    }
}

/// Σ w (q − q̄)(x − x̄) for the charges q and the term x that is odd in χ, with its variance.
#[derive(Clone, Copy, Debug, Default)]
struct ChargeDifference {
    sum: f64,
    variance: f64,
}

/// The sums of one source. Events of unknown charge count as ℓ⁻.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct AngleSums {
    events: [u64; 2],
    /// For each charge, whether sinχ was positive, sinχ negative, cosχ positive and cosχ negative.
    halves: [[bool; 4]; 2],
    /// sinθ sinθℓ sinχ for each charge.
    odd: [Moment; 2],
    /// √q² sin2θ sin2θℓ cosχ and sin2θ sinθℓ cosχ, up to factors. The P wave makes both positive.
    even: [Moment; 2],
    cos_lepton: Moment,
}

impl AngleSums {
    pub(super) fn add(&mut self, events: &Events) {
        let charges = events.column(CHARGE);
        if charges.is_none() && self.events[0] >= MOST_EVENTS {
            return;
        }
        for (row, (event, weight)) in events.weighted().enumerate() {
            let charge = usize::from(charges.is_some_and(|charges| charges[row] > 0.0));
            if self.events[charge] < MOST_EVENTS {
                self.add_event(&event, weight, charge);
            }
        }
    }

    fn add_event(&mut self, event: &Event, weight: f64, charge: usize) {
        let (cos_chi, sin_chi) = cos_sin(event.chi);
        self.events[charge] += 1;
        for (seen, part) in self.halves[charge]
            .iter_mut()
            .zip([sin_chi, -sin_chi, cos_chi, -cos_chi])
        {
            *seen |= part > ROUNDING;
        }
        let sines = ((1.0 - event.cos_theta.powi(2)) * (1.0 - event.cos_theta_l.powi(2))).sqrt();
        if event.m_dpi >= CHARGE_TEST_FROM {
            self.odd[charge].add(weight, sines * sin_chi);
        }
        if event.m_dpi < P_WAVE_UP_TO {
            let term = sines * event.cos_theta * cos_chi;
            self.even[0].add(weight, term * event.cos_theta_l * event.q2.max(0.0).sqrt());
            self.even[1].add(weight, term);
            self.cos_lepton.add(weight, event.cos_theta_l);
        }
    }

    /// Each charge is looked at alone, since the flip for ℓ⁺ fills the half that ℓ⁻ leaves empty.
    pub(super) fn half_circle(&self) -> Option<Alarm> {
        let is_half = [0, 1].map(|charge| self.halves[charge].contains(&false));
        let events: u64 = (0..2)
            .filter(|&charge| is_half[charge])
            .map(|charge| self.events[charge])
            .sum();
        (events >= EVENTS_FOR_EMPTY_HALF).then(|| {
            Check::ChiRange.alarm(
                "χ covers only half of the circle. An angle from an arc cosine or an arc tangent has lost a sign, and with it the phase",
            )
        })
    }

    fn odd_of_both_charges(&self) -> Moment {
        let [mut both, plus] = self.odd;
        both.absorb(&plus);
        both
    }

    fn charge_difference(&self) -> ChargeDifference {
        let ([minus, plus], both) = (self.odd, self.odd_of_both_charges());
        if minus.w <= 0.0 || plus.w <= 0.0 {
            return ChargeDifference::default();
        }
        let (centre, [of_minus, of_plus]) = (both.mean(), [plus.w / both.w, minus.w / both.w]);
        ChargeDifference {
            sum: of_minus * minus.wx - of_plus * plus.wx,
            variance: of_minus.powi(2) * minus.scatter_about(centre)
                + of_plus.powi(2) * plus.scatter_about(centre),
        }
    }

    pub(super) fn missed_flip(&self, threshold: f64) -> Option<Alarm> {
        missed_flip(&[self], threshold)
    }

    /// Whether two samples' odd terms have opposite signs. They share a phase, and so that sign.
    pub(crate) fn mirrors(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|sums| sums.odd_of_both_charges().significance());
        ours * theirs < 0.0 && ours.abs().min(theirs.abs()) > MIRRORED_SAMPLES
    }
}

/// Compares the charges within each of the `sources`, and adds up their differences.
pub(crate) fn missed_flip(sources: &[&AngleSums], threshold: f64) -> Option<Alarm> {
    let (mut sum, mut variance, mut charges) = (0.0, 0.0, [Moment::default(); 2]);
    for source in sources {
        let difference = source.charge_difference();
        if difference.variance > 0.0 {
            (sum, variance) = (sum + difference.sum, variance + difference.variance);
            charges
                .iter_mut()
                .zip(&source.odd)
                .for_each(|(all, more)| all.absorb(more));
        }
    }
    // In a large sample, a background that prefers one charge also makes the means differ, but less.
    let [minus, plus] = charges.map(|charge| charge.mean());
    let is_gross = (minus - plus).abs() > 0.5 * minus.abs().max(plus.abs());
    (is_gross && sum.abs() > threshold * variance.sqrt()).then(|| {
        Check::ChiFlip.alarm(
            "the sinχ terms of the two lepton charges disagree. That is the mark of a missed or doubled flip of χ for ℓ⁺, which cancels the phase",
        )
    })
}

/// The sign of the P wave's terms in cosχ follows from V − A, and no efficiency that is flat in χ turns it.
///
/// For `light_data`, a mean cosθℓ below zero adds to the evidence. It cannot stand alone, since an
/// efficiency, a background or a τ can cause it too.
pub(crate) fn reversed_angle(
    sources: &[&AngleSums],
    threshold: f64,
    light_data: bool,
) -> Option<Alarm> {
    const WITH_BACKWARD_LEPTONS: [f64; 2] = [2.5, 3.0];
    let pooled = |moment: fn(&AngleSums) -> &Moment| {
        let mut all = Moment::default();
        sources.iter().for_each(|source| all.absorb(moment(source)));
        all
    };
    let (with_lepton, without_lepton) =
        (pooled(|sums| &sums.even[0]), pooled(|sums| &sums.even[1]));
    let (reversal, backward) = (
        -with_lepton.significance(),
        -pooled(|sums| &sums.cos_lepton).significance(),
    );
    let is_confirmed =
        light_data && reversal > WITH_BACKWARD_LEPTONS[0] && backward > WITH_BACKWARD_LEPTONS[1];
    let is_large =
        -with_lepton.mean() > LEAST_REVERSED_MEAN * (with_lepton.wwxx / with_lepton.ww).sqrt();
    let cause = if without_lepton.significance() < -2.0 {
        "the P wave's terms in cosχ have the wrong sign, so cosθ is reversed or χ is off by π"
    } else {
        "the P wave's term in sin2θ sin2θℓ cosχ has the wrong sign, as when cosθℓ is reversed"
    };
    (is_large && (reversal > threshold || is_confirmed)).then(|| Check::ReversedAngle.alarm(cause))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;
    use semilep_core::rng::{Purpose, Stream};
    use std::f64::consts::TAU;

    /// It has a sinχ term as large as the default model's, and no P wave, which is the worst case.
    fn clean_sample(index: u64) -> AngleSums {
        let (mut random, mut sums) = (
            Stream::new(1, Purpose::Example, index),
            AngleSums::default(),
        );
        let events = 20.0 * 25_f64.powf(random.random());
        let share_of_plus = if index.is_multiple_of(2) { 0.5 } else { 0.1 };
        while ((sums.events[0] + sums.events[1]) as f64) < events {
            let event = Event {
                q2: random.random_range(0.0..10.0),
                m_dpi: 2.1,
                cos_theta: random.random_range(-1.0..1.0),
                cos_theta_l: random.random_range(-1.0..1.0),
                chi: random.random_range(0.0..TAU),
            };
            let sines =
                ((1.0 - event.cos_theta.powi(2)) * (1.0 - event.cos_theta_l.powi(2))).sqrt();
            // A third of the samples have heavy weights, and a third a flat sideband that is subtracted.
            let (weight, term) = match index % 3 {
                0 => (1.0, 0.65),
                1 => (random.random_range(0.02_f64..1.0).recip().sqrt(), 0.65),
                _ if random.random_bool(0.5) => (-0.5, 0.0),
                _ => (1.0, 0.33),
            };
            if 1.65 * random.random::<f64>() < 1.0 + term * sines * event.chi.sin() {
                sums.add_event(
                    &event,
                    weight,
                    usize::from(random.random_bool(share_of_plus)),
                );
            }
        }
        sums
    }

    /// Gaussian tails would give 30 alarms. The limit is 50, which leaves half of the promised one in
    /// 1,000 to the other checks.
    #[test]
    fn clean_samples_of_20_to_500_events_raise_few_alarms() {
        let raises_alarm = |index: &u64| {
            let sums = clean_sample(*index);
            let flip = sums
                .half_circle()
                .or_else(|| sums.missed_flip(FLIP_IN_ALL_DATA));
            flip.or_else(|| reversed_angle(&[&sums], REVERSAL_IN_ALL_DATA, true))
                .is_some()
        };
        let alarms = (0..100_000).filter(raises_alarm).count();
        println!("{alarms} of 100,000 clean samples raise an alarm");
        assert!((1..50).contains(&alarms), "{alarms}");
    }
}
