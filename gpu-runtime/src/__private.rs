//! What only generated code needs. None of it is a stable interface.

pub use std::option::Option::{None, Some};
pub use std::{boxed::Box, format, stringify as anchor};

pub use crate::frontend::form::*;
use crate::frontend::lower::KernelDef;
use crate::host::Arg;
pub use crate::ir::{
    AtomicOp, BarrierOp, Binary, Compare, FaultKind, MatrixFormat, Options, Reach, Scope, Shuffle,
    Unary, UnitOp,
};
pub use crate::lang::{derived, device_only, methods, mirror, operator, std_functions};
pub use crate::{__host_methods as host_methods, Buffer, Call, Float, Pitched, Texture, device};

/// What the macros' hidden options expand to a use of, which no other crate can name.
pub(crate) const OPTION_OF_THE_RUNTIME_ONLY: () = ();

pub const fn require_device_copy<T: DeviceCopy>() {}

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
    /// are those that `arguments` are for.
    #[allow(unsafe_code)]
    pub unsafe fn call<'a, F, const N: usize>(
        self,
        name: &'static str,
        _instance: &F,
        describe: Describe,
        options: Options,
        debug: bool,
        arguments: [Arg<'a>; N],
    ) -> Call<'a> {
        Call::new(
            KernelDef { id: typeid::of::<F>(), name, debug, options, describe },
            arguments.into(),
        )
    }

    pub fn value<'a, T: DeviceCopy>(self, value: T) -> Arg<'a> {
        Arg::value(value)
    }

    pub fn buffer<'a, T: DeviceCopy>(self, buffer: impl Into<Option<&'a Buffer<T>>>) -> Arg<'a> {
        Arg::buffer(buffer.into())
    }

    pub fn buffer_mut<'a, T: DeviceCopy>(
        self,
        buffer: impl Into<Option<&'a mut Buffer<T>>>,
    ) -> Arg<'a> {
        Arg::buffer_mut(buffer.into())
    }

    pub fn constant<'a, T: DeviceCopy>(self, buffer: impl Into<Option<&'a Buffer<T>>>) -> Arg<'a> {
        Arg::constant(buffer.into())
    }

    pub fn pitched<T: DeviceCopy, const D: usize>(self, buffer: &Pitched<T, D>) -> Arg<'_> {
        Arg::pitched(buffer)
    }

    pub fn pitched_mut<T: DeviceCopy, const D: usize>(self, buffer: &mut Pitched<T, D>) -> Arg<'_> {
        Arg::pitched_mut(buffer)
    }

    pub fn texture<T: DeviceCopy, const D: usize>(self, texture: &Texture<T, D>) -> Arg<'_> {
        Arg::texture(texture)
    }
}
