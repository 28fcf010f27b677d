//! The user's own `macro_rules!` in a body.

use gpu_runtime::prelude::*;

#[device]
macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[device]
macro_rules! greatest {
    ($only:expr) => { $only };
    ($first:expr, $($rest:expr),+) => {{
        let (a, b) = ($first, greatest!($($rest),+));
        if a > b { a } else { b }
    }};
}

#[device]
macro_rules! order {
    ($a:expr => $b:expr) => {
        let t = $a;
        if t > $b {
            $a = $b;
            $b = t;
        }
    };
}

#[device]
macro_rules! declare {
    ($name:ident: $ty:ty = $value:expr) => {
        let mut $name: $ty = $value as $ty;
        $name += 1;
    };
}

#[device]
macro_rules! repeat {
    ($count:literal times $body:block) => {
        'again: for _ in 0..$count {
            $body
            continue 'again;
        }
    };
}

#[device]
macro_rules! small {
    () => {
        0 | 1 | 2
    };
}

#[device]
macro_rules! tenfold {
    ($($call:tt)*) => {
        $($call)*; $($call)*; $($call)*; $($call)*; $($call)*;
        $($call)*; $($call)*; $($call)*; $($call)*; $($call)*;
    };
}

#[device]
macro_rules! stir {
    ($state:ident) => {
        $state = $state.rotate_left(7) ^ 0x55
    };
}

#[device]
macro_rules! within {
    ($first:stmt => $value:expr, $pattern:pat) => {{
        $first
        match ($value, &$value) {
            (n @ $pattern, &$pattern) => n,
            _ => 0,
        }
    }};
}

struct Counter(usize);

#[device]
trait Squares {
    fn side(t: usize) -> usize;

    fn area(t: usize) -> usize {
        square!(Self::side(t))
    }
}

#[device]
impl Squares for Counter {
    fn side(t: usize) -> usize {
        greatest!(t, 3)
    }
}

same_as_rust! {
    fn fragments_keep_their_grouping(t) -> [usize; 3] {
        assert!(square!(t + 1) > t, "{}", square!(t));
        [square!(t + 1), 1000 / square!(t % 5 + 1), square!(square!(t % 4 + 1) - 1)]
    }

    fn a_macro_calls_itself_and_its_variables_are_its_own(t) -> usize {
        let (a, b) = (t % 7, t % 5);
        greatest!(b, a, a + b / 2, 3)
    }

    fn statements_declare_only_the_names_that_they_are_given(t) -> (usize, usize, u8) {
        let (mut low, mut high) = (t % 3, 1);
        order!(low => high);
        declare!(count: u8 = t);
        (low + t, high, count)
    }

    fn labels_are_hygienic_and_patterns_expand(t) -> usize {
        let mut sum = 0;
        'again: for round in 0..4 {
            repeat!(3 times { sum += 1; if round == t % 4 { continue 'again; } });
            sum += match t { small!() => 10, _ => 100 };
        }
        sum
    }

        fn blocks_statements_and_patterns_keep_their_grouping(t) -> usize {
        within!(let n = t + 1 => n, 10 | 11) + within!(let n = t => n, 3..=5) + greatest!(t, 2)
    }

    fn methods_and_traits_use_macros(t) -> usize {
        Counter::area(t)
    }

    fn hundreds_of_calls_stay_within_the_recursion_limit(t) -> usize {
        let mut state = t;
        tenfold!(tenfold!(stir!(state)));
        tenfold!(tenfold!(stir!(state)));
        state
    }

    fn a_macro_in_the_body_sees_the_variables_before_it(t) -> usize {
        let (table, mut sum) = ([3, 1, 4, 1, 5], 0);
        macro_rules! add {
            ($at:expr) => {
                let item = table[($at + t) % 5];
                sum += item * square!(2);
            };
        }
        let item = 2;
        add!(item);
        add!(sum);
        sum + item
    }
}

#[test]
fn the_host_uses_the_same_macros() {
    assert_eq!(Counter(greatest!(1, square!(1 + 2), 4)).0, 9);
}
