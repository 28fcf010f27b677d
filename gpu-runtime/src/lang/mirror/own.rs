//! The traits whose device impls the lowering finds from a value's type.

use std::{clone, ops};

use crate::device;
use crate::frontend::form::Value;

#[device(__mirror)]
pub trait Clone: clone::Clone + Value {
    fn clone(&self) -> Self;
}

#[device(__mirror)]
pub trait Deref: ops::Deref<Target: Value> + Value {
    fn deref(&self) -> &Self::Target;
}

#[device(__mirror)]
pub trait DerefMut: ops::DerefMut<Target: Value> + Value {
    fn deref_mut(&mut self) -> &mut Self::Target;
}

#[device(__mirror)]
#[allow(drop_bounds)]
pub trait Drop: ops::Drop + Value {
    fn drop(&mut self);
}
