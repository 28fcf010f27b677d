//! `Result`, and the conversions and searches that give one.

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Trouble {
    Odd(u8),
    Large { by: usize },
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Half(usize);

#[device]
impl TryFrom<usize> for Half {
    type Error = Trouble;

    fn try_from(whole: usize) -> Result<Self, Trouble> {
        if whole % 2 == 1 { Err(Trouble::Odd(whole as u8)) } else { Ok(Self(whole / 2)) }
    }
}

#[device]
fn small_quarter(whole: usize) -> Result<f32, Trouble> {
    let Half(quarter) = Half::try_from(whole)?.0.try_into()?;
    let small = (quarter < 9).then_some(quarter).ok_or_else(|| Trouble::Large { by: quarter - 8 });
    Ok(small? as f32)
}

same_as_rust! {
    fn a_question_mark_hands_the_error_on(t) -> [Result<f32, Trouble>; 2] {
        let twice = |a, b| Ok(small_quarter(a)? + small_quarter(b)?);
        [small_quarter(t), twice(t / 2 * 4, t)]
    }

    fn results_have_their_methods(t) -> ([f32; 5], [bool; 4], Option<Trouble>, Result<u8, u8>) {
        let result = small_quarter(t);
        let values = [
            result.unwrap_or(-1.0),
            result.unwrap_or_default(),
            result.map(|x| x + 0.5).unwrap_or_else(|e| f32::from(e == Trouble::Odd(3))),
            result.and_then(|x| small_quarter(x as usize)).map_or(7.0, |x| x * 3.0),
            result.or_else(|_| small_quarter(t + 1)).map_or_else(|_| 9.0, f32::sqrt),
        ];
        let facts = [result.is_ok(), result.is_err(), result.is_ok_and(|x| x > 2.0), result == Ok(1.0)];
        (values, facts, result.err(), t.checked_sub(9).ok_or(4).map(|n| n as u8).map_err(|e| e + 1))
    }

    fn integers_convert_if_they_fit(t) -> ([Option<i64>; 6], usize) {
        let wide = (1_i64 << (t % 64)).wrapping_sub(t as i64 % 3).wrapping_mul(1 - t as i64 % 2 * 2);
        let converted = [
            u8::try_from(wide).ok().map(i64::from),
            i8::try_from(wide as u8).ok().map(i64::from),
            i32::try_from(wide).ok().map(i64::from),
            u64::try_from(wide as i16).ok().map(|n| n as i64),
            i64::try_from(wide as usize).ok(),
            i64::try_from(t as isize).ok(),
        ];
        (converted, (t as u32).try_into().expect("it fits"))
    }

    fn slices_convert_to_arrays_of_their_length(t) -> (Option<u16>, u8, [u8; 4]) {
        let mut bytes = [1, t as u8, 3, 4];
        let number = bytes[..t % 5].try_into().ok().map(u16::from_le_bytes);
        let &[a, b] = <&[u8; 2]>::try_from(&bytes[t % 3..][..2]).unwrap();
        if let Ok([_, _, last]) = <&mut [u8; 3]>::try_from(&mut bytes[t % 4..]) {
            *last = 0;
        }
        (number, a + b, bytes)
    }

    fn a_binary_search_finds_or_says_where(t) -> [Result<usize, usize>; 2] {
        let sorted = [2, 3, 5, 8, 13, 21, 34];
        [sorted[..t % 8].binary_search(&(t / 3)), sorted.binary_search_by(|n| n.cmp(&t))]
    }
}

#[test]
fn results_cross_to_the_device_and_unwrapping_an_error_panics() {
    #[kernel]
    fn take(given: Result<u16, i8>, out: &mut [u8]) {
        out[0] = given.unwrap_or_else(|error| error as u16).try_into().unwrap();
    }
    each_engine(|gpu| {
        assert_eq!(outputs(gpu, 1, |out| take(Ok(255), out)).unwrap(), [255]);
        assert_eq!(outputs(gpu, 1, |out| take(Err(7), out)).unwrap(), [7]);
        let failed = outputs(gpu, 1, |out| take(Ok(256), out));
        assert_error(failed, ErrorKind::Panic, &["`Result::unwrap()` on an `Err` value"]);
    });
}

same_as_rust! {
    fn options_and_results_lend_their_values(t) -> ([Option<usize>; 2], Result<u8, usize>, bool) {
        let mut kept = t.checked_sub(9);
        kept.iter_mut().for_each(|value| *value *= 3);
        let taken = kept.take_if(|value| *value % 2 == 0);
        *kept.get_or_insert_with(|| 5) += taken.iter().count();
        let mut small = u8::try_from(t * 5).or(Err(t));
        drop(small.as_mut().map(|value| *value /= 2));
        ([kept, taken], small.and(small), u8::try_from(t) == Ok(3) || small.is_err_and(|e| e > 60))
    }
}
