//! The fits against the reference tables, which come from an independent implementation.

use crate::analysis::result::PoleResult;
use crate::testing::{Setup, expected};
use semilep_core::reference::{assert_close, table};
use semilep_data::settings::Method;
use semilep_physics::Model;

const SIGN_METHODS: [Method; 2] = [Method::Ratio, Method::Asymmetry];

#[test]
fn asymmetries_phases_and_errors_match_the_reference() {
    for method in SIGN_METHODS {
        let analysis = expected(Setup::default().method(method), 400.0);
        for (bin, row) in analysis.bins.iter().zip(table("asymmetries_default.csv")) {
            let names = ["sin_chi", "cos_l_cos_chi", "cos_chi", "cos_l_sin_chi"];
            for (found, name) in bin.asymmetries.all().into_iter().zip(names) {
                assert_close(found.unwrap(), row[name], 1e-4);
            }
            let difference = bin.delta0_deg.unwrap() - bin.delta1_deg;
            assert_close(difference, row["delta0_minus_delta1_deg"], 1e-4);
            assert_close(
                bin.delta0_error_deg.unwrap(),
                row["error_400_events_deg"],
                1e-4,
            );
            assert!((bin.delta0_deg.unwrap() - bin.model_delta0_deg).abs() < 0.02);
        }
    }
}

#[test]
fn fits_to_the_expected_counts_match_the_reference() {
    for (index, row) in table("sensitivity_default.csv").into_iter().enumerate() {
        let found = expected(
            Setup::default()
                .as_in_the_paper()
                .method(SIGN_METHODS[index / 5]),
            row["events"],
        );
        let (pole, length) = (&found.pole, &found.scattering_length);
        assert!(found.converged());
        for (value, name) in [
            (pole.m_r, "m_r"),
            (pole.g0, "g0"),
            (pole.mass, "pole_mass"),
            (pole.width, "pole_width"),
            (Some(found.reference.delta_chi2), "delta_chi2_rpp"),
            (length.value, "a_fm"),
            (length.lower_limit_90, "a_lower_90"),
        ] {
            assert_close(value.unwrap(), row[name], 1e-2);
        }
        let interval = length.inverse.interval;
        assert!(
            (interval.upper.unwrap() - row["inv_a_hi"]).abs() < 1e-2,
            "{interval:?} {row:?}"
        );
        if row["inv_a_lo"].is_nan() {
            assert!(interval.lower.is_none_or(|end| end < -1.0));
        } else {
            assert!(
                (interval.lower.unwrap() - row["inv_a_lo"]).abs() < 1e-2,
                "{interval:?} {row:?}"
            );
        }
        assert_eq!(length.upper.is_some(), row["inv_a_lo"] > 0.0);
    }
}

#[test]
fn an_injected_k_matrix_comes_back_with_its_couplings() {
    let keys = [
        ("s_wave.shape", "k-matrix"),
        ("s_wave.m_r", "2.25"),
        ("s_wave.g0", "20"),
        ("s_wave.g2", "150"),
    ];
    let model = Model::default().with(&keys).unwrap();
    let truth = model.s_wave().pole().unwrap();
    let free = expected(
        Setup::default()
            .model(model.clone())
            .with(&[("free_g2", "true")])
            .unwrap(),
        1e6,
    );
    assert_close(free.pole.g2, 150.0, 0.03);
    assert_close(free.pole.mass.unwrap(), truth.mass, 1e-4);
    assert_close(free.pole.width.unwrap(), truth.width, 2e-3);
    let fixed = expected(Setup::default().as_in_the_paper().model(model), 1e6);
    let span =
        |pole: &PoleResult| pole.width_interval.upper.unwrap() - pole.width_interval.lower.unwrap();
    assert!(span(&free.pole) > span(&fixed.pole) && free.pole.contours.len() == 2);
}
