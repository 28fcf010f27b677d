//! The instructions of the copy engine and its barriers, and of tiles, as inline PTX.

use super::text::Text;
use crate::cuda::maps::Map;
use crate::cuda::textures::Sampled;
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::Expr;
use crate::ir::{Pipeline, Scalar, UnitCall, UnitOp};

const TO_SHARED: &str = "\"r\"((u32)__cvta_generic_to_shared(place))";

/// A copy to `shared::cluster` is a call of the system on cards without multicast.
const SHARED_OWN: &str = "\
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define SHARED_OWN \"shared::cta\"
#else
#define SHARED_OWN \"shared::cluster\"
#endif
";

/// Capability 7.0 has no `ldmatrix`, so each lane loads its words from the rows that others name.
const VOLTA_LOAD: &str = "\
u32 lane;
    asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));
    const auto row = [=](u32 from) {
        const u32 address = __shfl_sync(0xffffffff, (u32)__cvta_generic_to_shared(place), from);
        return (const u16*)__cvta_shared_to_generic(address);
    };
    #pragma unroll
    for (int at = 0; at < 4; at++)";

/// PTX that may read and write any memory. `inputs` are its operands, with their constraints.
pub(super) fn volatile(instruction: &str, outputs: &str, inputs: &str) -> String {
    format!("asm volatile(\"{instruction}\" : {outputs} : {inputs} : \"memory\");")
}

pub(super) fn statement(instruction: &str) -> Text {
    Text::primary(format!("asm volatile(\"{instruction}\" ::: \"memory\")"))
}

/// A function that wraps some PTX. It takes the place of the call's access, if that has one, and
/// then some of its values.
pub(super) struct Wrapper {
    pub result: String,
    pub name: &'static str,
    pub params: &'static str,
    pub body: Vec<String>,
    pub taken: &'static [usize],
}

impl Wrapper {
    pub fn void(name: &'static str, params: &'static str, taken: &'static [usize]) -> Self {
        Self { result: "void".to_owned(), name, params, body: Vec::new(), taken }
    }

    pub fn line(mut self, line: impl Into<String>) -> Self {
        self.body.push(line.into());
        self
    }

    pub fn ptx(self, instruction: &str, inputs: &str) -> Self {
        self.line(volatile(instruction, "", inputs))
    }
}

impl Function<'_, '_> {
    /// `ty` is that of its results.
    pub(super) fn unit(&mut self, call: &UnitCall, ty: Scalar, args: &[Expr<'_>]) -> Text {
        if let Some(map) = Map::of(call) {
            let name = self.file.maps.iter().find(|it| it.0 == map).map_or("", |it| &it.1);
            return Text::primary(name).prefix("&").cast("u64");
        }
        if let Some(sampled) = Sampled::of(call) {
            let name = self.file.textures.iter().find(|it| it.0 == sampled).map_or("", |it| &it.1);
            return Text::primary(name);
        }
        let terms = call.access.as_ref().map_or(0, |access| access.address.terms.len());
        let place = call.access.as_ref().map(|it| self.place(&it.address, args).pointer("void"));
        let values = &args[terms..];
        let waiting = |instruction| statement(&format!("{instruction} {};", call.constant(0)));
        let wrapper = match call.op {
            UnitOp::Multiply { format, sparse } => {
                return self.multiply(format, sparse, ty, values);
            }
            UnitOp::Assembly(assembly) => return self.assembly(assembly, call, ty, values),
            UnitOp::Address { .. } => return Text::call("u64", place),
            UnitOp::Clock => return Text::primary("clock64()").cast("u64"),
            UnitOp::Locate => return Text::call("__cvta_generic_to_shared", place),
            UnitOp::Source { .. } => return Text::call("__cvta_generic_to_global", place),
            UnitOp::Commit(Pipeline::Copies) => return statement("cp.async.commit_group;"),
            UnitOp::Wait(Pipeline::Copies) => return waiting("cp.async.wait_group"),
            UnitOp::Commit(Pipeline::Stores) => return statement("cp.async.bulk.commit_group;"),
            UnitOp::Wait(Pipeline::Stores) => {
                // Threads must see what the copy engine has written.
                let wait =
                    format!("cp.async.bulk.wait_group {}; fence.proxy.async;", call.constant(0));
                return statement(&wait);
            }
            UnitOp::WaitForReads => return waiting("cp.async.bulk.wait_group.read"),
            UnitOp::ProxyFence => return statement("fence.proxy.async.shared::cta;"),
            UnitOp::LoadTile { transposed } => self.load_tile(transposed, ty),
            UnitOp::StoreTile => {
                let params = "void* place, u32 a, u32 b, u32 c, u32 d";
                Wrapper::void("store_tile", params, &[0, 1, 2, 3]).ptx(
                    "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};",
                    &format!("{TO_SHARED}, \"r\"(a), \"r\"(b), \"r\"(c), \"r\"(d)"),
                )
            }
            UnitOp::Copy { bulk: false } => small_copy(call.constant(0)),
            UnitOp::Copy { bulk: true } | UnitOp::TensorLoad { .. } | UnitOp::TensorStore => {
                self.file.helpers.define("SHARED_OWN", SHARED_OWN.to_owned());
                bulk_copy(call.op)
            }
            UnitOp::BarrierInit
            | UnitOp::BarrierArrive
            | UnitOp::BarrierRelease
            | UnitOp::BarrierTest => barrier(call),
            _ => return self.of_warps(call, ty, values),
        };
        let text = self.wrapped(wrapper, place, values);
        let ends_with_phase =
            matches!(call.op, UnitOp::Copy { bulk: true } | UnitOp::TensorLoad { .. });
        if ends_with_phase && self.file.leaving.bulk_copies {
            return Text::primary(format!("bulk_copies.may_be_in_flight = true, {text}"));
        }
        text
    }

    pub(super) fn wrapped(
        &mut self,
        Wrapper { result, name, params, body, taken }: Wrapper,
        place: Option<Text>,
        values: &[Expr<'_>],
    ) -> Text {
        let body = Vec::from_iter(body.iter().map(String::as_str));
        self.file.helpers.function(&result, name, params, &body);
        Text::call(name, place.into_iter().chain(taken.iter().map(|&at| self.spell(&values[at]))))
    }

    fn load_tile(&mut self, transposed: bool, ty: Scalar) -> Wrapper {
        let (name, suffix) =
            if transposed { ("load_transposed", ".trans") } else { ("load_tile", "") };
        let load =
            format!("ldmatrix.sync.aligned.m8n8.x4{suffix}.shared.b16 {{%0, %1, %2, %3}}, [%4];");
        let outputs = Vec::from_iter((0..4).map(|at| format!("\"=r\"(words.at[{at}])")));
        let result = self.vector(ty, 4);
        Wrapper { result: result.clone(), ..Wrapper::void(name, "void* place", &[]) }
            .line(format!("{result} words;"))
            .line("#if __CUDA_ARCH__ < 750")
            .line(VOLTA_LOAD)
            .line(if transposed {
                "    words.at[at] = row(at * 8 + lane % 4 * 2)[lane / 4] | row(at * 8 + lane % 4 * 2 + 1)[lane / 4] << 16;"
            } else {
                "    words.at[at] = ((const u32*)row(at * 8 + lane / 4))[lane % 4];"
            })
            .line("#else")
            .line(volatile(&load, &outputs.join(", "), TO_SHARED))
            .line("#endif")
            .line("return words;")
    }
}

fn small_copy(bytes: usize) -> Wrapper {
    // Only the widest can pass the L1 cache by.
    let (name, cache) = match bytes {
        4 => ("copy_4_bytes", "ca"),
        8 => ("copy_8_bytes", "ca"),
        _ => ("copy_16_bytes", "cg"),
    };
    Wrapper::void(name, "void* place, u64 source", &[1]).ptx(
        &format!("cp.async.{cache}.shared.global [%0], [%1], {bytes};"),
        &format!("{TO_SHARED}, \"l\"(source)"),
    )
}

fn bulk_copy(op: UnitOp) -> Wrapper {
    const COUNTED: &str = "global.mbarrier::complete_tx::bytes";
    let tile = format!("{TO_SHARED}, \"l\"(map), \"r\"(x), \"r\"(y), \"r\"(z)");
    match op {
        UnitOp::TensorLoad { multicast: false } => {
            let params = "void* place, u64 map, int x, int y, int z, u32 barrier";
            Wrapper::void("tensor_load", params, &[0, 1, 2, 3, 4]).ptx(
                &format!(
                    "cp.async.bulk.tensor.3d.\" SHARED_OWN \".{COUNTED} [%0], [%1, {{%2, %3, %4}}], [%5];"
                ),
                &format!("{tile}, \"r\"(barrier)"),
            )
        }
        UnitOp::TensorLoad { multicast: true } => {
            let params = "void* place, u64 map, int x, int y, int z, u32 barrier, u16 blocks";
            Wrapper::void("tensor_multicast", params, &[0, 1, 2, 3, 4, 5]).ptx(
                &format!(
                    "cp.async.bulk.tensor.3d.shared::cluster.{COUNTED}.multicast::cluster \
                     [%0], [%1, {{%2, %3, %4}}], [%5], %6;"
                ),
                &format!("{tile}, \"r\"(barrier), \"h\"(blocks)"),
            )
        }
        UnitOp::TensorStore => {
            let params = "void* place, u64 map, int x, int y, int z";
            Wrapper::void("tensor_store", params, &[0, 1, 2, 3]).ptx(
                "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%2, %3, %4}], [%0];",
                &tile,
            )
        }
        _ => {
            let counted = "\"r\"(barrier), \"r\"(bytes)";
            Wrapper::void(
                "copy_bulk",
                "void* place, u32 bytes, u32 barrier, u64 source",
                &[0, 1, 2],
            )
            .line("// The copy engine must see what threads did before.")
            .ptx("fence.proxy.async;", "")
            .ptx("mbarrier.expect_tx.shared.b64 [%0], %1;", counted)
            .ptx(
                &format!("cp.async.bulk.\" SHARED_OWN \".{COUNTED} [%2], [%3], %1, [%0];"),
                &format!("{counted}, {TO_SHARED}, \"l\"(source)"),
            )
        }
    }
}

fn barrier(call: &UnitCall) -> Wrapper {
    match call.op {
        UnitOp::BarrierInit => Wrapper::void("barrier_init", "u32 barrier, u32 count", &[0, 1])
            .ptx("mbarrier.init.shared.b64 [%0], %1;", "\"r\"(barrier), \"r\"(count)")
            .line("#if __CUDA_ARCH__ >= 900")
            .ptx("fence.proxy.async.shared::cta;", "")
            .line("#endif"),
        UnitOp::BarrierArrive if call.values[1].as_bits() == Some(0) => {
            Wrapper::void("barrier_arrive", "u32 barrier", &[0])
                .ptx("mbarrier.arrive.shared.b64 _, [%0];", "\"r\"(barrier)")
        }
        UnitOp::BarrierArrive => Wrapper::void("barrier_expect", "u32 barrier, u32 bytes", &[0, 1])
            .ptx(
                "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;",
                "\"r\"(barrier), \"r\"(bytes)",
            ),
        UnitOp::BarrierRelease => {
            Wrapper::void("barrier_release", "u32 barrier, u32 rank", &[0, 1]).ptx(
                "{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, %1; \
                 mbarrier.arrive.shared::cluster.b64 _, [at]; }",
                "\"r\"(barrier), \"r\"(rank)",
            )
        }
        _ => {
            let test = |how| {
                let test = format!(
                    "{{ .reg .pred p; mbarrier.{how}.parity.shared.b64 p, [%1], %2; \
                     selp.u32 %0, 1, 0, p; }}"
                );
                volatile(&test, "\"=r\"(ended)", "\"r\"(barrier), \"r\"(parity)")
            };
            let wrapper = Wrapper::void("barrier_test", "u32 barrier, u32 parity", &[0, 1]);
            Wrapper { result: "bool".to_owned(), ..wrapper }
                .line("u32 ended;")
                .line("#if __CUDA_ARCH__ >= 900")
                .line(test("try_wait"))
                .line("#else")
                .line(test("test_wait"))
                .line("#endif")
                .line("return ended;")
        }
    }
}
