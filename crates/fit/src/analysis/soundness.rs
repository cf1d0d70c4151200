//! Ends a run whose fit has broken down, since its numbers would look like a result.

use super::result::FitResult;
use crate::methods::CombinedFit;
use crate::methods::diagnostics::FitDiagnostics;
use crate::stats::profile::Interval;
use semilep_core::error::{Error, Result};
use semilep_physics::poles::PoleKind;

/// An interpolated likelihood can dip this far below its own minimum.
const LOWEST_CHI2: f64 = -5.0;
/// In GeV and 1/fm. It would take 10¹³ events to measure either so well.
const SHORTEST_INTERVAL: f64 = 1e-7;
const MOST_SIGNAL_PER_EVENT: f64 = 3.0;

fn breakdown(symptom: &str) -> Error {
    Error::Computation(format!(
        "the fit has broken down: {symptom}. Check the weights of the data, the simulation and the backgrounds"
    ))
}

/// `chi2` is that of a form, which cannot fit better than a free phase in each bin.
pub(super) fn refuse_negative_chi2(chi2: f64) -> Result<()> {
    if chi2 < LOWEST_CHI2 {
        return Err(breakdown(&format!("its Δχ² is negative, {chi2:.1e}")));
    }
    Ok(())
}

/// A fit of the waves that has run away predicts far more events than there are. The checks of its
/// predictions would blame that on the input.
pub(super) fn refuse_divergence(
    experiment: &CombinedFit,
    findings: &[FitDiagnostics],
) -> Result<()> {
    for (dataset, found) in experiment.datasets.iter().zip(findings) {
        let has_failed = found.waves.as_ref().is_some_and(|waves| !waves.converged);
        if let Some((signal, events)) = found.signal.zip(dataset.sample.counts.events)
            && has_failed
            && signal > MOST_SIGNAL_PER_EVENT * events.max(1.0)
        {
            return Err(breakdown(&format!(
                "it has {signal:.1e} signal events in a sample of {events:.0}"
            )));
        }
    }
    Ok(())
}

pub(super) fn refuse_empty_intervals(analysis: &FitResult) -> Result<()> {
    let is_empty = |Interval { lower, upper }| {
        lower
            .zip(upper)
            .is_some_and(|(lower, upper)| upper - lower < SHORTEST_INTERVAL)
    };
    let pole = &analysis.pole;
    if pole.kind == Some(PoleKind::Resonance) && is_empty(pole.mass_interval) {
        return Err(breakdown("the interval of the pole's mass has no length"));
    }
    if is_empty(analysis.scattering_length.inverse.interval) {
        return Err(breakdown("the interval of 1/a has no length"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Setup;
    use crate::testing::expected;

    #[test]
    fn a_broken_fit_ends_the_run() {
        assert!(refuse_negative_chi2(-0.3).is_ok());
        assert!(refuse_negative_chi2(-7.5e8).is_err());
        let mut analysis = expected(Setup::default().with(&[("nominal", "true")]).unwrap(), 1e4);
        assert!(refuse_empty_intervals(&analysis).is_ok());
        analysis.pole.mass_interval = Interval::from_ends(|_| analysis.pole.mass);
        let refusal = refuse_empty_intervals(&analysis).unwrap_err();
        assert!(refusal.to_string().contains("has no length"));
    }
}
