//! Signs that events are not of the channel and lepton that the analysis assumes.
//!
//! A plain table does not say what it holds, and the default model then applies.

use crate::error::{Error, Result};
use crate::events::Events;
use crate::observer::Observer;
use crate::physics::Model;
use crate::physics::channel::{Channel, Lepton};
use crate::physics::constants::{D_STAR_PLUS, D_STAR_ZERO, TAU};

/// Half the width of the windows in GeV: about twice a detector's resolution in M(Dπ) − M(D).
const HALF_WINDOW: f64 = 1e-3;
/// `D+pi-` has several times more events here than at the D*⁺ mass.
const SIDEBAND: f64 = D_STAR_PLUS + 6e-3;
const EVENTS_FOR_EVIDENCE: u64 = 50;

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
            self.below_tau += u64::from(event.q2 < 0.99 * TAU * TAU);
        }
    }

    pub(super) fn check(&self, model: &Model, observer: &dyn Observer) -> Result<()> {
        let (in_peak, peak, channels) = if self.in_peak >= self.in_neutral_peak {
            (self.in_peak, "D*+ peak at 2.010", "D0pi+ or D+pi0")
        } else {
            (self.in_neutral_peak, "D*0 peak at 2.007", "D0pi0")
        };
        let has_peak = in_peak > EVENTS_FOR_EVIDENCE + 3 * self.in_sideband;
        let reaches_sideband = model.mass_range().1 > SIDEBAND + HALF_WINDOW;
        if has_peak && reaches_sideband && model.channel() == Channel::DPlusPiMinus {
            return Err(Error::input(format!(
                "{in_peak} events lie in the {peak} GeV, which channel D+pi- does not have; use the model key channel={channels}, and never pool channels"
            )));
        }
        if self.events >= EVENTS_FOR_EVIDENCE
            && self.below_tau == 0
            && model.lepton() != Lepton::Tau
        {
            observer.warning(
                "no event has q² below the squared τ mass; if the lepton is a τ, these phases are wrong by about 50°",
            );
        }
        Ok(())
    }
}
