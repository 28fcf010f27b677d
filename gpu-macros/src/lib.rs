//! The macros of `gpu-runtime`, which re-exports them.
//!
//! They rewrite syntax and infer no types. For each function they emit the body as plain Rust
//! (`plain`), so that errors, lints and editors behave as usual, and its warp form (`warp`),
//! from which the runtime builds the IR. Callers reach a warp form through the function's twin
//! (`twin`), so rustc resolves every call.

mod barriers;
mod bounds;
mod closure;
mod context;
mod derive;
mod device;
mod function;
#[cfg(test)]
mod fuzz;
mod groups;
mod hiding;
mod kernel;
mod manifest;
mod names;
mod nesting;
mod opaque;
mod options;
mod passing;
mod plain;
mod ptx;
mod shadowing;
mod source;
mod twin;
mod user_macros;
mod warp;

use proc_macro::TokenStream;

use context::Context;

/// Makes a function a kernel: CUDA's `__global__`.
///
/// Calling it on the host runs nothing. It gives a `Call` for `Device::launch`, and takes a
/// `&Buffer<T>` for each `&[T]` or `&T`, a `&mut Buffer<T>` for each `&mut [T]` or `&mut T`, and
/// any `DeviceCopy` value as it is. For a struct of slices it takes an `OnHost`, and for a closure
/// what [`device_closure!`] gives.
///
/// | option | meaning |
/// | --- | --- |
/// | `registers = N` | the count that a thread is charged and capped at |
/// | `max_threads = N`, `min_blocks = M` | `__launch_bounds__(N, M)` |
/// | `recursion_limit = N` | how many calls of one function may be under way at once; 64 by default |
/// | `fast_math` | fused multiply-add, and a real GPU's approximate functions |
/// | `runtime_barriers` | no compile-time check for a barrier under an `if` on `threadIdx` |
/// | `crate = path` | where to find `gpu_runtime`, if another crate re-exports it |
///
/// Inside, `#[shared] let mut tile: [f32; 256];` declares shared memory, `#[unroll]` unrolls a
/// loop, and `#[allow_race]` accepts a deliberate race.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    Context::expand(item.into(), |cx, item| kernel::expand(cx, options.into(), item)).into()
}

/// Makes an item usable in kernels: CUDA's `__host__ __device__`.
///
/// It goes on a function, an `impl`, a trait or a `macro_rules!`, in any module or crate. The host can
/// still call the code, which panics there if it uses an intrinsic. A free function also takes its name in
/// the type namespace.
///
/// On a struct or an enum, it lets threads hold that type as a local, references and all, and gives
/// them the comparisons that are derived below it.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    Context::expand(item.into(), |cx, item| device::expand(cx, options.into(), item)).into()
}

/// Lets a struct or an enum live in device memory.
///
/// `#[device_copy(crate = path)]` says where to find `gpu_runtime`, if another crate re-exports it.
#[proc_macro_derive(DeviceCopy, attributes(device_copy))]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    Context::expand(item.into(), derive::device_copy).into()
}

/// Makes a closure that a kernel can take for a parameter with an `Fn` bound.
///
/// It captures by value, and what it captures must be `DeviceCopy`. A name that it calls is a
/// `#[device]` function, and any other in lower case is a variable.
#[proc_macro]
pub fn device_closure(input: TokenStream) -> TokenStream {
    let expansion = Context::expand(input.into(), closure::expand);
    quote::quote!({ #expansion }).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn expanded(input: TokenStream) -> TokenStream {
    Context::expand(input.into(), user_macros::resume).into()
}
