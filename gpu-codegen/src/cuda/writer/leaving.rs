//! What keeps a kernel well-defined when threads leave it early, after a fault or a timeout.
//!
//! Barriers and warp operations stop waiting for a thread that has exited. Tensor cores do not, which
//! [`votes`](super::votes) sees to. And an asynchronous copy uses shared memory that the next block
//! may have by then, as may a store to another block of the cluster.

use super::helpers::Helpers;
use crate::cuda::passes::Waiting;
use crate::ir::{Kernel, UnitOp};

const COPIES: &str = "\
// Keeps a thread until its copies have ended.
struct Copies {
    __device__ ~Copies() { asm volatile(\"cp.async.wait_all;\" ::: \"memory\"); }
};
";

const STORES: &str = "\
// Keeps a thread until its tensor stores have read their tiles.
struct Stores {
    __device__ ~Stores() {
        asm volatile(\"cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;\" ::: \"memory\");
    }
};
";

/// Of a thread that starts a copy and one that fails to wait for it, whichever leaves later stays.
const BULK_COPIES: &str = "\
// Only the end of a phase tells that a bulk copy has ended, and after a fault the phase may lack an
// arrival for good. So the block then stays for longer than it takes to fill all shared memory.
struct BulkCopies {
    volatile Status* status;
    bool may_be_in_flight;

    __device__ ~BulkCopies() {
        if (!may_be_in_flight || !(status->lowest | status->closed)) return;
        for (const u64 start = clock64(); clock64() - start < 1ull << 23;) __nanosleep(10000);
    }
};
";

/// What the threads of one kernel must see to when they leave it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaving {
    copies: bool,
    stores: bool,
    /// The kernel has bulk copies, and its threads can leave early.
    pub bulk_copies: bool,
    remote_stores: bool,
    pub has_warpgroups: bool,
}

impl Leaving {
    pub fn of(kernel: &Kernel, waiting: &Waiting) -> Self {
        let has = |is_wanted: fn(UnitOp) -> bool| kernel.unit_site(is_wanted).is_some();
        let ends_with_phase =
            |op| matches!(op, UnitOp::Copy { bulk: true } | UnitOp::TensorLoad { .. });
        Self {
            copies: has(|op| op == UnitOp::Copy { bulk: false }),
            stores: has(|op| op == UnitOp::TensorStore),
            bulk_copies: has(ends_with_phase) && waiting.can_leave_early,
            remote_stores: kernel.has_remote(),
            has_warpgroups: has(UnitOp::needs_whole_group),
        }
    }

    /// The expressions that a thread evaluates before it fails or gives up.
    pub fn early_steps(self) -> Vec<&'static str> {
        let mut steps = Vec::new();
        if self.bulk_copies {
            steps.push("bulk_copies.may_be_in_flight = true");
        }
        if self.remote_stores {
            steps.push("__threadfence()");
        }
        steps
    }

    /// The declarations whose destructors run at every exit.
    pub fn guards(self, helpers: &mut Helpers) -> Vec<&'static str> {
        let mut guards = Vec::new();
        if self.copies {
            helpers.define("Copies", COPIES.to_owned());
            guards.push("Copies copies;");
        }
        if self.stores {
            helpers.define("Stores", STORES.to_owned());
            guards.push("Stores stores;");
        }
        if self.bulk_copies {
            helpers.define("BulkCopies", BULK_COPIES.to_owned());
            guards.push("BulkCopies bulk_copies{status, false};");
        }
        guards
    }
}
