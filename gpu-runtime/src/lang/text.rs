//! `char`, and the ASCII methods of it, of bytes and of their slices.

use std::char::{CharTryFromError, TryFromCharError};

use super::primitives::{reinterpret, select};
use crate::device;

/// Each row is a test, and the pattern of the codes that pass it.
macro_rules! ascii {
    ($($methods:ident $ty:ident { $($own:tt)* })*) => {$(
        ascii!(@ $methods $ty { $($own)* }
            is_ascii: 0..=127,
            is_ascii_uppercase: 65..=90,
            is_ascii_lowercase: 97..=122,
            is_ascii_alphabetic: 65..=90 | 97..=122,
            is_ascii_digit: 48..=57,
            is_ascii_alphanumeric: 48..=57 | 65..=90 | 97..=122,
            is_ascii_hexdigit: 48..=57 | 65..=70 | 97..=102,
            is_ascii_punctuation: 33..=47 | 58..=64 | 91..=96 | 123..=126,
            is_ascii_graphic: 33..=126,
            is_ascii_whitespace: 9 | 10 | 12 | 13 | 32,
            is_ascii_control: 0..=31 | 127,
        );
    )*};
    (@ $methods:ident $ty:ident { $($own:tt)* } $($test:ident: $codes:pat,)*) => {
        #[device(__extends = $methods)]
        impl $ty {
            $(fn $test(&self) -> bool {
                match *self as u32 {
                    $codes => true,
                    _ => false,
                }
            })*

            fn to_ascii_uppercase(&self) -> Self {
                select(self.is_ascii_lowercase(), (*self as u8 ^ 32) as $ty, *self)
            }

            fn to_ascii_lowercase(&self) -> Self {
                select(self.is_ascii_uppercase(), (*self as u8 ^ 32) as $ty, *self)
            }

            fn make_ascii_uppercase(&mut self) {
                *self = self.to_ascii_uppercase();
            }

            fn make_ascii_lowercase(&mut self) {
                *self = self.to_ascii_lowercase();
            }

            fn eq_ignore_ascii_case(&self, other: &Self) -> bool {
                self.to_ascii_lowercase() == other.to_ascii_lowercase()
            }

            $($own)*
        }
    };
}

ascii! {
    ByteMethods u8 {}

    CharMethods char {
        fn from_u32(code: u32) -> Option<char> {
            reinterpret((matches!(code, 0..0xd800 | 0xe000..=0x10_ffff), code))
        }

        fn from_digit(digit: u32, radix: u32) -> Option<char> {
            assert!(radix <= 36, "the radix is {radix}, and the most is 36");
            (digit < radix).then(|| (digit as u8 + select(digit < 10, b'0', b'a' - 10)) as char)
        }

        fn to_digit(self, radix: u32) -> Option<u32> {
            assert!((2..=36).contains(&radix), "the radix is {radix}, and must be from 2 to 36");
            let digit = match self.to_ascii_lowercase() {
                '0'..='9' => self as u32 - '0' as u32,
                letter @ 'a'..='z' => letter as u32 - 'a' as u32 + 10,
                _ => return None,
            };
            (digit < radix).then_some(digit)
        }

        fn is_digit(self, radix: u32) -> bool {
            self.to_digit(radix).is_some()
        }

        fn len_utf8(self) -> usize {
            self.len_utf16() + (self >= '\u{80}') as usize + (self >= '\u{800}') as usize
        }

        fn len_utf16(self) -> usize {
            1 + (self > '\u{ffff}') as usize
        }
    }
}

#[device(__mirror)]
impl TryFrom<u32> for char {
    fn try_from(code: u32) -> Result<Self, CharTryFromError> {
        char::from_u32(code).ok_or(reinterpret(()))
    }
}

#[device(__mirror)]
impl TryFrom<char> for u8 {
    fn try_from(letter: char) -> Result<Self, TryFromCharError> {
        (letter <= '\u{ff}').then_some(letter as u8).ok_or(reinterpret(()))
    }
}

#[device(__extends = ByteSliceMethods)]
impl [u8] {
    fn is_ascii(&self) -> bool {
        self.iter().all(|byte| byte.is_ascii())
    }

    fn eq_ignore_ascii_case(&self, other: &[u8]) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    fn make_ascii_uppercase(&mut self) {
        self.iter_mut().for_each(|byte| byte.make_ascii_uppercase());
    }

    fn make_ascii_lowercase(&mut self) {
        self.iter_mut().for_each(|byte| byte.make_ascii_lowercase());
    }

    fn trim_ascii_start(&self) -> &[u8] {
        &self[self.iter().position(|byte| !byte.is_ascii_whitespace()).unwrap_or(self.len())..]
    }

    fn trim_ascii_end(&self) -> &[u8] {
        &self
            [..self.iter().rposition(|byte| !byte.is_ascii_whitespace()).map_or(0, |last| last + 1)]
    }

    fn trim_ascii(&self) -> &[u8] {
        self.trim_ascii_start().trim_ascii_end()
    }
}
