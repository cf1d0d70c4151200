//! The function that an analysis minimises, for a user's own minimiser or line shape.

use super::builder::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_data::ntuple::EventSource;
use semilep_data::samples::DataInput;
use semilep_fit::analysis::{Fitter, checks};
use semilep_fit::methods::objective;
use semilep_fit::response::binning::Phasor;
use semilep_physics::kinematics::Pole;
use semilep_sampler::generator::Engine;
use std::sync::Arc;

/// The χ² of a data set as a function of the S-wave phase, minimised over everything else.
///
/// For [`Method::Likelihood`](crate::Method) it is −2 ln L, up to a constant.
pub struct Objective {
    fitter: Fitter,
    of_phases: Arc<dyn objective::Objective>,
}

impl Analyzer {
    /// What [`Self::events`] minimises. Files that carry a model keep it.
    pub fn objective(&self, source: &EventSource, engine: &Engine) -> Result<Objective> {
        self.with_data(DataInput::Events(source.clone()))?
            .objective_of_samples(engine)
    }

    /// The same for an analyzer whose samples have their data.
    #[doc(hidden)]
    pub fn objective_of_samples(&self, engine: &Engine) -> Result<Objective> {
        let mut resolved = self.spec.resolve()?;
        resolved.settings = resolved.settings.without_calibration();
        let experiment = resolved.experiment(&resolved.variations()?, engine)?;
        engine.install(|| {
            checks::without_analysis(&experiment, &resolved.settings.allow, engine.observer())
        })?;
        let fitter = Fitter::new(
            &resolved.settings,
            &experiment.first().sample.model,
            experiment.binning(),
        )?;
        Ok(Objective {
            fitter,
            of_phases: experiment.observed,
        })
    }
}

impl Objective {
    /// For the best fit of the analyzer's form whose pole has this mass and width, in GeV.
    pub fn at_pole(&self, mass: f64, width: f64) -> Result<f64> {
        if ![mass, width]
            .iter()
            .all(|value| value.is_finite() && *value > 0.0)
        {
            return Err(Error::input(format!(
                "a pole needs a positive, finite mass and width, not {mass} and {width}"
            )));
        }
        let (fitter, point) = (
            &self.fitter.pole,
            self.fitter.pole.point_of(Pole { mass, width }),
        );
        Ok(self.at(&fitter.fit(&*self.of_phases).held_at(point).0))
    }

    fn at(&self, phases: &[Phasor]) -> f64 {
        self.of_phases.value(phases) + self.of_phases.refinement(phases)
    }

    /// The masses in GeV at which [`Self::at_phase_shift`] needs δ₀: a few in each bin.
    pub fn masses(&self) -> Vec<f64> {
        self.fitter.binning.masses().collect()
    }

    /// For any line shape, given as δ₀ in degrees at each of [`Self::masses`]. It must not jump by
    /// 180° within a bin.
    pub fn at_phase_shift(&self, delta0_deg: &[f64]) -> Result<f64> {
        let binning = &self.fitter.binning;
        let needed = binning.masses().count();
        if delta0_deg.len() != needed || delta0_deg.iter().any(|phase| !phase.is_finite()) {
            return Err(Error::input(format!(
                "the phase shift must be {needed} finite numbers, one for each mass"
            )));
        }
        let delta0: Vec<f64> = delta0_deg.iter().map(|phase| phase.to_radians()).collect();
        Ok(self.at(&binning.phases_of(&delta0)))
    }
}
