//! The IR as text, for maintainers and for the tests of passes.
//!
//! ```text
//! kernel sum
//! buffer x @x: f32, %len: u64
//! buffer out mut single @out: f32, %0: u64
//!
//! %total: f32 = block 'a {
//!   loop 'b (%i: u64 = 0, %sum: f32 = 0.0f32) {
//!     %1: bool = ge %i, %len
//!     if %1 {
//!       break 'a %sum
//!     }
//!     %2: f32 = load @x[%i * 4]
//!     %3: f32 = add %sum, %2
//!     %4: u64 = add %i, 1
//!   } next %4, %3
//! }
//! store @out[0] %total
//! ```
//!
//! A register has its name, with `#2` and so on where others have it too, or else a number. A
//! [`Fit`](super::Fit) follows a register's type. A
//! number without a type is a `u64`. Addresses count bytes. A message stands in quotes at the end of
//! its statement, and `//` starts a comment. Sites are not written: a parsed statement has its line.

mod mnemonics;
#[cfg(feature = "testing")]
mod parse;
mod print;
#[cfg(feature = "testing")]
mod tokens;

#[cfg(feature = "testing")]
pub use parse::parse;
