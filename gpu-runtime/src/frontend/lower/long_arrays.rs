//! Arrays that are too long to be a list of registers. They are copied and filled by loops.
//!
//! As a value, such an array is the address of a *snapshot*: memory that keeps its bytes while the
//! value is in use. A table or a parameter is its own snapshot, and any other gets a temporary.
//! Storing the value goes back to what the temporary was made from, if that cannot have changed. So
//! most temporaries are never read, and those are dropped.

use rustc_hash::{FxHashMap, FxHashSet};

use super::emit::Change;
use super::state::{Flow, Lowerer, Place, Pointer, Stop, Val};
use crate::frontend::form::Ty;
use crate::ir::{Binary, Body, Compare, Label, Op, Operand, RegionId, Scalar, SiteId, Space, Stmt};

/// The temporaries that a loop fills.
#[derive(Default)]
pub(super) struct Snapshots(FxHashMap<RegionId, Snapshot>);

struct Snapshot {
    source: Source,
    /// The loop that fills it, and the number of changes to memory before that.
    label: Label,
    changes: usize,
    is_read: bool,
}

#[derive(Clone)]
enum Source {
    /// An array in memory, and how the user's code read it.
    Copy { from: Pointer, site: SiteId, allow_race: bool },
    /// The value of every item.
    Fill(Val),
}

impl Pointer {
    /// The value of the long array here, which must not change while that is in use.
    pub(super) fn into_snapshot(self, lowerer: &mut Lowerer) -> Val {
        Val { parts: vec![self.handle, lowerer.byte_offset(&self)], ty: self.ty }
    }

    fn of_snapshot(array: &Val) -> Self {
        let start = Self { handle: array.parts[0], ..Self::start(Ty::Opaque, RegionId(0)) };
        start.advanced(&array.ty, array.parts[1], 1)
    }

    pub(super) fn item(&self, item: &Ty, index: Operand) -> Self {
        self.clone().advanced(item, index, item.layout().size)
    }
}

impl Lowerer {
    pub(super) fn read_long(&mut self, from: Pointer) -> Flow<Val> {
        if self.region_of(&from).is_some_and(|it| self.ir.kernel.region(it).space.is_constant()) {
            return Ok(from.into_snapshot(self));
        }
        let (site, allow_race) = (self.ir.site, self.allow_race);
        self.temporary(from.ty.clone(), Source::Copy { from, site, allow_race })
    }

    /// `[item; N]`.
    pub(super) fn repeat_long(&mut self, ty: Ty, item: Val) -> Flow<Val> {
        self.temporary(ty, Source::Fill(item))
    }

    fn temporary(&mut self, ty: Ty, source: Source) -> Flow<Val> {
        let (region, changes) =
            (RegionId(self.ir.kernel.regions.len() as u32), self.ir.changes.len());
        let to = self.local("", ty)?;
        let label = self.produce(&to, &source)?;
        self.snapshots.0.insert(region, Snapshot { source, label, changes, is_read: false });
        Ok(to.into_snapshot(self))
    }

    /// Where the items of a long array can be read.
    pub(super) fn snapshot(&mut self, array: &Val) -> Pointer {
        let (pointer, all) = (Pointer::of_snapshot(array), &mut self.snapshots.0);
        match pointer.handle {
            Operand::Reg(_) => all.values_mut().for_each(|it| it.is_read = true),
            known => {
                if let Some(it) = RegionId::of_handle(known).and_then(|it| all.get_mut(&it)) {
                    it.is_read = true;
                }
            }
        }
        pointer
    }

    pub(super) fn store_long(&mut self, to: &Pointer, array: &Val) -> Flow {
        // In a variant that an enum is not, the array has no snapshot.
        let is_absent = self.ir.is(array.parts[0], 0);
        self.fork(is_absent, |this, is_absent| {
            let source = if is_absent {
                Source::Fill(Val::zero(this.expect(array.ty.item())?.clone()))
            } else if let Some(source) = this.unchanged_source(to, array) {
                source
            } else {
                let (site, allow_race) = (this.ir.site, this.allow_race);
                Source::Copy { from: this.snapshot(array), site, allow_race }
            };
            this.produce(to, &source).map(drop)
        })
    }

    /// What the temporary of a whole array was made from, if `to` can be made from that as well.
    fn unchanged_source(&self, to: &Pointer, array: &Val) -> Option<Source> {
        let temporary = RegionId::of_handle(array.parts[0])?;
        let Snapshot { source, changes, .. } = self.snapshots.0.get(&temporary)?;
        let kernel = &self.ir.kernel;
        let is_whole = kernel.region(temporary).element.size() == array.ty.layout().size
            && kernel.region(temporary).element == array.ty.element();
        let Source::Copy { from, .. } = source else { return is_whole.then(|| source.clone()) };
        let is_apart = |written: RegionId| match self.region_of(from) {
            Some(read) => kernel.behind(read) != kernel.behind(written),
            // It was read before these variables came to be.
            None => written >= temporary && kernel.region(written).space == Space::Local,
        };
        let is_kept = |change: &Change| matches!(*change, Change::Region(it) if is_apart(it));
        let is_same = self.region_of(to).is_some_and(is_apart)
            && self.ir.changes[*changes..].iter().all(is_kept);
        (is_whole && is_same).then(|| source.clone())
    }

    fn produce(&mut self, to: &Pointer, source: &Source) -> Flow<Label> {
        let item = self.expect(to.ty.item())?.clone();
        if matches!(source, Source::Fill(_)) && item.holds(&Ty::is_long) {
            // An iteration may overwrite what the item was read from.
            self.ir.changes.push(Change::Anything);
        }
        self.for_each_index(to.len(), |this, index| {
            let value = match *source {
                Source::Fill(ref value) => value.clone(),
                Source::Copy { ref from, site, allow_race } => {
                    let own = (this.ir.site, this.allow_race);
                    (this.ir.site, this.allow_race) = (site, allow_race);
                    let value = this.read(Place::Memory(from.item(&item, index)));
                    (this.ir.site, this.allow_race) = own;
                    value?
                }
            };
            this.store(&to.item(&item, index), &value)
        })
    }

    /// A loop over the indices of an array that is not empty.
    pub(super) fn for_each_index(
        &mut self,
        len: Operand,
        each: impl FnOnce(&mut Self, Operand) -> Flow,
    ) -> Flow<Label> {
        let (index, label) = (self.ir.reg(Scalar::U64), self.ir.label());
        self.ir.copy(index, Operand::usize(0));
        let (body, end) = self.nested(|this| {
            let more = this.ir.compare(Compare::Lt, index.into(), len);
            this.jump_unless(more, label);
            each(this, index.into())?;
            let op = Op::Binary(Binary::Add, index.into(), Operand::usize(1));
            this.ir.push(Stmt::Assign { dst: index, op });
            Ok(())
        })?;
        self.ir.push(Stmt::repeat(label, body));
        end.map(|()| label).ok_or(Stop::Diverged)
    }

    /// A long array of these items.
    pub(super) fn gather(&mut self, ty: Ty, items: &[Val]) -> Flow<Val> {
        let bytes: Option<Vec<_>> = items.iter().map(|item| self.constant_bytes(item)).collect();
        if let Some(bytes) = bytes {
            return Ok(self.table(ty, bytes.concat()).into_snapshot(self));
        }
        let array = self.local("", ty)?;
        for (at, item) in items.iter().enumerate() {
            self.store(&array.item(&item.ty, Operand::usize(at)), item)?;
        }
        Ok(array.into_snapshot(self))
    }

    /// Replaces each scalar of a value, in the order of their offsets. It takes statements for each.
    pub(super) fn map_scalars(
        &mut self,
        value: &Val,
        map: &mut dyn FnMut(&mut Self, Operand) -> Operand,
    ) -> Flow<Val> {
        if let (Ty::Array(item, len), true) = (&value.ty, value.ty.is_long()) {
            let (array, mut items) = (self.snapshot(value), Vec::new());
            for at in 0..*len {
                let item = self.read(Place::Memory(array.item(item, Operand::usize(at))))?;
                items.push(self.map_scalars(&item, map)?);
            }
            return self.gather(value.ty.clone(), &items);
        }
        let mut parts = Vec::new();
        if value.ty.holds(&Ty::is_long) {
            for (_, member) in value.members() {
                parts.extend(self.map_scalars(&member, map)?.parts);
            }
        } else {
            parts.extend(value.parts.iter().map(|&part| map(self, part)));
        }
        Ok(Val { ty: value.ty.clone(), parts })
    }

    pub(super) fn scalars(&mut self, value: &Val) -> Flow<Vec<Operand>> {
        let mut scalars = Vec::new();
        self.map_scalars(value, &mut |this, scalar| {
            scalars.push(scalar);
            Operand::constant(this.ir.ty(scalar), 0)
        })?;
        Ok(scalars)
    }

    pub(super) fn drop_unread_snapshots(&mut self) {
        let unread = self.snapshots.0.values().filter(|it| !it.is_read).map(|it| it.label);
        drop_loops(&mut self.ir.kernel.body, &unread.collect());
    }
}

fn drop_loops(body: &mut Body, labels: &FxHashSet<Label>) {
    body.retain(|inst| !matches!(inst.stmt, Stmt::Loop { label, .. } if labels.contains(&label)));
    for inner in body.iter_mut().flat_map(|inst| inst.stmt.bodies_mut()) {
        drop_loops(inner, labels);
    }
}
