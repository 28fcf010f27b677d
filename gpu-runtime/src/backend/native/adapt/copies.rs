//! Asynchronous copies as the loads and stores that they are here.
//!
//! An address becomes an offset. The library uses each before it makes the next of its kind, so one
//! register for sources and one for barriers tell the region.

use smallvec::{SmallVec, smallvec};

use super::{nested, rewrite};
use crate::ir::{
    Access, Address, AtomicOp, Binary, Builder, Compare, Kernel, Label, Op, Operand, Reg, RegionId,
    Scalar, Scope, Stmt, Term, UnitCall, UnitOp, walk,
};

/// It leaves the steps of tensor cores, and `BarrierPending`.
pub(super) fn make_synchronous(kernel: &mut Kernel) {
    let sources = Addresses::of(kernel, |op| matches!(op, UnitOp::Source { .. }));
    let barriers = Addresses::of(kernel, |op| op == UnitOp::Locate);
    rewrite(kernel, &mut |builder, labels, stmt| {
        let Stmt::Unit(call) = &stmt else { return builder.push(stmt) };
        match (call.op, &call.access) {
            (UnitOp::Source { .. }, Some(access)) => sources.make(builder, call.dsts[0], access),
            (UnitOp::Locate, Some(access)) => barriers.make(builder, call.dsts[0], access),
            (UnitOp::Copy { .. }, Some(to)) => {
                let offset = call.values[call.values.len() - 1];
                sources.at(builder, offset, &mut |builder, from| {
                    *labels += 1;
                    copy(builder, call, (to.clone(), from), Label(*labels - 1));
                });
            }
            (UnitOp::BarrierArrive, _) => {
                barriers.at(builder, call.values[0], &mut |builder, access| {
                    let (dst, value) = (builder.reg(Scalar::U64), Operand::usize(1));
                    let (op, scope) = (AtomicOp::Update(Binary::Add), Scope::Block);
                    builder.push(Stmt::Atomic { dst, op, scope, value, expected: value, access });
                });
            }
            (op, _) if op.needs_whole_warp() || op == UnitOp::BarrierPending => builder.push(stmt),
            // Copies have ended at once, so only the checker minds the rest.
            _ => {}
        }
    });
}

/// Those of one kind.
struct Addresses {
    regions: Vec<RegionId>,
    /// The region of the latest.
    latest: Reg,
}

fn number(region: RegionId) -> Operand {
    Operand::constant(Scalar::U32, region.0.into())
}

impl Addresses {
    fn of(kernel: &mut Kernel, makes_one: impl Fn(UnitOp) -> bool) -> Self {
        let mut regions = Vec::new();
        walk(&kernel.body, &mut |inst| match &inst.stmt {
            Stmt::Unit(UnitCall { op, access: Some(access), .. }) if makes_one(*op) => {
                regions.push(access.address.region);
            }
            _ => {}
        });
        regions.sort_unstable();
        regions.dedup();
        Self { regions, latest: kernel.new_reg(Scalar::U32) }
    }

    fn make(&self, builder: &mut Builder<'_>, dst: Reg, Access { address, .. }: &Access) {
        let mut offset = Operand::usize(address.offset as usize);
        for &Term { index, stride } in &address.terms {
            let bytes = builder.binary(Binary::Mul, index, Operand::usize(stride as usize));
            offset = builder.binary(Binary::Add, offset, bytes);
        }
        builder.assign(dst, Op::Copy(offset));
        builder.assign(self.latest, Op::Copy(number(address.region)));
    }

    /// Builds what is done at the latest address, for each region that this can be in.
    fn at(
        &self,
        builder: &mut Builder<'_>,
        offset: Operand,
        build: &mut dyn FnMut(&mut Builder<'_>, Access),
    ) {
        for &region in &self.regions {
            let terms = smallvec![Term { index: offset, stride: 1 }];
            let access =
                Access { address: Address { region, terms, offset: 0 }, allow_race: false };
            let cond = builder.compare(Compare::Eq, self.latest.into(), number(region));
            let then = nested(builder, |builder| build(builder, access));
            builder.push(Stmt::If { cond, then, otherwise: Vec::new() });
        }
    }
}

fn copy(builder: &mut Builder<'_>, call: &UnitCall, mut sides: (Access, Access), label: Label) {
    let width = call.width().expect("a copy has a width");
    let piece = |builder: &mut Builder<'_>, (to, from)| {
        let dsts: SmallVec<_> = (0..width / 4).map(|_| builder.reg(Scalar::U32)).collect();
        let values = dsts.iter().map(|&word| Operand::from(word)).collect();
        builder.push(Stmt::Load { dsts, access: from });
        builder.push(Stmt::Store { values, access: to });
    };
    if !call.op.is_bulk() {
        return piece(builder, sides);
    }
    let done = builder.reg(Scalar::U64);
    builder.assign(done, Op::Copy(Operand::usize(0)));
    for side in [&mut sides.0, &mut sides.1] {
        side.address.terms.push(Term { index: done.into(), stride: 1 });
    }
    let body = nested(builder, |builder| {
        let cond = builder.compare(Compare::Ge, done.into(), call.values[0]);
        let then = nested(builder, |builder| builder.push(Stmt::leave(label)));
        builder.push(Stmt::If { cond, then, otherwise: Vec::new() });
        piece(builder, sides);
        builder.assign(done, Op::Binary(Binary::Add, done.into(), Operand::usize(width)));
    });
    builder.push(Stmt::repeat(label, body));
}
