//! What only the crate can ask for: the true values of simulated events.

use super::names::{TRUE_VARIABLES, VARIABLES};
use super::options::ColumnMap;
use super::{ChiConvention, EventSource, InputOptions};
use semilep_core::error::Result;
use semilep_core::events::Events;
use semilep_core::observer::Silent;
use std::f64::consts::TAU;

/// Three candidates in MeV and EvtGen's χ, of which the second is unmatched.
fn simulated(last_true_q2: f64) -> Result<Events> {
    let columns = [
        ("q2", [4.1e6, 2e6, -0.2e6]),
        ("m_dpi", [2100.0; 3]),
        ("cos_theta", [0.1; 3]),
        ("cos_theta_l", [0.2; 3]),
        ("chi", [1.1; 3]),
        ("lepton_charge", [-1.0, 1.0, 1.0]),
        ("mc_q2", [4e6, f64::NAN, last_true_q2]),
        ("mc_m_dpi", [2105.0; 3]),
        ("mc_cos_theta", [0.15; 3]),
        ("mc_cos_theta_l", [0.25; 3]),
        ("mc_chi", [1.0; 3]),
    ];
    let mut options = InputOptions::default()
        .mev(true)
        .chi_convention(ChiConvention::EvtGen)
        .carry("mc_q2/1e6");
    let truth = VARIABLES.map(|name| (name.to_owned(), format!("mc_{name}")));
    options.truth = Some(ColumnMap(truth.to_vec()));
    let columns = columns.map(|(name, values)| (name.to_owned(), values.to_vec()));
    let source = EventSource::from_columns(columns.to_vec(), &options)?;
    Ok(source.read_all(&Silent)?.0)
}

#[test]
fn true_values_are_converted_like_the_reconstructed_ones_and_may_be_missing() {
    let events = simulated(0.1e6).unwrap();
    let truth = |row: usize| TRUE_VARIABLES.map(|name| events.column(name).unwrap()[row]);
    assert_eq!(truth(0), [4.0, 2.105, 0.15, 0.25, TAU - 1.0]);
    assert!(truth(1).iter().all(|value| value.is_nan()));
    assert_eq!(truth(2), [0.1, 2.105, 0.15, 0.25, 1.0]);
    assert_eq!(events.as_slice()[2].q2, -0.2);
    let carried = events.column("mc_q2/1e6").unwrap();
    assert!(carried[0] == 4.0 && carried[1].is_nan());
    let unphysical = simulated(-0.1e6).unwrap();
    assert!(
        unphysical.column("true_chi").unwrap()[2].is_nan(),
        "it stays, without a match"
    );
}
