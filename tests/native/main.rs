//! Kernels at the edges of the native engine's fast paths. They run on every simulated engine.

mod edges;
mod faults;
mod narrow;
mod slow_lines;
#[allow(dead_code)]
#[path = "../../benches/workloads/suite.rs"]
mod suite;
#[path = "../support/mod.rs"]
mod support;
mod walks;

use gpu_runtime::Engine;
use suite::Math;

#[test]
fn the_benchmark_workloads_give_the_interpreters_bits() {
    for workload in suite::all() {
        let checksum = |engine, math| {
            let gpu = support::unchecked(engine);
            let mut job = workload.prepare(&gpu, workload.sizes.test).unwrap();
            let checksum = job.checksum(math).unwrap();
            assert_eq!(job.launch(math).unwrap().engine(), engine, "{}", workload.name);
            checksum
        };
        let expected = checksum(Engine::Interpreter, Math::Exact);
        for engine in support::simulated_engines().into_iter().skip(1) {
            assert_eq!(checksum(engine, Math::Exact), expected, "{} on {engine}", workload.name);
            let error = (checksum(engine, Math::Fast) - expected).abs();
            assert!(error <= 1e-2 * expected, "{} on {engine}, with fast_math", workload.name);
        }
    }
}
