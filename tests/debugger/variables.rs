//! Variables with their Rust types, and expressions over them.

// A variable that has no value yet is one of the cases.
#![allow(clippy::needless_late_init)]

use gpu_runtime::prelude::*;

use crate::gpu;
use crate::terminal::Terminal;

#[derive(Clone, Copy, DeviceCopy)]
struct Particle {
    position: [f32; 2],
    alive: bool,
}

#[derive(Clone, Copy, DeviceCopy)]
enum Shape {
    Dot,
    Circle { radius: f32 },
    Pair(u8, i16),
}

#[device]
impl Particle {
    fn sum(&self) -> f32 {
        self.position[0] + self.position[1] // method
    }
}

const LIMIT: usize = 3;

#[kernel]
fn kinds(particles: &[Particle], shapes: &[Shape], scale: f32, out: &mut [f32]) {
    #[shared]
    let mut tile: [[i32; 2]; 2];
    let i = threadIdx.x;
    tile[i / 2][i % 2] = -(i as i32);
    syncthreads();
    let particle = particles[i];
    let part = &shapes[1..];
    let shape = shapes[i % LIMIT];
    let maybe = if i > 1 { Some((i as u8, 'é')) } else { None };
    let (half, wide, text) = (f16::from_f32(1.5), 1_u128 << 100, "hi");
    let unused = (i * 7, 0..i);
    let mut long = [0_u16; 300];
    long[i + 100] = 9;
    let frozen = long;
    let late;
    let i = i as isize - 5; // shadowing
    late = i * 2;
    if let Shape::Circle { radius } = shape
        && radius > 0.0
    {
        out[threadIdx.x] = radius; // chain
    }
    match maybe {
        Some((n, _)) if n > 2 => {
            out[threadIdx.x] = f32::from(n); // guarded
        }
        _ => {}
    }
    out[threadIdx.x] += particle.sum() * scale; // end
    let _ = (part, half, wide, text, unused, frozen, late);
}

fn run_kinds() {
    let gpu = gpu();
    let particle = |i| Particle { position: [i as f32, 0.5], alive: i % 2 == 1 };
    let particles = gpu.upload(&[0, 1, 2, 3].map(particle)).unwrap();
    let shapes =
        gpu.upload(&[Shape::Dot, Shape::Circle { radius: 2.0 }, Shape::Pair(7, -8)]).unwrap();
    gpu.launch(1, 4, kinds(&particles, &shapes, 0.25, &mut gpu.zeros(4).unwrap())).unwrap();
}

#[test]
fn variables_have_their_rust_types_and_values_even_if_nothing_uses_them() {
    let Some(mut terminal) = Terminal::of_test(&[], run_kinds) else { return };
    terminal.say(&format!("break {} if i == 2", at!("shadowing")));
    terminal.say("continue");
    terminal.expect("info locals", &["i: usize = 2", "late: ", "<no value yet>"]);
    terminal.say("next 2");
    for (expression, expected) in [
        ("i", "isize = -3"),
        ("i#1", "usize = 2"),
        ("late", "isize = -6"),
        ("scale", "f32 = 0.25"),
        ("particle", "Particle = Particle { position: [2.0, 0.5], alive: false }"),
        ("particles[3].alive", "bool = true"),
        ("shape", "Shape = Pair(7, -8)"),
        ("part", "&[Shape] = [Circle { radius: 2.0 }, Pair(7, -8)]"),
        ("shapes[0]", "Shape = Dot"),
        ("maybe", "Option<(u8, char)> = Some((2, 'é'))"),
        ("half", "f16 = 1.5"),
        ("wide", "u128 = 1267650600228229401496703205376"),
        ("text", "&str = \"hi\""),
        ("unused", "(usize, Range<usize>) = (14, 0..2)"),
        ("tile", "[[i32; 2]; 2] = [[0, -1], [-2, -3]]"),
        ("long[101..=103]", "[u16] = [0, 9, 0]"),
        ("frozen[102]", "u16 = 9"),
        ("LIMIT", "usize = 3"),
        ("blockDim", "Dim3 = (4, 1, 1)"),
    ] {
        terminal.shows(expression, expected);
    }
    terminal.expect("print/x maybe.unwrap().0 + 253", &["u8 = 0xff"]);
    terminal.expect("whatis out", &["&mut [f32]"]);
    terminal.passes();
}

#[test]
fn the_variables_of_patterns_and_receivers_are_in_scope() {
    let Some(mut terminal) = Terminal::of_test(&[], run_kinds) else { return };
    for (place, name, expected) in [
        (at!("chain"), "radius", "f32 = 2.0"),
        (at!("guarded"), "n", "u8 = 3"),
        (at!("method"), "self", "&Particle = Particle { position: [3.0, 0.5], alive: true }"),
    ] {
        terminal.say(&format!("tbreak {place}"));
        terminal.say("continue");
        terminal.shows(name, expected);
    }
    terminal.passes();
}

#[test]
fn expressions_mean_what_they_mean_in_rust() {
    let Some(mut terminal) = Terminal::of_test(&[], run_kinds) else { return };
    terminal.say(&format!("break {} if shape == Shape::Pair(7, -8)", at!("end")));
    terminal.expect("continue", &["thread (2, 0, 0)"]);
    macro_rules! same {
        ($($ty:ty: $expression:expr;)*) => {$(
            let value: $ty = $expression;
            terminal.shows(stringify!($expression), &format!("{} = {value:?}", stringify!($ty)));
        )*};
    }
    let (i, scale, maybe, late) = (-3_isize, 0.25_f32, Some((2_u8, 'é')), -6_isize);
    let tile = [[0, -1], [-2, -3]];
    same! {
        isize: 2 + i * 4 - late / 4 % 2;
        isize: (i << 3 | 1) ^ !late & 0xf0 >> 2;
        isize: i.abs().min(1_000).max(-late);
        u8: i as u8;
        f32: -scale * 1e-1 + 2.0 / 3.0_f32;
        f32: scale.sqrt();
        i32: (scale * 10.0) as i32 + tile[1][(i + 4) as usize];
        bool: i < 0 && (late >= 0 || maybe.is_some());
        bool: maybe == Some((2, 'é')) && maybe != Some((3, 'é'));
        bool: (-3..0).contains(&i) && !(-6..-3).contains(&i);
        bool: (scale / 0.0).is_infinite() && !scale.is_nan();
        usize: tile[1..].len() + usize::MAX / 2;
    }
    terminal.shows("(shape as Pair).1", "i16 = -8");
    terminal.shows("part[0].radius", "f32 = 2.0");
    terminal.shows("half * 2", "f32 = 3.0");
    for (expression, cause) in [
        ("shape.radius", "the value is not a `Circle`"),
        ("particles[4]", "index 4 is out of bounds: the length is 4"),
        ("out[3..9]", "the range 3..9 is out of bounds"),
        ("i / (i + 3)", "divides by zero"),
        ("i + scale", "`isize` and `f32` are different types"),
        ("maybe.unwrap().0 == 256", "256 is not between 0 and 255"),
        ("particle.mass", "it has `position`, `alive`"),
        ("partcle", "did you mean `particle`?"),
        ("square(2)", "cannot call `square`"),
    ] {
        terminal.expect(&format!("print {expression}"), &["error: ", cause]);
    }
    terminal.passes();
}

#[test]
fn pitched_buffers_are_indexed_as_in_the_kernel() {
    #[kernel]
    fn paint(volume: &mut Slice3D<usize>) {
        let (x, y, z) = (threadIdx.x, threadIdx.y, threadIdx.z);
        let plane = &mut volume[z];
        plane[y][x] = 100 * z + 10 * y + x;
    }
    let program = || {
        let gpu = gpu();
        gpu.launch(1, (3, 2, 2), paint(&mut gpu.zeros_pitched([3, 2, 2]).unwrap())).unwrap();
    };
    let Some(mut terminal) = Terminal::of_test(&[], program) else { return };
    terminal.expect("writer volume[1][0][2]", &["makes it 102", "thread (2, 0, 1)"]);
    terminal.shows("plane[1]", "[usize] = [110, 111, 112]");
    terminal.expect("print volume[0][2]", &["error: index 2 is out of bounds: the height is 2"]);
    terminal.passes();
}
