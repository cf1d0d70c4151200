//! The one place that refuses settings and samples which make no sense together.

use super::input::{DataInput, SampleInput};
use crate::settings::{FormName, Freedom, Settings, WaveSettings};
use semilep_core::error::{Error, Result};
use semilep_core::spelling::{sample_setting, setting};
use semilep_physics::channel::Lepton;

fn refuse(cause: &str) -> Result<()> {
    Err(Error::input(cause))
}

pub fn check_settings(settings: &Settings) -> Result<()> {
    if settings.free_couplings().contains(&true) && settings.form() != FormName::TWO_TERMS {
        return refuse(&format!(
            "{free_g1} and {free_g2} belong to the K matrix of two terms, not to another {form}",
            free_g1 = setting("free_g1"),
            free_g2 = setting("free_g2"),
            form = setting("form")
        ));
    }
    Ok(())
}

pub fn check_sample(settings: &Settings, sample: &SampleInput) -> Result<()> {
    let (method, waves, model) = (settings.method(), settings.waves(), &sample.model);
    if sample.is_published() {
        let is_plain = method.capabilities().has_templates()
            && waves == WaveSettings::default()
            && settings.replicas.is_none()
            && sample.simulation.is_none()
            && sample.backgrounds.is_empty()
            && sample.plots.is_empty();
        return match is_plain {
            true => Ok(()),
            false => refuse(
                "a published likelihood brings its own method, waves, simulation and backgrounds; only the form, the reference and the calibration can be chosen",
            ),
        };
    }
    let fits_waves = method.capabilities().fits_waves();
    if !fits_waves && waves != WaveSettings::default() {
        return refuse(&format!(
            "the settings of the waves' fit need {likelihood} or folded, not {method}",
            likelihood = setting("method").to("likelihood")
        ));
    }
    if !fits_waves && model.lepton() == Lepton::Tau {
        return refuse(
            "this method cannot analyse lepton = tau: its relations assume a light lepton, and a τ shifts the phases by about 50°",
        );
    }
    if method.capabilities().allows_for_resolution()
        && sample
            .simulation
            .as_ref()
            .is_some_and(|simulation| !simulation.has_truth())
    {
        return refuse(&format!(
            "the method folded needs the true values of the simulated events; name them with {accepted_truth}",
            accepted_truth = sample_setting("accepted_truth")
        ));
    }
    for background in &sample.backgrounds {
        if method.capabilities().subtracts_backgrounds() && background.freedom == Freedom::Free {
            return refuse(&format!(
                "the yield of `{}` is free, which only {folded} can fit, with a simulation that has {accepted_truth}; the method {method} subtracts, so it needs a given yield",
                background.name,
                folded = setting("method").to("folded"),
                accepted_truth = sample_setting("accepted_truth")
            ));
        }
        if sample.data.is_none() && background.events.is_none() {
            return refuse(&format!(
                "`{}` needs a yield, since its sample has no data to fit one to",
                background.name
            ));
        }
    }
    let needs_columns = !sample.plots.is_empty()
        || sample.discriminant.is_some() && method.capabilities().has_templates();
    if needs_columns && sample.simulation.is_none() {
        return refuse(
            "a `discriminant` and `plots` need a simulation, which gives the signal's distribution in them",
        );
    }
    if sample.simulation.is_some() && model.detector().is_some() {
        return refuse(
            "the acceptance is given twice, by accepted events and by the model's [detector]",
        );
    }
    if waves.ignore_detector && model.detector().is_none() {
        return refuse("the model has no [detector] to ignore");
    }
    let is_binned = matches!(sample.data, Some(DataInput::Binned(_)));
    if is_binned && !(method.capabilities().needs_only_sign_cells() && settings.replicas.is_none())
    {
        return refuse(
            "binned data can be analysed only with the methods ratio and asymmetry, and without replicas",
        );
    }
    if is_binned && !sample.backgrounds.is_empty() {
        return refuse("binned data cannot take a background sample; subtract it from the yields");
    }
    Ok(())
}

/// For `samples` that are to be fitted together.
pub(super) fn check_together(settings: &Settings, samples: &[SampleInput]) -> Result<()> {
    if samples.len() > 1 && samples.iter().any(SampleInput::is_published) {
        return refuse(
            "published likelihoods are combined by listing them as the data of a single sample",
        );
    }
    let with_data = samples.iter().filter(|sample| sample.data.is_some());
    if (1..samples.len()).contains(&with_data.count()) {
        return refuse(
            "some samples have data and some have none; a projection or a toy study takes no data, and an analysis needs all",
        );
    }
    // Templates take the fitted line shape as one factor on that of every sample's model.
    let differs = |pair: &&[SampleInput]| {
        pair[0].data.is_some() && !pair[0].model.has_s_line_shape_of(&pair[1].model)
    };
    match samples.windows(2).find(differs) {
        Some([one, other]) if settings.method().capabilities().has_templates() => refuse(&format!(
            "the models of the samples `{}` and `{}` have different line shapes of the S wave, which all samples share; state one `model` above them",
            one.name, other.name
        )),
        _ => Ok(()),
    }
}
