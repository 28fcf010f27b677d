//! From the warp form that the macros emit to the IR.
//!
//! The lowering walks a kernel's syntax once, inlining every call. A value is a list of operands.
//! An immutable variable is bound to its value; any other lives in a local region, which
//! [`prepare`](ir::pipeline::prepare) turns into registers wherever no run-time index needs an address.

mod call;
mod captures;
mod clone;
mod control;
mod data;
mod deref;
mod derived;
mod drops;
mod emit;
mod entry;
mod exits;
mod expr;
mod guards;
mod index;
mod intrinsic;
mod long_arrays;
mod loops;
mod memory;
mod operator;
mod parameters;
mod pattern;
mod place;
mod pointers;
mod ptx;
mod read_only;
mod recursion;
mod report;
mod resume;
mod scrutinee;
mod shape;
mod state;
mod steps;
mod unit;
mod uses;
mod variables;
mod wide;

use std::any::TypeId;
use std::sync::{Arc, LazyLock, RwLock};

use rustc_hash::FxHashMap;
pub(crate) use shape::Shape;

use crate::error::{Error, ErrorKind};
use crate::frontend::form::Describe;
use crate::ir;
use crate::sync::{on_large_stack, unpoisoned};

/// Which reading of a kernel the IR is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flavor {
    /// For either CPU engine, and for analyses.
    Plain,
    /// With `CheckOverflow` statements. Loads whose value nothing uses are kept.
    Checked,
    /// As `Checked`, and with `Step` statements.
    Debugged,
    /// As `Debugged`, and those also show what is assigned and how each condition comes out.
    Followed,
    /// As `Plain`, with mathematical functions kept as routines.
    Cuda,
    /// As `Cuda`, and inline PTX is compared with its Rust body.
    Compared,
}

impl Flavor {
    fn is_for_card(self) -> bool {
        matches!(self, Self::Cuda | Self::Compared)
    }

    fn is_checked(self) -> bool {
        matches!(self, Self::Checked) || self.has_steps()
    }

    fn has_steps(self) -> bool {
        matches!(self, Self::Debugged | Self::Followed)
    }
}

/// One instance of a `#[kernel]` function.
#[derive(Clone, Copy, Debug)]
pub struct KernelDef {
    /// Differs between kernels, and between instances of a generic one.
    pub(crate) id: TypeId,
    /// The name of that type, which unlike `id` outlasts a change of the program.
    pub(crate) instance: &'static str,
    pub(crate) name: &'static str,
    /// The crate that made the call has debug assertions on.
    pub(crate) debug: bool,
    pub(crate) options: KernelOptions,
    pub(crate) describe: Describe,
    /// That of one call's arguments.
    pub(crate) shape: &'static Shape,
}

/// The options of `#[kernel(...)]` that matter after compile time.
#[derive(Clone, Copy, Debug)]
pub struct KernelOptions {
    /// Those that the engines see.
    pub code: ir::Options,
    /// `recursion_limit = N`.
    pub recursion_limit: Option<usize>,
}

/// Differs between all that get different code.
pub(crate) type Key = (TypeId, &'static Shape);

impl KernelDef {
    pub(crate) fn key(&self) -> Key {
        (self.id, self.shape)
    }

    /// Lowers the kernel once a process for each flavor.
    pub(crate) fn ir(&self, flavor: Flavor) -> Result<Arc<ir::Kernel>, Error> {
        type Lowered = FxHashMap<(Key, Flavor), Arc<ir::Kernel>>;
        static LOWERED: LazyLock<RwLock<Lowered>> = LazyLock::new(RwLock::default);
        let key = (self.key(), flavor);
        if let Some(kernel) = unpoisoned(LOWERED.read()).get(&key) {
            return Ok(Arc::clone(kernel));
        }
        let kernel = Arc::new(self.lower(flavor)?);
        crate::launch::dump(&flavor, &kernel);
        let mut lowered = unpoisoned(LOWERED.write());
        Ok(Arc::clone(lowered.entry(key).or_insert(kernel)))
    }

    fn lower(&self, flavor: Flavor) -> Result<ir::Kernel, Error> {
        // The user's code runs here too: a `Default` impl is evaluated on the host.
        on_large_stack("gpu-lowering", || entry::lower(self, flavor)).unwrap_or_else(|why| {
            let title = format!("panic while preparing kernel `{}`", self.name);
            Err(Error::new(ErrorKind::Internal, title).note(why))
        })
    }
}
