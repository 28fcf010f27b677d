//! Asynchronous copies as the loads and stores that they are here.
//!
//! An address becomes an offset. The library uses each source before it makes the next, so one
//! register tells the region.

use smallvec::{SmallVec, smallvec};

use super::{nested, rewrite};
use crate::ir::{
    Access, Address, Binary, Builder, Compare, Kernel, Label, Op, Operand, Reg, RegionId, Scalar,
    Stmt, Term, UnitCall, UnitOp, walk,
};

/// Whether the code generator knows an operation.
pub(super) fn is_native(op: UnitOp) -> bool {
    matches!(op, UnitOp::Multiply { .. } | UnitOp::LoadTile { .. } | UnitOp::SameTile)
}

/// It also leaves `BarrierPending` and named barriers.
pub(super) fn make_synchronous(kernel: &mut Kernel) {
    let sources = Sources::of(kernel);
    rewrite(kernel, &mut |builder, labels, stmt| {
        let Stmt::Unit(call) = &stmt else { return builder.push(stmt) };
        match (call.op, &call.access) {
            (UnitOp::Source { .. }, Some(access)) => sources.make(builder, call.dsts[0], access),
            (UnitOp::Locate, Some(access)) => {
                let offset = offset(builder, &access.address);
                builder.assign(call.dsts[0], Op::Copy(offset));
            }
            (UnitOp::Copy { .. }, Some(to)) => {
                let offset = call.values[call.values.len() - 1];
                sources.at(builder, offset, &mut |builder, from| {
                    *labels += 1;
                    copy(builder, call, (to.clone(), from), Label(*labels - 1));
                });
            }
            (UnitOp::Ticket, _) => builder.assign(call.dsts[0], Op::Copy(Operand::usize(0))),
            (
                UnitOp::BarrierPending
                | UnitOp::NamedArrive { .. }
                | UnitOp::NamedTest
                | UnitOp::Clock,
                _,
            ) => {
                builder.push(stmt);
            }
            (op, _) if is_native(op) => builder.push(stmt),
            (op, _) if op.needs_whole_warp() => {
                let (dsts, values) = Default::default();
                let op = UnitOp::SameTile;
                builder.push(Stmt::Unit(UnitCall { op, dsts, values, access: None }));
            }
            // Copies and products have ended at once, so only the checker minds the rest.
            _ => {}
        }
    });
}

fn offset(builder: &mut Builder<'_>, address: &Address) -> Operand {
    let mut offset = Operand::usize(address.offset as usize);
    for &Term { index, stride } in &address.terms {
        let bytes = builder.binary(Binary::Mul, index, Operand::usize(stride as usize));
        offset = builder.binary(Binary::Add, offset, bytes);
    }
    offset
}

/// The addresses that copies read.
struct Sources {
    regions: Vec<RegionId>,
    /// The region of the latest.
    latest: Reg,
}

fn number(region: RegionId) -> Operand {
    Operand::constant(Scalar::U32, region.0.into())
}

impl Sources {
    fn of(kernel: &mut Kernel) -> Self {
        let mut regions = Vec::new();
        walk(&kernel.body, &mut |inst| {
            if let Stmt::Unit(UnitCall {
                op: UnitOp::Source { .. }, access: Some(access), ..
            }) = &inst.stmt
            {
                regions.push(access.address.region);
            }
        });
        tiny_sort::stable::sort(&mut regions);
        regions.dedup();
        Self { regions, latest: kernel.new_reg(Scalar::U32) }
    }

    fn make(&self, builder: &mut Builder<'_>, dst: Reg, Access { address, .. }: &Access) {
        let offset = offset(builder, address);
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
