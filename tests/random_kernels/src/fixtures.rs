//! What the generated closures and types use.

// A few seeds need not use all of it.
#![allow(dead_code)]

use gpu_runtime::prelude::*;

/// Depends on both numbers and on their order.
#[device]
pub fn mix(state: u32, value: u32) -> u32 {
    (state.rotate_left(5) ^ value).wrapping_mul(0x9E37_79B9).wrapping_add(1)
}

/// Not `Copy`, so that a closure may take a part of it.
#[device]
pub struct Record {
    pub count: u32,
    pub pair: (u32, u32),
    pub items: [u32; 2],
    pub maybe: Option<u32>,
}

#[device]
impl Record {
    pub fn new(x: u32, y: u32) -> Self {
        Self { count: x, pair: (y, !x), items: [!y, x ^ y], maybe: x.checked_sub(y) }
    }

    pub fn into_digest(self) -> u32 {
        self.digest()
    }

    pub fn digest(&self) -> u32 {
        let parts = mix(mix(self.pair.0, self.pair.1), mix(self.items[0], self.items[1]));
        mix(mix(self.count, parts), self.maybe.unwrap_or(1))
    }
}

#[device]
pub fn twice(mut f: impl FnMut(u32) -> u32, value: u32) -> u32 {
    let once = f(value);
    f(once)
}

/// Adds its tag to a log when it is dropped.
#[device]
pub struct Guard<'a>(pub &'a mut u32, pub u32);

#[device]
impl Guard<'_> {
    pub fn inner(&mut self, tag: u32) -> Guard<'_> {
        Guard(self.0, tag)
    }

    pub fn note(&mut self, value: u32) {
        *self.0 = mix(*self.0, value);
    }
}

#[device]
impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.note(self.1);
    }
}

/// Its impls of `std`'s traits all change the number, so that a missed call shows.
#[device]
pub struct Counted(pub u32);

#[device]
impl Clone for Counted {
    fn clone(&self) -> Self {
        Self(mix(self.0, 1))
    }
}

#[device]
impl std::ops::Deref for Counted {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.0
    }
}

#[device]
impl std::iter::Sum for Counted {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        Self(items.fold(2, |sum, item| mix(sum, item.0)))
    }
}

#[device]
impl From<u8> for Counted {
    fn from(value: u8) -> Self {
        Self(mix(value.into(), 3))
    }
}
