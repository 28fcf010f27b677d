//! Each kind of advice is followed, and the estimate must fall. No kernel gets advice that it follows
//! already or cannot follow.

mod atomics;
mod control;
mod launch;
mod memory;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3, Profile};

use crate::kernels::global_x as index;
use crate::support::simulator;

/// Enough threads to fill an H100 several times.
const N: usize = 1 << 20;

fn h100() -> Device {
    simulator().checks(false).build().unwrap()
}

fn estimate(
    gpu: &Device,
    grid: impl Into<Dim3>,
    block: impl Into<Dim3>,
    call: Call<'_>,
) -> Profile {
    gpu.estimate(grid, block, call).unwrap()
}

/// With a thread for each of [`N`] elements.
fn of_all(gpu: &Device, call: Call<'_>) -> Profile {
    estimate(gpu, N / 256, 256, call)
}

/// Seeded numbers below a bound.
fn random(len: usize, bound: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..len).map(|_| random.u32(..bound)).collect()
}

/// Asserts that `before` gets advice with these words, and that `after`, which follows it, does not
/// and is faster by at least a third of what was promised.
#[track_caller]
fn assert_helps(words: &str, before: &Profile, after: &Profile) {
    let has_words = |advice: &&gpu_runtime::profiling::Advice| advice.to_string().contains(words);
    let Some(advice) = before.advice.iter().find(has_words) else { panic!("{words}: {before}") };
    assert_eq!(after.advice.iter().find(has_words), None, "{after}");
    let saved = 1.0 - after.estimated_time.div_duration_f64(before.estimated_time);
    let promised = advice.saving.unwrap();
    assert!(saved > 0.03 && saved > promised / 3.0, "{words} saves {saved}: {before}\n{after}");
}

/// Asserts that there is no advice with these words.
#[track_caller]
fn assert_lacks(words: &str, profile: &Profile) {
    assert!(!profile.advice.iter().any(|it| it.to_string().contains(words)), "{profile}");
}

/// The text of the line that the first advice is for.
fn first_line(profile: &Profile) -> &'static str {
    profile.lines.iter().find(|line| line.line == profile.advice[0].line).unwrap().text
}

#[test]
fn advice_comes_in_the_order_of_what_it_saves() {
    #[kernel]
    fn both(input: &[f32], out: &mut [f32], banks: usize, stride: usize) {
        #[shared]
        let mut cells: [f32; 256 * 32];
        cells[threadIdx.x * banks] = input[index() % 4096 * stride];
        syncthreads();
        out[index()] = (0..8).map(|turn| cells[(threadIdx.x + turn) % 256 * banks]).sum();
    }
    let gpu = h100();
    let (input, mut out) = (gpu.zeros(4096 * 32).unwrap(), gpu.zeros(N).unwrap());
    let mut with = |banks, stride| of_all(&gpu, both(&input, &mut out, banks, stride));
    for (banks, stride, first) in [(32, 8, "bank conflict"), (2, 32, "sectors")] {
        let profile = with(banks, stride);
        assert!(profile.advice[0].problem.contains(first), "{profile}");
        assert!(profile.advice.is_sorted_by(|a, b| a.saving >= b.saving), "{profile}");
        let [no_conflict, no_stride] =
            [with(1, stride), with(banks, 1)].map(|it| it.estimated_time);
        assert_eq!(no_conflict < no_stride, first == "bank conflict");
    }
}

#[test]
fn the_kernels_of_primitives_get_no_advice() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sort.json");
    let gpu = simulator().checks(false).profile_to(&path).build().unwrap();
    gpu_runtime::primitives::sort(&gpu, &mut gpu.upload(&random(3000, u32::MAX)).unwrap()).unwrap();
    drop(gpu);
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.contains(r#""advice":[]"#) && !text.contains(r#""fix":"#));
}
