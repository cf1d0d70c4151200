//! A fit of counts with a shared yield and with systematics of the shape, against pyhf.
//!
//! `tests/oracles/pyhf_counting.py` writes the case and pyhf's answers.

use super::deviance::Observation;
use super::fit::Fit;
use super::morphing::Morphing;
use super::nuisances::effects;
use super::packets::Packet;
use super::slopes::smooth_and_raw_slopes;
use super::template_model::{NuisanceRow, Origin, SampleRows, TemplateModel};
use crate::methods::parameters::Parameter;
use crate::response::background_template::BackgroundTemplate;
use crate::response::cells::Histogram;
use crate::response::waves::parameter::COUNT;
use crate::stats::cost::{FIRST_STEP, differences};
use semilep_core::math::lanes::WIDTH;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Component {
    sample: usize,
    /// `free`, `shared` or `fixed`.
    parameter: String,
    events: Vec<f64>,
    /// For each systematic's index, each cell's factors at +1 and at −1.
    factors: BTreeMap<usize, Vec<[f64; 2]>>,
}

#[derive(Deserialize)]
struct Answer {
    value: f64,
    error: f64,
    /// On the free factor.
    impact: f64,
}

#[derive(Deserialize)]
struct Case {
    shared_width: f64,
    systematics: Vec<String>,
    components: Vec<Component>,
    data: Vec<Vec<f64>>,
    pyhf: BTreeMap<String, Answer>,
}

fn case() -> Case {
    serde_json::from_str(include_str!(
        "../../../../../tests/reference/pyhf_counting.json"
    ))
    .unwrap()
}

fn model_of(case: &Case) -> TemplateModel {
    let (cells, mut morphing) = (case.data[0].len(), Morphing::new(case.systematics.clone()));
    for (index, component) in case.components.iter().enumerate() {
        for (parameter, factors) in &component.factors {
            morphing.add(
                *parameter,
                Some(index),
                component.sample * cells,
                factors.iter().map(|sides| sides.map(Some)),
            );
        }
    }
    let all = cells * case.data.len();
    let mut model = TemplateModel {
        packets: (0..all.div_ceil(WIDTH))
            .map(|_| Packet::default())
            .collect(),
        cell_bins: vec![0; all],
        weights: vec![1.0; all],
        morphing: morphing.into(),
        ..TemplateModel::default()
    };
    let no_waves = model
        .parameters
        .register(Parameter::new("no waves", 1.0).fixed_at(1.0));
    model.wave_rows.push([no_waves; COUNT]);
    for Component {
        sample,
        parameter,
        events,
        ..
    } in &case.components
    {
        if *sample == model.samples.len() {
            model.samples.push(SampleRows {
                cells: sample * cells..(sample + 1) * cells,
                factor: no_waves,
                bins: 0..1,
                model_events: 1.0,
            });
        }
        let factor = match (Parameter::new(parameter, 1.0), parameter.as_str()) {
            (factor, "free") => factor,
            (factor, "shared") => factor.constrained(case.shared_width, true),
            (factor, _) => factor.fixed_at(1.0),
        };
        let shape = Histogram {
            weights: events.clone(),
            squares: vec![0.0; cells],
        }
        .normalised();
        let (total, template) = (
            events.iter().sum(),
            BackgroundTemplate {
                raw: shape.clone(),
                smooth: shape,
            },
        );
        model.add_component(
            parameter,
            Origin::Sample(0, Some(total)),
            (factor, total),
            template,
        );
    }
    model.nuisances.push(NuisanceRow {
        row: model.parameters.row_of("shared").unwrap(),
        name: "shared".to_owned(),
    });
    model.finish();
    model
}

#[test]
fn values_errors_and_impacts_are_those_of_pyhf() {
    let case = case();
    let model = model_of(&case);
    let fit = Fit::new(&model, Observation::new(&model, case.data.concat()));
    let covariance = fit.whole_information(&model, &fit.x).try_inverse().unwrap();
    let free = model.parameters.row_of("free").unwrap();
    let mut found = vec![(
        "free".to_owned(),
        fit.x[free],
        covariance[(free, free)].sqrt(),
        0.0,
    )];
    let nuisances = effects(&model, &fit, &covariance, &[free])
        .unwrap()
        .into_iter();
    found.extend(nuisances.map(|fit| {
        (
            fit.name,
            fit.value,
            fit.error,
            0.5 * (fit.moved[0][0] - fit.moved[1][0]),
        )
    }));
    assert!(fit.converged && found.len() == case.pyhf.len());
    for (name, value, error, impact) in found {
        let expected = &case.pyhf[&name];
        let misses = [
            (value - expected.value) / expected.error,
            (error - expected.error) / expected.error,
            (impact - expected.impact) / case.pyhf["free"].error,
        ];
        println!("{name}: {misses:.4?}");
        assert!(
            misses.iter().all(|miss| miss.abs() < 0.02),
            "{name}: {misses:?}"
        );
    }
}

#[test]
fn the_derivatives_by_the_systematics_are_those_of_finite_differences() {
    let case = case();
    let model = model_of(&case);
    let fit = Fit::new(&model, Observation::new(&model, case.data.concat()));
    let (size, cells) = (fit.x.len(), fit.scales.len());
    // On both sides of where the interpolation changes its form.
    for alpha in [-1.7, -0.4, 0.8, 1.2] {
        let mut x = fit.x.clone();
        x[model.first_alpha..].fill(alpha);
        let (mut gradient, mut slopes) = (vec![0.0; size], vec![0.0; size * cells]);
        differences(&x, FIRST_STEP, &mut gradient, |x, out| {
            out[0] = 0.5 * fit.deviance(&model).expand(x).value
        });
        differences(&x, FIRST_STEP, &mut slopes, |x, out| {
            out.copy_from_slice(&model.means(x))
        });
        let (found, [found_slopes, _]) = (
            fit.deviance(&model).expand(&x),
            smooth_and_raw_slopes(&model, &x, &fit.held),
        );
        for row in (0..size).filter(|row| !fit.held[*row]) {
            assert!(
                (found.gradient[row] - gradient[row]).abs() < 1e-5 * (1.0 + gradient[row].abs()),
                "{row}"
            );
            for (cell, slope) in slopes[row * cells..][..cells].iter().enumerate() {
                assert!(
                    (found_slopes[(cell, row)] - slope).abs() < 1e-5 * (1.0 + slope.abs()),
                    "{row}, {cell}"
                );
            }
        }
    }
}
