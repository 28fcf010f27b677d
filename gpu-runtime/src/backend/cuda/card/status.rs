//! Reads the [record](gpu_codegen::cuda::status) that a launch has left.

use gpu_codegen::cuda::status::{
    BLOCK, CHECK, Check, Layout, MEETINGS_SHIFT, MESSAGE_HEADER, MESSAGES, PRINTED, THREAD,
};

use crate::Dim3;
use crate::error::Error;
use crate::ir::Kernel;
use crate::launch::{Fault, Output};

/// What a launch printed, and its fault.
pub(super) fn read(
    layout: &Layout,
    kernel: &Kernel,
    (grid, block): (Dim3, Dim3),
    fixed: &[u64],
    messages: &[u64],
) -> (Output, Result<(), Error>) {
    let output = Output::default();
    for words in messages.chunks_exact(MESSAGE_HEADER + layout.print_values()) {
        if let Some(print) = numbered(&layout.prints, words[0]) {
            let (block, thread) = (words[1] as usize, words[2] as usize);
            let values = &words[MESSAGE_HEADER..][..print.values];
            output.push(block, thread, print.message, values, print.to_stderr);
        }
    }
    output.count_dropped(fixed[PRINTED].saturating_sub(MESSAGES as u64));

    let Some(&Check { site, kind, message, values }) = numbered(&layout.checks, fixed[CHECK])
    else {
        return (output, Ok(()));
    };
    let (at, thread) = ((fixed[BLOCK] % (1 << MEETINGS_SHIFT)) as usize, fixed[THREAD] as usize);
    let values = fixed[layout.first_value()..][..values].to_vec();
    output.discard_after(at);
    let fault = Fault::Raised { site, thread, kind, message, values };
    (output, Err(fault.into_error(kernel, grid, block, at)))
}

fn numbered<T>(items: &[T], number: u64) -> Option<&T> {
    items.get((number as usize).checked_sub(1)?)
}
