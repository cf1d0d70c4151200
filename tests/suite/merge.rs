//! `merge` on shards of events.

use crate::scratch::Scratch;
use crate::support::{json, refusal};

#[test]
fn shards_in_any_order_and_format_give_the_single_run() {
    let folder = Scratch::new();
    let shard = |name, events, first| {
        folder.generate(
            name,
            &["-n", events, "--first-event", first, "--frame", "belle2"],
        )
    };
    let whole = shard("whole.csv", "300", "4294967200");
    let shards = [
        shard("c.h5", "150", "4294967350"),
        shard("a.parquet", "1", "4294967200"),
        shard("b.h5", "149", "4294967201"),
    ];
    let (part, merged) = (folder.path("part.parquet"), folder.path("merged.csv"));
    assert_eq!(
        json(&["merge", &shards[2], &shards[1], "-o", &part])["events"],
        150
    );
    assert_eq!(
        json(&["merge", &shards[0], &part, "-o", &merged])["mixed"],
        false
    );
    assert!(std::fs::read(merged).unwrap() == std::fs::read(whole).unwrap());
}

#[test]
fn hdf5_shards_keep_the_order_of_their_columns() {
    let folder = Scratch::new();
    let flags = ["-n", "5", "--four-vectors"];
    let (shard, whole) = (
        folder.generate("a.h5", &flags),
        folder.generate("whole.csv", &flags),
    );
    let (copy, merged) = (folder.path("copy.h5"), folder.path("merged.csv"));
    json(&["merge", &shard, "-o", &copy]);
    json(&["merge", &copy, "-o", &merged]);
    let [merged, whole] = [merged, whole].map(|path| std::fs::read_to_string(path).unwrap());
    assert_eq!(merged, whole);
}

#[test]
fn shards_that_do_not_belong_together_are_refused_by_name() {
    let folder = Scratch::new();
    let (first, output) = (
        folder.generate("a.h5", &["-n", "10"]),
        folder.path("out.h5"),
    );
    for (flags, cause) in [
        (
            &["--first-event", "8"][..],
            "overlap: both hold events 8 to 9",
        ),
        (&["--first-event", "12"], "gap: events 10 to 11"),
        (
            &["--first-event", "10", "--set", "q0=0.3"],
            "different models: `q0` is 0.25 and 0.3",
        ),
        (&["--first-event", "10", "--seed", "99"], "different seeds"),
        (&["--first-event", "10", "--four-vectors"], "`frame`"),
    ] {
        let second = folder.generate("b.h5", &[&["-n", "10", "--force"], flags].concat());
        let message = refusal(&["merge", &second, &first, "-o", &output]);
        assert!(
            message.contains(cause) && message.contains("a.h5 and") && message.contains("b.h5"),
            "{message}"
        );
    }
    let text = folder.generate("c.csv", &["-n", "10", "--first-event", "10"]);
    assert!(
        refusal(&["merge", &first, &text, "-o", &output])
            .contains("c.csv: is not an HDF5 or Parquet file")
    );
    assert!(refusal(&["merge", &first, "-o", &first]).contains("is an input of this run"));
    assert!(!std::path::Path::new(&output).exists());
}
