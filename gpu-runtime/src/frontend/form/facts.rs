//! What rustc knows of a user's struct or enum beyond its fields.

use std::marker::PhantomData;

use super::Impls;

/// What the declaration of a struct or an enum tells the lowering.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Facts {
    /// The path of the module that declares it.
    pub module: &'static str,
    /// Each field that is not `pub`, and the module that it is visible in, as `pub(in …)` spells it.
    pub restricted: &'static [(&'static str, &'static str)],
    pub copying: Copying,
    /// The methods of `std`'s blanket impls, and whether a host method of the type hides each.
    pub hidden: &'static [(&'static str, bool)],
    pub impls: Impls,
    /// A launch passes each field as a parameter of its own.
    pub is_passed_by_field: bool,
}

/// Whether a type is `Copy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Copying {
    Always,
    #[default]
    IfFieldsAre,
    /// That depends on its type arguments in a way that its declaration does not show.
    Unknown,
    Never,
}

impl Facts {
    /// Whether code in `module` can name the field.
    pub(crate) fn is_visible(&self, field: &str, module: &str) -> bool {
        let Some((_, relative)) = self.restricted.iter().find(|(name, _)| *name == field) else {
            return true;
        };
        let mut scope: Vec<_> = self.module.split("::").collect();
        for segment in relative.split("::") {
            match segment {
                "self" => {}
                "crate" => scope.truncate(1),
                "super" => scope.truncate(scope.len().saturating_sub(1)),
                name => scope.push(name),
            }
        }
        module.split("::").take(scope.len()).eq(scope)
    }

    /// Whether code in `module` sees what is private to the module of the declaration.
    pub(crate) fn shares_privacy_with(&self, module: &str) -> bool {
        module
            .strip_prefix(self.module)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    }
}

/// `IsCopy::<T>::ANSWER` says whether the bounds in scope make `T` `Copy`, given [`NotCopy`].
#[derive(Debug)]
pub struct IsCopy<T: ?Sized>(PhantomData<T>);

impl<T: Copy> IsCopy<T> {
    pub const ANSWER: bool = true;
}

pub trait NotCopy {
    const ANSWER: bool = false;
}

impl<T: ?Sized> NotCopy for IsCopy<T> {}
