//! Signs that events are not of the channel and lepton that the analysis assumes.
//!
//! A plain table does not say what it holds, and the default model then applies.

use crate::checks::{Alarm, Check};
use crate::ntuple::{BELOW_TAU, EventSource, InputSummary};
use semilep_core::events::Events;
use semilep_physics::Model;
use semilep_physics::channel::{Channel, Lepton};
use semilep_physics::constants::{D_STAR_PLUS, D_STAR_ZERO};
use statrs::distribution::{Binomial, DiscreteCDF};

/// Half the width of the windows in GeV: about twice a detector's resolution in M(Dπ) − M(D).
const HALF_WINDOW: f64 = 1e-3;
/// `D+pi-` has several times more events here than at the D*⁺ mass.
const SIDEBAND: f64 = D_STAR_PLUS + 6e-3;
const EVENTS_FOR_EVIDENCE: u64 = 50;
/// A light lepton has 0.37 to 0.39 of its events there, and no efficiency takes half of that.
const LEAST_LIGHT_SHARE: f64 = 0.2;
/// A τ sample has fewer there, from resolution and background.
const MOST_TAU_SHARE: f64 = 0.05;
const FALSE_ALARMS: f64 = 1e-5;

#[derive(Default)]
pub(super) struct Mismatch {
    events: u64,
    in_peak: u64,
    in_neutral_peak: u64,
    in_sideband: u64,
    below_tau: u64,
}

impl Mismatch {
    pub(super) fn add(&mut self, events: &Events) {
        for event in events.iter() {
            self.events += 1;
            self.in_peak += u64::from((event.m_dpi - D_STAR_PLUS).abs() < HALF_WINDOW);
            self.in_neutral_peak += u64::from((event.m_dpi - D_STAR_ZERO).abs() < HALF_WINDOW);
            self.in_sideband += u64::from((event.m_dpi - SIDEBAND).abs() < HALF_WINDOW);
            self.below_tau += u64::from(event.q2 < BELOW_TAU);
        }
    }

    pub(super) fn wrong_channel(&self, model: &Model) -> Option<Alarm> {
        let (in_peak, peak, channels) = if self.in_peak >= self.in_neutral_peak {
            (self.in_peak, "D*+ peak at 2.010", "D0pi+ or D+pi0")
        } else {
            (self.in_neutral_peak, "D*0 peak at 2.007", "D0pi0")
        };
        let has_peak = in_peak > EVENTS_FOR_EVIDENCE + 3 * self.in_sideband;
        let reaches_sideband = model.mass_range().1 > SIDEBAND + HALF_WINDOW;
        (has_peak && reaches_sideband && model.channel() == Channel::DPlusPiMinus).then(|| {
            Check::WrongChannel.alarm(format!(
                "{in_peak} events lie in the {peak} GeV, which channel D+pi- does not have, unlike channel={channels}"
            ))
        })
    }

    /// There is no doubt if the `source` names its model, or if its own cut on q² took those events.
    pub(super) fn tau_lepton(
        &self,
        model: &Model,
        source: &EventSource,
        read: &InputSummary,
    ) -> Option<Alarm> {
        let chance = Binomial::new(LEAST_LIGHT_SHARE, self.events)
            .ok()?
            .cdf(self.below_tau);
        let lacks_low_q2 =
            chance < FALSE_ALARMS && (self.below_tau as f64) < MOST_TAU_SHARE * self.events as f64;
        let is_in_doubt = model.lepton() != Lepton::Tau
            && source.model().is_none()
            && (read.audit.cut_at_low_q2 as f64) < LEAST_LIGHT_SHARE * self.events as f64;
        (lacks_low_q2 && is_in_doubt).then(|| {
            Check::TauLepton.alarm(format!(
                "{} of {} events have q² below {BELOW_TAU} GeV², where a light lepton has a third. If the lepton is a τ, the phases would be wrong by about 50°",
                self.below_tau, self.events
            ))
        })
    }
}
