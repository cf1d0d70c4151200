//! The model against `tests/reference`, whose README names each table's source, and against the literature.

use super::amplitude::{self, Angles, Helicities, LineShapes};
use super::angular_integrals::{AngularIntegral, SpinDensity};
use super::bgl::{Bgl, Coefficients};
use super::bgl_sets::BglSet;
use super::channel::Channel;
use super::k_matrix::KMatrix;
use super::kinematics::{Pair, Pole};
use super::loops::{Sigma1, sigma0};
use super::s_wave::{Chiral, LowEnergyConstants, SWave, Shape};
use super::*;
use num_complex::Complex64;
use semilep_core::events::{Event, MassBins};
use semilep_core::math::quadrature::Rule;
use semilep_core::reference::{assert_close, table};
use std::collections::HashMap;
use std::f64::consts::{PI, TAU};

const D_WAVE: (&str, &str) = ("d_wave.branching_fraction", "1.68e-3");

fn model(settings: &[(&str, &str)]) -> Model {
    Model::default().with(settings).unwrap()
}

fn complex(row: &HashMap<String, f64>, name: &str) -> Complex64 {
    Complex64::new(row[&format!("{name}_re")], row[&format!("{name}_im")])
}

#[test]
fn loop_functions_match_the_reference() {
    let pair = Channel::DPlusPiMinus.pair();
    for row in table("loops.csv") {
        assert_close(
            sigma0(pair, complex(&row, "s")),
            complex(&row, "sigma0"),
            1e-8,
        );
        assert_close(
            Sigma1::new(pair, 0.25).at(complex(&row, "s")),
            complex(&row, "sigma1"),
            1e-8,
        );
    }
}

#[test]
fn sigma1_is_smooth_where_its_poles_meet() {
    let pair = Channel::DPlusPiMinus.pair();
    let at = |shift: f64| Sigma1::new(pair, pair.light + shift).on_real_axis(2.2);
    assert_close(at(0.0), 0.5 * (at(1e-5) + at(-1e-5)), 1e-7);
}

#[test]
fn line_shapes_match_the_reference() {
    let model = model(&[D_WAVE]);
    for row in table("line_shapes.csv") {
        let (mass, wave) = (row["m_dpi"], model.s_wave());
        assert_close(
            wave.scattering_phase(mass).to_degrees(),
            row["delta0_deg"],
            1e-5,
        );
        assert_close(wave.s_matrix(mass).norm(), row["inelasticity"], 1e-5);
        assert_close(wave.production_amplitude(mass), complex(&row, "Fs"), 1e-5);
        for (shape, name) in model.line_shapes(mass).into_iter().zip(["A0", "A1", "A2"]) {
            assert_close(shape, complex(&row, name), 1e-5);
        }
    }
}

#[test]
fn form_factors_match_the_reference() {
    for row in table("dstar_form_factors.csv") {
        let found = Bgl::new(&BglSet::Lattice.coefficients()).at(row["q2"]);
        for (value, name) in [
            (found.g, "g"),
            (found.f, "f"),
            (found.f1, "F1"),
            (found.f2, "F2"),
        ] {
            assert_close(value, row[name], 1e-8);
        }
    }
}

/// Fermilab/MILC (arXiv:2105.14019) quote h_A1(1) = 0.909(17).
#[test]
fn eigenvector_variations_add_up_to_the_published_error() {
    let h_a1 = |coefficients: &Coefficients| {
        Bgl::new(coefficients).at(3.27 * 3.27).f / (2.0 * (5.28_f64 * 2.01).sqrt())
    };
    let central = BglSet::Lattice.coefficients();
    let variance: f64 = central
        .variations(BglSet::Lattice.covariance(), central.lengths())
        .iter()
        .map(|[up, down]| (0.5 * (h_a1(up) - h_a1(down))).powi(2))
        .sum();
    assert!((h_a1(&central) - 0.910).abs() < 5e-4);
    assert!(
        (variance.sqrt() - 0.017).abs() < 5e-4,
        "{}",
        variance.sqrt()
    );
    assert_eq!(Model::default().form_factor_variations().unwrap().len(), 11);
}

#[test]
fn rates_match_the_reference() {
    for (name, settings) in [
        ("default", &[][..]),
        ("neutral_b", &[("channel", "D0pi+")]),
        ("D0pi0", &[("channel", "D0pi0")]),
        ("d_wave", &[D_WAVE]),
        ("mu_d_wave", &[D_WAVE, ("lepton", "mu")]),
        ("tau_d_wave", &[D_WAVE, ("lepton", "tau")]),
    ] {
        let model = model(settings);
        for row in table(&format!("rate_{name}.csv")) {
            let event = Event {
                q2: row["q2"],
                m_dpi: row["m_dpi"],
                cos_theta: row["cos_theta"],
                cos_theta_l: row["cos_theta_l"],
                chi: row["chi"],
            };
            assert_close(model.rate(&event), row["rate"], 1e-4);
        }
    }
}

#[test]
fn cell_probabilities_match_the_reference() {
    let found = Model::default().cell_probabilities(&MassBins::default());
    for (bin, row) in table("cells_default.csv").iter().enumerate() {
        (0..8).for_each(|cell| assert_close(found[bin][cell], row[&format!("cell{cell}")], 1e-5));
    }
}

#[test]
fn the_angular_integral_agrees_with_the_closed_form() {
    let model = model(&[
        D_WAVE,
        ("lepton", "tau"),
        ("channel", "D0pi+"),
        ("mass_max", "2.8"),
    ]);
    let everything = AngularIntegral::new((-1.0, 1.0), (-1.0, 1.0), (0.0, TAU), |_| 1.0);
    let total = SpinDensity::new(&model, (0.0, 9.0), SpinDensity::ALL_Q2).contract(&everything);
    assert_close(total, model.branching_fraction(), 1e-9);
}

#[test]
fn interference_matches_evtgen_and_pins_the_sense_of_chi() {
    for row in table("evtgen_interference.csv") {
        let angles = Angles::new(
            row["cos_theta"],
            row["cos_theta_l"],
            row["chi"].cos(),
            row["chi"].sin(),
        );
        let a = |part: fn(Complex64) -> f64| {
            let [zero, plus, minus, scalar] =
                ["H0", "Hp", "Hm", "S"].map(|name| part(complex(&row, name)));
            let s_wave = amplitude::non_flip_term(
                0,
                &Helicities {
                    zero: scalar,
                    ..Helicities::default()
                },
                &angles,
            );
            s_wave.total()
                + amplitude::non_flip_term(
                    1,
                    &Helicities {
                        zero,
                        plus,
                        minus,
                        time: 0.0,
                    },
                    &angles,
                )
                .total()
        };
        assert_close(
            (a(|z| z.re) + Complex64::I * a(|z| z.im)).norm_sqr(),
            row["a_squared"],
            1e-6,
        );
    }
}

#[test]
fn d_star_observables_match_eos() {
    let pure_p = LineShapes {
        s: Complex64::ZERO,
        p: 1.0,
        d: Complex64::ZERO,
    };
    let rule = Rule::new(16);
    for row in table("eos_dstar_observables.csv") {
        let h = Helicities {
            zero: row["H0"],
            plus: row["Hp"],
            minus: row["Hm"],
            time: row["Ht"],
        };
        let weights = amplitude::lepton_weights(row["lepton_mass"].powi(2) / row["q2"]);
        let mut sums = [0.0; 5];
        for (theta, theta_step) in rule.on(0.0, PI) {
            for (lepton, lepton_step) in rule.on(0.0, PI / 2.0).chain(rule.on(PI / 2.0, PI)) {
                for chi in (0..8).map(|i| f64::from(i) * TAU / 8.0) {
                    let at = Angles::new(theta.cos(), lepton.cos(), chi.cos(), chi.sin());
                    let rate = amplitude::intensities::<f64, true, false, true>(
                        &pure_p, &[h; 3], &at, weights,
                    )[0];
                    // Each function projects out one coefficient of the density 9/(32π) Σ Sᵢ fᵢ.
                    let projectors = [
                        1.0,
                        at.cos_l.signum(),
                        2.5 * at.cos_theta.powi(2) - 0.5,
                        25.0 / 8.0 * (at.sin_theta * at.sin_l).powi(2) * (2.0 * chi).cos(),
                        2.5 * (2.0 * theta).sin() * at.sin_l * at.cos_chi,
                    ];
                    let step = theta_step * at.sin_theta * lepton_step * at.sin_l;
                    sums.iter_mut()
                        .zip(projectors)
                        .for_each(|(sum, projector)| *sum += step * rate * projector);
                }
            }
        }
        for (sum, name) in sums[1..].iter().zip(["AFB", "FL", "S3", "S5"]) {
            assert!(
                (sum / sums[0] - row[name]).abs() < 1e-8,
                "{name}: {} against {}",
                sum / sums[0],
                row[name]
            );
        }
    }
}

#[test]
fn the_images_are_the_rate_at_the_mirrored_points() {
    let model = model(&[D_WAVE, ("lepton", "tau")]);
    let (q2, mass, x, c, chi) = (5.0, 2.43, 0.4, -0.3, 1.1_f64);
    let angles = Angles::new(x, c, chi.cos(), chi.sin());
    let images = amplitude::intensities::<f64, true, true, true>(
        &model.relative_line_shapes(mass),
        &model.helicities(q2, mass),
        &angles,
        model.rate_factors(q2, mass),
    );
    for (image, (cos_theta, chi)) in
        images
            .into_iter()
            .zip([(x, chi), (-x, chi), (x, chi + PI), (-x, chi + PI)])
    {
        assert_close(
            image,
            model.rate(&Event {
                q2,
                m_dpi: mass,
                cos_theta,
                cos_theta_l: c,
                chi,
            }),
            1e-12,
        );
    }
}

/// Albaladejo et al. (arXiv:1610.06727) find 2105 − 102i and 2451 − 134i MeV with isospin-averaged
/// masses, and Liu et al. (arXiv:1208.4535) a = 0.37 fm.
#[test]
fn the_chiral_amplitude_has_the_published_poles() {
    let pair = Pair::new(1.86724, 0.13804);
    let chiral = Chiral::new(pair, LowEnergyConstants::default());
    for (open_channels, mass, half_width) in [(1, 2.105, 0.102), (2, 2.451, 0.134)] {
        let pole = chiral
            .pole(
                open_channels,
                Pole {
                    mass: mass + 0.02,
                    width: 0.25,
                },
            )
            .unwrap();
        assert!(
            (pole.mass - mass).abs() < 5e-4 && (0.5 * pole.width - half_width).abs() < 5e-4,
            "{pole:?}"
        );
    }
    let length = SWave {
        pair,
        shape: Shape::Chiral(chiral),
    }
    .scattering_length()
    .unwrap();
    assert!((length - 0.37).abs() < 5e-3, "{length}");
}

#[test]
fn the_k_matrix_has_the_poles_of_the_reference_fits() {
    let pair = Channel::DPlusPiMinus.pair();
    for row in table("sensitivity_default.csv") {
        let pole = KMatrix {
            m_r: row["m_r"],
            g0: row["g0"],
            g1: 0.0,
            g2: 0.0,
        }
        .pole(pair, super::poles::PoleRule::LightestState)
        .unwrap();
        assert_close(pole.mass, row["pole_mass"], 1e-8);
        assert_close(pole.width, row["pole_width"], 1e-7);
        assert_close(KMatrix::with_pole(pair, pole).unwrap().g0, row["g0"], 1e-9);
    }
}

#[test]
fn a_table_of_the_breit_wigner_phase_gives_its_line_shape() {
    let exact = model(&[("s_wave.shape", "breit-wigner")]);
    let row = |i: i32| {
        let mass = 2.0095 + 0.3 * (f64::from(i) / 60.0).powi(2);
        format!(
            "[{mass}, {}]",
            exact.s_wave().scattering_phase(mass).to_degrees()
        )
    };
    let rows = format!("[{}]", (0..=60).map(row).collect::<Vec<_>>().join(","));
    let tabulated = model(&[("s_wave.shape", "table"), ("s_wave.table", &rows)]);
    for mass in [2.012, 2.05, 2.17, 2.29] {
        assert_close(
            tabulated.line_shapes(mass)[0],
            exact.line_shapes(mass)[0],
            1e-4,
        );
    }
    assert_eq!(Model::from_toml(&tabulated.to_toml()).unwrap(), tabulated);
}
