//! The fit's parts against `Model::rate`, finite differences and a general minimiser.

use super::sample::{Norm, Parameters, density_at};
use super::*;
use crate::analysis::points::Pool;
use crate::events::Events;
use crate::generator::{Backend, Engine, Generator};

fn model(settings: &[(&str, &str)]) -> Model {
    Model::default().with(settings).unwrap()
}

fn heavy_model() -> Model {
    model(&[
        ("lepton", "tau"),
        ("d_wave.branching_fraction", "1.68e-3"),
        ("mass_max", "2.6"),
        ("s_wave.sign", "-1"),
    ])
}

fn estimator(model: &Model, bins: &str) -> LikelihoodEstimator {
    LikelihoodEstimator::new(model, &bins.parse().unwrap(), &LikelihoodOptions::default()).unwrap()
}

fn generated(model: &Model, seed: u64, count: u64) -> Events {
    Generator::new(model, seed, &Engine::new(Backend::Cpu).unwrap())
        .unwrap()
        .events(0..count)
        .unwrap()
}

fn truth(template: &Template, bin: usize) -> Parameters {
    let ([r, d], phase) = (
        template.true_sizes,
        template.weights.model_phases()[bin].arg(),
    );
    Parameters::from([1.0, r, d, phase, 1.0, 1.0, 0.0])
}

#[test]
fn the_waves_add_up_to_the_rate_and_integrate_to_the_branching_fraction() {
    for (model, bins) in [(Model::default(), "2:2.3:6"), (heavy_model(), "2:2.6:12")] {
        let estimator = estimator(&model, bins);
        let template = estimator.template();
        let mut off = 0.0;
        for event in generated(&model, 1, 500).iter() {
            let bin = template.bins.index(event.m_dpi).unwrap();
            let (density, _) = density_at(&truth(template, bin))(&template.waves(bin, &event));
            off += (density / model.rate(&event) - 1.0).abs() / 500.0;
        }
        assert!(off < 1e-4, "{off}");
        for (bin, (low, high)) in template.bins.ranges().enumerate() {
            let norm: &Norm = &estimator.normalisation.norms(true)[bin];
            let exact: f64 = model.branching_fractions(low, high).iter().sum();
            let found = Sample::new(norm.clone(), 1)
                .expand::<0>(&truth(template, bin))
                .value;
            assert!((found / exact - 1.0).abs() < 1e-4, "{bin} {found} {exact}");
        }
    }
}

#[test]
fn the_derivatives_are_those_of_the_value() {
    let model = heavy_model();
    let (estimator, events) = (estimator(&model, "2.3,2.4"), generated(&model, 2, 3000));
    let mut collected = estimator.collect(Data::Events(&events)).unwrap();
    let mut x = collected
        .problem
        .start(&collected.problem.samples[0], [1.0, 1.0, 1.0]);
    x.fixed_rows_mut::<3>(4).copy_from_slice(&[1.1, 0.8, 3.0]);
    let sample = &mut collected.problem.samples[0];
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
            let bend = (up.gradient[j] - down.gradient[j]) / (2.0 * step);
            let scale = (at.stiffness[i] * at.stiffness[j]).sqrt();
            assert!(
                (bend - at.curvature[(i, j)]).abs() < 1e-4 * scale,
                "{i} {j}"
            );
        }
    }
}

#[test]
fn the_pool_has_the_exact_cell_probabilities() {
    let (model, bins) = (Model::default(), MassBins::default());
    let pool = Pool::of_model(&Template::new(&model, &bins));
    let (found, exact) = (
        pool.cells(&pool.model_phases),
        model.cell_probabilities(&bins),
    );
    for (found, exact) in found.as_flattened().iter().zip(exact.as_flattened()) {
        assert!((found / exact - 1.0).abs() < 0.015, "{found} {exact}");
    }
}
