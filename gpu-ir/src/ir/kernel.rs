//! A whole kernel, and the tables that its statements refer to.

use super::{
    Body, Message, MessageId, Op, Operand, Reach, Reg, Region, RegionId, Scalar, Site, SiteId,
    Space, Stmt, walk,
};

#[derive(Clone, Debug)]
pub struct Kernel {
    /// The function's name, without generic arguments.
    pub name: &'static str,
    /// Where that name stands.
    pub site: SiteId,
    pub options: Options,
    pub params: Vec<Param>,
    pub regs: Vec<RegInfo>,
    pub regions: Vec<Region>,
    pub routines: Vec<Routine>,
    pub sites: Vec<Site>,
    pub messages: Vec<Message>,
    /// Every label is less than this.
    pub labels: u32,
    pub body: Body,
}

/// The options of `#[kernel(...)]` that matter after compile time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `registers = N`.
    pub registers: Option<usize>,
    /// `max_threads = N`.
    pub max_threads: Option<usize>,
    /// `min_blocks = N`.
    pub min_blocks: Option<usize>,
    /// An engine may fuse a multiplication with an addition, and use fast intrinsics.
    pub fast_math: bool,
}

#[derive(Clone, Debug)]
pub struct RegInfo {
    pub ty: Scalar,
    /// The user's name, such as `sum` or `p.x`, if it has one. Names need not be unique.
    pub name: Option<String>,
}

/// One parameter of the user's function. Its registers hold their values when a thread starts,
/// and are never assigned.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
}

#[derive(Clone, Debug)]
pub enum ParamKind {
    /// `size` bytes, and the offset among them of each scalar.
    Value { size: usize, align: usize, scalars: Vec<(usize, Reg)> },
    Buffer {
        region: RegionId,
        /// The `U64` number of elements: less than 2^48, and 0 for `None`.
        len: Reg,
        /// For an `Option`, the `Bool` that says whether it is `Some`.
        present: Option<Reg>,
        /// A `&T` or `&mut T`: the launch must refuse a buffer whose length is not 1.
        single: bool,
    },
}

/// An index into the kernel's `routines`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoutineId(pub u32);

/// A pure function of this crate's mathematics library. Its body has assignments and control
/// flow only, over registers of its own, and may call routines that come before it.
#[derive(Clone, Debug)]
pub struct Routine {
    /// Unique in the kernel and a C identifier, such as `exp_f32`.
    pub name: &'static str,
    pub regs: Vec<RegInfo>,
    pub params: Vec<Reg>,
    pub body: Body,
    pub result: Operand,
}

impl Kernel {
    #[inline]
    pub fn ty(&self, operand: impl Into<Operand>) -> Scalar {
        operand.into().ty(&self.regs)
    }

    #[inline]
    pub fn region(&self, id: RegionId) -> &Region {
        &self.regions[id.index()]
    }

    /// Whether a statement needs the other blocks of a cluster, or its own block's place there.
    pub fn uses_cluster(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Barrier { reach, .. } => *reach == Reach::Cluster,
            Stmt::Assign { op: Op::Builtin(builtin), .. } => builtin.is_of_cluster(),
            _ => stmt.access().is_some_and(|access| {
                matches!(self.region(access.address.region).space, Space::Remote { .. })
            }),
        }
    }

    /// The region whose bytes an access touches: for a remote one, the variable behind it.
    #[inline]
    pub fn behind(&self, id: RegionId) -> RegionId {
        if let Space::Remote { of, .. } = self.region(id).space { of } else { id }
    }

    /// The `Remote` region through which other blocks reach this one, which may be itself.
    pub fn remote(&self, id: RegionId) -> Option<RegionId> {
        let reaches = |(at, region): (usize, &Region)| match region.space {
            Space::Remote { of, .. } => of == id || at == id.index(),
            _ => false,
        };
        self.regions.iter().enumerate().position(reaches).map(|at| RegionId(at as u32))
    }

    /// Whether blocks reach into each other's shared memory.
    pub fn has_remote(&self) -> bool {
        self.regions.iter().any(|region| matches!(region.space, Space::Remote { .. }))
    }

    /// Where the first barrier of the whole grid is.
    pub fn grid_barrier(&self) -> Option<SiteId> {
        let mut found = None;
        walk(&self.body, &mut |inst| {
            if let Stmt::Barrier { reach: Reach::Grid, .. } = inst.stmt {
                found.get_or_insert(inst.site);
            }
        });
        found
    }

    #[inline]
    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }

    pub fn message(&self, id: MessageId) -> &Message {
        &self.messages[id.0 as usize]
    }

    /// Lays out the regions of one space, `Shared` or `Local`, one after the other. Gives the
    /// byte offset of each region (0 for those of other spaces) and the size of them all.
    pub fn layout(&self, space: &Space) -> (Vec<usize>, usize) {
        let mut end = 0_usize;
        let mut offsets = vec![0; self.regions.len()];
        for (offset, region) in offsets.iter_mut().zip(&self.regions) {
            if region.space == *space {
                *offset = end.checked_next_multiple_of(region.align).unwrap_or(usize::MAX);
                end = offset.saturating_add(region.element.size());
            }
        }
        (offsets, end)
    }

    pub fn static_shared_bytes(&self) -> usize {
        self.layout(&Space::Shared).1
    }
}
