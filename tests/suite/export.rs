//! Generated files as the input of `analyze` and `rate`, and the stored file of each format.

use crate::scratch::{Scratch, read_events};
use crate::support::{assert_close, fixture, json, reference, refusal};
use semilep::{EventSource, InputOptions};

#[test]
fn mixed_charges_give_the_injected_phase_and_a_missed_flip_is_noticed() {
    let folder = Scratch::new();
    let path = folder.generate("a.h5", &["-n", "2e5", "--frame", "belle2"]);
    let found = json(&["analyze", &path, "--from-four-vectors"]);
    for (bin, row) in reference("asymmetries_default.csv").iter().enumerate() {
        let number = |key: &str| found["bins"][bin][key].as_f64().unwrap();
        // δ₁ is within a degree of 178.7° in every bin.
        let deviation = number("delta0_deg") - row["delta0_minus_delta1_deg"] - 178.7;
        assert!(
            deviation.abs() < 3.5 * number("delta0_error_deg") + 1.0,
            "bin {bin}: {deviation}°"
        );
    }
    let input = &found["input"];
    assert!(input["charges_p_value"].as_f64() > Some(0.0027) && input["from_four_vectors"] == true);
    let positive = &input["charges"][1];
    assert_eq!(positive["lepton_charge"], 1);
    assert_eq!(
        json(&["analyze", &path, "--only-charge", "+1"])["input"]["events"],
        positive["events"]
    );

    // Flipping a χ that is flipped already undoes the flip. Only text does not say that it is.
    let text = folder.path("a.csv");
    json(&["merge", &path, "-o", &text]);
    let message = refusal(&["analyze", &text, "--chi-convention", "unflipped"]);
    assert!(message.contains("charges disagree"), "{message}");
}

#[test]
fn every_format_and_any_split_give_the_counts_of_the_generator() {
    let folder = Scratch::new();
    let counted = json(&["generate", "-n", "40000", "--count", "--backend", "cpu"]);
    let shard = |(at, name): (usize, &str)| {
        folder.generate(
            name,
            &["-n", "10000", "--first-event", &(10_000 * at).to_string()],
        )
    };
    let files: Vec<String> = ["a.h5", "b.parquet", "c.csv", "d.tsv"]
        .into_iter()
        .enumerate()
        .map(shard)
        .collect();
    let found = json(&[vec!["analyze"], files.iter().map(String::as_str).collect()].concat());
    for bin in 0..6 {
        assert_eq!(found["bins"][bin]["cells"], counted["cells"][bin]);
    }
}

#[test]
fn samples_that_must_not_be_pooled_are_noticed() {
    let folder = Scratch::new();
    let charged = folder.generate("a.h5", &["-n", "100"]);
    let neutral = folder.generate("b.h5", &["-n", "100", "--set", "channel=D0pi+"]);
    assert!(refusal(&["analyze", &charged, &neutral]).contains("`channel`"));
    let overlapping = folder.generate("c.parquet", &["-n", "100", "--first-event", "99"]);
    assert!(refusal(&["analyze", &charged, &overlapping]).contains("same events"));
}

#[test]
fn an_impossible_output_is_refused_before_any_work() {
    let folder = Scratch::new();
    let existing = folder.write("old.h5", "old");
    for (path, cause) in [
        (existing.clone(), "--force"),
        (folder.path("a.root"), ".hepmc3"),
        (folder.path("no/a.h5"), "does not exist"),
        (folder.path("a.hepmc3"), "numbers events"),
    ] {
        let message = refusal(&["generate", "-n", "1e12", "--backend", "cpu", "-o", &path]);
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(std::fs::read_to_string(existing).unwrap(), "old");
}

/// Release 0.1.0 wrote these files, but for the later ones with checksums.
/// They must stay readable, and are never to be regenerated.
#[test]
fn the_stored_files_of_format_1_are_read() {
    let stored = |name: &str| fixture("stored").join(name).display().to_string();
    let options = InputOptions::default();
    let expected = read_events(&stored("events-1.csv"), &options);
    assert_eq!(expected.len(), 4);
    for name in [
        "events-1.h5",
        "events-1.parquet",
        "events-1-checksums.h5",
        "events-1-checksums.parquet",
    ] {
        assert_eq!(read_events(&stored(name), &options), expected);
        let source = EventSource::open(&[stored(name)], &options).unwrap();
        assert!(
            source
                .model()
                .unwrap()
                .to_toml()
                .contains("lepton = \"mu\"")
        );
        let folder = Scratch::new();
        assert_eq!(
            json(&["merge", &stored(name), "-o", &folder.path("a.h5")])["first"],
            10
        );
    }
    let with_rates = read_events(&stored("rates-1.parquet"), &options.clone().carry("rate"));
    assert!(with_rates.iter().eq(expected.iter()));
    let reweighted = stored("reweighted-1.parquet");
    let rates = |path: &str| json(&["rate", path])["rate"].clone();
    let (old, new) = (rates(&stored("events-1.h5")), rates(&reweighted));
    for (row, weight) in read_events(&reweighted, &options)
        .weights()
        .unwrap()
        .iter()
        .enumerate()
    {
        assert_close(
            *weight,
            new[row].as_f64().unwrap() / old[row].as_f64().unwrap(),
            1e-6,
        );
    }
}
