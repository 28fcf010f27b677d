//! The benchmarks' application kernels give the bits of their references in plain Rust.

#[allow(dead_code)]
#[macro_use]
#[path = "../../benches/workloads/suite.rs"]
mod suite;

#[path = "../../benches/workloads/applications/mod.rs"]
mod applications;
#[path = "../support/mod.rs"]
mod support;

use suite::{Math, Workload};

fn assert_match_their_references(workloads: &[Workload]) {
    for workload in workloads {
        let name = workload.name;
        support::each_engine(|gpu| {
            let mut job = workload.prepare(gpu, workload.sizes.test).unwrap();
            let expected = job.arguments.expected().expect("it has a reference").unwrap();
            assert!(job.arguments.outputs().unwrap() != expected, "`{name}` has nothing to do");
            gpu.launch(job.grid, job.block, job.arguments.call(Math::Exact)).unwrap();
            assert!(job.arguments.outputs().unwrap() == expected, "`{name}` differs");
        });
    }
}

#[test]
fn the_applications_match_their_references() {
    assert_match_their_references(applications::APPLICATIONS);
}

#[test]
fn the_held_out_applications_match_their_references() {
    assert_match_their_references(applications::HELD_OUT);
}
