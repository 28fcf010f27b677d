//! The benchmark's kernels are clean. `tests/barriers` shows that they need each of their barriers.

#[allow(dead_code)]
#[path = "../../benches/workloads/suite.rs"]
mod suite;

#[test]
fn every_benchmark_kernel_is_clean() {
    for workload in suite::all() {
        let gpu = crate::support::checked();
        workload.prepare(&gpu, workload.sizes.test).unwrap().launch(suite::Math::Exact).unwrap();
    }
}
