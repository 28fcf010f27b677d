//! The profiler: an observer of the interpreter that counts, estimates and advises.
//!
//! `observe` tallies each step, and traces a few blocks. `machine` makes a card's instructions of the
//! optimised kernel, and `replay` takes the traced blocks through them. `dram` and `leftovers` say what
//! gets past L2, and `timing` how long it all takes. `attribution` brings that back to the steps, and
//! `summary`, `advice` and `figures` make a [`Profile`] of it. `journal` and `output` keep and show
//! what a device has done. `docs/profiling.md` is the manual.

mod advice;
mod attribution;
mod counters;
mod data;
mod dram;
mod figures;
mod hardware;
mod journal;
mod leftovers;
mod machine;
mod observe;
mod output;
#[cfg(feature = "mpi")]
pub(crate) mod ranks;
mod replay;
mod session;
mod summary;
mod timeline;
mod timing;

use std::any::TypeId;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use counters::{Atomics, Branches, Counters, Flops, Instructions, Passes, Traffic};
pub use data::{Advice, Bound, Caches, Estimate, Line, Profile, Residency, Stall};
pub(crate) use journal::Activity;
#[cfg(feature = "mpi")]
pub(crate) use journal::{Journal, Meeting};
pub(crate) use leftovers::Leftovers;
pub(crate) use output::Destination;
pub(crate) use session::{Session, Ticket};
pub use timeline::{Category, Span, Timeline};
pub(crate) use timing::{Link, Transfer};

use crate::Dim3;
use crate::backend::cpu::{Argument, Launch};
use crate::backend::cuda;
use crate::backend::interpreter::{Observer, Program};
use crate::error::{Error, ErrorKind};
use crate::ir::{Kernel, Reach, Space, Stmt};
use crate::launch::{self, Inputs, Window};
use crate::model::{Occupancy, Properties};
use crate::sync::{lock, on_large_stack};
use figures::CardCode;
use machine::Machine;
use observe::sample::Patch;
use observe::{Counter, sample};

/// The steps that a sample may take, once its first blocks have shown how long a block is.
const SAMPLE_STEPS: u64 = 1 << 24;

/// More patches than this would not make a sample better.
const MOST_PATCHES: usize = 1024;

/// The same if the first blocks were all about as long.
const MOST_EVEN_PATCHES: usize = 64;

/// What the host knows of a launch that the engines do not.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub card: Properties,
    /// Tells the instances of a generic kernel apart.
    pub id: TypeId,
    /// The same, from one run of a program to the next.
    pub instance: &'static str,
    /// The kernel as it is lowered for a card.
    pub for_card: Arc<Kernel>,
    pub registers: usize,
    /// The registers that a thread would take if nothing limited them.
    pub wanted_registers: usize,
    pub shared_bytes: usize,
    pub occupancy: Occupancy,
    /// A large grid need not run whole.
    pub may_sample: bool,
    /// Those of the device.
    pub leftovers: Arc<Mutex<Leftovers>>,
}

impl Subject {
    /// The blocks that an SM holds at once.
    fn resident(&self) -> usize {
        self.occupancy.blocks_per_sm.max(1)
    }
}

/// Profiles a launch. `run` interprets it under an observer, and is called twice for a sample.
pub(crate) fn measure(
    kernel: &Arc<Kernel>,
    launch: &Launch<'_>,
    subject: &Subject,
    mut run: impl FnMut(&dyn Observer) -> Result<(), Error>,
) -> Result<Profile, Error> {
    let program = &Program::of(kernel);
    let mut arguments = launch.arguments.iter().map(duplicate).collect();
    let Launch { grid, block, dynamic_shared, .. } = *launch;
    let inputs = Inputs { grid, block, dynamic_shared, may_fold: true, arguments: &mut arguments };
    let variant = launch::settled(&subject.for_card, cuda::target(&subject.for_card), inputs)?;
    let machine = &*recursing(kernel, || Machine::of(&variant.kernel))?;

    let counter = |traced| Counter::new(program, &subject.for_card, machine, launch, traced);
    let (counter, patches) = observe(program, subject, grid, &counter, &mut run)?;
    let launch = &Launch { arguments: &arguments, delay: Default::default(), ..*launch };
    let code = CardCode(variant.kernel.clone());
    recursing(kernel, || {
        summary::summarise(subject, launch, program, machine, code, &counter, &patches)
    })
}

fn duplicate(argument: &Argument) -> Argument {
    match argument {
        Argument::Value(bytes) => Argument::Value(bytes.clone()),
        Argument::Buffer(window) => {
            Argument::Buffer(window.as_ref().map(|it| Window { memory: it.memory.clone(), ..*it }))
        }
    }
}

/// Does work that recurses as deep as a kernel nests.
fn recursing<T: Send>(kernel: &Kernel, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    on_large_stack("gpu-profiler", work).map_err(|why| {
        Error::new(ErrorKind::Internal, format!("cannot profile kernel `{}`", kernel.name))
            .note(why)
    })
}

/// Runs the grid, or else the patches that it gives. `counter` makes one that traces some blocks.
fn observe<'a>(
    program: &Program,
    subject: &Subject,
    grid: Dim3,
    counter: &dyn Fn(Vec<usize>) -> Counter<'a>,
    run: &mut dyn FnMut(&dyn Observer) -> Result<(), Error>,
) -> Result<(Counter<'a>, Vec<Patch>), Error> {
    let (traced, most) = (timing::traced_blocks(subject, grid.count()), sample::most_patches(grid));
    if !subject.may_sample || traced > most || blocks_cooperate(program) {
        let counter = counter(sample::blocks(grid, traced));
        run(&counter)?;
        return Ok((counter, Vec::new()));
    }

    let mut patches = sample::patches(grid, most.min(MOST_PATCHES));
    let (first, rest) = patches.split_at(traced.min(patches.len()));
    let blocks = |patches: &[Patch]| {
        patches.iter().flat_map(|patch| patch.blocks.iter().map(|block| block.0)).collect()
    };
    let mut counter = counter(first.iter().map(|it| it.blocks[0].0).collect());
    counter.chosen = (true, blocks(first));
    run(&counter)?;

    let (steps, done, longest) = {
        let record = lock(&counter.record);
        (record.steps.max(1), record.blocks, record.longest_block)
    };
    let affordable = (SAMPLE_STEPS as f64 / steps as f64).max(1.0);
    let even = longest as f64 * done as f64 <= 1.05 * steps as f64;
    // A sample of even blocks is as good as the whole grid, so that must be cheaper to be worth it.
    let whole = affordable * done as f64 / if even { 8.0 } else { 1.0 } >= grid.count() as f64;
    if whole && most <= MOST_PATCHES {
        counter.chosen.0 = false;
        patches.clear();
    } else {
        let wanted = if even { MOST_EVEN_PATCHES } else { MOST_PATCHES };
        let all = ((affordable * first.len() as f64) as usize).min(wanted);
        let more = all.saturating_sub(first.len()).min(rest.len());
        counter.chosen.1 = blocks(&rest[..more]);
        patches.truncate(first.len() + more);
    }
    run(&counter)?;
    Ok((counter, patches))
}

/// Whether what one block does may depend on others: it might wait for them, or do their work.
fn blocks_cooperate(program: &Program) -> bool {
    program.kernel.has_remote()
        || program.steps.iter().enumerate().any(|(pc, step)| {
            if step.reach().is_some_and(|reach| reach != Reach::Block) {
                return true;
            }
            let shared_with_others = matches!(
                program.region_at(pc).map(|region| &region.space),
                Some(Space::Global { writable: true, .. })
            );
            let may_race = match step.stmt() {
                Some(Stmt::Load { access, .. }) => access.allow_race,
                other => matches!(other, Some(Stmt::Atomic { .. })),
            };
            shared_with_others && may_race && step.writes().any(|dst| program.is_read(dst))
        })
}

/// A user's model of a card can make a time absurd, but not a sum of times overflow.
fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(1e9)).unwrap_or_default()
}
