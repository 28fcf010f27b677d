//! The kinds of error.

use serde::Serialize;

/// What went wrong. It serialises as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, an argument, or the dimensions of a launch are not valid.
    InvalidConfiguration,
    /// A block needs more registers or shared memory than the card has.
    OutOfResources,
    /// The device or the host lacks the memory, or checking would exceed its budget.
    OutOfMemory,
    /// The card or this build lacks a feature.
    Unsupported,
    /// The device that was asked for cannot be used.
    DeviceUnavailable,
    /// An index or a range left its slice or array.
    OutOfBounds,
    /// An integer was divided by zero.
    DivideByZero,
    /// A slice cast, a tile or a bulk copy does not start where it must.
    Misaligned,
    /// A thread panicked, or failed an assertion.
    Panic,
    /// A thread went around a barrier at which others wait.
    BarrierDivergence,
    /// The mask of a warp operation omits a caller, or names a lane that does not come; or the
    /// lanes of a warp did not make a tensor-core call together.
    InvalidWarpMask,
    /// A thread used the shared memory of a block that may have exited, or not have started.
    AbsentBlock,
    /// Threads wait for something that no thread can bring about.
    Deadlock,
    /// A launch ran for too long, or holds a loop that may never end.
    Timeout,
    /// Two threads accessed the same memory with nothing to order them, and one of them wrote.
    DataRace,
    /// A thread used a value that nothing had written, or the host read one.
    UninitializedRead,
    /// Integer arithmetic left its type: `MIN / -1` always, and any other with checks on.
    Overflow,
    /// A function was called again while `recursion_limit` calls of it were under way.
    StackOverflow,
    /// NVIDIA's driver or compiler reported a failure.
    Driver,
    /// A bug in this crate.
    Internal,
    /// A NaN or an infinity that a kernel made reached global memory, with `check_nans` on.
    NotFinite,
    /// The threads of a launch took more steps than its `work_limit`.
    WorkLimit,
}
