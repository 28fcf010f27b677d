//! The checker finds the bugs that only another schedule or a stale value shows.
//!
//! Each algorithm is one kernel, which is correct unless it is given a flaw.

mod barriers;
mod effort;
mod exclusion;
mod flags;
mod litmus;
mod locks;
mod queues;
mod reports;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, DeviceBuilder, Error, ErrorKind, Exploration};

const CORRECT: u32 = 0;

/// A kernel with its flaw, its cells for atomics, and its plain data.
type Kernel = for<'a> fn(u32, &'a mut Buffer<u32>, &'a mut Buffer<u32>) -> Call<'a>;

#[derive(Clone, Copy)]
struct Case {
    kernel: Kernel,
    flaw: u32,
    grid: usize,
    block: usize,
}

impl Case {
    fn launch(self, builder: DeviceBuilder) -> Result<Report, Error> {
        let gpu = builder.checks(true).build()?;
        let (mut sync, mut data) = (gpu.zeros(1024)?, gpu.zeros(1024)?);
        gpu.launch(self.grid, self.block, (self.kernel)(self.flaw, &mut sync, &mut data))
    }

    /// The usual schedule hides the bug. The default settings find it, in the same words whatever the
    /// workers, and its seed shows it in a launch's own run.
    #[track_caller]
    fn assert_found(self, kind: ErrorKind) {
        let once = || support::simulator().explore(Exploration::Off);
        self.launch(once()).expect("the usual schedule should hide this");
        let error = support::assert_error(self.launch(support::simulator()), kind, &["GPU_SEED="]);
        assert_eq!(self.launch(support::simulator().workers(1)).unwrap_err(), error);
        let finding = &error.findings()[0];
        assert!((1..=12).contains(&finding.steps().len()), "{error}");
        let replayed = self.launch(once().seed(finding.seed().unwrap())).unwrap_err();
        assert_eq!(replayed.findings()[0].places(), finding.places(), "{error}\n{replayed}");
    }

    #[track_caller]
    fn assert_clean(self) {
        let report = self.launch(support::simulator()).unwrap();
        assert!(report.coverage().unwrap().schedules() > 2, "{report}");
        for seed in 0..4 {
            self.launch(support::simulator().seed(seed).explore(Exploration::Off)).unwrap();
        }
    }
}

/// `case!(kernel<<<grid, block>>>(flaw))`
macro_rules! case {
    ($kernel:ident<<<$grid:tt, $block:tt>>>($flaw:expr)) => {
        crate::Case {
            kernel: |flaw, sync, data| $kernel(flaw, sync, data),
            flaw: $flaw,
            grid: $grid,
            block: $block,
        }
    };
}

/// A test for each case, which has a finding of a kind, or else none.
macro_rules! cases {
    ($($name:ident: $kernel:ident<<<$grid:tt, $block:tt>>>($flaw:expr) $(=> $kind:ident)?;)*) => {$(
        #[test]
        fn $name() {
            let case = crate::case!($kernel<<<$grid, $block>>>($flaw));
            match None$(.or(Some(gpu_runtime::ErrorKind::$kind)))? {
                Some(kind) => case.assert_found(kind),
                None => case.assert_clean(),
            }
        }
    )*};
}

use {case, cases};

#[device]
fn fence_unless(omitted: bool) {
    if !omitted {
        threadfence();
    }
}

#[device]
fn thread_number() -> usize {
    blockIdx.x * blockDim.x + threadIdx.x
}

#[device]
fn is_last_thread() -> bool {
    thread_number() == gridDim.x * blockDim.x - 1
}
