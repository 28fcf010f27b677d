//! Machine code that is ready to run.

use gpu_codegen::native::frame::OVERHANG;
use gpu_codegen::native::{Code, Needs, Target, compile};

use super::executable::Executable;
use super::frames::Frames;
use crate::ir::{Kernel, MatrixFormat};
use crate::sync::on_large_stack;

#[derive(Debug)]
pub(super) struct MachineCode {
    pub executable: Executable,
    /// The routines for dense products.
    pub products: Vec<(MatrixFormat, Executable)>,
    pub needs: Needs,
}

impl MachineCode {
    pub fn compile(kernel: &Kernel, target: Target) -> Result<Self, String> {
        let Code { entry, products, needs } =
            on_large_stack("gpu-compiler", || compile(kernel, target))??;
        if let Some(folder) = std::env::var_os("GPU_DUMP_CODE") {
            // A maintainer's aid, which must not fail a launch.
            let _ = std::fs::write(
                std::path::Path::new(&folder).join(format!("{}.bin", kernel.name)),
                &entry,
            );
        }
        let products = products
            .iter()
            .map(|(format, code)| Ok((*format, Executable::new(code, target.set)?)))
            .collect::<Result<_, String>>()?;
        Ok(Self { executable: Executable::new(&entry, target.set)?, products, needs })
    }

    /// `None` if the host lacks the memory.
    pub fn frames(&self, dynamic_shared: usize, count: usize) -> Option<Frames> {
        let bytes = dynamic_shared.checked_add(self.needs.frame_bytes + 2 * OVERHANG)?;
        Frames::new(bytes, count, self.needs.overhang)
    }
}
