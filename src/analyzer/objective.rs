//! The function that an analysis minimises, for a user's own minimiser or line shape.

use super::Analyzer;
use crate::analysis::estimator::PhaseObjective;
use crate::analysis::fitter::Fitter;
use crate::error::{Error, Result};
use crate::generator::Engine;
use crate::ntuple::EventSource;
use crate::physics::kinematics::Pole;

/// The χ² of a data set as a function of the S-wave phase, minimised over everything else.
///
/// For [`Method::Likelihood`](crate::Method) it is −2 ln L, up to a constant.
pub struct Objective {
    fitter: Fitter,
    of_phases: Box<dyn PhaseObjective>,
}

impl Analyzer {
    /// What [`Self::events`] minimises, without replicas, calibration or free couplings. Files that
    /// carry a model keep it.
    pub fn objective(&self, source: &EventSource, engine: &Engine) -> Result<Objective> {
        let model = source.model().cloned().unwrap_or_else(|| self.own_model());
        engine.install(|| {
            let (fitter, own, ..) = self.objective_of(source, &model, engine.observer())?;
            let (of_phases, _) = self.joined(own, &fitter, engine.observer())?;
            Ok(Objective { fitter, of_phases })
        })
    }
}

impl Objective {
    /// For the K matrix with g₁ = g₂ = 0 whose pole has this mass and width, in GeV.
    pub fn at_pole(&self, mass: f64, width: f64) -> Result<f64> {
        [mass, width]
            .iter()
            .all(|value| value.is_finite() && *value > 0.0)
            .then(|| self.fitter.phases_of_pole(Pole { mass, width }))
            .map(|phases| self.of_phases.value(&phases))
            .ok_or_else(|| {
                Error::input(format!(
                    "a pole needs a positive, finite mass and width, not {mass} and {width}"
                ))
            })
    }

    /// The masses in GeV at which [`Self::at_phase_shift`] needs δ₀: a few in each bin.
    pub fn masses(&self) -> Vec<f64> {
        self.fitter.estimator().weights().masses().collect()
    }

    /// For any line shape, given as δ₀ in degrees at each of [`Self::masses`]. It must not jump by
    /// 180° within a bin.
    pub fn at_phase_shift(&self, delta0_deg: &[f64]) -> Result<f64> {
        let weights = self.fitter.estimator().weights();
        let needed = weights.masses().count();
        if delta0_deg.len() != needed || delta0_deg.iter().any(|phase| !phase.is_finite()) {
            return Err(Error::input(format!(
                "the phase shift must be {needed} finite numbers, one for each mass"
            )));
        }
        Ok(self.of_phases.value(&weights.phases_of(delta0_deg)))
    }
}
