//! The checker finds each kind of bug on every schedule, and raises no false alarm.

mod advice;
mod arithmetic;
mod bits;
mod budget;
mod fences;
mod grading;
mod masks;
mod nans;
mod printing;
mod races;
mod random;
mod reports;
mod sanitizer;
#[path = "../support/mod.rs"]
mod support;
mod uninit;
mod unwritten;
mod workloads;

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, ErrorKind};

/// Checked devices with different schedules.
fn schedules() -> impl Iterator<Item = Device> {
    let builder = || support::simulator().checks(true);
    let workers = [1, 4].map(|workers| builder().workers(workers));
    workers
        .into_iter()
        .chain((1..4).map(move |seed| builder().seed(seed)))
        .map(|builder| builder.build().unwrap())
}

/// Asserts that there is no finding on any schedule.
#[track_caller]
fn clean(launch: impl Fn(&Device) -> Result<Report, Error>) {
    for gpu in schedules() {
        assert!(launch(&gpu).unwrap().checked());
    }
}

/// Asserts an error of one kind on every schedule, and gives that of the default one, whose report
/// must hold each of `parts`.
#[track_caller]
fn found(
    kind: ErrorKind,
    parts: &[&str],
    launch: impl Fn(&Device) -> Result<Report, Error>,
) -> Error {
    let mut results = schedules().map(|gpu| launch(&gpu));
    let error = support::assert_error(results.next().unwrap(), kind, parts);
    for result in results {
        support::assert_error(result, kind, &[]);
    }
    error
}

/// Asserts a race on every schedule, or else no finding on any.
#[track_caller]
fn races_if(racy: bool, launch: impl Fn(&Device) -> Result<Report, Error>) {
    if racy {
        found(ErrorKind::DataRace, &[], launch);
    } else {
        clean(launch);
    }
}
