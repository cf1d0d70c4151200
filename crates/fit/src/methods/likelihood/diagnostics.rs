//! What the unbinned fit of real data finds besides the phases, and whether it describes them.

use super::collect::{Acceptance, Collected};
use super::covariance::Covariance;
use super::events::Curvature;
use super::fit::Fit;
use super::goodness::{MOMENTS, MomentTest};
use crate::methods::diagnostics::{BinWaves, FitDiagnostics, Fitted, FittedWaves, Goodness};
use crate::response::Dataset;
use crate::response::integrals::{FOR_MOMENTS, integrate};
use crate::response::simulated::points_of;
use crate::response::waves::parameter::*;
use crate::response::waves::{Parameters, Waves, density_at};
use semilep_core::error::Result;
use semilep_core::events::Event;
use semilep_data::settings::Freedom;

/// Visits the points of the integrals of all bins.
fn for_each_volume(
    dataset: &Dataset,
    collected: &Collected<'_>,
    mut each: impl FnMut(usize, &Event, f64, &[Waves; 2]),
) -> Result<()> {
    let (response, amplitudes) = (&dataset.response, dataset.response.amplitudes());
    let is_thinned = |_: &_| {
        response
            .simulated
            .iter()
            .flatten()
            .any(|bin| bin.points.stride > 1)
    };
    if let Some(simulation) = dataset.sample.simulation.as_ref().filter(is_thinned) {
        let visit = |events: &[_], _: &_| {
            for (bin, point) in points_of(events, amplitudes) {
                if let Ok(index) = collected.bins.binary_search(&bin) {
                    each(
                        index,
                        &point.event,
                        point.volume,
                        &amplitudes.waves(bin, &point.event),
                    );
                }
            }
            Ok(())
        };
        return simulation
            .for_each(&amplitudes.model, collected.problem.observer, visit)
            .map(drop);
    }
    for (index, &bin) in collected.bins.iter().enumerate() {
        collected.problem.check_interruption()?;
        if Acceptance::of(dataset) == Acceptance::Ideal {
            integrate(amplitudes, bin, FOR_MOMENTS, |event, volume, waves| {
                each(index, event, volume, waves)
            });
        } else {
            let points = response.pool().bins[bin].iter();
            points.for_each(|point| {
                each(
                    index,
                    &point.event,
                    point.volume,
                    &amplitudes.waves(bin, &point.event),
                )
            });
        }
    }
    Ok(())
}

pub(super) fn examine(
    dataset: &Dataset,
    collected: &Collected<'_>,
    fit: &Fit,
) -> Result<(Option<Covariance>, FitDiagnostics)> {
    let (problem, random) = (
        &collected.problem,
        Acceptance::of(dataset) == Acceptance::Simulated,
    );
    let densities: Vec<_> = fit.points.iter().map(density_at).collect();
    let mut tests = Vec::new();
    for ((bin_events, events), density) in
        problem.bins.iter().zip(&collected.events).zip(&densities)
    {
        problem.check_interruption()?;
        let mut test = MomentTest::new(bin_events.background);
        for (row, (event, weight)) in events.iter().zip(bin_events.weights()).enumerate() {
            test.add_event(event, *weight, &density(&bin_events.waves(row)));
        }
        tests.push(test);
    }
    let mut noise = vec![Curvature::zeros(); tests.len()];
    for_each_volume(dataset, collected, |index, event, volume, waves| {
        let signal = densities[index](waves);
        tests[index].add_volume(event, volume, &signal, random);
        if random {
            let gradient = signal.1 * volume;
            noise[index] += gradient * gradient.transpose();
        }
    })?;
    let covariance = Covariance::new(problem, fit, |index| noise[index]);
    let chi2s: Vec<_> = tests.iter().map(|test| test.chi2(problem.d_wave)).collect();
    let waves = fitted_waves(dataset, collected, fit, covariance.as_ref(), &chi2s);
    let mut warnings = Vec::new();
    if waves.is_some() && !fit.converged {
        warnings.push("the unbinned fit did NOT converge".to_owned());
    }
    Ok((
        covariance,
        FitDiagnostics {
            waves,
            warnings,
            ..FitDiagnostics::default()
        },
    ))
}

fn fitted_waves(
    dataset: &Dataset,
    Collected { problem, bins, .. }: &Collected<'_>,
    fit: &Fit,
    covariance: Option<&Covariance>,
    chi2s: &[Option<f64>],
) -> Option<FittedWaves> {
    let first = fit.points.first()?;
    let shared = |parameter: usize| Fitted {
        value: first[parameter],
        error: covariance
            .filter(|_| problem.precisions[parameter - OWN] < Freedom::FIXED)
            .map(|all| all.error(0, &Parameters::ith(parameter, 1.0))),
    };
    let of_bin = |(index, &bin): (usize, &usize)| {
        let error = |gradient: &Parameters| covariance.map(|all| all.error(index, gradient));
        let range = dataset.response.binning.ranges[bin];
        BinWaves {
            chi2: chi2s[index],
            ..BinWaves::new(
                range,
                &problem.bins[index].norm,
                &fit.points[index],
                problem.d_wave,
                error,
            )
        }
    };
    let tested = chi2s.iter().flatten().count();
    let free = problem
        .precisions
        .iter()
        .filter(|precision| **precision < 1.0)
        .count();
    let accepted = dataset
        .response
        .simulated
        .iter()
        .flatten()
        .map(|bin| bin.points.offered);
    Some(FittedWaves {
        is_binned: false,
        converged: fit.converged,
        normalisation: match Acceptance::of(dataset) {
            Acceptance::Ideal => "exact integrals for an ideal detector".to_owned(),
            Acceptance::OfModel => {
                "the efficiency and background of the model's detector".to_owned()
            }
            Acceptance::Simulated => format!("{} accepted events", accepted.sum::<u64>()),
        },
        g_ratio: shared(G_RATIO),
        longitudinal_ratio: shared(LONGITUDINAL_RATIO),
        s_wave_slope: shared(S_SLOPE),
        bins: bins.iter().enumerate().map(of_bin).collect(),
        goodness_of_fit: Goodness::new(
            chi2s.iter().flatten().sum(),
            (MOMENTS * tested).saturating_sub(free * tested / bins.len()),
        ),
    })
}
