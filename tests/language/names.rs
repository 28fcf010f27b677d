//! Where kernels and helpers can stand, and what they can be called.

use gpu_runtime::prelude::*;

use crate::harness::assert_gives;

mod geometry {
    use gpu_runtime::prelude::*;

    pub const SIDES: usize = 4;

    #[device]
    pub fn perimeter(side: usize) -> usize {
        side * SIDES
    }

    #[device]
    pub const fn area(side: usize) -> usize {
        side * side
    }

    #[kernel]
    pub fn perimeters(out: &mut [usize]) {
        out[threadIdx.x] = self::perimeter(threadIdx.x);
    }
}

use geometry::perimeter as around;

same_as_rust! {
    fn helpers_are_found_through_modules_and_renames(t) -> usize {
        use gpu_runtime::prelude::rsqrt as reciprocal_root;
        const NINE: usize = geometry::area(3);
        around(t) + crate::names::geometry::area(t) + NINE + reciprocal_root(0.25_f32) as usize
    }

    fn items_stand_inside_a_body(t) -> usize {
        const STEP: usize = 3;
        #[derive(Clone, Copy, DeviceCopy)]
        struct Local(usize);
        #[device]
        fn stepped(x: usize) -> usize {
            x + STEP
        }
        let inner = {
            const STEP: usize = 100;
            t + STEP
        };
        Local(stepped(inner)).0 + STEP
    }

    #[allow(non_snake_case)]
    fn variables_shadow_and_have_any_name(t) -> usize {
        let (A, r#type, __gpu, __builder, __slot1, größe) = (t, 2, 3, 4, 5, 6);
        let t = { let t = t + 1; t * 2 } + t;
        let around = |x: usize| x + 1;
        around(A + r#type + __gpu + __builder + __slot1 + größe + t)
    }
}

#[test]
fn a_kernel_stands_in_a_module() {
    assert_gives(geometry::perimeters, &[0, 4, 8]);
}

#[test]
fn names_may_be_keywords_of_c() {
    #[kernel]
    fn float(int: &mut [usize], class: usize) {
        #[shared]
        let mut void: [usize; 4];
        let (signed, template, asm) = (threadIdx.x, 2, 3);
        void[signed] = class * template + asm;
        int[signed] = void[signed] + signed;
    }
    assert_gives(|out| float(out, 10), &[23, 24, 25, 26]);
}

macro_rules! scaled {
    ($name:ident, $ty:ty, |$x:ident| $e:expr) => {
        #[kernel]
        fn $name(out: &mut [$ty]) {
            let $x = threadIdx.x as $ty;
            // Hygiene keeps this apart from the caller's `x`.
            let x = <$ty>::MAX.min(2 as $ty);
            out[threadIdx.x] = $e * x;
        }
    };
}

#[test]
fn macro_fragments_keep_their_grouping_and_their_hygiene() {
    scaled!(three, u8, |_x| 1 + 2);
    scaled!(successor, f32, |x| x + 1.0);
    assert_gives(three, &[6]);
    assert_gives(successor, &[2.0, 4.0, 6.0]);
}

#[test]
fn types_traits_and_helpers_come_from_another_crate() {
    use consumer::{Action, Point, Size, act as acted, block_sum};
    #[kernel]
    fn borrowed(out: &mut [f32]) {
        let point = Point { x: threadIdx.x as f32, y: -1.0 }.map(|c| c * 2.0);
        let moved = acted(point + point, Action::Move(Point { x: 0.0, y: 3.0 }));
        out[threadIdx.x] = block_sum::<_, 8>(moved.size());
    }
    assert_gives(borrowed, &[15.0; 3]);
}

#[device]
fn erf(x: usize) -> usize {
    x + 1
}

#[device]
fn line(x: usize) -> usize {
    x * 2
}

#[device]
fn min(a: usize, b: usize) -> usize {
    a + b
}

#[device]
fn repeat<const N: usize>(x: usize) -> [usize; N] {
    [x; N]
}

same_as_rust! {
    fn helpers_may_have_the_names_of_intrinsics_macros_and_std_functions(t) -> usize {
        let [a, b]: [usize; 2] = repeat(t);
        line(erf(a)) + min(b, 1000)
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Tally([usize; 2]);

#[device]
impl Tally {
    fn add(&mut self, amount: usize) {
        self.0[0] += amount;
    }

    fn index(&self, at: usize) -> &usize {
        &self.0[1 - at]
    }
}

#[device]
impl std::ops::Add<usize> for Tally {
    type Output = Self;

    fn add(self, amount: usize) -> Self {
        Self([self.0[0], self.0[1] + amount])
    }
}

#[device]
impl std::ops::Index<usize> for Tally {
    type Output = usize;

    fn index(&self, at: usize) -> &usize {
        &self.0[at]
    }
}

#[device]
trait Negate {
    fn neg(&mut self);
}

#[device]
impl Negate for isize {
    fn neg(&mut self) {
        *self = 1 - *self;
    }
}

macro_rules! nested_loops {
    ($name:ident, $outer:lifetime, $count:ident, $start:stmt) => {
        #[device]
        fn $name(t: usize) -> usize {
            $start;
            $outer: for i in 0..3 {
                'rows: for j in 0..3 {
                    $count += 1;
                    if i + j == t {
                        break $outer;
                    } else if j == 1 {
                        break 'rows;
                    }
                }
            }
            $count
        }
    };
}

nested_loops!(steps_until, 'rows, count, let mut count = 0);

same_as_rust! {
    fn a_method_may_have_the_name_of_an_operator(t) -> ([usize; 3], isize) {
        let (mut tally, mut signed) = (Tally([1, 2]), t as isize);
        tally.add(t);
        signed.neg();
        let tally = std::ops::Add::add(tally + 10, 100);
        ([tally[0], tally[1], *tally.index(0)], signed)
    }

    fn an_operator_that_is_in_scope_is_a_method(t) -> ([usize; 2], f32) {
        use std::ops::{Add, Mul, Neg};
        (Tally([1, 2]).add(t.add(1)).0, f32::mul(t as f32, 2.0).neg())
    }

    #[allow(redundant_semicolons)]
    fn labels_keep_their_hygiene(t) -> usize {
        let t = t % 5;;
        steps_until(t)
    }
}
