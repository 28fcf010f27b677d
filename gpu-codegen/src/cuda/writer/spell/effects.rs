//! Accesses, checks, barriers and warp operations.

use super::atomics::fence;
use super::text::Text;
use crate::cuda::status::{Check, Print};
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::{Expr, Kind};
use crate::cuda::writer::types::scalar;
use crate::ir::{
    AtomicOp, BarrierOp, Binary, FaultKind, Reach, Scalar, Scope, Shuffle, SiteId, Stmt, WarpOp,
};

/// The number, from 1, of an item that is added unless it is there.
fn number<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    1 + items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

impl Function<'_, '_> {
    /// A whole statement, whose result nothing uses.
    pub(in crate::cuda::writer) fn effect(
        &mut self,
        site: SiteId,
        stmt: &Stmt,
        ty: Scalar,
        args: &[Expr<'_>],
    ) -> String {
        let (kernel, layout, values) = (self.file.kernel, &mut self.file.layout, args.len());
        match *stmt {
            Stmt::Bounds { message, .. } => {
                let kind = FaultKind::OutOfBounds;
                let check = number(&mut layout.checks, Check { site, kind, message, values });
                format!("CHECK_INDEX({check}, {}, {});", self.spell(&args[0]), self.spell(&args[1]))
            }
            Stmt::Fault { kind, message, .. } => {
                let check = number(&mut layout.checks, Check { site, kind, message, values });
                self.report(format!("FAIL({check}"), args, &kernel.message(message).template)
            }
            Stmt::Print { message, to_stderr, .. } => {
                let print = number(&mut layout.prints, Print { message, to_stderr, values });
                self.report(
                    format!("print(status, {print}"),
                    args,
                    &kernel.message(message).template,
                )
            }
            Stmt::Store { ref access, .. } => {
                let place = self.place(&access.address, args);
                self.store(place, &args[access.address.terms.len()..]) + ";"
            }
            Stmt::Fence(scope) => fence(scope).to_owned(),
            Stmt::Atomic { op: AtomicOp::Load, .. } => {
                format!("{};", self.value(stmt, ty, args).cast("void"))
            }
            _ => {
                let count = self.counter(stmt).map_or(String::new(), |name| format!(" {name}++;"));
                format!("{};{count}", self.operation(stmt, ty, args))
            }
        }
    }

    /// A statement as an expression with its result.
    pub(super) fn value(&mut self, stmt: &Stmt, ty: Scalar, args: &[Expr<'_>]) -> Text {
        let text = self.operation(stmt, ty, args);
        if let Stmt::Atomic { scope, access, .. } = stmt
            && self.file.waiting.fences
        {
            let (kernel, region) = (self.file.kernel, access.address.region);
            let private =
                kernel.region(region).space.is_shared() && kernel.remote(region).is_none();
            return self.acquire(text, ty, if private { Scope::Block } else { *scope });
        }
        match self.counter(stmt) {
            Some(name) => Text::primary(format!("({name}++, {text})")),
            None => text,
        }
    }

    /// The variable that counts such statements, if the order of faults needs one.
    fn counter(&self, stmt: &Stmt) -> Option<&'static str> {
        let waiting = &self.file.waiting;
        match stmt {
            Stmt::Barrier { reach, .. } if waiting.count_meetings && *reach != Reach::Block => {
                Some("meetings")
            }
            Stmt::Barrier { .. } if waiting.count_barriers => Some("syncs"),
            Stmt::Warp { .. } if waiting.count_warp_operations => Some("exchanges"),
            _ => None,
        }
    }

    fn operation(&mut self, stmt: &Stmt, ty: Scalar, args: &[Expr<'_>]) -> Text {
        match stmt {
            Stmt::Load { dsts, access } => {
                let (place, region) = (self.place(&access.address, args), access.address.region);
                if self.file.bank.iter().any(|it| it.0 == region) {
                    return self.load_each(place, ty, dsts.len());
                }
                self.load(place, ty, dsts.len())
            }
            Stmt::Atomic { op, scope, access, .. } => {
                let (place, at) = (self.place(&access.address, args), access.address.terms.len());
                let space = &self.file.kernel.region(access.address.region).space;
                self.atomic((*op, *scope), (space, place), ty, [&args[at], &args[at + 1]])
            }
            Stmt::Barrier { reach, vote: None } => Text::primary(self.file.helpers.barrier(*reach)),
            Stmt::Unit(call) => self.unit(call, ty, args),
            Stmt::Barrier { vote: Some((_, op, _)), .. } => {
                let name = match op {
                    BarrierOp::Count => "__syncthreads_count",
                    BarrierOp::And => "__syncthreads_and",
                    BarrierOp::Or => "__syncthreads_or",
                };
                self.call(name, args).cast(scalar(ty))
            }
            Stmt::Warp { op, .. } => self.warp(*op, ty, args),
            _ => unreachable!("the tree has no other statement as an expression: {stmt:?}"),
        }
    }

    /// `args` are the mask and the value, and for a shuffle the lane and the width.
    fn warp(&mut self, op: WarpOp, ty: Scalar, args: &[Expr<'_>]) -> Text {
        match op {
            WarpOp::Sync => self.call("__syncwarp", &args[..1]),
            WarpOp::ActiveMask => self.call("__activemask", &args[..0]),
            WarpOp::Ballot => self.call("__ballot_sync", args),
            WarpOp::Any => self.call("__any_sync", args).cast("bool"),
            WarpOp::All => self.call("__all_sync", args).cast("bool"),
            WarpOp::MatchAny => self.call("__match_any_sync", args),
            WarpOp::MatchAll => {
                let params = format!("u32 mask, {} value", scalar(args[1].ty));
                let body = ["int agree;", "return __match_all_sync(mask, value, &agree);"];
                let name = self.file.helpers.function("u32", "match_all_sync", &params, &body);
                self.call(name, args)
            }
            WarpOp::Reduce(op) => {
                let name = format!("__reduce_{}_sync", format!("{op:?}").to_lowercase());
                let on = if let Binary::Min | Binary::Max = op { ty } else { Scalar::U32 };
                let args = [self.spell(&args[0]), self.exact(&args[1]).bitcast(ty, on)];
                Text::call(&name, args).bitcast(on, ty)
            }
            WarpOp::Shuffle { kind, .. } => self.shuffle(kind, ty, args),
        }
    }

    fn shuffle(&mut self, kind: Shuffle, ty: Scalar, args: &[Expr<'_>]) -> Text {
        let name = match kind {
            Shuffle::Index => "__shfl_sync",
            Shuffle::Up => "__shfl_up_sync",
            Shuffle::Down => "__shfl_down_sync",
            Shuffle::Xor => "__shfl_xor_sync",
        };
        let small = ty.bytes() < 4;
        let value = if small { self.spell(&args[1]).cast("int") } else { self.exact(&args[1]) };
        let lane = match args[2].kind {
            Kind::Const(lane) => Text::primary((lane % 32).to_string()),
            _ => self.spell(&args[2]),
        };
        let mut texts = vec![self.spell(&args[0]), value, lane];
        if args[3].kind != Kind::Const(32) {
            texts.push(self.spell(&args[3]));
        }
        let text = Text::call(name, texts);
        if small { text.cast(scalar(ty)) } else { text }
    }
}
