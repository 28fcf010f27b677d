//! The state of one lowering, and the values and places that it works on.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Flavor;
use super::drops::Owners;
use super::emit::Emitter;
use super::long_arrays::Snapshots;
use super::parameters::Parameters;
use super::read_only::ArrayParameter;
use super::recursion::Recursion;
use super::steps::{Line, Scope};
use crate::error::{Error, ErrorKind};
use crate::frontend::form::{Builder, Describe, Function, Node, Origin, Step, Ty, Var};
use crate::ir::{Label, Operand, RegionId, Routine, Scalar, Site, SiteId, Term};

/// Why the lowering of an expression gave no value.
#[derive(Debug)]
pub(super) enum Stop {
    /// No thread gets past it.
    Diverged,
    Failed(Error),
    /// It has added to its [`Discoveries`], and what it has emitted so far does not take them in.
    Restart,
}

pub(super) type Flow<T = ()> = Result<T, Stop>;

/// Turns divergence into `None`, for a construct that other threads get past.
pub(super) fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(failed) => Err(failed),
    }
}

/// One operand for each leaf of the type. The registers keep their value while it is in use.
#[derive(Clone, Debug)]
pub(super) struct Val {
    pub ty: Ty,
    pub parts: Vec<Operand>,
}

impl Val {
    pub fn scalar(ty: Scalar, operand: impl Into<Operand>) -> Self {
        Self { ty: Ty::plain(ty), parts: vec![operand.into()] }
    }

    pub fn unit() -> Self {
        Self::tuple(Vec::new())
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        let ty = Ty::tuple(items.iter().map(|item| item.ty.clone()));
        Self { ty, parts: items.into_iter().flat_map(|item| item.parts).collect() }
    }

    /// All zeros: `None`, or the fields of the variants that an enum is not.
    pub fn zero(ty: Ty) -> Self {
        let parts = ty.leaves().into_iter().map(|(_, scalar)| Operand::constant(scalar, 0));
        Self { parts: parts.collect(), ty }
    }

    /// The part of type `ty` that starts at a leaf.
    pub fn part(&self, ty: &Ty, leaf: usize) -> Self {
        Self { ty: ty.clone(), parts: self.parts[leaf..leaf + ty.leaf_count()].to_vec() }
    }

    /// Each of [`Ty::members`], after its byte offset. Not for a long array.
    pub fn members(&self) -> Vec<(usize, Self)> {
        let mut leaf = 0;
        let member = |(offset, ty): (usize, Ty)| {
            leaf += ty.leaf_count();
            (offset, self.part(&ty, leaf - ty.leaf_count()))
        };
        self.ty.members().into_iter().map(member).collect()
    }

    pub fn field(&self, name: &str) -> Option<Self> {
        let field = self.ty.adt()?.fields().find(|field| field.name == name)?;
        Some(self.part(&field.ty, field.leaf))
    }
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    /// An immutable variable or a temporary, which gets an address only if it is borrowed.
    Value(Val),
    Memory(Pointer),
    /// A variable of which a closure has captured only parts, or something on the way to those.
    Parts(Ty, Vec<(Step, Place)>),
}

impl Place {
    pub fn ty(&self) -> &Ty {
        match self {
            Self::Value(value) => &value.ty,
            Self::Memory(pointer) => &pointer.ty,
            Self::Parts(ty, _) => ty,
        }
    }

    /// Of `parts`, the one of type `ty` that `step` leads to.
    pub fn part(parts: Vec<(Step, Self)>, step: Step, ty: &Ty) -> Self {
        let found = parts.into_iter().find(|(own, _)| *own == step);
        found.map_or_else(|| Self::Parts(ty.clone(), Vec::new()), |(_, part)| part)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Pointer {
    /// What it points at.
    pub ty: Ty,
    /// Says which region; see [`RegionId::handle`].
    pub handle: Operand,
    pub terms: SmallVec<[Term; 2]>,
    pub offset: u64,
    /// Of a slice.
    pub len: Operand,
    /// Of an enum that is being matched, once it is read.
    pub tag: Option<Operand>,
    /// What its address is known to be a multiple of, beyond the alignment of its type.
    pub align: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Binding {
    #[default]
    Unbound,
    /// `let x;` before its first assignment, and its type if that is written.
    Pending(Option<Ty>),
    Place(Place),
    /// Like a `static`, it is the same variable inside a `move` closure.
    Shared(Place),
}

/// Where the branches of one expression leave their values.
#[derive(Debug, Default)]
pub(super) struct Merge {
    /// If set, a `None` jumps there instead, so that no flag is built only to be tested.
    pub none: Option<Label>,
    /// The registers that every branch assigns.
    pub result: Option<Val>,
    /// For each leaf, the operand that all branches so far have given, if they agree.
    pub agreed: Vec<Option<Operand>>,
}

/// What a `break` or a `return` leaves.
#[derive(Debug)]
pub(super) struct JumpTarget {
    /// `None` for the function itself.
    pub number: Option<u32>,
    pub exit: Label,
    /// The end of the current iteration.
    pub next: Option<Label>,
    pub merge: Merge,
}

/// One call of a function or a closure.
#[derive(Debug)]
pub(super) struct Frame {
    /// An index into the lowering's functions.
    pub index: usize,
    pub function: Rc<Function>,
    pub is_closure: bool,
    /// It is taking an item from an iterator that is finite by its type, so the loops of the library's
    /// functions that it calls end too.
    pub is_in_finite_next: bool,
    /// `None` for the kernel.
    pub caller: Option<SiteId>,
    pub vars: Vec<Binding>,
    pub arguments: Vec<Val>,
    pub result: Option<Ty>,
    pub targets: Vec<JumpTarget>,
    /// That of its latest `Line` step.
    pub latest_line: Option<Line>,
}

impl Frame {
    pub fn new(index: usize, function: Rc<Function>, caller: Option<SiteId>) -> Self {
        let vars = vec![Binding::Unbound; function.vars.len()];
        let (arguments, targets) = (Vec::new(), Vec::new());
        Self {
            index,
            function,
            is_closure: false,
            is_in_finite_next: false,
            caller,
            vars,
            arguments,
            result: None,
            targets,
            latest_line: None,
        }
    }
}

pub(super) struct Lowerer {
    pub flavor: Flavor,
    pub ir: Emitter,
    /// The innermost call, and those around it.
    pub frame: Frame,
    pub callers: Vec<Frame>,
    pub functions: Functions,
    /// The region of each `#[shared]` declaration of each instance.
    pub shared: FxHashMap<(Option<TypeId>, Node), RegionId>,
    pub routines: Vec<Routine>,
    pub scope: Scope,
    /// For the number of each recorded variable, its function and what it is there.
    pub declared: FxHashMap<u32, (usize, Var)>,
    pub snapshots: Snapshots,
    pub array_parameters: Vec<ArrayParameter>,
    /// Inside a statement with `#[allow_race]`.
    pub allow_race: bool,
    /// Regions whose every access is allowed to race.
    pub racy_regions: Vec<RegionId>,
    /// The largest alignment that a slice was cast to, in a region not known at that point.
    pub cast_align: usize,
    /// The number of expressions so far.
    pub evaluated: usize,
    /// The number of assignments so far whose value holds a reference.
    pub redirections: usize,
    pub discoveries: Discoveries,
    pub parameters: Parameters,
    pub owners: Owners,
    pub recursion: Recursion,
    /// A call through a function pointer has been emitted.
    pub has_called_pointer: bool,
}

/// What the lowering must know of a kernel before it has seen all of it.
#[derive(Default)]
pub(super) struct Discoveries {
    /// Each function that calls itself, with the leaves of its arguments that then change.
    pub recursive: FxHashMap<usize, BTreeSet<usize>>,
    /// The functions and closures that become pointers.
    pub addressed: Vec<Ty>,
}

/// The warp forms met so far.
#[derive(Default)]
pub(super) struct Functions {
    pub all: Vec<Rc<Function>>,
    by_address: FxHashMap<usize, usize>,
}

impl Functions {
    pub fn index(&mut self, describe: Describe) -> usize {
        *self.by_address.entry(describe as usize).or_insert_with(|| {
            // One instance may have been compiled more than once.
            let function = Builder::run(describe);
            let known = self.all.iter().position(|known| known.id == function.id);
            known.unwrap_or_else(|| {
                self.all.push(Rc::new(function));
                self.all.len() - 1
            })
        })
    }
}

impl Lowerer {
    pub fn function(&self) -> Rc<Function> {
        Rc::clone(&self.frame.function)
    }

    pub fn binding(&mut self, var: Var) -> &mut Binding {
        &mut self.frame.vars[var.0]
    }

    pub fn in_user_code(&self) -> bool {
        self.frame.function.origin == Origin::User
    }

    /// Runs `inner` with `site` of the current function as the source of what it emits.
    pub fn at<T>(&mut self, site: u64, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.ir.site;
        if let Some(location) = self.frame.function.location(site) {
            let function =
                if self.frame.is_closure { "{closure}" } else { self.frame.function.name };
            self.ir.enter(Site { location, function, caller: self.frame.caller });
        }
        let result = inner(self);
        self.ir.site = outer;
        result
    }

    /// Refuses the code at the current site.
    pub fn refuse<T>(&self, kind: ErrorKind, what: &str, help: &str) -> Flow<T> {
        let kernel = &self.ir.kernel;
        let error = Error::new(kind, format!("{what}, in kernel `{}`", kernel.name));
        Err(Stop::Failed(error.at(kernel.site(self.ir.site).location, "").help(help)))
    }

    pub fn unsupported<T>(&self, what: &str, help: &str) -> Flow<T> {
        self.refuse(ErrorKind::Unsupported, what, help)
    }

    /// Rust accepted the code through a conversion that only the host knows.
    pub fn mismatch<T>(&self) -> Flow<T> {
        self.unsupported(
            "this value is converted in a way that device code does not support",
            "if a `Deref` impl converts it, put `#[device]` on that",
        )
    }

    pub fn expect<T>(&self, found: Option<T>) -> Flow<T> {
        found.map_or_else(|| self.mismatch(), Ok)
    }
}
