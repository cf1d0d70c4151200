use crate::support::json;

/// No speed is asserted, only that every kernel runs and is reported.
#[test]
fn every_kernel_is_timed_on_every_backend_and_no_file_stays() {
    let folder = tempfile::tempdir().unwrap();
    let times = json(&[
        "bench",
        "--seconds",
        "0.001",
        "--scratch",
        folder.path().to_str().unwrap(),
    ]);
    let backends = times["backends"].as_array().unwrap();
    assert_eq!(
        [&backends[0]["backend"], &backends[1]["backend"]],
        ["cpu", "gpu"]
    );
    for backend in backends {
        let kernels = backend["kernels"].as_array().unwrap();
        assert_eq!(kernels.len(), 18);
        assert_eq!(kernels[0]["share_of_limit"], 1.0);
        assert!(
            kernels.iter().all(|kernel| kernel["per_second"].is_f64()),
            "{backend}"
        );
        assert!((0.5..=1.0).contains(&backend["lane_occupancy"].as_f64().unwrap()));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
