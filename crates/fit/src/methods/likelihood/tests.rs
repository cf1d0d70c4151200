//! The fit's parts against `Model::rate`, finite differences and a general minimiser.

use super::collect::{Collected, Collector, Origin};
use super::events::BinEvents;
use super::fit::{Fit, Problem};
use super::profile::Scanned;
use crate::response::binning::{Binning, Phasor};
use crate::response::waves::parameter::*;
use crate::response::waves::{Parameters, density_at, rates_at};
use crate::response::{Dataset, Response};
use crate::stats::minimiser::Minimiser;
use crate::testing::Setup;
use crate::testing::{generator, model, observing, projection};
use rand::RngExt;
use semilep_core::events::{Events, MassBins};
use semilep_core::math::angles::modulo_pi;
use semilep_core::observer::Silent;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::settings::Method;
use semilep_physics::Model;

fn heavy_model() -> Model {
    model(&[
        ("lepton", "tau"),
        ("d_wave.branching_fraction", "1.68e-3"),
        ("mass_max", "2.6"),
        ("s_wave.sign", "-1"),
    ])
}

fn dataset(model: &Model, bins: &str) -> Dataset {
    let setup = Setup::default()
        .method(Method::Likelihood)
        .model(model.clone());
    projection(&setup.in_bins(bins)).first().clone()
}

fn generated(model: &Model, seed: u64, count: u64) -> Events {
    generator(model, seed).events(0..count).unwrap()
}

fn collect(dataset: &Dataset, events: &Events) -> Collected<'static> {
    let mut collector = Collector::new(dataset, Origin::Toy);
    collector.add(events);
    collector.finish(&Silent).unwrap()
}

#[test]
fn the_waves_add_up_to_the_rate_and_integrate_to_the_branching_fraction() {
    for (model, bins) in [(Model::default(), "2:2.3:6"), (heavy_model(), "2:2.6:12")] {
        let dataset = dataset(&model, bins);
        let (response, truth) = (
            &dataset.response,
            dataset.model_waves(dataset.response.binning.model_phases()),
        );
        let mut off = 0.0;
        for event in generated(&model, 1, 500).iter() {
            let bin = response.bins.index(event.m_dpi).unwrap();
            let waves = response.amplitudes().waves(bin, &event);
            for rate in [
                density_at(&truth[bin])(&waves).0,
                rates_at(&truth[bin])(&waves)[0],
            ] {
                off += (rate / model.rate(&event) - 1.0).abs() / 1000.0;
            }
        }
        assert!(off < 1e-4, "{off}");
        for (bin, (low, high)) in response.bins.ranges().enumerate() {
            let exact: f64 = model.branching_fractions(low, high).iter().sum();
            let found = BinEvents::new(response.exact_norms()[bin].clone(), 1)
                .expand::<0>(&truth[bin])
                .value;
            assert!((found / exact - 1.0).abs() < 1e-4, "{bin} {found} {exact}");
        }
    }
}

#[test]
fn the_derivatives_are_those_of_the_value() {
    let model = heavy_model();
    let mut collected = collect(&dataset(&model, "2.3,2.4"), &generated(&model, 2, 3000));
    let mut x = collected.problem.start(&collected.problem.bins[0]);
    x.fixed_rows_mut::<SHARED>(OWN)
        .copy_from_slice(&[1.1, 0.8, 3.0]);
    let sample = &mut collected.problem.bins[0];
    // Far above the softening of the curvature.
    sample.background = 30.0 * sample.total_weight / sample.norm.volume;
    let at = sample.expand::<7>(&x);
    for i in 0..7 {
        let step = 1e-5 * x[i].abs();
        let [up, down] =
            [step, -step].map(|step| sample.expand::<7>(&(x + Parameters::ith(i, step))));
        let slope = (up.value - down.value) / (2.0 * step);
        assert!((slope / at.gradient[i] - 1.0).abs() < 1e-5, "{i}");
        for j in 0..7 {
            let second_derivative = (up.gradient[j] - down.gradient[j]) / (2.0 * step);
            let scale = (at.stiffness[i] * at.stiffness[j]).sqrt();
            assert!(
                (second_derivative - at.curvature[(i, j)]).abs() < 1e-4 * scale,
                "{i} {j}"
            );
        }
    }
}

#[test]
fn the_pool_has_the_exact_cell_probabilities() {
    let (model, bins) = (Model::default(), MassBins::default());
    let pool = Response::of_model(&model, &bins).pool().clone();
    let (found, exact) = (
        pool.cells(&pool.model_shares),
        model.cell_probabilities(&bins),
    );
    for (found, exact) in found.as_flattened().iter().zip(exact.as_flattened()) {
        assert!((found / exact - 1.0).abs() < 0.015, "{found} {exact}");
    }
}

/// −2 ln L at fixed phases, minimised over all else at once by the general minimiser, from several
/// starts because of the spikes.
fn exact_profile(problem: &Problem<'_>, fit: &Fit, phases: &[Phasor]) -> f64 {
    let bins = phases.len();
    let cost = |free: &[f64]| {
        let shared = &free[2 * bins..];
        let of_bin = |(bin, sample): (usize, &BinEvents)| {
            let best = fit.points[bin];
            let phase = best[PHASE] + modulo_pi(phases[bin].arg() - best[PHASE]);
            let x = [
                best[P_SIZE] * free[2 * bin],
                best[S_SIZE] * free[2 * bin + 1],
                0.0,
                phase,
                shared[0],
                shared[1],
                30.0 * shared[2],
            ];
            sample.expand::<0>(&x.into()).value
        };
        let offsets = [shared[0] - 1.0, shared[1] - 1.0, 30.0 * shared[2]];
        let constraints: f64 = (0..3)
            .map(|i| problem.precisions[i] * offsets[i].powi(2))
            .sum();
        2.0 * (problem.bins.iter().enumerate().map(of_bin).sum::<f64>() - fit.value) + constraints
    };
    let mut stream = Stream::new(1, Purpose::Detector, 0);
    let mut start = vec![1.0; 2 * bins];
    start.extend([
        fit.points[0][G_RATIO],
        fit.points[0][LONGITUDINAL_RATIO],
        fit.points[0][S_SLOPE] / 30.0,
    ]);
    let mut best = Minimiser::new(start.len()).minimise(&cost, &start);
    for _ in 0..2 {
        let shaken: Vec<f64> = best
            .x
            .iter()
            .map(|value| value + stream.random_range(-0.15..0.15))
            .collect();
        let found = Minimiser::new(start.len()).minimise(&cost, &shaken);
        if found.value < best.value {
            best = found;
        }
    }
    best.value
}

#[test]
fn the_profile_is_that_of_the_likelihood_itself() {
    let (model, pdg) = (Model::default(), model(&[("s_wave.shape", "k-matrix")]));
    let dataset = dataset(&model, "2:2.3:6");
    let without_d_wave = Setup::default()
        .method(Method::Likelihood)
        .with(&[("d_wave", "false")])
        .unwrap();
    let rival = Binning::new(&pdg, &MassBins::default());
    // Near the minimum with few events; far from it with enough that spikes trap neither minimiser.
    let near = (0..4).map(|seed| (seed, 400, dataset.response.binning.model_phases(), 0.3));
    for (seed, count, phases, tolerance) in near.chain([(2, 2000, rival.model_phases(), 6.0)]) {
        let events = generated(&model, seed, count);
        let problem = collect(&dataset, &events).problem;
        let exact = exact_profile(&problem, &Scanned::new(&problem).unwrap().fit, phases);
        let profile = observing(&without_d_wave, &events).observed;
        let found = profile.value(phases) + profile.refinement(phases);
        assert!((found - exact).abs() < tolerance, "{found} {exact}");
    }
}
