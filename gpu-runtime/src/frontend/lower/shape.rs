//! What a call's arguments decide about a kernel's code, beyond their types.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};

use crate::frontend::form::ClosureForm;
use crate::sync::lock;

/// Each is a parameter of its own, and an access to one that is chosen at run time branches on all.
pub(super) const MOST_BUFFERS_IN_SLICES: usize = 128;

/// Each list is in the order in which the parameters and their parts are declared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    /// The length of each slice of buffers.
    pub counts: Vec<usize>,
    pub closures: Vec<ClosureForm>,
    /// The number of a buffer that is the same as an earlier one, and the number of that.
    pub aliases: Vec<(usize, usize)>,
}

impl Shape {
    pub const PLAIN: &Self =
        &Self { counts: Vec::new(), closures: Vec::new(), aliases: Vec::new() };

    /// Like a kernel's code, it lasts as long as the process.
    pub fn interned(mut self) -> &'static Self {
        static KNOWN: LazyLock<Mutex<HashSet<&Shape>>> = LazyLock::new(Mutex::default);
        if self == *Self::PLAIN {
            return Self::PLAIN;
        }
        if !self.is_within_limits() {
            self.counts = vec![MOST_BUFFERS_IN_SLICES + 1];
        }
        let mut known = lock(&KNOWN);
        known.get(&self).copied().unwrap_or_else(|| {
            let leaked = Box::leak(Box::new(self));
            known.insert(leaked);
            leaked
        })
    }

    pub fn is_within_limits(&self) -> bool {
        self.counts.iter().sum::<usize>() <= MOST_BUFFERS_IN_SLICES
    }

    pub fn alias_of(&self, buffer: usize) -> Option<usize> {
        self.aliases.iter().find(|(later, _)| *later == buffer).map(|(_, first)| *first)
    }

    pub fn is_aliased(&self, buffer: usize) -> bool {
        self.aliases.iter().any(|(_, first)| *first == buffer)
    }
}
