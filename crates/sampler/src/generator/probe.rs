//! Compares single trials with the f64 rate, within the error that any sound device may make.

use super::events::Generator;
use crate::plan::Plan;
use crate::plan::trial::trial_words;
use crate::plan::work::{Output, PROBE_WORDS, event_tiles};
use semilep_core::error::Result;
use semilep_core::events::Event;
use semilep_core::rng::{Purpose, key};
use std::f64::consts::PI;
use std::ops::Range;

/// WGSL, "Floating Point Accuracy": +, − and × may round either way, so each is off by up to one
/// unit in the last place (ULP); a division by 2.5 and a square root by 4.5.
const ULP: f64 = f32::EPSILON as f64;
/// Relative: the line shapes' cubics, the form factors' polynomials, and those of sinχ and cosχ.
const APPROXIMATIONS: f64 = 3e-6 + 1e-5 + 5e-7;
/// The longest chain of operations, that of the D wave's H_t, puts 120 ULP on an amplitude. Squaring
/// doubles them, and the lepton's weight, the phase space and the envelope add 35.
const ERROR_ANYWHERE: f64 = 2.0 * (APPROXIMATIONS + 120.0 * ULP) + 35.0 * ULP;
/// Relative: its upper limit is lowered by 5e-7, and 14 ULP lead from the mass table to mℓ²/q².
const Q2_ERROR: f64 = 5e-7 + 14.0 * ULP;
/// A compiler may turn (1 − c)(1 + c) into 1 − c², whose rounding then acts like a shift of c.
const COSINE_ERROR: f64 = 2.0 * ULP;

/// The largest error of an acceptance, to first order. The shifts of q² and the cosines matter only
/// near their limits, where the rate goes as a root of the distance.
fn allowed_error(plan: &Plan, event: &Event, cell: usize) -> f64 {
    let exact = plan.exact_acceptance(event, cell);
    let effect = |shifted: &dyn Fn(f64) -> Event| {
        let change = |sign| (plan.exact_acceptance(&shifted(sign), cell) - exact).abs();
        change(-1.0).max(change(1.0))
    };
    let cosine = |value: f64, sign: f64| (value + sign * COSINE_ERROR).clamp(-1.0, 1.0);
    ERROR_ANYWHERE
        + effect(&|sign| Event {
            q2: event.q2 * (1.0 + sign * Q2_ERROR),
            ..*event
        })
        + effect(&|sign| Event {
            cos_theta: cosine(event.cos_theta, sign),
            ..*event
        })
        + effect(&|sign| Event {
            cos_theta_l: cosine(event.cos_theta_l, sign),
            ..*event
        })
}

/// What the first attempts of some events show.
#[derive(Debug, Default)]
pub struct Probe {
    pub(super) wrong_words: usize,
    pub(super) largest_error: f64,
    /// The largest ratio of a trial's error to the error that is allowed there.
    pub(super) share_of_allowed: f64,
    /// The highest rate, as a share of the envelope.
    pub(super) highest: f64,
}

impl Probe {
    fn compare(&mut self, acceptance: f64, plan: &Plan, event: &Event, cell: usize) {
        let error = (acceptance - plan.exact_acceptance(event, cell)).abs();
        let error = if error.is_nan() { f64::INFINITY } else { error };
        self.largest_error = self.largest_error.max(error);
        // Only such an error can set a new record, and the allowed one takes seven rates.
        if error > self.share_of_allowed * ERROR_ANYWHERE {
            let allowed = allowed_error(plan, event, cell).max(ERROR_ANYWHERE);
            self.share_of_allowed = self.share_of_allowed.max(error / allowed);
        }
    }

    pub(super) fn of(generator: &Generator, range: Range<u64>) -> Result<Self> {
        let (key, plan) = (
            key(generator.seed, Purpose::Events),
            &generator.sampler.plan,
        );
        let (mut probe, mut indices) = (Self::default(), range.clone());
        generator
            .sampler
            .run(key, &Output::Probe, event_tiles(range), |batch| {
                let records = batch
                    .tiles
                    .iter()
                    .flat_map(|tile| batch.body(tile).chunks(PROBE_WORDS));
                for (record, index) in records.zip(&mut indices) {
                    let words = trial_words([index as u32, (index >> 32) as u32, 0], 0, key);
                    probe.wrong_words += record
                        .iter()
                        .zip(&words)
                        .filter(|(found, expected)| found != expected)
                        .count();
                    let number = |at: usize| f64::from(f32::from_bits(record[at]));
                    for image in 0..4 {
                        let event = Event {
                            m_dpi: plan.masses.mass(record[9]),
                            q2: number(10),
                            cos_theta: if image % 2 == 0 {
                                number(11)
                            } else {
                                -number(11)
                            },
                            cos_theta_l: number(12),
                            chi: if image < 2 {
                                number(13)
                            } else {
                                number(13) + PI
                            },
                        };
                        probe.compare(number(14 + image), plan, &event, record[8] as usize);
                    }
                    probe.highest = probe.highest.max((14..18).map(number).sum());
                }
                generator.engine().check_stop()
            })?;
        Ok(probe)
    }
}
