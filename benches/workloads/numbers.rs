//! A kernel's arguments as bare numbers, which can be compared and handed to CUDA C++ or OpenCL.

use gpu_runtime::prelude::*;

#[derive(Clone, Debug)]
pub enum Numbers {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    I32(Vec<i32>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

/// Evaluates `$body` with the vector inside `$numbers`, whatever its type.
macro_rules! with_numbers {
    ($numbers:expr, |$values:ident| $body:expr) => {
        match $numbers {
            Numbers::U8($values) => $body,
            Numbers::U16($values) => $body,
            Numbers::U32($values) => $body,
            Numbers::I32($values) => $body,
            Numbers::F32($values) => $body,
            Numbers::F64($values) => $body,
        }
    };
}

impl Numbers {
    pub fn bytes(&self) -> &[u8] {
        with_numbers!(self, |values| values.cast())
    }

    #[allow(clippy::useless_conversion, reason = "only for `F64`")]
    pub fn values(&self) -> Box<dyn Iterator<Item = f64> + '_> {
        with_numbers!(self, |values| Box::new(values.iter().copied().map(Into::into)))
    }
}

/// Numbers are equal if their bits are.
impl PartialEq for Numbers {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

/// A type that the peers have too. A struct lists its fields, in order.
pub trait Element: DeviceCopy {
    fn numbers(values: Vec<Self>) -> Numbers;
}

macro_rules! elements {
    ($($number:ty => $variant:ident),*) => {$(
        impl Element for $number {
            fn numbers(values: Vec<Self>) -> Numbers {
                Numbers::$variant(values)
            }
        }
    )*};
}

elements!(u8 => U8, u16 => U16, u32 => U32, i32 => I32, f32 => F32, f64 => F64);

/// The peers take sizes as `int`.
impl Element for usize {
    fn numbers(values: Vec<Self>) -> Numbers {
        Numbers::I32(values.into_iter().map(|size| size.try_into().unwrap()).collect())
    }
}

impl<T: Element, const N: usize> Element for [T; N] {
    fn numbers(values: Vec<Self>) -> Numbers {
        T::numbers(values.into_flattened())
    }
}
