//! Private copies of the buffers that a launch may write, as they were before it.
//!
//! Other streams and the host never see what an explored run writes. Both sides work page by page,
//! so that their cost follows what the kernel touches: the launch's own run saves a page before it
//! first writes there, and an explored run fetches one before it first uses it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use crate::backend::cpu::memory::Memory;
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Instruction, Observer, Program, Watcher, lanes_of};
use crate::ir::{AtomicOp, Space, Stmt, UnitOp};
use crate::launch::Window;
use crate::sync::lock;

const PAGE: usize = 4096;

/// A copy keeps its window's offset within this many bytes, which a kernel can tell.
const ALIGNMENT: usize = 256;

/// The bytes that can be copied in the time of one addition.
const BYTES_PER_WORK: usize = 32;

/// The writable buffers before a launch. It observes the launch's own run.
pub(super) struct Originals<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    /// For each parameter.
    buffers: Vec<Option<Original<'a>>>,
    /// The bytes that may still be saved.
    room: AtomicUsize,
    is_lost: AtomicBool,
}

struct Original<'a> {
    window: &'a Window<Memory>,
    bytes: usize,
    was_written: bool,
    /// The pages that have been overwritten since.
    saved: Box<[OnceLock<Option<Box<Memory>>>]>,
}

impl Original<'_> {
    fn page(&self, index: usize) -> Range<usize> {
        index * PAGE..self.bytes.min((index + 1) * PAGE)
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
            let saved = (0..bytes.div_ceil(PAGE)).map(|_| OnceLock::new()).collect();
            let was_written = window.memory.written().is_complete();
            buffers[param] = Some(Original { window, bytes, was_written, saved });
        }
        Self { program, launch, buffers, room: (budget / 4).into(), is_lost: false.into() }
    }

    fn save(&self, buffer: &Original<'_>, index: usize) {
        buffer.saved[index].get_or_init(|| {
            let page = buffer.page(index);
            let has_room =
                self.room.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(page.len()));
            let copy = has_room.ok().and_then(|_| Memory::new(page.len(), true));
            match &copy {
                Some(copy) => copy.copy_from(
                    0,
                    &buffer.window.memory,
                    buffer.window.offset + page.start,
                    page.len(),
                ),
                None => self.is_lost.store(true, Relaxed),
            }
            copy.map(Box::new)
        });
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

    fn execute(&mut self, at: &Instruction<'_>) {
        if let Some((param, true)) = self.target(at)
            && let Some(buffer) = &self.buffers[param]
        {
            each_page(at, buffer, |page| self.save(buffer, page));
        }
    }
}

/// What explored runs work on. It observes them, before any other observer.
pub(super) struct Sandbox<'a> {
    originals: &'a Originals<'a>,
    arguments: Vec<Argument>,
    pages: Mutex<Pages>,
}

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Absent,
    Fetched,
    Written,
}

struct Pages {
    /// For each parameter.
    all: Vec<Vec<Page>>,
    /// The parameter and the index of those that are written.
    written: Vec<(usize, usize)>,
    /// The bytes that were copied since the last reset.
    copied: usize,
}

impl<'a> Sandbox<'a> {
    /// `None` if memory was lacking for a copy.
    pub fn new(originals: &'a Originals<'a>) -> Option<Self> {
        if originals.is_lost.load(Relaxed) {
            return None;
        }
        let pairs = originals.launch.arguments.iter().zip(&originals.buffers);
        let arguments = pairs.map(|(argument, original)| {
            Some(match (argument, original) {
                (_, Some(Original { window, bytes, was_written, .. })) => {
                    let offset = window.offset % ALIGNMENT;
                    let memory = Memory::new(offset + bytes, *was_written)?.into();
                    Argument::Buffer(Some(Window { memory, offset, len: window.len }))
                }
                (Argument::Value(bytes), None) => Argument::Value(bytes.clone()),
                (Argument::Buffer(window), None) => Argument::Buffer(
                    window.as_ref().map(|it| Window { memory: Arc::clone(&it.memory), ..*it }),
                ),
            })
        });
        let absent = |buffer: &Option<Original<'_>>| {
            vec![Page::Absent; buffer.as_ref().map_or(0, |it| it.saved.len())]
        };
        let all = originals.buffers.iter().map(absent).collect();
        let pages = Pages { all, written: Vec::new(), copied: 0 }.into();
        Some(Self { originals, arguments: arguments.collect::<Option<_>>()?, pages })
    }

    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// Gives the bytes that it has copied.
    fn fetch(&self, param: usize, index: usize) -> usize {
        let (Some(original), Argument::Buffer(Some(copy))) =
            (&self.originals.buffers[param], &self.arguments[param])
        else {
            return 0;
        };
        let page = original.page(index);
        let (source, start) = match original.saved[index].get().and_then(Option::as_deref) {
            Some(saved) => (saved, 0),
            None => (&*original.window.memory, original.window.offset + page.start),
        };
        copy.memory.copy_from(copy.offset + page.start, source, start, page.len());
        page.len()
    }

    /// Undoes a run. Gives the work that the copies have cost, before and now.
    pub fn reset(&self) -> u64 {
        let Pages { all, written, copied } = &mut *lock(&self.pages);
        for (param, index) in written.drain(..) {
            *copied += self.fetch(param, index);
            all[param][index] = Page::Fetched;
        }
        (std::mem::take(copied) / BYTES_PER_WORK) as u64
    }
}

impl Observer for Sandbox<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(self)
    }
}

impl Watcher for &Sandbox<'_> {
    fn start(&mut self, _block: usize) -> bool {
        true
    }

    fn execute(&mut self, at: &Instruction<'_>) {
        let Some((param, writes)) = self.originals.target(at) else { return };
        let Some(buffer) = &self.originals.buffers[param] else { return };
        let Pages { all, written, copied } = &mut *lock(&self.pages);
        each_page(at, buffer, |index| {
            let page = &mut all[param][index];
            if *page == Page::Absent {
                *copied += self.fetch(param, index);
                *page = Page::Fetched;
            }
            if writes && *page == Page::Fetched {
                written.push((param, index));
                *page = Page::Written;
            }
        });
    }
}
