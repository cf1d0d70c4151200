//! What a reader of an analysis should be told.

use super::bin_table::INELASTIC_FROM;
use super::result::{BinResult, FitQuality, FitResult};
use crate::methods::CombinedFit;
use crate::methods::diagnostics::FitDiagnostics;
use crate::stats::confidence::nominal_significance;
use semilep_core::spelling::{sample_setting, setting};
use semilep_data::samples::{Background, Data, Sample, Simulation};
use semilep_data::settings::{Freedom, Method};

const ALARMING_SIGNIFICANCE: f64 = 3.5;

pub fn calibrated_ratio() -> String {
    format!(
        "in toys the ratio method takes each toy's own phase errors, which fluctuate and cost it much of its power; the paper's figures use expected errors, and {asymmetry} avoids the loss",
        asymmetry = setting("method").to("asymmetry")
    )
}

/// With fewer events holding Σw² than this, and far more in the bin, its error rests on those few.
const FEW_CARRIERS: f64 = 5.0;

fn about_sample(sample: &Sample, method: Method) -> Vec<String> {
    let mut warnings = Vec::new();
    let totals = sample
        .counts
        .sums
        .iter()
        .flat_map(|sums| &sums.totals)
        .zip(sample.bins.ranges());
    let uneven: Vec<_> = totals
        .filter(|(bin, _)| bin.carriers() < FEW_CARRIERS.min(0.25 * bin.entries))
        .collect();
    if let Some((bin, (low, high))) = uneven.first() {
        warnings.push(format!(
            "a few heavy weights hold most of Σw² in {} of the mass bins, whose errors are widened for it; in {low}–{high} GeV {:.0} events are worth {:.1}. Check these weights",
            uneven.len(),
            bin.entries,
            bin.effective_events()
        ));
    }
    let has_feed_down = sample
        .model
        .detector()
        .is_some_and(|own| own.background_ratios()[1] > 0.0);
    if has_feed_down && !method.capabilities().allows_for_resolution() {
        warnings.push(format!("the method {method} does not allow for the detector's feed-down, and is biased by it; {folded} does", folded = setting("method").to("folded")));
    }
    let is_constrained = |own: &Background| matches!(own.freedom, Freedom::Constrained(_));
    if sample.capabilities.subtracts_backgrounds() && sample.backgrounds.iter().any(is_constrained)
    {
        warnings.push(format!("the method {method} subtracts each background's central yield, and its fit leaves out the yield's error; {folded} fits it", folded = setting("method").to("folded")));
    }
    if sample.simulation.is_some() && !method.capabilities().fits_waves() {
        warnings.push(format!("the method {method} does not correct for the acceptance; the simulation only shapes the toys and the figures"));
    }
    let as_true = sample
        .simulation
        .as_ref()
        .is_some_and(Simulation::takes_variables_as_true);
    if as_true && method.capabilities().allows_for_acceptance_only() {
        warnings.push(format!("the accepted events' variables are taken as true ones. If they are reconstructed, the fit is pulled towards the simulation's own model while its goodness of fit stays good; name the true ones with {accepted_truth}", accepted_truth = sample_setting("accepted_truth")));
    }
    if method.capabilities().allows_for_acceptance_only()
        && sample
            .simulation
            .as_ref()
            .is_some_and(Simulation::has_truth)
    {
        warnings.push(format!("the likelihood allows for the efficiency, but neither for the resolution nor for unmatched candidates; {folded} does", folded = setting("method").to("folded")));
    }
    if !sample.has_data()
        && sample.capabilities.subtracts_backgrounds()
        && !sample.backgrounds.is_empty()
    {
        warnings.push("the expected errors allow for a subtracted background only by its yield, not by its shape; toys allow for both".to_owned());
    }
    warnings
}

/// Whether the model or the fit has a resonance that one bin cannot resolve.
fn has_narrow_resonance(analysis: &FitResult) -> bool {
    let own = analysis
        .model
        .s_wave()
        .pole()
        .map(|pole| (pole.mass, pole.width));
    let fitted = analysis.pole.mass.zip(analysis.pole.width_interval.upper);
    let hides = |(mass, width): (f64, f64)| {
        analysis
            .bins
            .iter()
            .any(|bin| (bin.m_lo..bin.m_hi).contains(&mass) && width < 0.5 * (bin.m_hi - bin.m_lo))
    };
    own.into_iter().chain(fitted).any(hides)
}

/// None of these depends on the value of the phase, so a blinded result shows them.
pub(super) fn about_samples(
    analysis: &FitResult,
    experiment: &CombinedFit,
    findings: &[FitDiagnostics],
    shape_settled: bool,
) -> Vec<String> {
    let mut warnings = Vec::new();
    for (dataset, findings) in experiment.datasets.iter().zip(findings) {
        let (sample, several) = (&dataset.sample, experiment.datasets.len() > 1);
        let own = findings
            .warnings
            .iter()
            .cloned()
            .chain(about_sample(sample, analysis.method));
        warnings.extend(own.map(|text| {
            if several {
                format!("sample `{}`: {text}", sample.name)
            } else {
                text
            }
        }));
    }
    let shifts = experiment
        .first()
        .sample
        .likelihoods()
        .into_iter()
        .flatten()
        .flat_map(|file| &file.published.layout.shifts);
    if let count @ 1.. = shifts.count() {
        warnings.push(format!("the likelihoods list {count} systematics that are no parameters. The errors include them, but the regions and the significance do not"));
    }
    if !analysis.method.capabilities().has_templates()
        && experiment
            .datasets
            .iter()
            .any(|dataset| dataset.sample.size.parents.is_some())
    {
        warnings.push(format!(
            "only {folded} gives branching fractions",
            folded = setting("method").to("folded")
        ));
    }
    if !shape_settled {
        warnings.push("the S wave's shape within the bins did not settle when it was taken from the fitted form, so the model's is used".to_owned());
    }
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
    let of_events = !matches!(experiment.first().sample.data, Data::Phases(_));
    if !analysis.has_gaussian_phases && of_events && analysis.calibration.is_none() {
        // Only a fit of data calibrates by default.
        let cure = match experiment.first().sample.has_data() {
            true => format!("leave out {}", setting("nominal")),
            false => format!("use {}", setting("calibrate")),
        };
        warnings.push(
            format!("with so few events the errors are not Gaussian: nominal intervals undercover, and the nominal significance is too high; {cure}"),
        );
    }
    if analysis.calibration.is_some()
        && of_events
        && analysis.method.capabilities().uses_phase_errors
    {
        warnings.push(calibrated_ratio());
    }
    warnings
}

/// These depend on the phase, so a blinded result withholds them.
pub(super) fn about_values(analysis: &FitResult) -> Vec<String> {
    let narrow = has_narrow_resonance(analysis).then(|| format!("the resonance is much narrower than its mass bin, so one phase cannot describe that bin and may be off by many σ; choose {bins} narrower than the width", bins = setting("bins")));
    let failed = fits_of(analysis)
        .into_iter()
        .filter(|(_, fit)| !fit.converged);
    let failed = failed.map(|(name, fit)| format!("the fit of the {name} is {}", fit.in_words()));
    narrow.into_iter().chain(failed).collect()
}

fn fits_of(analysis: &FitResult) -> [(&'static str, FitQuality); 2] {
    [
        ("pole", analysis.pole.fit),
        ("scattering length", analysis.scattering_length.fit),
    ]
}

/// A blinded result shows the fits' χ², and so these too.
pub(super) fn about_fits(analysis: &FitResult) -> Vec<String> {
    let (bins, mut warnings) = (&analysis.bins, Vec::new());
    for (name, fit) in fits_of(analysis) {
        let is_bad = |ndf: &usize| {
            fit.converged && nominal_significance(fit.chi2, *ndf) > ALARMING_SIGNIFICANCE
        };
        warnings.extend(fit.ndf.filter(is_bad).map(|ndf| {
            format!(
                "the form fitted for the {name} does not describe the data at this precision (χ² = {:.1} for {ndf} degrees of freedom)",
                fit.chi2
            )
        }));
    }
    let pulls: Vec<f64> = bins.iter().filter_map(|bin| bin.pair_pull).collect();
    let chi2: f64 = pulls.iter().map(|pull| pull * pull).sum();
    // The fits of the waves allow for these causes, and have a goodness of fit of its own.
    let uses_pairs = !analysis.method.capabilities().fits_waves();
    if uses_pairs
        && analysis.has_gaussian_phases
        && nominal_significance(chi2, pulls.len()) > ALARMING_SIGNIFICANCE
    {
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
