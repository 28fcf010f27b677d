//! Where a NaN or an infinity comes from, and which lanes of which registers hold one.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::format::{Class, Format};
use crate::backend::interpreter::lanes_of;
use crate::ir::{Operand, Reg, SiteId};

/// A thread at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Maker {
    pub site: SiteId,
    pub block: usize,
    pub thread: usize,
    /// The number of the thread's visit there.
    pub visit: u64,
}

/// The floats that something was computed from.
pub(super) type Arguments = SmallVec<[(Format, u64); 3]>;

#[derive(Debug)]
pub(super) struct Origin {
    pub maker: Maker,
    /// The source spells it out, or the lowering has folded it.
    pub is_constant: bool,
    pub arguments: Arguments,
    /// For a NaN that was computed from an infinity, where that came from.
    pub infinity: Option<Source>,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Input,
    Made(Arc<Origin>),
}

impl Source {
    /// Of several that could explain a result, the highest does. A maximum that starts from `-inf`
    /// is not to blame if the input has nothing greater.
    fn rank(&self) -> u8 {
        match self {
            Self::Made(origin) if origin.is_constant => 0,
            Self::Input => 1,
            Self::Made(_) => 2,
        }
    }
}

/// For each class, the origin of such a float among the bits of a value.
#[derive(Clone, Debug, Default)]
pub(super) struct Mark([Option<Arc<Origin>>; 2]);

impl Mark {
    pub const NONE: Self = Self([None, None]);

    pub fn of(class: Class, source: Source) -> Self {
        let mut mark = Self::NONE;
        if let Source::Made(origin) = source {
            mark.0[class as usize] = Some(origin);
        }
        mark
    }

    #[inline]
    pub fn is_none(&self) -> bool {
        self.0[0].is_none() && self.0[1].is_none()
    }

    /// For bits that are known to be of this class.
    pub fn source(&self, class: Class) -> Source {
        self.0[class as usize].clone().map_or(Source::Input, Source::Made)
    }

    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            if own.is_none() {
                own.clone_from(other);
            }
        }
    }
}

/// For each class, the best explanation among some operands, if any of them is of that class.
#[derive(Clone, Debug, Default)]
pub(super) struct Sources([Option<Source>; 2]);

impl Sources {
    pub fn get(&self, class: Class) -> Option<Source> {
        self.0[class as usize].clone()
    }

    pub fn add(&mut self, class: Class, source: Source) {
        let best = &mut self.0[class as usize];
        if best.as_ref().is_none_or(|best| source.rank() > best.rank()) {
            *best = Some(source);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for class in Class::ALL {
            if let Some(source) = other.get(class) {
                self.add(class, source);
            }
        }
    }

    /// The source of a result of these operands: one of them, or else the operation itself.
    pub fn explain(&self, class: Class, maker: Maker, arguments: &Arguments) -> Source {
        self.get(class).unwrap_or_else(|| {
            let (arguments, infinity) = (arguments.clone(), self.get(Class::Infinity));
            Source::Made(Arc::new(Origin { maker, is_constant: false, arguments, infinity }))
        })
    }
}

/// It holds only registers with a marked lane, so it is empty for most kernels.
#[derive(Clone, Debug, Default)]
pub(super) struct WarpMarks(FxHashMap<Reg, Box<[Mark; 32]>>);

impl WarpMarks {
    #[inline]
    pub fn get(&self, operand: Operand) -> Option<&[Mark; 32]> {
        self.0.get(&operand.as_reg()?).map(|marks| &**marks)
    }

    /// Assigns some lanes of a register. Those that `new` does not list get no mark.
    pub fn set(&mut self, reg: Reg, lanes: u32, mut new: Vec<(usize, Mark)>) {
        new.retain(|(_, mark)| !mark.is_none());
        if new.is_empty() && !self.0.contains_key(&reg) {
            return;
        }
        let marks = self.0.entry(reg).or_default();
        lanes_of(lanes).for_each(|lane| marks[lane] = Mark::NONE);
        new.into_iter().for_each(|(lane, mark)| marks[lane] = mark);
        if marks.iter().all(Mark::is_none) {
            self.0.remove(&reg);
        }
    }
}
