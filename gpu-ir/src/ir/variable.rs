//! The user's variables, for a debugger. Only a kernel that is lowered to be followed has any.

use super::{Element, Kernel, RegionId, SiteId};

/// An index into the kernel's `variables`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableId(pub u32);

/// At each `Step` that has it in scope, its memory holds its current value.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Element,
    pub region: RegionId,
    /// In bytes.
    pub offset: usize,
    /// Its declaration. The site's callers say which call it belongs to.
    pub site: SiteId,
    /// The latest variable that was in scope there, in this call or in a caller.
    pub outer: Option<VariableId>,
}

impl Kernel {
    /// The variables in scope at a `Step`. One that shadows another comes before it.
    pub fn variables_in(&self, scope: Option<VariableId>) -> impl Iterator<Item = &Variable> {
        let variable = |id: VariableId| &self.variables[id.0 as usize];
        std::iter::successors(scope.map(variable), move |inner| inner.outer.map(variable))
    }
}
