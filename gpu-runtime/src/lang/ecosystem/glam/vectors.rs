//! The methods that vectors of all kinds of number have, and those of integers.

use super::masks::Mask;
use crate::frontend::form::Value;
use crate::lang::components::{Parts, Vector, build, get};
use crate::lang::integer::Integer;
use crate::lang::primitives::{reinterpret, select};
use crate::{Number, device};

pub trait GlamVector: Vector {
    type Array: Value;
    type Mask: Mask;
}

/// Combines the parts from the first to the last.
#[device(__model)]
pub(super) fn fold<V: Parts>(whole: V, mut f: impl FnMut(V::Part, V::Part) -> V::Part) -> V::Part {
    let mut folded = f(get(whole, 0), get(whole, 1));
    if V::LEN > 2 {
        folded = f(folded, get(whole, 2));
    }
    if V::LEN > 3 {
        folded = f(folded, get(whole, 3));
    }
    folded
}

#[device(__model)]
pub(super) fn map<V: Parts>(whole: V, mut f: impl FnMut(V::Part) -> V::Part) -> V {
    build(|at| f(get(whole, at)))
}

#[device(__model)]
pub(super) fn zip<V: Parts>(a: V, b: V, mut f: impl FnMut(V::Part, V::Part) -> V::Part) -> V {
    build(|at| f(get(a, at), get(b, at)))
}

#[device(__model)]
fn with<V: Parts>(whole: V, changed: usize, part: V::Part) -> V {
    build(|at| if at == changed { part } else { get(whole, at) })
}

/// The first part that no later one is `better` than.
#[device(__model)]
fn best<V: Vector>(whole: V, is_better: impl Fn(V::Part, V::Part) -> bool) -> usize {
    let mut best = (0, get(whole, 0));
    #[unroll]
    for at in 1..V::LEN {
        best = select(is_better(get(whole, at), best.1), (at, get(whole, at)), best);
    }
    best.0
}

macro_rules! vector_methods {
    ($($compare:ident $op:tt)*) => {
        #[device(__extends = VectorMethods)]
        impl<V: GlamVector> V {
            $(fn $compare(self, other: V) -> V::Mask {
                build(|at| get(self, at) $op get(other, at))
            })*

            fn splat(part: V::Part) -> V {
                build(|_| part)
            }

            fn from_array(parts: V::Array) -> V {
                reinterpret(parts)
            }

            fn to_array(&self) -> V::Array {
                reinterpret(*self)
            }

            fn from_slice(parts: &[V::Part]) -> V {
                build(|at| parts[at])
            }

            fn write_to_slice(self, parts: &mut [V::Part]) {
                #[unroll]
                for at in 0..V::LEN {
                    parts[at] = get(self, at);
                }
            }

            fn map<F: FnMut(V::Part) -> V::Part>(self, f: F) -> V {
                map(self, f)
            }

            fn select(mask: V::Mask, if_true: V, if_false: V) -> V {
                build(|at| select(get(mask, at), get(if_true, at), get(if_false, at)))
            }

            fn with_x(self, x: V::Part) -> V {
                with(self, 0, x)
            }

            fn with_y(self, y: V::Part) -> V {
                with(self, 1, y)
            }

            fn with_z(self, z: V::Part) -> V {
                with(self, 2, z)
            }

            fn with_w(self, w: V::Part) -> V {
                with(self, 3, w)
            }

            fn dot(self, other: V) -> V::Part {
                zip(self, other, |a, b| a * b).element_sum()
            }

            fn cross(self, other: V) -> V {
                let term = |i, j| get(self, i) * get(other, j);
                build(|at| term((at + 1) % 3, (at + 2) % 3) - term((at + 2) % 3, (at + 1) % 3))
            }

            fn length_squared(self) -> V::Part {
                self.dot(self)
            }

            fn distance_squared(self, other: V) -> V::Part {
                zip(self, other, |a, b| a - b).length_squared()
            }

            fn element_sum(self) -> V::Part {
                fold(self, |a, b| a + b)
            }

            fn element_product(self) -> V::Part {
                fold(self, |a, b| a * b)
            }

            fn min(self, other: V) -> V {
                zip(self, other, |a, b| b.lesser(a))
            }

            fn max(self, other: V) -> V {
                zip(self, other, |a, b| b.greater(a))
            }

            fn clamp(self, min: V, max: V) -> V {
                self.max(min).min(max)
            }

            fn min_element(self) -> V::Part {
                fold(self, |a, b| b.lesser(a))
            }

            fn max_element(self) -> V::Part {
                fold(self, |a, b| b.greater(a))
            }

            fn min_position(self) -> usize {
                best(self, |a, b| a < b)
            }

            fn max_position(self) -> usize {
                best(self, |a, b| a > b)
            }
        }
    };
}

vector_methods!(cmpeq == cmpne != cmplt < cmple <= cmpgt > cmpge >=);

macro_rules! integer_methods {
    ([$($unary:ident)*] [$($binary:ident)*]) => {
        #[device(__extends = IntegerVectorMethods)]
        impl<T: Integer, V: GlamVector<Part = T>> V {
            $(fn $unary(self) -> V {
                map(self, |part| part.$unary())
            })*

            $(fn $binary(self, other: V) -> V {
                zip(self, other, |a, b| a.$binary(b))
            })*
        }
    };
}

integer_methods! {
    [abs signum]
    [div_euclid rem_euclid wrapping_add wrapping_sub wrapping_mul saturating_add saturating_sub]
}
