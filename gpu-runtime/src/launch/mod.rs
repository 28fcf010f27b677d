//! What all back ends share about a launch: what its kernel needs of a card, its arguments, the
//! variant of the kernel that suits them, a place for compiled code, its limits, faults and output.

mod arguments;
pub(crate) mod budget;
pub(crate) mod cache;
mod fault;
pub(crate) mod needs;
mod output;
#[cfg(test)]
mod tests;
mod textures;
mod variants;

pub(crate) use arguments::{Argument, Geometry, Window, from_bytes, launch_values};
pub(crate) use budget::Limit;
pub(crate) use fault::{Fault, Scene, is_in_this_crate};
pub(crate) use output::Output;
pub use textures::Addressing;
pub(crate) use textures::{Channel, TextureShape};
pub(crate) use variants::{Inputs, Variant, general, settled, variant};

/// Prints a kernel if `GPU_DUMP_IR=1`, after a comment that says which form of it this is.
pub(crate) fn dump(form: &impl std::fmt::Debug, kernel: &crate::ir::Kernel) {
    if std::env::var_os("GPU_DUMP_IR").is_some_and(|value| value == "1") {
        eprintln!("// {form:?}\n{kernel}");
    }
}
