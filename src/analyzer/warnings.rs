//! What a reader of an analysis should be told.

use crate::analysis::levels::significance_of;
use crate::analysis::result::BinResult;
use crate::analysis::{Analysis, Method};
use crate::observer::Observer;
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// Errors on a phase above this, in degrees, are far enough from Gaussian to spoil the coverage.
const GAUSSIAN_ERROR_DEG: f64 = 4.0;
/// The Dη threshold in GeV.
const INELASTIC_FROM: f64 = 2.4127;
const ALARMING_SIGNIFICANCE: f64 = 3.5;

pub(crate) const CALIBRATED_RATIO: &str = "in toys the ratio method takes each toy's own phase errors, which fluctuate and cost it much of its power; the paper's figures use expected errors, and --method asymmetry avoids the loss";

impl Analysis {
    pub(super) fn announced(self, observer: &dyn Observer) -> Self {
        self.warnings
            .iter()
            .for_each(|warning| observer.warning(warning));
        self
    }
}

fn significance_of_chi2(chi2: f64, ndf: usize) -> f64 {
    ChiSquared::new(ndf as f64).map_or(0.0, |law| significance_of(law.sf(chi2)))
}

pub(super) fn about(analysis: &Analysis) -> Vec<String> {
    let second = analysis
        .second_channel
        .iter()
        .flat_map(|channel| &channel.likelihood);
    let unbinned = analysis.likelihood.iter().chain(second);
    let mut warnings: Vec<_> = unbinned.flat_map(|report| report.warnings()).collect();
    let bins = &analysis.bins;
    let silent = |bin: &&BinResult| bin.delta0_deg.is_none();
    if let Some(first) = bins.iter().find(silent) {
        warnings.push(format!(
            "{} of {} mass bins are empty or too sparse to give a phase, and are left out of the fits; the first is {}–{} GeV",
            bins.iter().filter(silent).count(),
            bins.len(),
            first.m_lo,
            first.m_hi
        ));
    }
    let mut errors: Vec<f64> = bins.iter().filter_map(|bin| bin.delta0_error_deg).collect();
    errors.sort_by(f64::total_cmp);
    let gaussian = errors
        .get(errors.len() / 2)
        .is_none_or(|median| *median <= GAUSSIAN_ERROR_DEG);
    if !gaussian && analysis.calibration.is_none() {
        warnings.push(
            "with so few events the errors are not Gaussian: nominal intervals undercover, and the nominal significance is too high; use --calibrate".to_owned(),
        );
    }
    if analysis.calibration.is_some() && analysis.method == Method::Ratio {
        warnings.push(CALIBRATED_RATIO.to_owned());
    }
    for (name, fit) in [
        ("pole", analysis.pole.fit),
        ("scattering length", analysis.scattering_length.fit),
    ] {
        if !fit.converged {
            warnings.push(format!("the fit of the {name} is {fit}"));
        } else if fit
            .ndf
            .is_some_and(|ndf| significance_of_chi2(fit.chi2, ndf) > ALARMING_SIGNIFICANCE)
        {
            warnings.push(format!("the form fitted for the {name} does not describe the data at this precision ({fit})"));
        }
    }
    let pulls: Vec<f64> = bins.iter().filter_map(|bin| bin.pair_pull).collect();
    let chi2: f64 = pulls.iter().map(|pull| pull * pull).sum();
    // The likelihood allows for these causes, and has a goodness of fit of its own.
    let uses_pairs = analysis.method != Method::Likelihood;
    if uses_pairs && gaussian && significance_of_chi2(chi2, pulls.len()) > ALARMING_SIGNIFICANCE {
        warnings.push(format!(
            "the two pairs of asymmetries give different phases (χ² = {chi2:.0} in {} bins), as a D wave, a lepton mass, a background or the acceptance can cause",
            pulls.len()
        ));
    }
    if bins
        .iter()
        .any(|bin| bin.m_hi > INELASTIC_FROM && bin.delta0_deg.is_some())
    {
        warnings.push(
            "above the Dη threshold the phases are arg F_S, not the scattering phase δ₀; the fits assume elastic scattering, so end the bins below 2.41 GeV for them".to_owned(),
        );
    }
    warnings
}
