//! The checks that need the fit of the waves. They come before any toys of a calibration.
//!
//! None of them depends on the value of the phase, so a blinded run may show them.

use super::bin_table::INELASTIC_FROM;
use super::result::{FitQuality, FitResult};
use super::samples::{goodness, overlays};
use super::soundness::refuse_divergence;
use crate::methods::CombinedFit;
use crate::methods::diagnostics::{FitDiagnostics, Fitted, Goodness};
use crate::methods::objective::PhaseEstimate;
use crate::response::overlay::Overlay;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_data::checks::{Alarm, Allowed, Check, CheckLog};

/// Below this p-value a fit is refused. The far tail of its χ² is only approximate, so this leaves
/// a factor of a hundred and more to the rate at which a clean sample may be refused.
pub const BAD_FIT: f64 = 1e-6;
/// Below this one a result warns.
const DOUBTFUL_FIT: f64 = 1e-3;
/// By so many of its errors must g/f lie below zero. Beside a poorly known background it has long tails:
/// one of 500 clean mock samples reached 3.2.
const REVERSED_RATIO: f64 = 6.0;
/// The largest variance from the signal's simulation in a mass bin, over that of the data.
const SIMULATION_NOISE: f64 = 1.0;

/// Reversing cosθℓ exchanges the helicity amplitudes H₊ and H₋, and so turns g into −g.
fn reversed_lepton_angle(Fitted { value, error }: Fitted) -> Option<Alarm> {
    let error = error.filter(|error| *error > 0.0)?;
    (-value > REVERSED_RATIO * error).then(|| {
        Check::ReversedAngle
            .alarm("the fitted form-factor ratio g/f has the wrong sign, as when cosθℓ is reversed")
    })
}

/// Only the simulation fixes a bin's signal templates, and a fit that is led by their noise finds false minima.
fn small_simulation(found: &FitDiagnostics) -> Option<Alarm> {
    let noisy = found
        .simulation_noise
        .iter()
        .filter(|(_, ratio)| *ratio > SIMULATION_NOISE);
    let ((low, high), ratio) = noisy.max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Check::SimulationSize.alarm(format!(
        "the mass bin {low:.3}–{high:.3} GeV needs at least {:.1} times as many simulated signal events, or the errors are too small",
        (10.0 * ratio / SIMULATION_NOISE).ceil() / 10.0
    )))
}

/// Continues the log of the checks before the fit. `findings` and `overlays` are each sample's.
pub(super) fn after_fit(
    experiment: &CombinedFit,
    findings: &[FitDiagnostics],
    overlays: &[Overlay],
    allowed: &Allowed,
) -> Result<CheckLog> {
    let mut log = CheckLog::clone(&experiment.first().checks);
    if !experiment.first().sample.has_data() || !experiment.method.capabilities().fits_waves() {
        return Ok(log);
    }
    refuse_divergence(experiment, findings)?;
    let place = |index: usize| match &experiment.datasets[..] {
        [_] => String::new(),
        all => format!("sample `{}`: ", all[index].sample.name),
    };
    let placed = |index: usize, alarm: Alarm| alarm.check.alarm(place(index) + &alarm.cause);
    let uncovered = overlays.iter().enumerate().filter_map(|(index, overlay)| {
        Some(placed(
            index,
            Check::AcceptanceMismatch.alarm(overlay.mismatch.as_ref()?),
        ))
    });
    log.admit_symptoms(uncovered.collect(), allowed)?;

    let waves = || {
        findings
            .iter()
            .enumerate()
            .filter_map(|(index, found)| Some((index, found.waves.as_ref()?)))
    };
    let failed = waves().find(|(_, waves)| !waves.converged);
    let failed =
        failed.map(|_| Check::NoConvergence.alarm("the fit of the waves did not converge"));
    log.admit_symptoms(Vec::from_iter(failed), allowed)?;
    let is_known = log
        .allowed
        .iter()
        .any(|alarm| alarm.check == Check::ReversedAngle);
    let reversed = waves()
        .filter(|(_, waves)| waves.converged)
        .find_map(|(index, waves)| Some(placed(index, reversed_lepton_angle(waves.g_ratio)?)));
    log.admit_symptoms(Vec::from_iter(reversed.filter(|_| !is_known)), allowed)?;

    let each = findings.iter().enumerate().filter(|_| findings.len() > 1);
    let each = each.filter_map(|(index, found)| Some((place(index), found.goodness_of_sample()?)));
    let all = goodness(findings).map(|test| (String::new(), test));
    if let Some((place, test)) = each
        .chain(all)
        .min_by(|a, b| a.1.p_value.total_cmp(&b.1.p_value))
    {
        let alarm = Check::BadFit.alarm(format!(
            "{place}the fit does not describe the data ({}), so its phases may be biased",
            test.in_words()
        ));
        if test.p_value < BAD_FIT {
            log.admit_symptoms(vec![alarm], allowed)?;
        } else if test.p_value < DOUBTFUL_FIT {
            log.warnings.push(alarm.to_string());
        }
    }
    // It comes last, since a bad fit can put its signal where the simulation is thin.
    let mut noisy = findings.iter().enumerate();
    let noisy = noisy.find_map(|(index, found)| Some(placed(index, small_simulation(found)?)));
    log.admit_symptoms(Vec::from_iter(noisy), allowed)?;
    Ok(log)
}

/// The forms are elastic. Bins above the Dη threshold are refused once the pole's `fit` shows that they pull on it.
pub(super) fn inelastic_bins(
    experiment: &CombinedFit,
    estimates: &[Option<PhaseEstimate>],
    fit: FitQuality,
) -> Option<Alarm> {
    let mut bins = experiment.binning().ranges.iter().zip(estimates);
    let is_inelastic = bins.any(|((_, end), estimate)| *end > INELASTIC_FROM && estimate.is_some());
    let test = Goodness::new(fit.chi2, fit.ndf?)?;
    (is_inelastic && experiment.first().sample.has_data() && test.p_value < DOUBTFUL_FIT).then(|| {
        Check::InelasticBins.alarm(format!(
            "the elastic form cannot follow the phases above the Dη threshold (χ² = {:.1} for {} degrees of freedom), so its pole is wrong",
            test.chi2, test.ndf
        ))
    })
}

/// The checks of `after_fit` for an `experiment` whose phases are fitted by others. It announces the warnings.
pub fn without_analysis(
    experiment: &CombinedFit,
    allowed: &Allowed,
    observer: &dyn Observer,
) -> Result<()> {
    if experiment.method.capabilities().fits_waves() {
        let overlays = overlays(experiment, &experiment.observed.estimates(), observer)?;
        let log = after_fit(experiment, &experiment.diagnostics(), &overlays, allowed)?;
        let announced = experiment.first().checks.warnings.len();
        log.warnings[announced..]
            .iter()
            .for_each(|warning| observer.warning(warning));
    }
    Ok(())
}

impl FitResult {
    /// Refuses `alarms` that were raised after the analysis, as by its variations, or records them if they are `allowed`.
    pub fn admit(&mut self, alarms: Vec<Alarm>, allowed: &Allowed) -> Result<()> {
        let mut log = CheckLog {
            allowed: std::mem::take(&mut self.allowed_checks),
            warnings: Vec::new(),
        };
        log.admit(alarms, allowed)?;
        self.allowed_checks = log.allowed;
        self.blind_warnings.extend_from_slice(&log.warnings);
        self.warnings.extend(log.warnings);
        Ok(())
    }
}
