//! Every function under test, with its reference, and the kernels that evaluate them all.

use gpu_runtime::prelude::*;

use crate::support::Gpu;

/// A function of one argument ignores its second.
pub struct Function<T> {
    pub name: &'static str,
    pub is_binary: bool,
    /// The library's function, called on the host.
    pub host: fn(T, T) -> T,
    pub reference: fn(f64, f64) -> f64,
}

macro_rules! functions {
    ($x:ident, $y:ident: $($name:ident($($other:ident)?) = $reference:expr;)*) => {
        #[allow(unused_variables)]
        pub fn all<T: Float>() -> Vec<Function<T>> {
            vec![$(Function {
                name: stringify!($name),
                is_binary: !stringify!($($other)?).is_empty(),
                host: |$x, $y| $x.$name($($other)?),
                reference: |$x, $y| $reference,
            }),*]
        }

        /// Writes one row of results for each pair of arguments.
        #[device]
        fn fill<T: Float>(xs: &[T], ys: &[T], out: &mut [T]) {
            for i in grid_stride(xs.len()) {
                let ($x, $y) = (xs[i], ys[i]);
                let row = [$($x.$name($($other)?)),*];
                for k in 0..row.len() {
                    out[i * row.len() + k] = row[k];
                }
            }
        }
    };
}

// The inverse hyperbolic functions of `std` lose accuracy near 1 or overflow early.
functions! { x, y:
    rsqrt() = 1.0 / x.sqrt();
    cbrt() = x.cbrt();
    hypot(y) = x.hypot(y);
    erf() = libm::erf(x);
    exp() = x.exp();
    exp2() = x.exp2();
    exp_m1() = x.exp_m1();
    powf(y) = x.powf(y);
    ln() = x.ln();
    ln_1p() = x.ln_1p();
    log2() = x.log2();
    log10() = x.log10();
    log(y) = x.log(y);
    sin() = x.sin();
    cos() = x.cos();
    tan() = x.tan();
    asin() = x.asin();
    acos() = x.acos();
    atan() = x.atan();
    atan2(y) = x.atan2(y);
    sinh() = x.sinh();
    cosh() = x.cosh();
    tanh() = x.tanh();
    asinh() = libm::asinh(x);
    acosh() = if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    atanh() = libm::atanh(x);
}

#[kernel]
fn strict<T: Float>(xs: &[T], ys: &[T], out: &mut [T]) {
    fill(xs, ys, out);
}

#[kernel(fast_math)]
fn fast<T: Float>(xs: &[T], ys: &[T], out: &mut [T]) {
    fill(xs, ys, out);
}

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Strict,
    FastMath,
}

/// Evaluates every function on `gpu`, and calls `check(function, x, y, result)` for each result.
pub fn evaluate<T: Float>(
    gpu: &Gpu,
    mode: Mode,
    pairs: &[(T, T)],
    check: impl Fn(&Function<T>, T, T, T),
) {
    let functions = all::<T>();
    let (xs, ys): (Vec<T>, Vec<T>) = pairs.iter().copied().unzip();
    let (xs, ys) = (gpu.upload(&xs).unwrap(), gpu.upload(&ys).unwrap());
    let mut out = gpu.zeros::<T>(pairs.len() * functions.len()).unwrap();
    let call = match mode {
        Mode::Strict => strict(&xs, &ys, &mut out),
        Mode::FastMath => fast(&xs, &ys, &mut out),
    };
    gpu.launch(2, 128, call).unwrap();
    for (&(x, y), row) in pairs.iter().zip(out.to_vec().unwrap().chunks(functions.len())) {
        functions.iter().zip(row).for_each(|(function, &got)| check(function, x, y, got));
    }
}

/// The error of `got` in units of the last place that `T` has at `exact`. It is infinite for a
/// wrong sign, and unless an exact zero, infinity or NaN is matched.
pub fn ulps<T: Float>(got: T, exact: f64) -> f64 {
    let got: f64 = got.cast();
    if got == exact && got.signum() == exact.signum() || got.is_nan() && exact.is_nan() {
        return 0.0;
    }
    if got.signum() != exact.signum() || exact == 0.0 || exact.is_infinite() {
        return f64::INFINITY;
    }
    let binade = |x: f64| f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
    let (least, greatest) = (T::MIN_POSITIVE.cast::<f64>(), T::MAX.cast::<f64>());
    // Infinity counts as the number after the greatest.
    let [got, exact] = [got, exact].map(|x| x.abs().min(2.0 * binade(greatest)));
    (got - exact).abs() / (binade(exact.clamp(least, greatest)) * T::EPSILON.cast::<f64>())
}

#[track_caller]
pub fn assert_within<T: Float>(limit: f64, function: &Function<T>, x: T, y: T, got: T) {
    let exact = (function.reference)(x.cast(), y.cast());
    let error = ulps(got, exact);
    assert!(
        error <= limit,
        "{}({x:?}, {y:?}) = {got:?}, {error} ulp from {exact:?}",
        function.name
    );
}

/// Asserts that `got` has the bits of the host's call, or that both are NaN.
#[track_caller]
pub fn assert_as_on_host<T: Float>(function: &Function<T>, x: T, y: T, got: T) {
    let host = (function.host)(x, y);
    assert!(
        ulps(got, host.cast()) == 0.0,
        "{}({x:?}, {y:?}) = {got:?}, not {host:?}",
        function.name
    );
}

#[test]
fn the_measure_counts_steps_and_rejects_wrong_special_values() {
    for x in [1e-40_f32, 0.75, 1.0, 3e30, f32::MAX] {
        assert_eq!(ulps(x.next_up(), x.into()), 1.0);
    }
    let wrong =
        [(0.0, -0.0), (1e-45, 0.0), (f32::MAX, f64::INFINITY), (f32::NAN, 1.0), (1.0, f64::NAN)];
    assert!(wrong.iter().all(|&(got, exact)| ulps(got, exact) == f64::INFINITY));
}
