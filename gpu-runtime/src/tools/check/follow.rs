//! Prints each source line that one thread executes, with the values that it assigns.

use std::sync::{Mutex, MutexGuard};

use crate::Dim3;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{Instruction, Observer, Watcher};
use crate::ir::{Kernel, Location, Stmt};
use crate::sync::lock;

/// The most steps that one launch prints.
const CAPACITY: usize = 10_000;

pub(super) struct Follower<'a> {
    kernel: &'a Kernel,
    target: (Dim3, Dim3),
    /// The linear block and thread, if the launch has them.
    linear: Option<(usize, usize)>,
    trace: Mutex<Trace>,
}

#[derive(Default)]
struct Trace {
    steps: Vec<(Location, String)>,
    dropped: u64,
}

fn linear(position: Dim3, extent: Dim3) -> Option<usize> {
    let inside = position.x < extent.x && position.y < extent.y && position.z < extent.z;
    inside.then(|| extent.linear(position))
}

impl<'a> Follower<'a> {
    pub fn new(kernel: &'a Kernel, launch: &Launch<'_>, target: (Dim3, Dim3)) -> Self {
        let linear = linear(target.0, launch.grid).zip(linear(target.1, launch.block));
        Self { kernel, target, linear, trace: Mutex::default() }
    }

    fn trace(&self) -> MutexGuard<'_, Trace> {
        lock(&self.trace)
    }

    /// Prints through `eprint!` on the calling thread, so that a test captures it.
    pub fn finish(self) {
        let (name, (block, thread)) = (self.kernel.name, self.target);
        if self.linear.is_none() {
            return eprintln!(
                "kernel `{name}` has no thread {thread} in a block {block} to follow"
            );
        }
        let Trace { steps, dropped } = &*self.trace();
        let position = |location: &Location| format!("{}:{}", location.file, location.line);
        let width = steps.iter().map(|(location, _)| position(location).len()).max().unwrap_or(0);
        let mut text = format!("following thread {thread} of block {block} in kernel `{name}`\n");
        for (location, values) in steps {
            let arrow = if values.is_empty() { "" } else { "  => " };
            text += &format!(
                "{:width$} | {}{arrow}{values}\n",
                position(location),
                location.text.trim()
            );
        }
        if *dropped > 0 {
            text += &format!("... and {dropped} more steps\n");
        }
        eprint!("{text}");
    }
}

impl Observer for Follower<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(self)
    }
}

impl Watcher for &Follower<'_> {
    fn start(&mut self, block: usize) -> bool {
        self.linear.is_some_and(|(followed, _)| followed == block)
    }

    fn execute(&mut self, instruction: &Instruction<'_>) {
        if let Some(Stmt::Step { message, values, .. }) = instruction.step.stmt()
            && let Some((_, thread)) = self.linear
            && thread / 32 == instruction.warp
            && instruction.lanes >> (thread % 32) & 1 == 1
        {
            let mut trace = self.trace();
            if trace.steps.len() == CAPACITY {
                trace.dropped += 1;
                return;
            }
            let values: Vec<_> =
                values.iter().map(|&value| instruction.value(value).at(thread % 32)).collect();
            let text = (self.kernel.message(*message).render)(&values);
            trace.steps.push((self.kernel.site(instruction.step.site).location, text));
        }
    }
}
