//! Functions as values and as results: pointers, constructors and `impl Trait`.

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[device]
fn halve(x: u32) -> u32 {
    x / 2
}

#[device]
fn triple(x: u32) -> u32 {
    3 * x + 1
}

#[device]
fn is_odd(x: u32) -> bool {
    x % 2 == 1
}

#[device]
fn rule(x: u32) -> fn(u32) -> u32 {
    match x % 3 {
        0 => halve,
        1 => triple,
        _ => |x| x ^ 5,
    }
}

#[device]
struct Step {
    apply: fn(&mut u32, &[u32]),
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Metres(u32);

#[derive(Clone, Copy, Debug, DeviceCopy)]
enum Shape {
    Point,
    Circle(u32),
    Square(u32),
}

#[device]
fn line(slope: u32, offset: u32) -> impl Fn(u32) -> u32 {
    move |x| slope.pow(2) * x + offset
}

#[device]
fn compose<T>(f: impl Fn(T) -> T, g: impl Fn(T) -> T) -> impl Fn(T) -> T {
    move |x| g(f(x))
}

#[device]
fn column<T: Copy>(items: &[T], width: usize) -> impl DoubleEndedIterator<Item = T> + Clone + '_ {
    items.iter().step_by(width).copied()
}

#[device]
fn powers() -> (impl Iterator<Item = u64>, u8) {
    ((30..34).map(|bits| 1 << bits), 7)
}

#[device]
struct Grid([u32; 6]);

#[device]
trait Cells {
    fn cells(&self) -> impl Iterator<Item = &u32>;

    fn odd_cells(&self) -> impl Iterator<Item = u32> {
        self.cells().copied().filter(|&cell| is_odd(cell))
    }
}

#[device]
impl Cells for Grid {
    fn cells(&self) -> impl Iterator<Item = &u32> {
        self.0.iter().rev()
    }
}

#[device]
impl Grid {
    fn shifted(&self, by: u32) -> impl Cells {
        Grid(self.0.map(|cell| cell + by))
    }

    fn corners_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.0.iter_mut().step_by(5)
    }
}

same_as_rust! {
    fn each_thread_chooses_a_function(t) -> [u32; 4] {
        let x = t as u32;
        let inferred = if t % 2 == 0 { halve } else { triple };
        let table = [triple, halve];
        let mut later: fn(u32) -> u32 = halve;
        let mut sum = 0;
        for round in 0..3 {
            sum += later(x + round);
            later = |x| x * x;
        }
        let test: fn(u32) -> bool = is_odd;
        [inferred(x), table[t % 2](x), sum + test(x) as u32, (0..3).map(rule(x)).sum()]
    }

    fn pointers_take_references_and_live_in_structs_and_options(t) -> u32 {
        let steps = [Step { apply: |sum, items| *sum += items[0] }, Step { apply: |sum, items| *sum *= items.len() as u32 }];
        let mut sum = t as u32;
        (steps[t % 2].apply)(&mut sum, &[5, 6]);
        (t % 3 > 0).then_some(triple as fn(u32) -> u32).map_or(sum, |f| f(sum))
    }

        fn a_pointer_is_read_before_its_arguments(t) -> [u32; 2] {
        let mut f: fn(u32) -> u32 = halve;
        let mut table = [halve, triple];
        [f({ f = triple; t as u32 }) + f(1), table[0]({ table.swap(0, 1); t as u32 })]
    }

    fn constructors_are_functions(t) -> ([Metres; 2], Option<Shape>, [Shape; 2]) {
        use Shape::{Circle as Square, Square as Circle};
        let make = if t % 2 == 0 { Square } else { Circle };
        ([1, t as u32].map(Metres), Some(t as u32).map(Shape::Circle), [make(3), Some(Shape::Point).unwrap()])
    }

    fn functions_return_closures(t) -> u32 {
        let f = compose(line(t as u32, 1), halve);
        f(f(2))
    }

    fn functions_return_iterators_of_the_type_that_their_bounds_say(t) -> (usize, u64) {
        let items = [1, 2, 3, t, 5, 6, 7];
        let taken = column(&items, t % 3 + 1);
        let (powers, count) = powers();
        (taken.clone().zip(taken.rev()).map(|(a, b)| a * b).sum(), powers.sum::<u64>() + u64::from(count))
    }

    fn methods_and_traits_return_impl_trait(t) -> u32 {
        let mut grid = Grid([1, 2, 3, 4, 5, 6]);
        for corner in grid.corners_mut() {
            *corner += t as u32;
        }
        grid.shifted(t as u32 % 2).odd_cells().fold(0, |digest, cell| digest * 3 + cell)
    }

    fn closures_nest_deeply(t) -> usize {
        (0..2).map(|a: usize| (0..2).map(|b: usize| {
            if a == b { return 100; }
            (0..2).filter_map(|c: usize| Some((0..t.checked_sub(c)? % 3).map(|d| a + b + c + d).sum::<usize>())).sum::<usize>()
        }).sum::<usize>()).sum()
    }
}

#[test]
fn functions_that_only_the_host_has_are_refused() {
    #[allow(non_snake_case)]
    fn Longer(x: u32) -> Metres {
        Metres(x + 1)
    }

    const RULES: [fn(u32) -> u32; 1] = [halve];

    #[kernel]
    fn by_name(out: &mut [Metres]) {
        out[0] = [1].map(Longer)[0];
    }

    #[kernel]
    fn in_a_constant(out: &mut [u32]) {
        out[0] = RULES[0](4);
    }

    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, by_name), ErrorKind::Unsupported, &["only on the host"]);
        assert_error(
            outputs(gpu, 1, in_a_constant),
            ErrorKind::Unsupported,
            &["a constant holds a function pointer"],
        );
    });
}
