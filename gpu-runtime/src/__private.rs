//! What only generated code needs. None of it is a stable interface.

pub use std::option::Option::{None, Some};
pub use std::{boxed::Box, format, stringify as anchor};

pub use crate::frontend::form::*;
pub use crate::frontend::lower::KernelOptions;
use crate::frontend::lower::{KernelDef, Shape};
pub use crate::host::{Arguments, Lend, Parameter, Pointee};
pub use crate::ir::{
    Assembly, AtomicOp, BarrierOp, Binary, Compare, DeclaredEffects, FaultKind, MatrixFormat,
    Options, Pipeline, Reach, Scope, Shuffle, Unary, UnitOp,
};
pub use crate::lang::builtins::{
    blockDim, blockIdx, clusterBlockIdx, clusterDim, clusterIdx, gridDim, threadIdx,
};
pub use crate::lang::ptx::{
    require_ptx_constant, require_ptx_input, require_ptx_value, vouch_for_ptx,
};
pub use crate::lang::{derived, device_only, methods, mirror, operator, std_functions};
pub use crate::{
    __host_methods as host_methods, __host_trait as host_trait, Buffer, Call, Float, device,
};
pub use gpu_macros::expanded;

/// What the macros' hidden options expand to a use of, which no other crate can name.
pub(crate) const OPTION_OF_THE_RUNTIME_ONLY: () = ();

pub const fn require_device_copy<T: DeviceCopy>() {}

pub const fn require_type<T>() {}

/// The value of a `#[shared]` variable in a plain body.
#[track_caller]
pub fn shared<T: DeviceCopy>() -> T {
    device_only()
}

#[track_caller]
pub fn dynamic_shared<T: DeviceCopy>() -> &'static mut [T] {
    device_only()
}

/// False only for the declaration that takes a function past CUDA's limit.
#[must_use]
pub const fn static_shared_fits(before: usize, own: usize) -> bool {
    const LIMIT: usize = 48 << 10;
    before > LIMIT || own <= LIMIT - before
}

impl<const CHECKED: usize> Gate<CHECKED> {
    /// The type of the closure `_instance` is the kernel's identity.
    ///
    /// # Safety
    ///
    /// `describe` must build the warp form of a kernel that rustc has accepted, whose parameters
    /// are those that `arguments` are for. Their buffers must be borrowed for `'a`.
    #[allow(unsafe_code)]
    pub unsafe fn call<'a, F>(
        self,
        name: &'static str,
        _instance: &F,
        describe: Describe,
        options: KernelOptions,
        debug: bool,
        arguments: Arguments,
    ) -> Call<'a> {
        Call::new(
            KernelDef {
                id: typeid::of::<F>(),
                instance: std::any::type_name::<F>(),
                name,
                debug,
                options,
                describe,
                shape: Shape::PLAIN,
            },
            arguments,
        )
    }

    pub fn arguments(self) -> Arguments {
        Arguments::default()
    }
}
