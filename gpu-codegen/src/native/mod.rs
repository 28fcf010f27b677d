//! Compiles a kernel to vector machine code. `docs/native-engine.md` describes the stages.

mod adapt;
mod codegen;
pub mod frame;
mod lir;
mod plan;
pub mod services;
pub mod slow;
mod target;
mod tensor;
mod vectorize;

pub use self::adapt::{adapt, positions};
use self::codegen::Assembled;
pub use self::codegen::Constants;
use self::frame::{Input, Layout, MOST_CLUSTER_FRAME_BYTES, OVERHANG};
pub use self::plan::DIVERGENCE;
use self::plan::Plan;
use self::services::{Service, Task};
use self::slow::Counter;
pub use self::target::{InstructionSet, Target};
use self::vectorize::{Vectorized, vectorize};
use crate::ir::{Kernel, MatrixFormat, Space};

/// Any offset in a frame then fits an instruction.
const MOST_FRAME_BYTES: usize = 1 << 29;

/// A kernel in machine code.
#[derive(Debug)]
pub struct Code {
    pub entry: Vec<u8>,
    /// The routines for dense products.
    pub products: Vec<(MatrixFormat, Vec<u8>)>,
    pub needs: Needs,
}

/// What code expects of its frame and of its caller. It must last as long as the code runs.
#[derive(Debug)]
pub struct Needs {
    pub frame_bytes: usize,
    /// How far the code may read around the frames.
    pub overhang: usize,
    pub inputs: Vec<Input>,
    /// The parameters that are indexed in the frame, and where each lies in it.
    pub arrays: Vec<(usize, usize)>,
    /// Those of the kernel and of each routine.
    pub constants: Vec<Constants>,
    pub services: Vec<Service>,
    pub counters: Vec<Counter>,
    /// Where the blocks of a team note their position.
    pub position: Option<usize>,
    /// The code holds their addresses.
    _tables: Vec<Vec<u8>>,
}

/// It recurses as deep as the kernel nests. The error says which limit the kernel is past.
pub fn compile(kernel: &Kernel, target: Target) -> Result<Code, String> {
    let plan = Plan::new(kernel);
    let padded = |space: &Space| match space {
        Space::Table(bytes) => [&[0; OVERHANG], &bytes[..], &[0; OVERHANG]].concat(),
        _ => Vec::new(),
    };
    let tables: Vec<_> = plan.kernel.regions.iter().map(|region| padded(&region.space)).collect();
    let addresses: Vec<_> =
        tables.iter().map(|it| it.as_ptr().expose_provenance() + OVERHANG).collect();
    let Vectorized { function, layout, inputs, arrays, services, counters, position, overhang } =
        vectorize(&plan, target, &addresses)?;
    let Assembled { code, constants, mut frame_bytes } =
        codegen::assemble(&function, target, layout)?;
    let (mut constants, mut products) = (vec![constants], Vec::new());
    for service in &services {
        if let Task::Multiply { format, sparse, area, .. } = service.task
            && tensor::has_routine(format, sparse)
            && products.iter().all(|&(known, _)| known != format)
        {
            let routine = tensor::routine(format, area, target.words());
            let assembled = codegen::assemble(&routine, target, Layout { size: frame_bytes })?;
            frame_bytes = assembled.frame_bytes;
            constants.push(assembled.constants);
            products.push((format, assembled.code));
        }
    }
    if frame_bytes > if kernel.has_remote() { MOST_CLUSTER_FRAME_BYTES } else { MOST_FRAME_BYTES } {
        return Err("a block needs too much local memory".to_owned());
    }
    let needs = Needs {
        frame_bytes,
        overhang,
        inputs,
        arrays,
        constants,
        services,
        counters,
        position,
        _tables: tables,
    };
    Ok(Code { entry: code, products, needs })
}
