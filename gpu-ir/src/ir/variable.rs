//! What a debugger needs of the source: variables, their Rust types, and the events of a `Step`.
//! Only a kernel that is lowered to be followed has any.
//!
//! No variable is kept in memory for a debugger's sake, so such a kernel makes the accesses that a
//! checked one does. Steps hand the values over instead, and the debugger keeps them.

use std::fmt;
use std::sync::Arc;

use super::{Kernel, RegionId, Scalar, SiteId};

/// An index into the kernel's `variables`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableId(pub u32);

/// A variable, a named constant, or a value that a step shows.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub home: Home,
    /// The byte offset and the type of each value that its `Shows` steps hand over: its *copy*.
    pub copy: Vec<(usize, Scalar)>,
    /// Its declaration. The site's callers say which call it belongs to.
    pub site: SiteId,
    /// The latest variable that was in scope there, in this call or in a caller.
    pub outer: Option<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It is the copy of this variable, which is mostly itself.
    Copy(VariableId),
    /// That copy is a reference to it.
    Behind(VariableId),
    /// At a byte offset. Of a local region, the parts that are in registers come from `Holds` steps.
    Memory(RegionId, usize),
    /// It is a scalar constant with these bits, and in no scope.
    Constant(u64),
}

/// What a `Step` tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The thread is about to run a line of the source.
    Line {
        /// The line on which the function is named.
        function_line: u32,
        /// It is the first of its call.
        enters: bool,
    },
    /// It is about to run a further statement of that line.
    Statement,
    /// The values are the new copy of a variable, if that has one.
    Shows(VariableId, Role),
    /// It stands for a store of the values to a local that has moved to registers.
    Holds { region: RegionId, offset: usize },
    /// A function that is under way is called again. `first_call` is where it was inlined.
    Recurses { first_call: SiteId },
    /// The latest such call has returned.
    Resumes,
}

/// Why a value is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A pattern has given a variable its value.
    Bound,
    /// A variable that had its value already has come into scope.
    Known,
    /// It has been assigned to the place whose text is its name.
    Assigned,
    /// It decides a branch.
    Condition,
    /// It is the result of the function with its name. The thread is back in the caller.
    Returned,
}

/// A type as Rust has it, with its layout on the device.
#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Scalar, Spelling),
    Array(Arc<Type>, usize),
    Slice(Arc<Type>),
    /// A region's [handle](RegionId::handle), then at byte 8 an offset in it, and at 16 a length.
    Ref {
        target: Arc<Type>,
        is_mutable: bool,
    },
    /// Gives the text for the length of a reference to it.
    Str(fn(usize) -> String),
    Record(Arc<Record>),
    /// A function, a closure or a pointer to one.
    Callable {
        size: usize,
    },
}

/// Tells apart the types that share a [`Scalar`]. It plays no part in comparing types.
#[derive(Clone, Copy, Debug)]
pub enum Spelling {
    Plain,
    /// `usize` or `isize`.
    Size,
    Char,
}

impl PartialEq for Spelling {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A tuple, a struct or an enum.
#[derive(Debug)]
pub struct Record {
    /// Types of `std` and of the runtime start with `std::`; a tuple has no name.
    pub name: &'static str,
    pub size: usize,
    /// An enum starts with the number of its variant.
    pub tag: Option<Scalar>,
    pub variants: Vec<Variant>,
}

#[derive(Debug)]
pub struct Variant {
    pub name: &'static str,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    /// In bytes.
    pub offset: usize,
    pub ty: Type,
}

impl Type {
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar, _) => scalar.bytes(),
            Self::Array(item, len) => item.size().saturating_mul(*len),
            Self::Slice(_) | Self::Str(_) => 0,
            Self::Ref { .. } => 24,
            Self::Record(record) => record.size,
            Self::Callable { size } => *size,
        }
    }
}

impl Record {
    /// Its name as the user writes it.
    pub fn title(&self) -> &'static str {
        self.name.trim_start_matches("std::")
    }

    /// The generic arguments, where the fields tell them.
    fn arguments(&self) -> Vec<&Type> {
        let mut types = self.variants.iter().rev().flat_map(|it| &it.fields).map(|it| &it.ty);
        match self.name {
            "" | "std::Option" | "std::Result" => types.collect(),
            "std::Range"
            | "std::RangeInclusive"
            | "std::Wrapping"
            | "std::Saturating"
            | "std::Reverse"
            | "std::NonZero" => Vec::from_iter(types.next()),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar, Spelling::Plain) => scalar.fmt(f),
            Self::Scalar(Scalar::I64, Spelling::Size) => f.write_str("isize"),
            Self::Scalar(_, Spelling::Size) => f.write_str("usize"),
            Self::Scalar(_, Spelling::Char) => f.write_str("char"),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::Slice(item) => write!(f, "[{item}]"),
            Self::Ref { target, is_mutable: true } => write!(f, "&mut {target}"),
            Self::Ref { target, .. } => write!(f, "&{target}"),
            Self::Str(_) => f.write_str("str"),
            Self::Callable { .. } => f.write_str("impl Fn"),
            Self::Record(record) => {
                let arguments = Vec::from_iter(record.arguments().iter().map(|it| it.to_string()));
                match (record.title(), &arguments[..]) {
                    ("", [only]) => write!(f, "({only},)"),
                    ("", _) => write!(f, "({})", arguments.join(", ")),
                    (name, []) => f.write_str(name),
                    (name, _) => write!(f, "{name}<{}>", arguments.join(", ")),
                }
            }
        }
    }
}

impl Kernel {
    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }

    /// The variables in scope at a `Step`. One that shadows another comes before it.
    pub fn variables_in(&self, scope: Option<VariableId>) -> impl Iterator<Item = VariableId> {
        std::iter::successors(scope, |&inner| self.variable(inner).outer)
    }
}
