//! Private copies of the buffers that a launch may write, as they were before it.
//!
//! Other streams and the host never see what an explored run writes. Both sides work page by page,
//! so that their cost follows what the kernel touches: the launch's own run saves a page before it
//! first writes there, and an explored run fetches one before it first uses it.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::meter::Meter;
use crate::backend::cpu::memory::Memory;
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Instruction, Interest, Observer, Program, Watcher, lanes_of};
use crate::ir::{AtomicOp, RegionId, Space, Stmt, UnitOp};
use crate::launch::Window;
use crate::sync::lock;

/// In bytes. A copy also keeps its window's offset within this many, which a kernel can tell.
const PAGE: usize = 256;

/// Saved pages share allocations of this many.
const PAGES_PER_SHELF: usize = 256;

/// What it costs to look for a page and to fetch it, and the bytes of a buffer for which the
/// checker's index costs 1.
const WORK_PER_LOOK: u64 = 30;
const WORK_PER_PAGE: u64 = 60;
const INDEXED_BYTES_PER_WORK: usize = 4096;

/// A parameter, and the number of a page in its window.
type Page = (usize, usize);

/// The writable buffers before a launch. It observes the launch's own run.
pub(super) struct Originals<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    /// For each parameter.
    buffers: Vec<Option<Original<'a>>>,
    most_pages: usize,
    /// `None` once there was no room for a page.
    saved: Mutex<Option<Saved>>,
}

struct Original<'a> {
    window: &'a Window<Memory>,
    bytes: usize,
    was_written: bool,
}

impl Original<'_> {
    fn page(&self, index: usize) -> Range<usize> {
        index * PAGE..self.bytes.min((index + 1) * PAGE)
    }
}

/// The pages that have been overwritten.
#[derive(Default)]
struct Saved {
    /// Where each is, counted over all shelves.
    slots: FxHashMap<Page, usize>,
    shelves: Vec<Memory>,
}

impl Saved {
    fn place(&self, slot: usize) -> (&Memory, usize) {
        (&self.shelves[slot / PAGES_PER_SHELF], slot % PAGES_PER_SHELF * PAGE)
    }

    /// `None` if there is no room for it.
    fn save(&mut self, page: Page, buffer: &Original<'_>, most_pages: usize) -> Option<()> {
        let slot = self.slots.len();
        let Entry::Vacant(entry) = self.slots.entry(page) else { return Some(()) };
        entry.insert(Some(slot).filter(|&slot| slot < most_pages)?);
        if slot.is_multiple_of(PAGES_PER_SHELF) {
            self.shelves.push(Memory::new(PAGES_PER_SHELF * PAGE, true)?);
        }
        let ((shelf, start), bytes) = (self.place(slot), buffer.page(page.1));
        shelf.copy_from(
            start,
            &buffer.window.memory,
            buffer.window.offset + bytes.start,
            bytes.len(),
        );
        Some(())
    }
}

impl<'a> Originals<'a> {
    /// With its copy, it takes at most half of the `budget`.
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, budget: usize) -> Self {
        let mut buffers = Vec::from_iter(launch.arguments.iter().map(|_| None));
        for region in &program.kernel.regions {
            let Space::Global { param, writable: true } = region.space else { continue };
            let Argument::Buffer(Some(window)) = &launch.arguments[param] else { continue };
            let bytes = window.len * region.element.size();
            let was_written = window.memory.written().is_complete();
            buffers[param] = Some(Original { window, bytes, was_written });
        }
        let saved = Some(Saved::default()).into();
        Self { program, launch, buffers, most_pages: budget / 4 / PAGE, saved }
    }

    /// If a step uses a writable buffer: its parameter, and whether the step writes.
    fn target(&self, at: &Instruction<'_>) -> Option<(usize, bool)> {
        let stmt = at.step.stmt()?;
        let region = self.program.kernel.region(stmt.access()?.address.region);
        let Space::Global { param, writable: true } = region.space else { return None };
        let writes = match stmt {
            Stmt::Atomic { op, .. } => *op != AtomicOp::Load,
            _ => matches!(stmt, Stmt::Store { .. }),
        };
        Some((param, writes))
    }
}

/// That of a watcher which must hear of each use of a writable buffer before it happens.
pub(super) fn interest_in_buffers(program: &Program, region: RegionId) -> Interest {
    match program.kernel.region(region).space {
        Space::Global { writable: true, .. } => Interest::Beforehand,
        _ => Interest::Nothing,
    }
}

/// Visits the pages of a buffer that a step is about to use, some of them more than once.
fn each_page(at: &Instruction<'_>, buffer: &Original<'_>, mut visit: impl FnMut(usize)) {
    let Some((stmt, access)) = at.step.stmt().and_then(|it| Some((it, it.access()?))) else {
        return;
    };
    let (offsets, size, mut last) = (at.offsets(access), at.step.ty.bytes(), usize::MAX);
    for lane in lanes_of(at.lanes) {
        let bytes = match stmt {
            Stmt::Load { dsts, .. } => dsts.len() * size,
            Stmt::Store { values, .. } => values.len() * size,
            Stmt::Unit(call) => {
                let value = |index: usize| at.value(call.values[index]).at(lane) as usize;
                match call.op {
                    UnitOp::Source { .. } => value(0),
                    UnitOp::Lease { .. } => value(0) + value(1).saturating_sub(1) * value(2),
                    _ => 0,
                }
            }
            _ => size,
        };
        let start = offsets[lane] as usize;
        for page in start / PAGE..start.saturating_add(bytes).min(buffer.bytes).div_ceil(PAGE) {
            if std::mem::replace(&mut last, page) != page {
                visit(page);
            }
        }
    }
}

impl Observer for Originals<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(self)
    }
}

impl Watcher for &Originals<'_> {
    fn start(&mut self, _block: usize) -> bool {
        true
    }

    fn needs_every_step(&self, _warp: usize) -> bool {
        false
    }

    fn interest(&self, region: RegionId) -> Interest {
        interest_in_buffers(self.program, region)
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        let Some((param, true)) = self.target(at) else { return };
        let Some(buffer) = &self.buffers[param] else { return };
        let mut saved = lock(&self.saved);
        each_page(at, buffer, |index| {
            saved.take_if(|saved| saved.save((param, index), buffer, self.most_pages).is_none());
        });
    }
}

/// What explored runs work on.
pub(super) struct Sandbox<'a> {
    originals: &'a Originals<'a>,
    saved: Saved,
    arguments: Vec<Argument>,
    pages: Mutex<Pages>,
}

#[derive(Default)]
struct Pages {
    /// Those that hold what they did before the launch, or what the present run has made of that.
    fetched: FxHashSet<Page>,
    written: FxHashSet<Page>,
}

impl<'a> Sandbox<'a> {
    /// `None` if memory was lacking for a copy.
    pub fn new(originals: &'a Originals<'a>) -> Option<Self> {
        let saved = lock(&originals.saved).take()?;
        let pairs = originals.launch.arguments.iter().zip(&originals.buffers);
        let arguments = pairs.map(|(argument, original)| {
            Some(match (argument, original) {
                (_, Some(Original { window, bytes, was_written })) => {
                    // With a byte to spare, it never counts as written whole unless the original does.
                    let offset = window.offset % PAGE;
                    let memory = Memory::new(offset + bytes + 1, *was_written)?.into();
                    Argument::Buffer(Some(Window { memory, offset, len: window.len }))
                }
                (Argument::Value(bytes), None) => Argument::Value(bytes.clone()),
                (Argument::Buffer(window), None) => Argument::Buffer(
                    window.as_ref().map(|it| Window { memory: Arc::clone(&it.memory), ..*it }),
                ),
            })
        });
        let arguments = arguments.collect::<Option<_>>()?;
        Some(Self { originals, saved, arguments, pages: Mutex::default() })
    }

    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// Undoes the last run. The next one must have the result as its first observer.
    pub fn start_run<'r>(&'r self, meter: &'r Meter<'r>) -> Fetcher<'r> {
        let Pages { fetched, written } = &mut *lock(&self.pages);
        for page in std::mem::take(written) {
            fetched.remove(&page);
        }
        let bytes: usize = self.originals.buffers.iter().flatten().map(|it| it.bytes).sum();
        meter.add((bytes / INDEXED_BYTES_PER_WORK) as u64);
        Fetcher { sandbox: self, meter }
    }

    fn fetch(&self, (param, index): Page, original: &Original<'_>) {
        let Argument::Buffer(Some(copy)) = &self.arguments[param] else { return };
        let bytes = original.page(index);
        let (source, start) = match self.saved.slots.get(&(param, index)) {
            Some(&slot) => self.saved.place(slot),
            None => (&*original.window.memory, original.window.offset + bytes.start),
        };
        copy.memory.copy_from(copy.offset + bytes.start, source, start, bytes.len());
    }
}

/// Brings the pages that one run uses into the sandbox.
#[derive(Clone, Copy)]
pub(super) struct Fetcher<'r> {
    sandbox: &'r Sandbox<'r>,
    meter: &'r Meter<'r>,
}

impl Observer for Fetcher<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(*self)
    }
}

impl Watcher for Fetcher<'_> {
    fn start(&mut self, _block: usize) -> bool {
        true
    }

    fn needs_every_step(&self, _warp: usize) -> bool {
        false
    }

    fn interest(&self, region: RegionId) -> Interest {
        interest_in_buffers(self.sandbox.originals.program, region)
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        let Self { sandbox, meter } = *self;
        let Some((param, writes)) = sandbox.originals.target(at) else { return };
        let Some(buffer) = &sandbox.originals.buffers[param] else { return };
        let Pages { fetched, written } = &mut *lock(&sandbox.pages);
        let mut work = 0;
        each_page(at, buffer, |index| {
            work += WORK_PER_LOOK;
            if writes && !written.insert((param, index)) {
                return;
            }
            if fetched.insert((param, index)) {
                sandbox.fetch((param, index), buffer);
                work += WORK_PER_PAGE;
            }
        });
        meter.add(work);
    }
}
