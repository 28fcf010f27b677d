//! Closures, options, enums, slices of slices and structs beside plain numbers.

use std::array::from_fn;
use std::ops::{Add, Mul};

use gpu_runtime::prelude::*;

use super::pair::{Pair, Share, pairs};

#[device]
fn integrate(from: f32, steps: usize, f: impl Fn(f32) -> f32) -> f32 {
    (0..steps).map(|step| f(from + step as f32 * 0.125)).sum()
}

#[device]
fn slope(x: &[f32], at: usize) -> Option<f32> {
    Some(x.get(at.checked_add(1)?)? - x.get(at.checked_sub(1)?)?)
}

#[device]
#[derive(Clone, Copy)]
enum Figure {
    Circle(f32),
    Rectangle { width: f32, height: f32 },
    Point,
}

#[device]
impl Figure {
    fn of(key: u32, size: f32) -> Self {
        match key % 4 {
            0 => Self::Circle(size),
            1 | 2 => Self::Rectangle { width: size, height: key as f32 },
            _ => Self::Point,
        }
    }

    fn area(self) -> f32 {
        match self {
            Self::Circle(radius) => 3.0 * radius * radius,
            Self::Rectangle { width, height } => width * height,
            Self::Point => 0.0,
        }
    }
}

#[device]
#[derive(Clone, Copy)]
struct Complex {
    re: f32,
    im: f32,
}

#[device]
impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

#[device]
impl Mul for Complex {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }
}

pairs! { |n, x, keys, i, t, row|
    closure Element {
        let scale = x[i];
        integrate(scale, 8, |v| scale * v * v)
    } {
        let (scale, mut sum) = (x[i], -0.0);
        for step in 0..8_usize {
            let v = scale + step as f32 * 0.125;
            sum += scale * v * v;
        }
        sum
    }

    closure_with_state Row {
        let (mut mean, mut count) = (0.0, 0.0);
        let mut note = |v: f32| {
            count += 1.0;
            mean += (v - mean) / count;
        };
        (t..n).step_by(32).for_each(|c| note(x[row * n + c]));
        mean
    } {
        let (mut mean, mut count, mut c) = (0.0, 0.0, t);
        while c < n {
            count += 1.0;
            mean += (x[row * n + c] - mean) / count;
            c += 32;
        }
        mean
    }

    option Element {
        let left = i.checked_sub(1).and_then(|at| x.get(at)).copied();
        left.unwrap_or(0.0) + x[i] + x.get(i + 1).map_or(0.0, |&v| v)
    } {
        let left = if i > 0 { x[i - 1] } else { 0.0 };
        left + x[i] + if i + 1 < x.len() { x[i + 1] } else { 0.0 }
    }

    question_mark Element {
        slope(x, i).unwrap_or_default()
    } {
        if i > 0 && i + 1 < x.len() { x[i + 1] - x[i - 1] } else { 0.0 }
    }

    enum_with_data Element {
        Figure::of(keys[i], x[i]).area()
    } {
        let (key, size) = (keys[i], x[i]);
        if key % 4 == 0 {
            3.0 * size * size
        } else if key % 4 < 3 {
            size * key as f32
        } else {
            0.0
        }
    }

    slice_of_slice Row {
        let Some(own) = x.chunks_exact(n).nth(row) else { return };
        let (front, back) = own.split_at(n / 2);
        (t..front.len()).step_by(32).map(|c| front[c] * back[c]).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n / 2 {
            sum += x[row * n + c] * x[row * n + n / 2 + c];
            c += 32;
        }
        sum
    }

    array_of_slices Element {
        let rows = [x, &x[n..], &x[2 * n..]];
        rows.iter().map(|row| row.get(i).copied().unwrap_or(0.0)).sum()
    } {
        let mut sum = -0.0;
        for row in 0..3 {
            sum += if row * n + i < x.len() { x[row * n + i] } else { 0.0 };
        }
        sum
    }

    operators Element {
        let c = Complex { re: x[i] - 1.0, im: 0.25 };
        (0..8).fold(c, |z, _| z * z + c).re.min(4.0)
    } {
        let (c, mut re, mut im) = (x[i] - 1.0, x[i] - 1.0, 0.25_f32);
        for _ in 0..8 {
            (re, im) = (re * re - im * im + c, re * im + im * re + 0.25);
        }
        re.min(4.0)
    }

    arrays Element {
        let powers: [f32; 4] = from_fn(|k| x[i] + k as f32);
        powers.map(|v| v * v).iter().zip([0.5, 0.25, 2.0, 4.0]).map(|(v, w)| v * w).sum()
    } {
        let (a, b, c, d) = (x[i] + 0.0, x[i] + 1.0, x[i] + 2.0, x[i] + 3.0);
        a * a * 0.5 + b * b * 0.25 + c * c * 2.0 + d * d * 4.0
    }
}
