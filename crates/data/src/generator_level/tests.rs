//! The expected values are integrals by quadrature, and the rates of the models that made the samples.

use super::basis::{ANGULAR, Basis, DEGREES, angular};
use super::smoothing::smoothed;
use semilep_core::math::quadrature::Rule;
use semilep_physics::Model;

#[test]
fn the_functions_are_orthonormal_over_their_density() {
    for lepton in ["massless", "mu", "tau"] {
        let basis = Basis::new(&Model::default().with(&[("lepton", lepton)]).unwrap());
        let (cosines, psis) = (Rule::new(6), Rule::new(200));
        let mut of_q2 = [[0.0; DEGREES]; DEGREES];
        for (share, step) in psis.on(0.0, 1.0) {
            let (event, volume) = basis.event_at(2.2, [0.0, 0.0, 0.0, share]);
            let psi = basis.psi(&event);
            let values = basis.polynomials(psi);
            for (i, j) in (0..DEGREES * DEGREES).map(|at| (at / DEGREES, at % DEGREES)) {
                of_q2[i][j] += step * volume * basis.density(psi, 2.2) * values[i] * values[j];
            }
        }
        let mut of_angles = [[0.0; ANGULAR]; ANGULAR];
        for (x, first) in cosines.on(0.0, 1.0) {
            for (y, second) in cosines.on(0.0, 1.0) {
                for chi in 0..5 {
                    let values = angular(&basis.event_at(2.2, [f64::from(chi) / 5.0, x, y, 0.5]).0);
                    for (i, j) in (0..ANGULAR * ANGULAR).map(|at| (at / ANGULAR, at % ANGULAR)) {
                        of_angles[i][j] += first * second / 5.0 * values[i] * values[j];
                    }
                }
            }
        }
        let rows = of_q2.iter().map(|row| &row[..]).enumerate();
        for (i, row) in rows.chain(of_angles.iter().map(|row| &row[..]).enumerate()) {
            for (j, product) in row.iter().enumerate() {
                assert!(
                    (product - f64::from(i == j)).abs() < 1e-5,
                    "{lepton} {i} {j}: {product}"
                );
            }
        }
    }
}

#[test]
fn noise_is_dropped_a_constant_is_averaged_and_a_step_is_kept() {
    let noise = |slice: i32| if slice % 2 == 0 { 0.01 } else { -0.01 };
    let measured = |truth: fn(i32) -> f64| {
        Vec::from_iter((0..20).map(|slice| (truth(slice) + noise(slice), 1e-4)))
    };
    assert_eq!(smoothed(&measured(|_| 0.0)), None);
    assert!(
        smoothed(&measured(|_| 0.3))
            .unwrap()
            .iter()
            .all(|value| (value - 0.3).abs() < 1e-3)
    );
    let step = smoothed(&measured(|slice| f64::from(slice >= 10))).unwrap();
    assert!(
        step[9].abs() < 0.02 && (step[10] - 1.0).abs() < 0.02,
        "{step:?}"
    );
}
