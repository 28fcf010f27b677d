//! The methods of `char`, and the ASCII methods of bytes.

use gpu_runtime::prelude::*;

macro_rules! ascii {
    ($name:ident, $make:ident) => {
        table! {
            $name, for case in 0..256, let (mut a, b) = ($make(case), $make(case ^ 32));
            [a.is_ascii(), a.is_ascii_uppercase(), a.is_ascii_lowercase(), a.is_ascii_alphabetic(), a.is_ascii_digit()];
            [a.is_ascii_alphanumeric(), a.is_ascii_hexdigit(), a.is_ascii_punctuation(), a.is_ascii_graphic()];
            [a.is_ascii_whitespace(), a.is_ascii_control(), a.eq_ignore_ascii_case(&b)];
            [a.to_ascii_uppercase(), a.to_ascii_lowercase(), { a.make_ascii_uppercase(); a }, { a.make_ascii_lowercase(); a }];
        }
    };
}

#[device]
fn byte(case: usize) -> u8 {
    case as u8
}

#[device]
fn letter(case: usize) -> char {
    if case < 250 {
        char::from(case as u8)
    } else {
        ['\u{141}', '\u{7ff}', '\u{800}', '\u{ffff}', '\u{10000}', char::MAX][case - 250]
    }
}

ascii!(bytes_agree, byte);
ascii!(letters_agree, letter);

table! {
    codes_and_digits_agree, for case in 0..256, let (a, radix) = (letter(case), case as u32 % 39);
    (a.len_utf8(), a.len_utf16(), u8::try_from(a).ok());
    (a.to_digit(radix), a.is_digit(16));
    char::from_digit(case as u32 / 7, radix);
    [char::from_u32(0xd780 + case as u32 * 16), char::try_from(0x10_ff80 + case as u32).ok()];
}

table! {
    byte_slices_agree, for case in 0..64, let (mut text, range) = (*b" \tAb\xe9 c \n", case % 8..9 - case / 8 % 2);
    [text[range.clone()].trim_ascii(), text[range.clone()].trim_ascii_start(), text[range].trim_ascii_end()];
    [text[range.clone()].is_ascii(), text[range].eq_ignore_ascii_case(b"C ")];
    { text[range].make_ascii_uppercase(); text[..3].make_ascii_lowercase(); text };
}
