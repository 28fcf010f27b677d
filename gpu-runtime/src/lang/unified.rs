//! A `Unified` buffer in a struct that a kernel takes. There it is its elements.

// Under this name the macro does not ask for the mirrors, which are being defined here.
use std::ops as host;
use std::slice::SliceIndex;

use super::mirror;
use super::primitives::reinterpret;
use crate::frontend::form::Value;
use crate::{DeviceCopy, Unified, device};

#[device(__model)]
fn elements<'a, T: DeviceCopy>(buffer: &Unified<T>) -> &'a mut [T] {
    *reinterpret::<&Unified<T>, &&mut [T]>(buffer)
}

#[device(__extends = UnifiedMethods)]
impl<T: DeviceCopy> Unified<T> {
    fn len(&self) -> usize {
        elements(self).len()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[device(__mirror)]
impl<T: DeviceCopy, I: SliceIndex<[T], Output: Value>> Index<I> for Unified<T>
where
    [T]: host::Index<I, Output = I::Output> + mirror::Index<I>,
{
    fn index(&self, index: I) -> &I::Output {
        &elements(self)[index]
    }
}

#[device(__mirror)]
impl<T: DeviceCopy, I: SliceIndex<[T], Output: Value>> IndexMut<I> for Unified<T>
where
    [T]: host::Index<I, Output = I::Output> + mirror::IndexMut<I>,
{
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut elements(self)[index]
    }
}
