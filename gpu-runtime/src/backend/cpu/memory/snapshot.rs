//! What a launch may write, as it was before the launch.

use super::Memory;
use crate::backend::cpu::Argument;
use crate::ir::{Kernel, Space};

/// Copies of whole windows, with the record of which bytes were written.
#[derive(Debug)]
pub(crate) struct Snapshot<'a> {
    /// Each allocation, the window's offset in it, and the copy.
    windows: Vec<(&'a Memory, usize, Memory)>,
}

impl<'a> Snapshot<'a> {
    /// `None` if the host lacks the memory.
    pub fn take(kernel: &Kernel, arguments: &'a [Argument]) -> Option<Self> {
        let mut windows = Vec::new();
        for region in &kernel.regions {
            let Space::Global { param, writable: true } = region.space else { continue };
            let Argument::Buffer(Some(window)) = &arguments[param] else { continue };
            let copy = Memory::new(window.len * region.element.size(), true)?;
            copy.copy_from(0, &window.memory, window.offset, copy.len());
            windows.push((&*window.memory, window.offset, copy));
        }
        Some(Self { windows })
    }

    pub fn restore(&self) {
        for (memory, offset, copy) in &self.windows {
            memory.copy_from(*offset, copy, 0, copy.len());
        }
    }
}
