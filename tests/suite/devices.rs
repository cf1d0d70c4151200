use crate::support::{json, refusal, semilep};

#[test]
fn every_device_passes_its_check_and_one_is_an_adapter() {
    let found = json(&["devices", "--check"]);
    let devices = found["devices"].as_array().unwrap();
    assert!(devices.len() >= 2, "no adapter: {}", found["advice"]);
    for device in devices {
        let checks = device["checks"].as_array().unwrap();
        assert!(
            checks.len() >= 12 && checks.iter().all(|check| check["passed"] == true),
            "{device}"
        );
    }
}

#[test]
fn auto_keeps_a_small_job_on_the_cpu_and_says_why() {
    let run = semilep()
        .args(["generate", "-n", "10", "--count"])
        .assert()
        .success();
    let said = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(
        said.contains("backend: cpu") && said.contains("GPU"),
        "{said}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_auto_runs_and_gpu_fails_with_the_cause() {
    let run = |backend| {
        let mut command = semilep();
        command
            .env("VK_ICD_FILENAMES", "none.json")
            .env("VK_DRIVER_FILES", "none.json");
        command
            .args(["generate", "-n", "10", "--count", "--backend", backend])
            .assert()
    };
    run("auto").success();
    let failed = run("gpu").code(1).stdout("");
    assert!(
        String::from_utf8_lossy(&failed.get_output().stderr).contains("VK_DRIVER_FILES=none.json")
    );
}

#[test]
fn impossible_backends_are_refused() {
    for (flag, value, cause) in [
        ("--backend", "cuda", "auto, gpu"),
        ("--backend", "gpu:99", "no adapter gpu:99"),
        ("--threads", "0", "1 to 4096"),
    ] {
        let message = refusal(&["generate", "-n", "10", "--count", flag, value]);
        assert!(message.contains(cause), "{message}");
    }
}
