//! What several warps do together: `wgmma`, `setmaxnreg` and named barriers.

use std::fmt::Write;

use super::text::Text;
use super::units::{Wrapper, statement};
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::Expr;
use crate::ir::{MatrixFormat, Pipeline, Scalar, UnitCall, UnitOp};

/// The constraint of a sum in inline PTX.
fn constraint(sum: Scalar) -> char {
    if sum == Scalar::F32 { 'f' } else { 'r' }
}

fn numbered(range: std::ops::Range<usize>) -> String {
    Vec::from_iter(range.map(|at| format!("%{at}"))).join(", ")
}

/// The constants of a factor in shared memory.
#[derive(Clone, Copy)]
struct Shared {
    is_across: bool,
    step: usize,
}

/// A `GroupMultiply` as a function, which takes the sums, the left factor and the right one.
struct Product {
    format: MatrixFormat,
    sum: Scalar,
    sums: usize,
    steps: usize,
    /// `None` in registers.
    left: Option<Shared>,
    right: Shared,
}

impl Product {
    fn name(&self) -> String {
        let letters = |it: Shared| format!("{}{}", if it.is_across { 't' } else { 'n' }, it.step);
        let (left, right) = (self.left.map_or("r".to_owned(), letters), letters(self.right));
        let (columns, depth) = (2 * self.sums, self.steps * self.format.depth());
        format!("wgmma_{:?}_{columns}x{depth}_{left}_{right}", self.format).to_lowercase()
    }

    /// `ty` is the C type of the sums.
    fn definition(&self, ty: &str) -> String {
        let Self { format, sums, steps, left, right, .. } = *self;
        let (types, rest) = match format {
            MatrixFormat::I8 => ("s32.s8.s8".to_owned(), String::new()),
            MatrixFormat::U8 => ("s32.u8.u8".to_owned(), String::new()),
            _ => {
                let flags = left.into_iter().chain([right]).filter(|_| format.bytes() == 2);
                let flags: String =
                    flags.map(|it| format!(", {}", u8::from(it.is_across))).collect();
                (format!("f32.{format:?}.{format:?}").to_lowercase(), format!(", 1, 1{flags}"))
            }
        };
        let shape = format!("m64n{}k{}", 2 * sums, format.depth());
        let (mut ptx, mut inputs) = (String::new(), Vec::new());
        for step in 0..steps {
            let first = sums + inputs.len();
            let a = match left {
                Some(left) => {
                    inputs.push(format!("\"l\"(advanced(a, {}))", step * left.step));
                    format!("%{first}")
                }
                None => {
                    inputs.extend((0..4).map(|word| format!("\"r\"(a.at[{}])", 4 * step + word)));
                    format!("{{{}}}", numbered(first..first + 4))
                }
            };
            let b = sums + inputs.len();
            inputs.push(format!("\"l\"(advanced(b, {}))", step * right.step));
            let _ = write!(
                ptx,
                "\n        \"wgmma.mma_async.sync.aligned.{shape}.{types} {{\" SUMS \"}}, {a}, %{b}, 1{rest};\""
            );
        }
        let outputs = (0..sums).map(|at| format!("\"+{}\"(d.at[{at}])", constraint(self.sum)));
        let a = if left.is_some() {
            "u64".to_owned()
        } else {
            format!("Registers<u32, {}>", 4 * steps)
        };
        format!(
            "__device__ __forceinline__ {ty} {}({ty} d, {a} a, u64 b) {{\n\
             #define SUMS \"{}\"\n    \
             asm volatile(\"wgmma.fence.sync.aligned;\"{ptx}\n        : {}\n        : {} : \"memory\");\n\
             #undef SUMS\n    return d;\n}}\n",
            self.name(),
            numbered(0..sums),
            Vec::from_iter(outputs).join(", "),
            inputs.join(", ")
        )
    }
}

impl Function<'_, '_> {
    /// `ty` is that of its results.
    pub(super) fn of_warps(&mut self, call: &UnitCall, ty: Scalar, values: &[Expr<'_>]) -> Text {
        let has_tallies = self.file.waiting.can_leave_early;
        match call.op {
            UnitOp::GroupMultiply { format, in_registers } => {
                self.group_multiply(call, (format, in_registers), ty, values)
            }
            UnitOp::Commit(Pipeline::Products) => statement("wgmma.commit_group.sync.aligned;"),
            UnitOp::Wait(Pipeline::Products) => {
                statement(&format!("wgmma.wait_group.sync.aligned {};", call.constant(0)))
            }
            UnitOp::Settle => {
                let result = self.vector(ty, values.len());
                let each =
                    (0..values.len()).map(|at| format!("\"+{}\"(d.at[{at}])", constraint(ty)));
                let fence = format!(
                    "asm volatile(\"\" : {} :: \"memory\");",
                    Vec::from_iter(each).join(", ")
                );
                self.file.helpers.function(
                    &result,
                    "settle",
                    &format!("{result} d"),
                    &[&fence, "return d;"],
                );
                Text::call("settle", [self.list(&result, values)])
            }
            UnitOp::GroupVote => Text::primary("tallies.is_group_whole()"),
            UnitOp::ReserveRegisters => self.call("tallies.reserve", values),
            UnitOp::SetRegisters => {
                let count = call.constant(0);
                let set = |how| statement(&format!("setmaxnreg.{how}.sync.aligned.u32 {count};"));
                Text::primary(format!(
                    "if ({count} < tallies.registers) {}; else if ({count} > tallies.registers) {}; \
                     tallies.note_registers({count})",
                    set("dec"),
                    set("inc")
                ))
            }
            UnitOp::NamedArrive { .. } if has_tallies => self.call("tallies.arrive", values),
            UnitOp::NamedTest if has_tallies => self.call("tallies.has_ended", values),
            UnitOp::NamedArrive { waits } => {
                let (name, how) =
                    if waits { ("named_sync", "sync") } else { ("named_arrive", "arrive") };
                let wrapper = Wrapper::void(name, "u32 id, u32 threads", &[0, 1])
                    .ptx(&format!("barrier.{how} %0, %1;"), "\"r\"(id), \"r\"(threads)")
                    .line("return 0;");
                self.wrapped(Wrapper { result: "u64".to_owned(), ..wrapper }, None, values)
            }
            UnitOp::NamedTest | UnitOp::Contain => Text::primary("true"),
            _ => unreachable!("only the simulator has {call:?}"),
        }
    }

    fn group_multiply(
        &mut self,
        call: &UnitCall,
        (format, in_registers): (MatrixFormat, bool),
        sum: Scalar,
        values: &[Expr<'_>],
    ) -> Text {
        let (steps, sums) = (call.constant(0), call.dsts.len());
        let shared = |at: usize| Shared {
            is_across: call.constant(at + 1) != 0,
            step: call.constant(at + 2),
        };
        let b = values.len() - sums - 3;
        let left = (!in_registers).then(|| shared(1));
        let product = Product { format, sum, sums, steps, left, right: shared(b) };
        let a = match left {
            Some(_) => self.spell(&values[1]),
            None => {
                let ty = self.registers(Scalar::U32, 4 * steps);
                self.list(&ty, &values[1..b])
            }
        };
        let ty = self.vector(sum, sums);
        let advance = ["return descriptor >> 32 << 32 | (u32)descriptor + step;"];
        self.file.helpers.function("u64", "advanced", "u64 descriptor, u32 step", &advance);
        self.file.helpers.define("wgmma", product.definition(&ty));
        Text::call(&product.name(), [self.list(&ty, &values[b + 3..]), a, self.spell(&values[b])])
    }

    /// A struct that holds these values.
    fn list(&mut self, ty: &str, values: &[Expr<'_>]) -> Text {
        let values = Vec::from_iter(values.iter().map(|value| self.exact(value).to_string()));
        Text::primary(format!("{ty}{{{}}}", values.join(", ")))
    }
}
