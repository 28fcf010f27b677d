//! What the page shows.

use std::fs;
use std::path::Path;

use gpu_runtime::prelude::*;

use crate::kernels::micro;
use crate::support::simulator;

/// The page that some launches leave at a path.
fn page_at(path: &Path, launch: impl FnOnce(&Device)) -> String {
    launch(&simulator().checks(false).profile_to(path).build().unwrap());
    fs::read_to_string(path).unwrap()
}

fn page(launch: impl FnOnce(&Device)) -> String {
    page_at(&tempfile::tempdir().unwrap().path().join("page.html"), launch)
}

/// The stretches of a text that follow `start`, each up to the next `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

/// One warp copies floats that are this far apart.
fn gather(gpu: &Device, stride: usize) {
    let (input, mut out) = (gpu.zeros(32 * stride).unwrap(), gpu.zeros(32).unwrap());
    gpu.launch(1, 32, micro::spaced(&input, &mut out, [stride, 0], [1, 0])).unwrap();
}

#[test]
fn each_line_has_the_lanes_that_ran_it_in_their_order() {
    #[kernel]
    fn split(out: &mut [u32]) {
        let t = threadIdx.x;
        if blockIdx.x == 299 && (32..40).contains(&t) {
            out[t] = 1;
        }
        for round in 0..if blockIdx.x == 299 && t >= 32 { t % 4 } else { 0 } {
            out[t] += round as u32;
        }
    }
    let page = page(|gpu| _ = gpu.launch(300, 64, split(&mut gpu.zeros(64).unwrap())).unwrap());
    assert!(page.contains("Block 299, warp 1."));
    let chart = between(&page, "<table class=activity>", "</table>")[0];
    let masks = |text: &str| {
        between(chart.split("<tr>").find(|row| row.contains(text)).unwrap(), " lanes: ", "<")
    };
    assert_eq!(masks("let t ="), ["0xffffffff"]);
    assert_eq!(masks("out[t] = 1"), ["0x000000ff"]);
    assert_eq!(masks("out[t] +="), ["0xeeeeeeee", "0xcccccccc", "0x88888888"]);
}

#[test]
fn only_requests_that_waste_something_are_drawn() {
    let requests = |page: &str| between(page, "<summary>line ", "<small>").join("");
    let strided = requests(&page(|gpu| gather(gpu, 8)));
    assert!(strided.contains("load of `input`: sectors 32, ideal 4") && !strided.contains("store"));
    assert_eq!(requests(&page(|gpu| gather(gpu, 1))), "");
}

#[test]
fn the_traffic_of_each_link_is_shown() {
    // Each lane takes a sector, for which DRAM moves two.
    let page = page(|gpu| gather(gpu, 16));
    let chart = between(&page, "aria-label=traffic>", "</svg>")[0];
    let texts =
        between(chart, "<text", "</text>").into_iter().map(|it| it.split_once('>').unwrap().1);
    let bytes = Vec::from_iter(texts.filter(|text| text.ends_with('B')));
    assert_eq!(bytes, ["1.02 kB", "128 B", "1.02 kB", "128 B", "2.05 kB", "0 B"]);
}

#[test]
fn the_code_is_that_of_the_slowest_launch() {
    let page = page(|gpu| [1, 37, 2].into_iter().for_each(|stride| gather(gpu, stride)));
    let code = between(&page, "<pre class=scroll>", "</pre>")[0];
    assert!(
        code.contains("__global__") && code.contains("spaced(") && code.contains("37"),
        "{code}"
    );
    assert!(!code.contains('<'));
}

/// The name and the load sectors of each column.
fn columns(page: &str) -> Vec<(&str, &str)> {
    let columns = between(page, "<div class=column ", "<div class='code").into_iter();
    columns.map(|it| (between(it, "<b>", "</b>")[0], between(it, "<div>", "</div>")[10])).collect()
}

#[test]
fn kernels_and_launches_that_differ_stand_side_by_side() {
    let page = page(|gpu| {
        [1, 1, 8, 1].into_iter().for_each(|stride| gather(gpu, stride));
        let (input, mut out) = (gpu.zeros(64).unwrap(), gpu.zeros(64).unwrap());
        gpu.launch(1, 64, micro::copy::<f32>(&input, &mut out)).unwrap();
    });
    let [first, third] = [1, 3].map(|number| format!("spaced <small>launch {number}</small>"));
    assert_eq!(columns(&page), [(&*first, "4"), (&*third, "32"), ("copy", "8")]);
    assert_eq!(between(&page, " checked> ", "</label>"), [&*third, "copy"]);
}

#[test]
fn the_figures_of_the_page_that_is_replaced_stay_for_comparison_if_they_are_text() {
    let folder = tempfile::tempdir().unwrap();
    let old = page(|gpu| gather(gpu, 8));
    let run_over = |name: &str, old: &str| {
        fs::write(folder.path().join(name), old).unwrap();
        page_at(&folder.path().join(name), |gpu| gather(gpu, 1))
    };
    let new = run_over("kept.html", &old);
    assert_eq!(columns(&new), [("spaced <small>previous run</small>", "32"), ("spaced", "4")]);
    assert_eq!(new.matches(" checked> ").count(), 2);
    let new = run_over("edited.html", &old.replace("H100", "<img src=x>"));
    assert_eq!(columns(&new), [("spaced", "4")]);
}

#[test]
fn each_instance_is_compared_with_itself_even_after_a_run_without_launches() {
    fn copy<T: DeviceCopy>(gpu: &Device) {
        let (input, mut out) = (gpu.zeros(32).unwrap(), gpu.zeros(32).unwrap());
        gpu.launch(1, 32, micro::copy::<T>(&input, &mut out)).unwrap();
    }
    let run_over = |old: &str, launches: &[fn(&Device)]| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        fs::write(&path, old).unwrap();
        page_at(&path, |gpu| launches.iter().for_each(|launch| launch(gpu)))
    };
    let idle = run_over(&run_over("", &[copy::<u8>, copy::<f64>]), &[]);
    let swapped = run_over(&idle, &[copy::<f64>, copy::<f32>, copy::<u8>]);
    let sectors = Vec::from_iter(columns(&swapped).into_iter().map(|column| column.1));
    assert_eq!(sectors, ["8", "8", "4", "1", "1"]);

    let changed = run_over(&run_over("", &[copy::<u8>]), &[copy::<f64>]);
    let label = "copy <small>previous run, of another instance</small>";
    assert_eq!(columns(&changed), [(label, "1"), ("copy", "8")]);
}
