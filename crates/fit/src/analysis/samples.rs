//! Each sample's part of a result.

use super::result::{Reading, SampleResult};
use crate::methods::CombinedFit;
use crate::methods::diagnostics::{FitDiagnostics, Fitted, Goodness, Yield};
use crate::methods::objective::PhaseEstimate;
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::overlay::Overlay;
use crate::response::overlay_axes::Axis;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_data::ntuple::InputSummary;
use semilep_data::samples::cell_sums::asymmetries;
use semilep_data::samples::{Background, Count};
use semilep_data::settings::Freedom;

pub(super) fn sample_result(
    Dataset {
        sample, response, ..
    }: &Dataset,
    findings: &FitDiagnostics,
    overlay: Option<&Overlay>,
) -> SampleResult {
    let subtracted = |own: &Background| Yield {
        name: own.name.clone(),
        events: Fitted {
            value: own.events.unwrap_or(0.0),
            error: if let Freedom::Constrained(error) = own.freedom {
                Some(error)
            } else {
                None
            },
        },
    };
    let parts = sample
        .input()
        .map(|read| ("data", read))
        .into_iter()
        .chain(response.inputs.iter().map(|read| ("simulation", read)))
        .chain(
            response
                .generators
                .samples
                .iter()
                .map(|(read, _)| ("generator level", read)),
        )
        .chain(
            sample
                .backgrounds
                .iter()
                .map(|own| (own.name.as_str(), &own.input)),
        );
    let reading = |(part, read): (&str, &InputSummary)| Reading {
        part: part.to_owned(),
        rows: read.rows,
        events: read.events,
        outside_range: read.outside_range,
        cut: read.cut.clone(),
        weight: read.weight.clone(),
    };
    // The counts of expected data hold the backgrounds only where they are subtracted.
    let beside: f64 = sample
        .backgrounds
        .iter()
        .filter(|_| !sample.capabilities.subtracts_backgrounds() && !sample.has_data())
        .filter_map(|own| own.events)
        .sum();
    SampleResult {
        name: sample.name.clone(),
        read: parts.map(reading).collect(),
        channel: sample.model.channel().name(),
        lepton: sample.model.lepton().name(),
        events: sample.counts.events.map(|events| Count(events + beside)),
        effective_events: sample.counts.asymmetries.effective_events().iter().sum(),
        signal: findings.signal.or(sample
            .counts
            .cells
            .as_ref()
            .map(|cells| cells.as_flattened().iter().sum())),
        signal_error: match findings.signal {
            Some(_) => findings.signal_error,
            None => sample
                .counts
                .sums
                .as_ref()
                .map(|sums| sums.squares.as_flattened().iter().sum::<f64>().sqrt()),
        },
        generator_level: response
            .generators
            .samples
            .iter()
            .map(|(_, comparison)| comparison.clone())
            .collect(),
        backgrounds: findings
            .backgrounds
            .clone()
            .unwrap_or_else(|| sample.backgrounds.iter().map(subtracted).collect()),
        simulated_backgrounds: findings.simulated_backgrounds.clone(),
        templates: findings.templates,
        goodness_of_fit: findings.goodness_of_sample(),
        input: sample.input().cloned(),
        likelihood: findings.waves.clone(),
        projections: overlay
            .map(|own| own.projections.clone())
            .unwrap_or_default(),
    }
}

/// The phases of the `estimates`, and the model's where there are none.
pub fn best_phases(experiment: &CombinedFit, estimates: &[Option<PhaseEstimate>]) -> Vec<Phasor> {
    // An estimate is known modulo π, and the model's sizes belong to the side of its own phase.
    let near_model = |(own, model): (&Option<PhaseEstimate>, &Phasor)| {
        own.map(|own| Phasor::cis(own.value))
            .map_or(*model, |phase| phase * (phase * model.conj()).re.signum())
    };
    estimates
        .iter()
        .zip(experiment.binning().model_phases())
        .map(near_model)
        .collect()
}

/// Each sample against the fit in which every bin's phase is free.
pub(super) fn overlays(
    experiment: &CombinedFit,
    estimates: &[Option<PhaseEstimate>],
    observer: &dyn Observer,
) -> Result<Vec<Overlay>> {
    let predictions = experiment.predictions(&best_phases(experiment, estimates));
    let first = &experiment.first().sample;
    let samples = || experiment.datasets.iter().map(|dataset| &dataset.sample);
    let plots = first
        .plots
        .iter()
        .map(|column| Axis::of_plot(column, samples(), observer));
    let plots: Vec<_> = plots.collect::<Result<_>>()?;
    experiment
        .datasets
        .iter()
        .zip(&predictions)
        .map(|(dataset, fit)| Overlay::new(dataset, fit, &first.bins, &plots, observer))
        .collect()
}

/// What to draw over the first sample's asymmetries, unless that is the bare model.
pub(super) fn folded_asymmetries(
    first: &Dataset,
    overlay: Option<&Overlay>,
) -> Option<(&'static str, Vec<[f64; 5]>)> {
    if let Some(overlay) = overlay.filter(|own| !own.asymmetries.is_empty()) {
        return Some(("Fit", overlay.asymmetries.clone()));
    }
    let expected = (!first.response.is_ideal()).then(|| first.response.expected())?;
    let of_bin = |(bin, cells)| {
        let [a, b, c, d] = asymmetries(cells).unwrap_or([f64::NAN; 4]);
        [
            a,
            b,
            c,
            d,
            expected
                .cos_theta_asymmetry(bin)
                .map_or(f64::NAN, |(mean, _)| mean),
        ]
    };
    Some((
        "Model",
        expected.weights.iter().enumerate().map(of_bin).collect(),
    ))
}

/// The sum of the samples' tests.
pub fn goodness(findings: &[FitDiagnostics]) -> Option<Goodness> {
    let tests = findings
        .iter()
        .filter_map(|own| own.waves.as_ref()?.goodness_of_fit);
    Goodness::new(
        tests.clone().map(|test| test.chi2).sum(),
        tests.map(|test| test.ndf).sum(),
    )
}
