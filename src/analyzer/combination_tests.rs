//! Samples, methods, forms, responses and calibration work in any combination.

use super::builder::Analyzer;
use crate::studies::toys::Toys;
use semilep_core::events::Events;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::ntuple::names::VARIABLES;
use semilep_data::ntuple::{ColumnMap, EventSource, InputOptions, SampleDensity};
use semilep_data::settings::{FormName, Method};
use semilep_fit::analysis::{Extent, Fitter, analyse_to};
use semilep_fit::testing::{Setup, engine, flat_events, generator, model};
use semilep_physics::kinematics::Pole;

const DECAYS: [[(&str, &str); 3]; 3] = [
    [("channel", "D+pi-"), ("lepton", "e"), ("mass_min", "2.01")],
    [("channel", "D0pi+"), ("lepton", "mu"), ("mass_min", "2.02")],
    [("channel", "D+pi-"), ("lepton", "mu"), ("mass_min", "2.01")],
];

/// Enough for the method's errors to be Gaussian.
fn events_for(method: Method) -> u64 {
    match method {
        Method::Ratio | Method::Asymmetry => 30_000,
        Method::Moments => 4000,
        _ => 1000,
    }
}

/// The responses are the ideal one, the model's detector, and a simulation with a background.
fn with_sample(
    setup: Setup,
    shape: &str,
    index: usize,
    response: usize,
    events: u64,
    with_data: bool,
) -> Setup {
    let ideal = model(&[&DECAYS[index][..], &[("s_wave.shape", shape)]].concat());
    let signal = |seed: u64, count| {
        generator(&ideal, seed + index as u64)
            .events(0..count)
            .unwrap()
    };
    let flat = |seed, count| {
        let all = flat_events(
            4 * count,
            &mut Stream::new(seed, Purpose::Detector, index as u64),
        );
        all.into_iter()
            .filter(|event| event.m_dpi > 2.02 && event.q2 > 0.1)
            .take(count)
    };
    let mut data = signal(10, events);
    let setup = match response {
        0 => setup.next_sample(&ideal),
        1 => setup.next_sample(&ideal.with(&[("detector.sigma_chi", "0.05")]).unwrap()),
        _ => {
            data = data.iter().chain(flat(40, 50)).collect();
            setup
                .next_sample(&ideal)
                .simulation(
                    with_truth(signal(20, 4000)),
                    SampleDensity::Model(ideal.clone()),
                )
                .background(Events::from_iter(flat(30, 200)).into(), 50.0)
        }
    };
    if with_data { setup.data(&data) } else { setup }
}

fn with_truth(events: Events) -> EventSource {
    let truth = |mut options: InputOptions| {
        let same = VARIABLES.map(|name| (name.to_owned(), name.to_owned()));
        options.truth = Some(ColumnMap(same.into()));
        options
    };
    EventSource::from(events).with_options(truth).unwrap()
}

fn setup(method: Method, form: usize, samples: usize, response: usize, with_data: bool) -> Setup {
    let mut setup = Setup::default()
        .method(method)
        .in_bins("2.02,2.1,2.14,2.18,2.24,2.3");
    setup.spec.settings.form = FormName::ALL.get(form).copied();
    setup.spec.settings.free_g1 = form == FormName::ALL.len();
    setup.spec.samples.clear();
    // The truth is of the form's own family, so that its pole has the same meaning.
    let shape = match setup.spec.settings.form {
        Some(FormName::BreitWigner) => "breit-wigner",
        _ => "k-matrix",
    };
    (0..samples).fold(setup, |setup, index| {
        with_sample(
            setup,
            shape,
            index,
            (response + index) % 3,
            events_for(method),
            with_data,
        )
    })
}

/// Each method meets each form, each number of samples and each response, with data and in toys.
#[test]
fn every_method_works_with_every_form_number_of_samples_and_response() {
    for (row, method) in Method::ALL.into_iter().enumerate() {
        for form in 0..=FormName::ALL.len() {
            let (samples, response) = (1 + (row + form) % 3, (row + form / 2) % 3);
            let case = format!("{method}, form {form}, {samples} samples, response {response}");
            let mut real = setup(method, form, samples, response, true)
                .spec
                .resolve()
                .unwrap();
            (real.settings.nominal, real.settings.calibrate) = (false, true);
            // So few toys only show that every part runs. Coverage is tested elsewhere.
            let experiment = real.experiment(&[], &engine()).unwrap();
            real.settings.calibration_toys = Some(2);
            let (found, fitted) = analyse_to(
                Extent::Usual,
                &experiment,
                &real.settings,
                &mut |_, _| Ok(None),
                engine().observer(),
            )
            .unwrap();
            let found = crate::Analysis(found);
            assert_eq!(found.samples.len(), samples, "{case}");
            assert!(
                found.calibration.is_some() && found.significance().is_finite(),
                "{case}"
            );
            let pulls = found.bins.iter().map(|bin| {
                let miss = (bin.delta0_deg.unwrap() - bin.model_delta0_deg).to_radians();
                semilep_core::math::angles::modulo_pi(miss).to_degrees()
                    / bin.delta0_error_deg.unwrap()
            });
            // The 99.99% point of χ² for five degrees of freedom.
            assert!(
                pulls.map(|pull| pull * pull).sum::<f64>() < 25.7,
                "{case}: {found}"
            );

            // The pole that is reported is the best one, and the true one lies within its 99.99% region.
            let truth = &fitted.first().sample.model;
            let fitter = Fitter::new(&real.settings, truth, fitted.binning()).unwrap();
            let delta_chi2 = |pole| {
                let point = fitter.pole.point_of(pole);
                fitter
                    .fit_toy(&*fitted.observed, &Default::default(), point)
                    .true_pole
                    .0
            };
            let true_pole = truth.s_wave().pole_by(fitter.pole_rule).unwrap();
            assert!(delta_chi2(true_pole) < 18.4, "{case}: {found}");
            let (mass, width) = found.pole().unwrap();
            assert!(delta_chi2(Pole { mass, width }) < 0.1, "{case}: {found}");

            let toys = Toys::new(
                Analyzer::of(setup(method, form, samples, response, false).spec),
                1000.0,
            )
            .run(0..3, &engine())
            .unwrap();
            let events = toys.summary().events.median.unwrap();
            assert!(
                (400.0..900.0).contains(&(events / samples as f64)),
                "{case}: {events}"
            );
        }
    }
}
