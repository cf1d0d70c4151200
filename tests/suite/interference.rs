//! The model key `interference`.

use crate::support::{assert_close, fixture, json, reference, semilep};
use semilep::{Backend, Engine, Event, Generator, Model, Reweighting, SampleDensity};

const INCOHERENT: (&str, &str) = ("interference", "false");

/// Every cross term is odd in the sign of the S wave or in that of the D wave. The coherent rate is
/// that of `rate_tau_d_wave.csv`.
#[test]
fn the_rate_is_the_mean_over_the_signs_of_the_waves() {
    let settings = [("lepton", "tau"), ("d_wave.branching_fraction", "1.68e-3")];
    let model = Model::default().with(&settings).unwrap();
    let signed = [("1", "1"), ("1", "-1"), ("-1", "1"), ("-1", "-1")].map(|(s, d)| {
        model
            .with(&[("s_wave.sign", s), ("d_wave.sign", d)])
            .unwrap()
    });
    let incoherent = model.with(&[INCOHERENT]).unwrap();
    for row in reference("rate_tau_d_wave.csv") {
        let event = Event {
            q2: row["q2"],
            m_dpi: row["m_dpi"],
            cos_theta: row["cos_theta"],
            cos_theta_l: row["cos_theta_l"],
            chi: row["chi"],
        };
        let sum: f64 = signed.iter().map(|model| model.rate(&event)).sum();
        assert_close(incoherent.rate(&event), sum / 4.0, 1e-12);
    }
    assert_eq!(incoherent.branching_fraction(), model.branching_fraction());
}

/// With S and P waves, χ → χ + π and cosθ → −cosθ together reverse the P wave alone. So a cell holds
/// the mean of two cells of `cells_default.csv`: its own, and that with both signs of χ reversed.
#[test]
fn both_backends_fill_the_cells_without_the_cross_terms() {
    for backend in ["cpu", "gpu"] {
        let command = "generate -n 1e6 --count --set interference=false --backend";
        let found = json(&command.split(' ').chain([backend]).collect::<Vec<_>>());
        let mut chi2 = 0.0;
        for (bin, row) in reference("cells_default.csv").iter().enumerate() {
            for cell in 0..8 {
                let share = |cell: usize| row[&format!("cell{cell}")];
                let expected = 0.5e6 * (share(cell) + share(cell ^ 3));
                chi2 += (found["cells"][bin][cell].as_f64().unwrap() - expected).powi(2) / expected;
            }
        }
        // The 99.9% point for 47 degrees of freedom.
        assert!(chi2 < 82.7, "{backend}: {chi2}");
    }
}

/// |a_S + a_P|² ≤ 2 (|a_S|² + |a_P|²).
#[test]
fn weights_to_the_coherent_model_are_bounded_by_two() {
    let (engine, coherent) = (Engine::new(Backend::Cpu).unwrap(), Model::default());
    let incoherent = coherent.with(&[INCOHERENT]).unwrap();
    let generator = Generator::new(&incoherent, 5, &engine).unwrap();
    let events = generator.events(0..40_000).unwrap();
    let reweighted = Reweighting::new(SampleDensity::Model(incoherent), &coherent)
        .compute(&events.into(), &engine)
        .unwrap();
    let (_, weights) = reweighted.weights().next().unwrap();
    let largest = weights.iter().copied().fold(0.0, f64::max);
    assert!((1.95..2.0 + 1e-9).contains(&largest), "{largest}");
    assert_close(weights.iter().sum(), 40_000.0, 0.015);
}

#[test]
fn fits_let_the_waves_interfere_and_say_so() {
    let study = ["study", "--exact", "--luminosity", "2000"];
    let incoherent = [&study[..], &["--set", "interference=false"]].concat();
    let [with, without] = [&study[..], &incoherent].map(|line| json(line)["scenarios"][0].take());
    for key in ["bins", "pole", "scattering_length", "reference"] {
        assert_eq!(with[key], without[key]);
    }
    let run = semilep().args(incoherent).assert().success();
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("`interference` = false"));
}

#[test]
fn a_model_file_without_the_key_is_coherent() {
    let stored = Model::from_file(fixture("stored/model_v1.toml"), &[]).unwrap();
    assert!(stored.to_toml().contains("interference = true"));
}
