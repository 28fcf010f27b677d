//! The compiler's stages, in order.

use super::codegen::{self, Assembled, Constants};
use super::executable::Executable;
use super::frame::{Frames, Input, Layout, MOST_CLUSTER_FRAME_BYTES, OVERHANG};
use super::plan::Plan;
use super::services::{Service, Task};
use super::slow::Counter;
use super::vectorize::{Vectorized, vectorize};
use super::{Target, tensor};
use crate::ir::{Kernel, MatrixFormat, Space};
use crate::sync::on_large_stack;

/// Any offset in a frame then fits an instruction.
const MOST_FRAME_BYTES: usize = 1 << 29;

/// A kernel in machine code, and what that expects of its frame.
#[derive(Debug)]
pub(super) struct MachineCode {
    pub executable: Executable,
    pub frame_bytes: usize,
    pub inputs: Vec<Input>,
    /// The parameters that are indexed in the frame, and where each lies in it.
    pub arrays: Vec<(usize, usize)>,
    /// Those of the kernel and of each routine.
    pub constants: Vec<Constants>,
    pub services: Vec<Service>,
    /// The routines for dense products.
    pub products: Vec<(MatrixFormat, Executable)>,
    pub counters: Vec<Counter>,
    /// Where the blocks of a team note their position.
    pub position: Option<usize>,
    overhang: usize,
    /// The code holds their addresses.
    _tables: Vec<Vec<u8>>,
}

impl MachineCode {
    pub fn compile(kernel: &Kernel, target: Target) -> Result<Self, String> {
        on_large_stack("gpu-compiler", || Self::build(kernel, target))?
    }

    /// `None` if the host lacks the memory.
    pub fn frames(&self, dynamic_shared: usize, count: usize) -> Option<Frames> {
        let bytes = dynamic_shared.checked_add(self.frame_bytes + 2 * OVERHANG)?;
        Frames::new(bytes, count, self.overhang)
    }

    fn build(kernel: &Kernel, target: Target) -> Result<Self, String> {
        let plan = Plan::new(kernel);
        let padded = |space: &Space| match space {
            Space::Table(bytes) => [&[0; OVERHANG], &bytes[..], &[0; OVERHANG]].concat(),
            _ => Vec::new(),
        };
        let tables: Vec<_> =
            plan.kernel.regions.iter().map(|region| padded(&region.space)).collect();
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
                products.push((format, Executable::new(&assembled.code, target.set)?));
            }
        }
        if frame_bytes
            > if kernel.has_remote() { MOST_CLUSTER_FRAME_BYTES } else { MOST_FRAME_BYTES }
        {
            return Err("a block needs too much local memory".to_owned());
        }
        if let Some(folder) = std::env::var_os("GPU_DUMP_CODE") {
            // A maintainer's aid, which must not fail a launch.
            let _ = std::fs::write(
                std::path::Path::new(&folder).join(format!("{}.bin", kernel.name)),
                &code,
            );
        }
        let executable = Executable::new(&code, target.set)?;
        Ok(Self {
            executable,
            frame_bytes,
            inputs,
            arrays,
            constants,
            services,
            products,
            counters,
            position,
            overhang,
            _tables: tables,
        })
    }
}
