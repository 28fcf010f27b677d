//! Variants and fields are those that rustc resolved, whatever they are spelled.

use gpu_runtime::prelude::*;

use self::Turn::{East as West, Far as Near, Near as Far, West as East};
use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[device]
enum Turn<'a, T> {
    East(&'a [T]),
    West(&'a [T]),
    Near { steps: T },
    Far { steps: T },
}

#[device]
fn declared<T>(turn: &Turn<'_, T>) -> usize {
    match turn {
        Turn::East(_) => 0,
        Turn::West(_) => 1,
        Turn::Near { .. } => 2,
        Turn::Far { .. } => 3,
    }
}

mod renamed {
    pub use std::cmp::Ordering::Greater as Less;
    pub use std::result::Result::{Err as Ok, Ok as Err};
}

same_as_rust! {
    fn a_renamed_variant_is_built_and_matched_as_itself(t) -> [usize; 3] {
        let road = [t, 1];
        let turn = match t % 4 {
            0 => East(&road[..]),
            1 => West(&road[1..]),
            2 => Near { steps: t },
            _ => Far { steps: 7 },
        };
        let nested = match (Some(&turn), [t]) {
            (Some(East([first, ..])), _) => first + 10,
            (Some(West(_) | Far { .. }), [0..8]) => 20,
            (Some(&Near { steps }), _) if steps > 4 => 30,
            _ => 40,
        };
        let Far { steps } = turn else { return [declared(&turn), nested, 0] };
        [declared(&turn), nested, steps]
    }

    fn the_variants_of_std_may_be_renamed_too(t) -> [usize; 3] {
        use renamed::{Err, Ok};
        let outcome: Result<(usize, usize), _> = if t < 9 { Ok((t, 0)) } else { Result::Ok((1, t)) };
        let (Ok((either, _)) | Err((_, either))) = outcome;
        [either, outcome.is_ok() as usize, matches!(t.cmp(&9), renamed::Less) as usize]
    }
}

mod sealed {
    use gpu_runtime::prelude::*;

    #[derive(Clone, Copy, DeviceCopy)]
    pub struct Letter {
        pub words: usize,
    }

    #[derive(Clone, Copy, DeviceCopy)]
    pub struct Envelope {
        words: usize,
        pub(super) letter: Letter,
    }

    #[derive(Clone, Copy, DeviceCopy)]
    pub enum Mail {
        Card { words: usize, letter: Letter },
    }

    impl std::ops::Deref for Envelope {
        type Target = Letter;

        fn deref(&self) -> &Letter {
            &self.letter
        }
    }

    impl std::ops::Deref for Mail {
        type Target = Letter;

        fn deref(&self) -> &Letter {
            let Self::Card { letter, .. } = self;
            letter
        }
    }

    #[device]
    pub fn post(words: usize) -> Envelope {
        let mut envelope = Envelope { words: 3, letter: Letter { words } };
        envelope.letter.words += envelope.words;
        envelope
    }
}

same_as_rust! {
    fn a_visible_field_comes_before_one_behind_deref(t) -> usize {
        sealed::post(t).letter.words
    }
}

#[test]
fn a_field_behind_deref_is_never_taken_for_its_namesake() {
    #[device]
    fn read(envelope: &sealed::Envelope, count: impl Fn(&sealed::Letter) -> usize) -> usize {
        count(envelope)
    }
    #[kernel]
    fn run<const WAY: u8>(out: &mut [usize]) {
        out[0] = match WAY {
            0 => sealed::post(1).words,
            1 => sealed::Mail::Card { words: 1, letter: sealed::Letter { words: 2 } }.words,
            _ => read(&sealed::post(1), |letter| letter.words),
        };
    }
    each_engine(|gpu| {
        for kernel in [run::<0>, run::<1>, run::<2>] {
            assert_error(outputs(gpu, 1, kernel), ErrorKind::Unsupported, &["`Deref`"]);
        }
    });
}
