//! The instructions of tensor cores and the copy engine, as inline PTX.

use super::text::Text;
use crate::backend::cuda::writer::function::Function;
use crate::backend::cuda::writer::tree::Expr;
use crate::ir::{Scalar, UnitCall, UnitOp};

/// PTX that may read and write any memory. `inputs` are its operands, with their constraints.
fn volatile(instruction: &str, outputs: &str, inputs: &str) -> String {
    format!("asm volatile(\"{instruction}\" : {outputs} : {inputs} : \"memory\");")
}

const TO_SHARED: &str = "\"r\"((u32)__cvta_generic_to_shared(place))";

impl Function<'_, '_> {
    /// `ty` is that of its results.
    pub(super) fn unit(&mut self, call: &UnitCall, ty: Scalar, args: &[Expr<'_>]) -> Text {
        let terms = call.access.as_ref().map_or(0, |access| access.address.terms.len());
        let place = call.access.as_ref().map(|it| self.place(&it.address, args).pointer("void"));
        let values = &args[terms..];
        let constant = || call.values[0].as_bits().unwrap_or_default();
        // The helper's result, name, parameters and body, and the values that it takes.
        let (result, name, params, body, taken) = match call.op {
            UnitOp::Multiply { format, sparse } => {
                return self.multiply(format, sparse, ty, values);
            }
            UnitOp::Locate => return Text::call("__cvta_generic_to_shared", place),
            UnitOp::Source { .. } => return Text::call("__cvta_generic_to_global", place),
            UnitOp::Commit => return statement("cp.async.commit_group;"),
            UnitOp::Wait => return statement(&format!("cp.async.wait_group {};", constant())),
            UnitOp::LoadTile { transposed } => {
                let (name, suffix) =
                    if transposed { ("load_transposed", ".trans") } else { ("load_tile", "") };
                let load = format!(
                    "ldmatrix.sync.aligned.m8n8.x4{suffix}.shared.b16 {{%0, %1, %2, %3}}, [%4];"
                );
                let outputs = Vec::from_iter((0..4).map(|at| format!("\"=r\"(words.at[{at}])")));
                let result = self.vector(ty, 4);
                let load = volatile(&load, &outputs.join(", "), TO_SHARED);
                let body = vec![format!("{result} words;"), load, "return words;".to_owned()];
                (result, name, "void* place", body, &[][..])
            }
            UnitOp::Copy { bulk: false } => {
                // Only the widest can pass the L1 cache by.
                let (name, cache) = match constant() {
                    4 => ("copy_4_bytes", "ca"),
                    8 => ("copy_8_bytes", "ca"),
                    _ => ("copy_16_bytes", "cg"),
                };
                let copy = format!("cp.async.{cache}.shared.global [%0], [%1], {};", constant());
                let body = vec![volatile(&copy, "", &format!("{TO_SHARED}, \"l\"(source)"))];
                ("void".to_owned(), name, "void* place, u64 source", body, &[1][..])
            }
            UnitOp::Copy { bulk: true } => {
                let counted = "\"r\"(barrier), \"r\"(bytes)";
                let copy = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3], %1, [%0];";
                let body = vec![
                    "// The copy engine must see what threads did before.".to_owned(),
                    volatile("fence.proxy.async;", "", ""),
                    volatile("mbarrier.expect_tx.shared.b64 [%0], %1;", "", counted),
                    volatile(copy, "", &format!("{counted}, {TO_SHARED}, \"l\"(source)")),
                ];
                let params = "void* place, u32 bytes, u32 barrier, u64 source";
                ("void".to_owned(), "copy_bulk", params, body, &[0, 1, 2][..])
            }
            UnitOp::BarrierInit => {
                let init = volatile(
                    "mbarrier.init.shared.b64 [%0], %1;",
                    "",
                    "\"r\"(barrier), \"r\"(count)",
                );
                let body = vec![init, volatile("fence.proxy.async;", "", "")];
                ("void".to_owned(), "barrier_init", "u32 barrier, u32 count", body, &[0, 1][..])
            }
            UnitOp::BarrierArrive => {
                let body =
                    vec![volatile("mbarrier.arrive.shared.b64 _, [%0];", "", "\"r\"(barrier)")];
                ("void".to_owned(), "barrier_arrive", "u32 barrier", body, &[0][..])
            }
            UnitOp::BarrierTest => {
                let test = "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }";
                let test = volatile(test, "\"=r\"(ended)", "\"r\"(barrier), \"r\"(parity)");
                let body = vec!["u32 ended;".to_owned(), test, "return ended;".to_owned()];
                ("bool".to_owned(), "barrier_test", "u32 barrier, u32 parity", body, &[0, 1][..])
            }
            UnitOp::SameTile | UnitOp::BarrierPending | UnitOp::BarrierPassed => {
                unreachable!("only the simulator has {call:?}")
            }
        };
        let body = Vec::from_iter(body.iter().map(String::as_str));
        self.file.helpers.function(&result, name, params, &body);
        let args = place.into_iter().chain(taken.iter().map(|&at| self.spell(&values[at])));
        let text = Text::call(name, args);
        if call.op.is_bulk() && self.file.leaving.bulk_copies {
            return Text::primary(format!("bulk_copies.may_be_in_flight = true, {text}"));
        }
        text
    }
}

fn statement(instruction: &str) -> Text {
    Text::primary(format!("asm volatile(\"{instruction}\" ::: \"memory\")"))
}
