//! Single decays for another generator. `c/tests/decays.c` tests the same through the C interface.

use crate::scratch::Scratch;
use semilep::Decayer;

#[test]
fn with_our_masses_a_decay_is_the_exported_event_of_its_seed_and_index() {
    let folder = Scratch::new();
    let flags = "-n 300 --first-event 4294967200 --seed 9 --lepton-charge 1 --set channel=D+pi0 --set lepton=tau";
    let path = folder.generate("a.csv", &flags.split(' ').collect::<Vec<_>>());
    let decayer = Decayer::new([511, -411, 111, -15, 16], None, &[]).unwrap();
    // The PDG's, as in `docs/physics.md`.
    let masses = [5.27972, 1.86966, 0.1349768, 1.77693, 0.0];
    let mut reader = csv::Reader::from_path(path).unwrap();
    let rows: Vec<std::collections::HashMap<String, f64>> =
        reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 300);
    for (index, row) in (4_294_967_200..).zip(rows) {
        let products = decayer.decay(9, index, masses).unwrap();
        for (name, vector) in ["D", "pi", "l", "nu"].into_iter().zip(products) {
            for (part, found) in ["E", "px", "py", "pz"].into_iter().zip(vector) {
                let expected = row[&format!("{name}_{part}")];
                assert!((found - expected).abs() < 1e-9, "{name}_{part} of {index}");
            }
        }
    }
}
