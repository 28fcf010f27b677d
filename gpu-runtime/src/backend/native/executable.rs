//! Runs generated code.
//!
//! # Why this is sound
//!
//! `docs/native-engine.md` has the argument that generated code touches only its frame, its tables
//! and the launch's buffers. What is left for this module: the code is mapped only for an
//! instruction set that this CPU has, outlives each call through the borrow, and
//! keeps to the calling convention named here.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use gpu_codegen::native::{InstructionSet, frame};

use super::frames::Frame;
use super::pages::Pages;
use super::worker::Worker;

macro_rules! convention {
    ($abi:literal) => {
        type Entry = unsafe extern $abi fn(frame: *mut u8);

        /// What generated code calls. Gives whether it has to return.
        unsafe extern $abi fn serve(worker: *mut Worker<'_>, service: u32) -> bool {
            // SAFETY: `Executable::run` put this pointer in the frame, from an exclusive borrow
            // that it does not use until the code returns.
            unsafe { &mut *worker }.serve(service as usize)
        }
    };
}

#[cfg(target_arch = "x86_64")]
convention!("sysv64");
#[cfg(not(target_arch = "x86_64"))]
convention!("C");

#[derive(Debug)]
pub(super) struct Executable(Pages);

impl Executable {
    pub fn new(code: &[u8], set: InstructionSet) -> Result<Self, String> {
        if !InstructionSet::available().contains(&set) {
            return Err(format!("this CPU lacks {set:?}"));
        }
        let pages = Pages::new(code);
        pages.map(Self).map_err(|error| format!("the system refuses executable memory: {error}"))
    }

    /// Runs the blocks that the worker's frame names. The worker must be one for this code.
    pub fn run(&self, worker: &mut Worker<'_>) {
        let cells = worker.frame.0;
        cells[frame::SERVE / 8].store(serve as *const () as u64, Relaxed);
        let context = std::ptr::from_mut(worker).expose_provenance();
        cells[frame::CONTEXT / 8].store(context as u64, Relaxed);
        self.call(Frame(cells));
    }

    /// Runs a routine, which calls no service. The frame must be one for this code.
    pub fn call(&self, Frame(cells): Frame<'_>) {
        // SAFETY: the pages start with a function of this type.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(self.0.start()) };
        // SAFETY: see the module's comment. The frame is atomics, so it may be written through a
        // shared reference.
        unsafe { entry(cells.as_ptr().cast_mut().cast()) }
    }
}
