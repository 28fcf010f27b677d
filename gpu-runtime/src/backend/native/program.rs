//! The compiler's stages, in order.

use super::codegen::{self, Constants};
use super::executable::Executable;
use super::frame::{Input, OVERHANG};
use super::plan::Plan;
use super::services::Service;
use super::{Target, copies, vectorize};
use crate::ir::{Kernel, Space};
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
    pub constants: Constants,
    pub services: Vec<Service>,
    /// The code holds their addresses.
    _tables: Vec<Vec<u8>>,
}

impl MachineCode {
    pub fn compile(kernel: &Kernel, target: Target) -> Result<Self, String> {
        on_large_stack("gpu-compiler", || Self::build(kernel, target))?
    }

    fn build(kernel: &Kernel, target: Target) -> Result<Self, String> {
        let plan = Plan::new(&copies::made_synchronous(kernel));
        let padded = |space: &Space| match space {
            Space::Table(bytes) => [&[0; OVERHANG], &bytes[..], &[0; OVERHANG]].concat(),
            _ => Vec::new(),
        };
        let tables: Vec<_> =
            plan.kernel.regions.iter().map(|region| padded(&region.space)).collect();
        let addresses: Vec<_> =
            tables.iter().map(|it| it.as_ptr().expose_provenance() + OVERHANG).collect();
        let vectorize::Vectorized { function, layout, inputs, arrays, services } =
            vectorize::vectorize(&plan, target, &addresses)?;
        let codegen::Assembled { code, constants, frame_bytes } =
            codegen::assemble(&function, target, layout)?;
        if frame_bytes > MOST_FRAME_BYTES {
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
        Ok(Self { executable, frame_bytes, inputs, arrays, constants, services, _tables: tables })
    }
}
