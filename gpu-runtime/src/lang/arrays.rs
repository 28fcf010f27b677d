//! The methods that arrays have beyond those of slices, and those of slices of arrays.

use super::primitives::part;
use super::std_functions::from_fn;
use crate::device;

#[device(__extends = ArrayMethods)]
impl<T, const N: usize> [T; N] {
    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    fn map<F: FnMut(T) -> U, U>(self, mut f: F) -> [U; N] {
        from_fn(|at| f(self[at]))
    }

    fn each_ref(&self) -> [&T; N] {
        from_fn(|at| &self[at])
    }

    fn each_mut(&mut self) -> [&mut T; N] {
        from_fn(|at| &mut self[at])
    }
}

#[device(__extends = NestedSliceMethods)]
impl<T, const N: usize> [[T; N]] {
    fn as_flattened(&self) -> &[T] {
        part(self, 0, self.len() * N)
    }

    fn as_flattened_mut(&mut self) -> &mut [T] {
        part(self, 0, self.len() * N)
    }
}
