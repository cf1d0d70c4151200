//! Cuts, expressions and reconstructed events, on EvtGen's events and on small tables.

use crate::scratch::Quiet;
use crate::support::{assert_close, json, reference, refusal, semilep};
use semilep::{EventSource, InputOptions};
use tempfile::TempDir;

const HEADER: &str = "q2,m_dpi,cos_theta,cos_theta_l,chi";

/// A file of this text in a folder that lasts as long as the first value.
fn table(text: &str) -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rows.csv");
    std::fs::write(&path, text).unwrap();
    (folder, path.display().to_string())
}

fn q2_of(path: &str, options: &InputOptions) -> semilep::Result<Vec<f64>> {
    let events = EventSource::open(&[path], options)?.read_all(&Quiet)?.0;
    Ok(events.iter().map(|event| event.q2).collect())
}

#[track_caller]
fn assert_refused(outcome: semilep::Result<Vec<f64>>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_row_that_the_cut_removes_is_never_bad_and_is_no_evidence_for_a_unit() {
    let failed = "nan,2100,-999,oops,200,2,False,\n".repeat(30);
    let (_folder, path) = table(&format!(
        "{HEADER},rank,best,isSignal\n1,2.1,0,0,1,1,True,1\n{failed}2,2.1,0,0,1,1,True,1\n"
    ));
    let cut = |text| q2_of(&path, &InputOptions::default().cut(text));
    for text in [
        "rank == 1",
        "best",
        "isSignal == 1",
        "best && isSignal",
        "q2 > 0",
    ] {
        assert_eq!(cut(text).unwrap(), [1.0, 2.0], "{text}");
    }
    assert_refused(
        cut("isSignal"),
        "line 3 (row 2): `isSignal` is empty, so the cut is neither",
    );
    assert_refused(cut("rank == 3"), "none of the 32 rows passes the cut");
    assert_refused(cut("rnak == 1"), "did you mean `rank`");
    assert_refused(cut("rank == 2"), "in MeV");
    let found = json(&["rate", &path, "--cut", "-rank > -2 && cos_theta_l < 1"]);
    assert!(found["rate"][1].is_null() && found["rate"][31].as_f64() > Some(0.0));
    let input = &found["input"];
    assert_eq!(
        [&input["rows"], &input["removed_by_cut"], &input["skipped"]],
        [32, 30, 0]
    );
    assert_eq!(input["file_rows"][0], 32);
    assert!(input["warnings"][0].as_str().unwrap().contains("`oops`"));
}

#[test]
fn a_name_is_never_parsed_and_commas_in_parentheses_do_not_split() {
    let (_folder, path) = table(
        "a;b;a-b;a_c;c;\"daughter(0,M)\";cos_theta;cos_theta_l;x;y\n5;1;3;9;3;2.1;0.5;0;0;-1\n",
    );
    for (source, q2) in [("a-b", 3.0), ("a - b", 4.0), ("a-c", 2.0), ("`a-b`*2", 6.0)] {
        let map = format!("q2={source},m_dpi=daughter(0,M),chi=atan2(y, x)");
        let run = semilep()
            .args(["rate", &path, "--column", &map, "--chi-convention=semilep"])
            .assert()
            .success();
        let text = String::from_utf8_lossy(&run.get_output().stdout).into_owned();
        let cells: Vec<&str> = text.lines().nth(1).unwrap().split_whitespace().collect();
        assert_eq!(
            cells[..5],
            [
                &format!("{q2:.7}"),
                "2.1000000",
                "0.5000000",
                "0.0000000",
                "4.7123890"
            ]
        );
    }
    let message = refusal(&[
        "rate",
        &path,
        "--column",
        "q2=a/x,m_dpi=2.1,chi=b",
        "--chi-convention=semilep",
    ]);
    assert!(
        message.contains("line 2 (row 1): `a/x` is inf"),
        "{message}"
    );
}

#[test]
fn a_reconstructed_q2_is_kept_in_a_sample_but_is_no_point() {
    let (folder, path) = table(&format!(
        "{HEADER}\n-0.4,2.1,0,0,1\n4,2.1,0,0,1\n11,2.1,0,0,1\n4,1.99,0,0,1\n"
    ));
    let source = EventSource::open(&[&path], &InputOptions::default()).unwrap();
    let (events, summary) = source.read_all(&Quiet).unwrap();
    assert!(
        events
            .iter()
            .map(|event| event.q2)
            .eq([-0.4, 4.0, 11.0, 4.0])
    );
    assert!(
        summary.to_string().contains("Kept 3 events (75.0%)"),
        "{summary}"
    );
    let output = folder.path().join("out.csv").display().to_string();
    assert!(refusal(&["rate", &path]).contains("`q2` is -0.4"));
    assert!(
        refusal(&["reweight", &path, "--from-default", "-o", &output]).contains("`q2` is -0.4")
    );
}

#[test]
fn other_units_and_placeholders_do_not_pass_as_resolution() {
    let read = |q2: &dyn Fn(f64) -> f64, mass: f64, options: InputOptions| {
        let row = |at: u32| format!("{},{mass},0,0,1\n", q2(0.1 * f64::from(at)));
        let (_folder, path) = table(&format!(
            "{HEADER}\n{}",
            (0..100).map(row).collect::<String>()
        ));
        q2_of(&path, &options)
    };
    let (plain, skipping) = (
        InputOptions::default(),
        InputOptions::default().skip_bad_rows(true),
    );
    assert_refused(read(&|q2| q2 * 1e6, 2.1, skipping.clone()), "MeV²");
    assert_refused(
        read(&|q2| q2 * 3.0, 2.1, skipping),
        "too many for resolution",
    );
    assert_refused(
        read(&|q2| -q2, 2.1, plain.clone()),
        "too many for resolution",
    );
    assert_refused(
        read(&|q2| q2 * 1.3e3, 2100.0, plain.clone().mev(true)),
        "MeV²",
    );
    assert_refused(
        read(&|q2| if q2 > 9.0 { -99.0 } else { q2 }, 2.1, plain),
        "`q2` is -99",
    );
}

/// Lowering the neutrino's energy in the B frame makes the lepton pair space-like, and changes
/// neither that frame nor any momentum in it. So the angles must remain EvtGen's.
#[test]
fn a_space_like_lepton_pair_keeps_its_angles() {
    for mut row in reference("evtgen_angles.csv") {
        let parts = ["E", "px", "py", "pz"];
        let sum = |names: &[&str]| {
            parts.map(|part| {
                names
                    .iter()
                    .map(|name| row[&format!("{name}_{part}")])
                    .sum::<f64>()
            })
        };
        let dot = |a: [f64; 4], b: [f64; 4]| a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3];
        let (b, pair) = (sum(&["D", "pi", "l", "nu"]), sum(&["l", "nu"]));
        let mass = dot(b, b).sqrt();
        let energy = dot(pair, b) / mass;
        let momentum = (energy * energy - row["q2"]).sqrt();
        let lost = energy - 0.9 * momentum;
        for (part, of_b) in parts.into_iter().zip(b) {
            *row.get_mut(&format!("nu_{part}")).unwrap() -= lost * of_b / mass;
        }
        let columns = row.iter().map(|(name, value)| (name.clone(), vec![*value]));
        let options = InputOptions::default().four_vectors(true);
        let source = EventSource::from_columns(columns.collect(), &options).unwrap();
        let event = source.read_all(&Quiet).unwrap().0.iter().next().unwrap();
        assert_close(event.q2, -0.19 * momentum * momentum, 1e-7);
        assert_close(event.m_dpi, row["m_dpi"], 1e-9);
        for (found, name) in [
            (event.cos_theta, "cos_theta"),
            (event.cos_theta_l, "cos_theta_l"),
            (event.chi, "chi"),
        ] {
            assert!(
                (found - row[name]).abs() < 1e-6,
                "{name}: {found} is not {}",
                row[name]
            );
        }
    }
}
