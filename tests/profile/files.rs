//! The summary, the page and the JSON file.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use gpu_runtime::prelude::*;
use serde_json::Value;

use crate::support::{assert_error, in_own_process, simulator};

const HOSTILE: &str = "</title><script>alert(\"x\")</script> & 'y'";

#[kernel]
fn double(values: &mut [f32]) {
    let i = threadIdx.x;
    // Between two lines that count: <img src=x>
    values[i * 2] *= 2.0; // <b onclick='x'>
}

fn run(gpu: &Device) {
    let _range = gpu.range(HOSTILE);
    gpu.launch(1, 32, double(&mut gpu.zeros(64).unwrap())).unwrap();
}

#[test]
fn devices_that_name_one_file_are_merged_in_it_by_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/trace.json");
    (0..2).for_each(|_| run(&simulator().profile_to(&path).build().unwrap()));

    let file: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
    assert_eq!(file["formatVersion"], 1);
    let [kernel] = &file["kernels"].as_array().unwrap()[..] else { panic!("{file}") };
    assert_eq!((&kernel["kernel"], &kernel["launches"]), (&"double".into(), &2.into()));
    assert_eq!(kernel["counters"]["global_loads"]["sectors"], 16);
    assert_eq!(kernel["slowest"]["counters"]["global_loads"]["sectors"], 8);
    let events = file["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let spans: Vec<_> =
        events.map(|it| (it["name"].as_str().unwrap(), it["dur"].clone())).collect();
    let time = &kernel["slowest"]["estimated_time_us"];
    assert_eq!(spans, ["double", HOSTILE, "double", HOSTILE].map(|name| (name, time.clone())));
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn the_page_needs_no_other_file_and_shows_text_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    let mut card = gpu_runtime::Properties::named("h100").unwrap();
    card.name = HOSTILE.to_owned();
    run(&Device::builder().model(card).profile_to(&path).build().unwrap());

    let page = fs::read_to_string(path).unwrap();
    for markup in ["<script", "<img", "<b onclick", "<link", "http:", "https:", "NaN"] {
        assert!(!page.contains(markup), "{markup}");
    }
    let text = ["&#60;script&#62;", "&#60;img src=x&#62;", "&#60;b onclick=&#39;x&#39;&#62;"];
    let parts =
        ["Roofline", "Theoretical occupancy", "lane 31: byte 248", "validated only for the H100"];
    for part in text.into_iter().chain(parts) {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn the_variable_prints_a_summary_unless_the_builder_says_no() {
    let child = || {
        [simulator(), simulator().profile(false)]
            .iter()
            .for_each(|it| run(&it.clone().build().unwrap()))
    };
    let Some(output) = in_own_process(&[("GPU_PROFILE", "1")], child) else { return };
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(text.matches("kernel `double`: estimated").count(), 1, "{text}");
    assert!(text.contains("1 requests, 8 sectors, 50% coalesced"), "{text}");
}

#[test]
fn a_path_names_the_process_and_is_complete_though_the_device_is_never_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Run-%e-%p-100%%.json");
    let child = || {
        let gpu = simulator().build().unwrap();
        (0..50).for_each(|_| run(&gpu));
        println!("process {}.", std::process::id());
        std::mem::forget(gpu);
    };
    let Some(output) = in_own_process(&[("GPU_PROFILE", path.to_str().unwrap())], child) else {
        return;
    };
    let printed = String::from_utf8(output.stdout).unwrap();
    let process = printed.split_once("process ").unwrap().1.split_once('.').unwrap().0;
    let executable = std::env::current_exe().unwrap();
    let name = format!("Run-{}-{process}-100%.json", executable.file_stem().unwrap().display());
    let file: Value = serde_json::from_slice(&fs::read(folder.path().join(name)).unwrap()).unwrap();
    assert_eq!(file["kernels"][0]["launches"], 50);
}

#[test]
fn a_file_is_complete_after_process_exit() {
    let child = || {
        let gpu = simulator().build().unwrap();
        (0..3).for_each(|_| run(&gpu));
        // The harness does not get to say so.
        println!("3 launches, 1 passed");
        std::process::exit(0);
    };
    for name in ["exit.json", "exit.html"] {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        _ = fs::remove_file(&path);
        in_own_process(&[("GPU_PROFILE", path.to_str().unwrap())], child);
        assert_eq!(launches_in(&path), 3);
    }
}

/// The launches that a file has on its timelines. It must be whole.
fn launches_in(path: &Path) -> usize {
    let text = fs::read_to_string(path).unwrap();
    if path.extension().unwrap() == "html" {
        assert!(text.trim_end().ends_with("</html>"));
        return text.matches("<title>double: ").count();
    }
    let file: Value = serde_json::from_str(&text).unwrap();
    file["traceEvents"].as_array().unwrap().iter().filter(|it| it["name"] == "double").count()
}

/// The limit only turns a hang into a failure.
fn eventually(holds: impl Fn() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("it never happened");
}

#[test]
fn a_file_catches_up_while_the_device_is_idle() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["idle.json", "idle.html"] {
        let path = folder.path().join(name);
        let gpu = simulator().profile_to(&path).build().unwrap();
        for launches in [5, 10] {
            (0..5).for_each(|_| run(&gpu));
            eventually(|| launches_in(&path) == launches);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_complete_after_each_of_many_devices_and_each_costs_the_same() {
    let written = || -> usize {
        let counters = fs::read_to_string("/proc/thread-self/io").unwrap();
        counters.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse().unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    for name in ["many.json", "many.html"] {
        let path = folder.path().join(name);
        let open = || simulator().profile_to(&path).build().unwrap();
        let (lasting, before) = (open(), written());
        run(&lasting);
        for devices in 1..=600 {
            run(&open());
            if devices % 150 < 3 {
                assert_eq!(launches_in(&path), 1 + devices);
            }
        }
        // Writing the file whole would take half its final size each time, on average.
        let (each, size) = ((written() - before) / 600, fs::read(&path).unwrap().len());
        assert!(each < size / 8, "{each} bytes for each device, in a file of {size}");
        run(&lasting);
        drop(lasting);
        assert_eq!(launches_in(&path), 602);
    }
    eventually(|| fs::read_dir(folder.path()).unwrap().count() == 2);
}

#[test]
fn a_path_that_cannot_be_written_is_refused_at_once_and_nothing_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes.txt");
    fs::write(&notes, "mine").unwrap();
    for (path, reason) in [(notes.clone(), "gives no format"), (notes.join("a.html"), "a.html")] {
        let parts = ["cannot write a profile", reason, "`.html` or `.json`"];
        assert_error(simulator().profile_to(path).build(), ErrorKind::InvalidConfiguration, &parts);
    }
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}
