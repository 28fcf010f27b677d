//! Nonsense in the environment, in a process of its own.

use gpu_runtime::prelude::*;

use crate::increment;
use crate::support::in_own_process;

/// What a launch comes to with `name` set to each of some values. `None` in the child process.
fn outcomes(name: &str) -> Option<Vec<String>> {
    let run = || -> Result<_, gpu_runtime::Error> {
        let gpu = Device::new()?;
        let mut values = gpu.zeros(1)?;
        gpu.launch(1, 1, increment(&mut values))?;
        values.to_vec()
    };
    let under_a_file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml/x.html");
    let long = "9".repeat(5000);
    let values = ["-1", "\u{1b}[2J é\n%", under_a_file, &long];
    let outcome = |value: &&str| {
        let output = in_own_process(&[(name, value)], || println!("@{:?}", run()))?;
        Some(String::from_utf8(output.stdout).unwrap().split_once('@').unwrap().1.to_owned())
    };
    values.iter().map(outcome).collect()
}

#[test]
fn a_setting_is_refused_by_name() {
    let names = "DEVICE CHECK WORKERS SEED TIMEOUT ENGINE FOLLOW SHADOW_BUDGET COMPILE PROFILE";
    for name in names.split(' ').map(|name| format!("GPU_{name}")) {
        let Some(outcomes) = outcomes(&name) else { return };
        for outcome in outcomes {
            assert!(outcome.starts_with("Err(") && outcome.contains(&name), "{name}: {outcome}");
        }
    }
}

#[test]
fn a_maintainers_aid_never_fails_a_launch() {
    for name in ["GPU_DUMP_IR", "GPU_DUMP_CODE"] {
        let Some(outcomes) = outcomes(name) else { return };
        assert!(outcomes.iter().all(|outcome| outcome.starts_with("Ok([1])")), "{outcomes:?}");
    }
}

#[test]
fn a_cache_that_cannot_be_used_changes_no_outcome() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let outcome = |cache| {
        let output = in_own_process(&[("GPU_CACHE", cache)], || {
            let mut values = Device::new().unwrap().zeros(1).unwrap();
            eprintln!("{:?}", increment(&mut values).compiled_registers("sm_90"));
        });
        output.map(|output| output.stderr)
    };
    let Some(expected) = outcome("off") else { return };
    assert_eq!(outcome(file).unwrap(), expected);
}

#[test]
fn a_file_that_is_not_nvrtc_is_refused_by_name() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for value in [file, "no such é"] {
        let refused = in_own_process(&[("GPU_NVRTC", value), ("GPU_COMPILE", "")], || {
            let mut values = Device::open("h100").unwrap().zeros(1).unwrap();
            let error = increment(&mut values).ptx("sm_90").unwrap_err();
            assert!(error.to_string().contains("`GPU_NVRTC` is"), "{error}");
        });
        if refused.is_none() {
            return;
        }
    }
}
