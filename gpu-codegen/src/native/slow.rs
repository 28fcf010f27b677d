//! The ways that generated code takes where whole vectors will not do, and how often it took them.

use crate::ir::SiteId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slow {
    Strided,
    Gather,
    Scatter,
    Atomic,
    Serial,
    Call,
    Product,
}

impl Slow {
    /// What a user is told.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Strided => {
                "neighbouring threads read places that lie apart, so each is read by itself"
            }
            Self::Gather => {
                "the distances between the threads' addresses are no constants, so each is read by itself"
            }
            Self::Scatter => {
                "neighbouring threads do not write neighbouring places, so each is written by itself"
            }
            Self::Atomic => "this is an atomic update, which the threads make one after another",
            Self::Serial => {
                "the threads' accesses in this loop are not seen to be neighbours, so they run it one after another"
            }
            Self::Call => {
                "this operation has no vector code for these values, so it is a call for each thread"
            }
            Self::Product => {
                "this product has no vector code: it is sparse, of `f64` or 8-bit floats, or not finite"
            }
        }
    }
}

/// A cell of the frame that counts the threads which have taken a slow way at a site.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub site: SiteId,
    pub way: Slow,
    pub cell: usize,
}

/// A slow way that a launch took for so many threads, counting each time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taken {
    pub site: SiteId,
    pub way: Slow,
    pub times: u64,
}
