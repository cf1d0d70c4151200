//! `rate`, and through it the reading of events: conventions, units and bad rows.

use crate::scratch::Quiet;
use crate::support::{assert_close, fixture, json, reference, refusal, semilep};
use semilep::{ChiConvention, Event, EventSource, Events, InputOptions};
use std::collections::HashMap;
use std::f64::consts::{PI, TAU};
use tempfile::TempDir;

type Row = HashMap<String, f64>;

const VARIABLES: [&str; 5] = ["q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"];

/// The rows of EvtGen's reference table after `change`, which may drop columns.
fn evtgen(change: impl Fn(&mut Row), options: &InputOptions) -> semilep::Result<Events> {
    let mut rows = reference("evtgen_angles.csv");
    rows.iter_mut().for_each(change);
    let column = |name: &String| (name.clone(), rows.iter().map(|row| row[name]).collect());
    let source = EventSource::from_columns(rows[0].keys().map(column).collect(), options)?;
    Ok(source.read_all(&Quiet)?.0)
}

#[track_caller]
fn assert_reference_angles(events: &Events) {
    let rows = reference("evtgen_angles.csv");
    assert_eq!(events.len(), rows.len());
    for (
        Event {
            q2,
            m_dpi,
            cos_theta,
            cos_theta_l,
            chi,
        },
        row,
    ) in events.iter().zip(rows)
    {
        for (found, name) in [q2, m_dpi, cos_theta, cos_theta_l, chi]
            .into_iter()
            .zip(VARIABLES)
        {
            assert!(
                (found - row[name]).abs() < 1e-9,
                "{name}: {found} is not {}",
                row[name]
            );
        }
    }
}

fn only_four_vectors(row: &mut Row) {
    row.retain(|name, _| !VARIABLES.contains(&name.as_str()));
}

fn scale(row: &mut Row, name: &str, factor: f64) {
    *row.get_mut(name).unwrap() *= factor;
}

#[track_caller]
fn assert_refused(outcome: semilep::Result<Events>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn the_rate_matches_the_reference_beyond_the_mass_window_too() {
    let path = fixture("reference/rate_tau_d_wave.csv");
    let model = [
        "--set",
        "lepton=tau",
        "--set",
        "d_wave.branching_fraction=1.68e-3",
    ];
    let found = json(&[&["rate", path.to_str().unwrap()], &model[..]].concat());
    let rows = reference("rate_tau_d_wave.csv");
    assert!(rows.iter().any(|row| row["m_dpi"] > 2.3));
    for (at, row) in rows.iter().enumerate() {
        assert_close(found["rate"][at].as_f64().unwrap(), row["rate"], 1e-4);
    }
}

#[test]
fn four_vectors_give_the_reference_angles_with_the_neutrino_or_the_b() {
    let options = InputOptions::default();
    assert_reference_angles(&evtgen(only_four_vectors, &options).unwrap());
    let with_b = |row: &mut Row| {
        only_four_vectors(row);
        for part in ["E", "px", "py", "pz"] {
            let sum = ["D", "pi", "l", "nu"]
                .map(|name| row[&format!("{name}_{part}")])
                .iter()
                .sum();
            row.insert(format!("b_{part}"), sum);
            row.remove(&format!("nu_{part}"));
        }
    };
    assert_reference_angles(&evtgen(with_b, &options).unwrap());
}

#[test]
fn four_vectors_need_a_charge_and_a_real_d() {
    let no_charge = |row: &mut Row| {
        only_four_vectors(row);
        row.remove("lepton_charge");
    };
    assert_refused(
        evtgen(no_charge, &InputOptions::default()),
        "`lepton_charge = -1`",
    );
    let stated = evtgen(no_charge, &InputOptions::default().lepton_charge(1)).unwrap();
    for (event, row) in stated.iter().zip(reference("evtgen_angles.csv")) {
        let expected = if row["lepton_charge"] > 0.0 {
            row["chi"]
        } else {
            TAU - row["chi"]
        };
        assert_close(event.chi, expected, 1e-8);
    }
    let swap = |options: InputOptions, part| {
        let (d, pion) = (format!("D_{part}"), format!("pi_{part}"));
        options.column(&d, &pion).column(&pion, &d)
    };
    let swapped = ["E", "px", "py", "pz"]
        .into_iter()
        .fold(InputOptions::default(), swap);
    assert_refused(evtgen(|_| {}, &swapped), "mass of 0.1396");
    assert_refused(
        evtgen(
            |row| scale(row, "lepton_charge", -11.0),
            &InputOptions::default(),
        ),
        "PDG code",
    );
}

#[test]
fn other_programs_chi_is_converted_by_name() {
    // Each program's angle is offset + sense × our angle before its flip for ℓ⁺.
    for (name, offset, sense) in [
        ("unflipped", 0.0, 1.0),
        ("EvtGen", TAU, -1.0),
        ("basf2", TAU, -1.0),
        ("hammer", PI, -1.0),
    ] {
        let theirs = |row: &mut Row| {
            let unflipped = if row["lepton_charge"] > 0.0 {
                TAU - row["chi"]
            } else {
                row["chi"]
            };
            row.insert("chi".to_owned(), offset + sense * unflipped);
        };
        let options = InputOptions::default().chi_convention(name.parse().unwrap());
        assert_reference_angles(&evtgen(theirs, &options).unwrap());
    }
    let options = InputOptions::default().chi_convention(ChiConvention::Hammer);
    assert_refused(
        evtgen(|row| _ = row.remove("lepton_charge"), &options),
        "`lepton_charge = -1`",
    );
    let signed =
        |row: &mut Row| _ = row.insert("chi".to_owned(), row["chi"].sin().atan2(row["chi"].cos()));
    assert_reference_angles(&evtgen(signed, &InputOptions::default()).unwrap());
}

#[test]
fn other_units_are_converted_on_request_and_never_misread() {
    // Skipping must not let the few rows through that happen to look right.
    let plain = InputOptions::default().skip_bad_rows(true);
    let (mev, degrees) = (plain.clone().mev(true), plain.clone().degrees(true));
    let in_mev = |row: &mut Row| {
        scale(row, "q2", 1e6);
        scale(row, "m_dpi", 1e3);
    };
    let vectors_in_mev = |row: &mut Row| {
        only_four_vectors(row);
        row.iter_mut()
            .filter(|(name, _)| *name != "lepton_charge")
            .for_each(|(_, value)| *value *= 1e3);
    };
    let in_degrees = |row: &mut Row| scale(row, "chi", 180.0 / PI);
    assert_reference_angles(&evtgen(in_mev, &mev).unwrap());
    assert_reference_angles(&evtgen(vectors_in_mev, &mev).unwrap());
    assert_reference_angles(&evtgen(in_degrees, &degrees).unwrap());
    assert_refused(evtgen(in_mev, &plain), "in MeV");
    assert_refused(evtgen(vectors_in_mev, &plain), "in MeV");
    assert_refused(evtgen(in_degrees, &plain), "in degrees");
    assert_refused(evtgen(|_| {}, &mev), "in GeV already");
    assert_refused(evtgen(|_| {}, &degrees), "in radians");
    assert_refused(evtgen(|row| scale(row, "m_dpi", 1e3), &mev), "MeV²");
    assert_refused(
        evtgen(
            |row| _ = row.insert("cos_theta".to_owned(), row["cos_theta"].acos()),
            &plain,
        ),
        "too many to skip",
    );
}

#[test]
fn bad_rows_stop_the_run_or_are_skipped_and_counted() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("points.csv");
    let good = "1,2.1,0,0,1";
    for (bad, cause) in [
        ("nan,2.1,0,0,1", "`q2` is NaN"),
        ("11,2.1,0,0,1", "`q2` is 11"),
        ("1,1.9,0,0,1", "`m_dpi` is 1.9"),
        ("1,2.1,0,1.01,1", "`cos_theta_l` is 1.01"),
        ("1,2.1,0,0,7", "`chi` is 7"),
    ] {
        std::fs::write(
            &path,
            format!("{}\n{good}\n\n{bad}\n{good}\n", VARIABLES.join(",")),
        )
        .unwrap();
        let path = path.to_str().unwrap();
        let message = refusal(&["rate", path]);
        assert!(
            message.contains(&format!("points.csv: line 4 (row 2): {cause}")),
            "{message}"
        );
        let found = json(&["rate", path, "--skip-bad-rows"]);
        assert!(found["rate"][1].is_null() && found["rate"][2].as_f64() > Some(0.0));
        assert_eq!(found["input"]["skipped"], 1);
    }
}

#[test]
fn a_wrong_column_map_is_refused_by_name() {
    let path = fixture("reference/rate_default.csv");
    for (map, cause) in [
        ("mdpi=rate", "did you mean `m_dpi`"),
        ("weight=w", "no column `w`"),
        ("cos_theta=cos_theta_l", "as both"),
    ] {
        let message = refusal(&["rate", path.to_str().unwrap(), "--column", map]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_column_of_the_same_name_is_kept_beside_the_new_one() {
    let folder = TempDir::new().unwrap();
    let output = folder.path().join("out.csv");
    semilep()
        .arg("rate")
        .arg(fixture("reference/rate_default.csv"))
        .arg("-o")
        .arg(&output)
        .assert()
        .success();
    let text = std::fs::read_to_string(output).unwrap();
    assert!(
        text.starts_with("q2,m_dpi,cos_theta,cos_theta_l,chi,input_rate,rate\n4.2926997,"),
        "{text}"
    );
}
