//! Generics, methods, traits and operator overloads.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use gpu_runtime::prelude::*;

use crate::harness::assert_gives;
use crate::support::each_engine;

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
struct Complex<T> {
    re: T,
    im: T,
}

#[device]
impl<T: Float> Complex<T> {
    const I: Self = Self { re: T::ZERO, im: T::ONE };

    fn new(re: T, im: T) -> Self {
        Self { re, im }
    }

    /// Has the name of a method of the float types.
    fn abs(&self) -> T {
        (self.re * self.re + self.im * self.im).sqrt()
    }

    fn conjugate(&mut self) {
        self.im = -self.im;
    }

    fn map<U: Float>(self, f: impl Fn(T) -> U) -> Complex<U> {
        Complex::new(f(self.re), f(self.im))
    }
}

#[device]
impl<T: Float> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

#[device]
impl<T: Float> Mul for Complex<T> {
    type Output = Self;

    fn mul(self, Self { re, im }: Self) -> Self {
        Self::new(self.re * re - self.im * im, self.re * im + self.im * re)
    }
}

#[device]
impl Mul<Complex<f32>> for f32 {
    type Output = Complex<f32>;

    fn mul(self, z: Complex<f32>) -> Complex<f32> {
        z.map(|part| part * self)
    }
}

#[device]
impl<T: Float> AddAssign for Complex<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[device]
impl<T: Float> Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(|part| -part)
    }
}

/// Not what a derive would give.
#[device]
impl<T: Float> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re
    }
}

#[device]
impl From<u8> for Complex<f32> {
    fn from(re: u8) -> Self {
        Self::new(re.into(), 0.0)
    }
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Matrix<const N: usize>([[i32; N]; N]);

#[device]
impl<const N: usize> Index<(usize, usize)> for Matrix<N> {
    type Output = i32;

    fn index(&self, (row, column): (usize, usize)) -> &i32 {
        &self.0[row % N][column % N]
    }
}

#[device]
impl<const N: usize> IndexMut<(usize, usize)> for Matrix<N> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut i32 {
        &mut self.0[row % N][column % N]
    }
}

#[device]
trait Monoid {
    type Item: Copy;
    const IDENTITY: Self::Item;

    fn combine(a: Self::Item, b: Self::Item) -> Self::Item;

    fn total(items: &[Self::Item]) -> Self::Item {
        items.iter().fold(Self::IDENTITY, |total, &item| Self::combine(total, item))
    }
}

struct Sum;
struct Greatest;

#[device]
impl Monoid for Sum {
    type Item = u32;
    const IDENTITY: u32 = 0;

    fn combine(a: u32, b: u32) -> u32 {
        a + b
    }
}

#[device]
impl Monoid for Greatest {
    type Item = f32;
    const IDENTITY: f32 = f32::NEG_INFINITY;

    fn combine(a: f32, b: f32) -> f32 {
        a.max(b)
    }
}

#[device]
trait Describe {
    fn size(&self) -> usize {
        1
    }

    fn doubled(&self) -> usize {
        2 * self.size()
    }
}

#[device]
impl Describe for f32 {}

#[device]
impl<T: Describe, const N: usize> Describe for [T; N] {
    fn size(&self) -> usize {
        self.iter().map(|item| item.size()).sum()
    }
}

#[device]
fn cube<T: Mul<Output = T> + Copy>(x: T) -> T {
    x * x * x
}

#[device]
fn middle<T>(a: T, b: T, c: T) -> T
where
    T: PartialOrd + Copy,
{
    if (a <= b) == (b <= c) {
        b
    } else if (b <= a) == (a <= c) {
        a
    } else {
        c
    }
}

same_as_rust! {
    fn a_method_may_have_the_name_of_one_that_kernels_lack(t) -> usize {
        #[device]
        struct Tally(usize);
        #[device]
        impl Tally {
            fn collect(self) -> usize {
                self.0 + 1
            }
        }
        Tally(t).collect()
    }

    fn methods_take_their_receivers(t) -> (f32, Complex<f64>) {
        let mut z = Complex::new(t as f32, 2.0);
        let r = &mut z;
        r.conjugate();
        Complex::conjugate(r);
        z.conjugate();
        ((&&z).abs(), z.map(f64::from) * Complex::I)
    }

    fn operators_are_overloaded(t) -> (Complex<f32>, [bool; 2]) {
        let mut z = Complex::from(t as u8);
        z += 0.5 * cube(Complex::new(1.0, t as f32)) + 3.into();
        (-z, [z == Complex::new(z.re, 1e9), z != z + Complex::I])
    }

    fn indexing_is_overloaded(t) -> Matrix<2> {
        let mut m = Matrix([[1, 2], [3, 4]]);
        m[(t, t / 2)] += m[(0, t)] * 10;
        m
    }

    fn traits_choose_by_type(t) -> (u32, f32, usize) {
        let nested = [[t as f32; 3]; 2];
        (Sum::total(&[1, t as u32]), <Greatest as Monoid>::total(&nested[0]), nested.doubled() + Describe::size(&1.0))
    }

    fn bounds_from_std_work(t) -> (usize, f32, (u8, usize)) {
        (cube(t), middle(t as f32, 20.0, 40.0), middle((1, t), (1, 30), (t as u8 % 3, 0)))
    }

    fn numbers_cast_generically(t) -> (u8, i16, f32, f16, bf16, i8) {
        let x = t as f64 * 9.7 - 300.0;
        (x.cast(), (t * 1000).cast(), x.cast(), x.cast(), t.cast(), x.cast::<f16>().cast::<i8>().lesser(5))
    }
}

#[kernel]
fn sum<T: Number, const N: usize>(x: &[T], y: &mut [T]) {
    #[shared]
    let mut staged: [T; N];
    staged[threadIdx.x] = x[threadIdx.x].greater(T::ZERO);
    syncthreads();
    if threadIdx.x == 0 {
        y[0] = staged.iter().copied().sum();
    }
}

#[test]
fn each_instance_of_a_generic_kernel_is_its_own() {
    fn check<T: Number, const N: usize>() {
        each_engine(|gpu| {
            let (x, mut y) = (gpu.upload(&[T::ONE; N]).unwrap(), gpu.zeros(1).unwrap());
            gpu.launch(1, N, sum::<T, N>(&x, &mut y)).unwrap();
            assert_eq!(y.to_vec().unwrap(), [N.cast()]);
        });
    }
    check::<f32, 256>();
    check::<f32, 3>();
    check::<u8, 100>();
    check::<f16, 64>();
}

#[test]
fn a_kernel_is_generic_over_an_operation() {
    #[kernel]
    fn fold<M: Monoid<Item: DeviceCopy>>(out: &mut [M::Item], a: M::Item, b: M::Item) {
        out[0] = M::total(&[a, b]);
    }
    assert_gives(|out| fold::<Sum>(out, 2, 3), &[5]);
    assert_gives(|out| fold::<Greatest>(out, 2.0, 3.0), &[3.0]);
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
enum Rank {
    Low(u8, [u8; 2]),
    Middle,
    High { by: i8 },
}

#[device]
impl std::ops::AddAssign<usize> for Rank {
    fn add_assign(&mut self, by: usize) {
        *self = Self::High { by: by as i8 };
    }
}

same_as_rust! {
    fn derived_orders_sort(t) -> ([Rank; 5], Rank) {
        let mut ranks: [Rank; 5] = std::array::from_fn(|i| match (t + i * i) % 4 {
            #[cfg(any())]
            _ => missing(),
            0 => Rank::High { by: 2 - i as i8 },
            #[cfg(all())]
            1 => Rank::Middle,
            _ => Rank::Low(t as u8 % 2, [i as u8 % 2, 9 - i as u8]),
        });
        let greater = ranks[0].max(ranks[1]);
        ranks.sort_by_key(|rank| (*rank == Rank::Middle, *rank));
        (ranks, greater)
    }

    fn an_overloaded_update_evaluates_its_left_side_first(t) -> ([Rank; 3], [usize; 3]) {
        let (mut ranks, mut counts, mut turn) = ([Rank::Middle; 3], [0; 3], t);
        let mut next = || { turn += 1; turn % 3 };
        ranks[next()] += next();
        counts[next()] += next() + 1;
        (ranks, counts)
    }
}

#[device]
fn add_across<T: Copy + std::ops::AddAssign>(to: &mut [T], from: [T; 2]) {
    let mut indices = 0..2;
    to[indices.next().unwrap()] += from[indices.next().unwrap()];
}

same_as_rust! {
    fn a_generic_compound_assignment_evaluates_its_left_side_first(t) -> [usize; 4] {
        let (mut generic, mut plain, mut indices) = ([0; 2], [0_usize; 2], 0..2_usize);
        add_across(&mut generic, [t, 7]);
        plain[indices.next().unwrap()] += [t, 7][indices.next().unwrap()];
        [generic[0], generic[1], plain[0], plain[1]]
    }
}
