//! `spectrum`.

use crate::support::{assert_close, json, refusal};
use semilep::{Model, Spectrum, SpectrumOptions};
use tempfile::TempDir;

/// The expected values are those of the independent implementation behind tests/reference.
#[test]
fn belles_spectrum_gives_the_reference_normalisation() {
    let folder = TempDir::new().unwrap();
    let found = json(&["spectrum", "--out", folder.path().to_str().unwrap()]);
    for (key, expected, last_digit) in [
        ("s_wave", 0.676e-3, 1e-6),
        ("s_wave_error", 0.075e-3, 1e-6),
        ("d_wave", 1.68e-3, 1e-5),
        ("d_wave_error", 0.10e-3, 1e-5),
        ("chi2", 84.0, 0.1),
        ("ndf", 94.0, 0.0),
    ] {
        assert_close(
            found[key].as_f64().unwrap(),
            expected,
            0.5 * last_digit / expected,
        );
    }
    assert!(
        std::fs::read_to_string(folder.path().join("spectrum.svg"))
            .unwrap()
            .contains("D wave")
    );
}

fn fraction(model: &Model, low: f64, high: f64) -> f64 {
    let (low, high) = (low.to_string(), high.to_string());
    model
        .with(&[("mass_min", &low), ("mass_max", &high)])
        .unwrap()
        .branching_fraction()
}

#[test]
fn known_waves_and_their_yield_come_back_in_either_channel() {
    for channel in ["D+pi-", "D0pi+"] {
        let start = Model::default().with(&[("channel", channel)]).unwrap();
        let truth = start
            .with(&[
                ("s_wave.branching_fraction", "0.9e-3"),
                ("d_wave.branching_fraction", "1.2e-3"),
            ])
            .unwrap();
        let bin = |edges: &[f64]| {
            let events = 1e6 * fraction(&truth, edges[0], edges[1]);
            [edges[0], edges[1], events, events.sqrt()]
        };
        let rows: Vec<_> = [2.05, 2.1, 2.3, 2.45, 2.5, 2.7]
            .windows(2)
            .rev()
            .map(bin)
            .collect();
        let spectrum = Spectrum::new(&rows, fraction(&truth, 2.05, 2.7), true).unwrap();
        let fit = spectrum
            .fit(&start, &SpectrumOptions::default().observed(100.0, None))
            .unwrap();
        assert_close(fit.s_wave(), 0.9e-3, 1e-6);
        assert_close(fit.d_wave(), 1.2e-3, 1e-6);
        let events = serde_json::to_value(&fit).unwrap()["extrapolation"]["events"]
            .as_f64()
            .unwrap();
        assert_close(
            events,
            100.0 * truth.branching_fraction() / fraction(&truth, 2.05, 2.3),
            1e-6,
        );
        let fixed = spectrum
            .fit(&truth, &SpectrumOptions::default().fix_d_wave(true))
            .unwrap();
        assert_close(fixed.s_wave(), 0.9e-3, 1e-6);
    }
}

#[test]
fn an_impossible_spectrum_is_refused_with_its_line() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("spectrum.csv");
    for (last, cause) in [
        ("2.35,2.6,2,1", "line 4 (row 3): the bin from 2.35 overlaps"),
        ("2400,2600,2,1", "MeV"),
        ("2.4,2.6,2,0", "positive error"),
        ("2.4,2.6,200,1", "--yields"),
    ] {
        std::fs::write(
            &path,
            format!("lo,hi,value,error\n2.1,2.2,2,1\n2.2,2.4,2,1\n{last}\n"),
        )
        .unwrap();
        let message = refusal(&["spectrum", path.to_str().unwrap(), "--total", "3e-3"]);
        assert!(message.contains(cause), "{message}");
    }
    assert!(refusal(&["spectrum", "--total", "3.78"]).contains("branching fraction"));
    assert!(refusal(&["spectrum", "--set", "channel=D0pi+"]).contains("D+pi-"));
}
