//! Expressions in C that mean what they mean in Rust.

mod arithmetic;
mod assembly;
mod atomics;
mod conversions;
mod effects;
mod halves;
mod matrix;
mod memory;
mod text;
mod units;
mod warpgroups;

use std::borrow::Borrow;

pub(super) use self::assembly::with_instruction;
pub(super) use self::text::plain_literal;
use self::text::{Level, Text};
use super::function::Function;
use super::helpers::Helpers;
use super::tree::{Expr, Kind};
use super::types;
use crate::cuda::instructions::{Instruction, ROUNDING_MODES, approximation};
use crate::ir::{Axis, Builtin, Compare, Const, RoutineId, Scalar};

impl Function<'_, '_> {
    pub(super) fn spell(&mut self, expr: &Expr<'_>) -> Text {
        let (ty, args) = (expr.ty, &expr.args[..]);
        match expr.kind {
            Kind::Var(var) => Text::primary(&self.names[var.index()]),
            Kind::Const(bits) => Text::literal(Const { ty, bits }),
            Kind::Builtin(builtin) => self.builtin(builtin),
            Kind::Unary(op) => self.unary(op, &args[0]),
            Kind::Binary(op) => self.binary(op, &args[0], &args[1]),
            Kind::Exact(op) => self.exact_arithmetic(op, &args[0], &args[1]),
            Kind::Compare(op) => self.compare(op, &args[0], &args[1]),
            Kind::MulAdd => self.math("fma", args),
            Kind::Select => {
                let [cond, a, b] = [0, 1, 2].map(|arg| self.spell(&args[arg]));
                // C widens small integers here, and otherwise takes the wider of the two types.
                let loose = (a.loose && b.loose) || (ty.is_integer() && ty.bytes() < 4);
                let (cond, a) = (cond.within(Level::Either), a.within(Level::Either));
                Text { loose, ..Text::new(format!("{cond} ? {a} : {b}"), Level::Choice) }
            }
            Kind::Cast => self.cast(&args[0], ty),
            Kind::Bitcast => self.spell(&args[0]).bitcast(args[0].ty, ty),
            Kind::Call(routine) => self.routine(routine, args),
            Kind::Opaque => self.opaque(&args[0]),
            Kind::Lane(lane) => {
                Text::primary(format!("{}.at[{lane}]", self.spell(&args[0]))).loaded_as(ty)
            }
            Kind::Stmt(stmt) => self.value(stmt, ty, args),
        }
    }

    /// With exactly the C type of its Rust type, as an overload or a shift needs.
    fn exact(&mut self, expr: &Expr<'_>) -> Text {
        let text = self.spell(expr);
        match (expr.kind, expr.ty) {
            _ if !text.loose => text,
            (Kind::Const(bits), Scalar::U32) => Text::primary(format!("{bits}u")),
            _ => text.cast(types::scalar(expr.ty)),
        }
    }

    fn call<'a>(&mut self, function: &str, args: &[impl Borrow<Expr<'a>>]) -> Text {
        Text::call(function, args.iter().map(|arg| self.exact(arg.borrow())))
    }

    /// A function of C's library, whose `float` form ends in `f`.
    fn math(&mut self, name: &str, args: &[Expr<'_>]) -> Text {
        self.call(&format!("{name}{}", if args[0].ty == Scalar::F32 { "f" } else { "" }), args)
    }

    fn routine(&mut self, routine: RoutineId, args: &[Expr<'_>]) -> Text {
        let (kernel, index) = (self.file.kernel, routine.0 as usize);
        let fast = approximation(&kernel.routines[index].name);
        if let Some(intrinsic) = fast.filter(|_| kernel.options.fast_math && !self.is_routine) {
            return self.call(intrinsic, args);
        }
        match (Instruction::of(&kernel.routines[index].name), args[0].kind) {
            (Some(Instruction::Function(name)), _) => return self.call(&name, args),
            (Some(Instruction::Rounded(stem)), Kind::Const(mode)) => {
                return self.call(&format!("{stem}{}", ROUNDING_MODES[mode as usize]), &args[1..]);
            }
            _ => {}
        }
        self.file.called.insert(index);
        self.call(&self.file.routines[index].clone(), args)
    }

    fn builtin(&mut self, builtin: Builtin) -> Text {
        let helpers = &mut self.file.helpers;
        let special = |helpers: &mut Helpers, name, register| {
            let read = format!("asm(\"mov.u32 %0, %%{register};\" : \"=r\"(value));");
            let body = ["u32 value;", &read, "return value;"];
            format!("{}()", helpers.function("u32", name, "", &body))
        };
        let mut of_cluster = |name, register: &str, axis: Axis| {
            let read =
                |axis| format!("asm(\"mov.u32 %0, %%{register}.{axis};\" : \"=r\"(value.{axis}));");
            let [x, y, z] = ['x', 'y', 'z'].map(read);
            let body = ["uint3 value;", &x, &y, &z, "return value;"];
            format!(
                "{}().{}",
                helpers.function("uint3", name, "", &body),
                ['x', 'y', 'z'][axis as usize]
            )
        };
        let component = |vector, axis| format!("{vector}.{}", format!("{axis:?}").to_lowercase());
        let text = match builtin {
            Builtin::ThreadIdx(axis) => component("threadIdx", axis),
            Builtin::BlockIdx(axis) => component("blockIdx", axis),
            Builtin::BlockDim(axis) => component("blockDim", axis),
            Builtin::GridDim(axis) => component("gridDim", axis),
            Builtin::ClusterDim(axis) => of_cluster("cluster_dim", "cluster_nctaid", axis),
            Builtin::ClusterIdx(axis) => of_cluster("cluster_idx", "clusterid", axis),
            Builtin::ClusterBlockIdx(axis) => {
                of_cluster("cluster_block_idx", "cluster_ctaid", axis)
            }
            Builtin::LaneId => special(helpers, "lane_id", "laneid"),
            Builtin::DynamicSharedBytes => {
                special(helpers, "dynamic_shared_bytes", "dynamic_smem_size")
            }
            Builtin::Misalignment(region) => {
                let address = Text::primary(self.file.in_global_memory(region)).cast("u64");
                return Text::infix(address, "%", Text::primary("16"));
            }
        };
        Text { loose: true, ..Text::primary(text) }
    }

    fn compare(&mut self, op: Compare, a: &Expr<'_>, b: &Expr<'_>) -> Text {
        let symbol = match op {
            Compare::Eq => "==",
            Compare::Ne => "!=",
            Compare::Lt => "<",
            Compare::Le => "<=",
            Compare::Gt => ">",
            Compare::Ge => ">=",
        };
        Text::infix(self.spell(a), symbol, self.spell(b))
    }

    /// The bits of a value, zero-extended, for the host to format.
    pub(super) fn bits(&mut self, expr: &Expr<'_>) -> Text {
        let unsigned = if expr.ty == Scalar::Bool { expr.ty } else { expr.ty.unsigned() };
        self.spell(expr).bitcast(expr.ty, unsigned)
    }
}
