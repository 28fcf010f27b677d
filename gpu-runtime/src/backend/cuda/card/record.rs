//! The memory in which launches leave their [status](gpu_codegen::cuda::status).
//!
//! A card keeps a stock of clean records. Each points to flags in the host's memory, so the host
//! reads a record only if its launch has failed or printed.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use gpu_codegen::cuda::status::{ENDING, FLAGS, GRID_BARRIER, Layout, REPORTED, STOP};

use super::driver::{Queue, Side, Steps};
use super::{Allocation, Function, Gpu};
use crate::backend::cuda::Place;
use crate::error::Error;
use crate::launch::{Geometry, Output};
use crate::sync::lock;

const SLOT_WORDS: usize = 64;
const FLAG_WORDS: usize = 2;
/// How many slots are made at a time.
const BATCH: usize = 1024;

/// Room for a record without messages, and its flags.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    /// The records of its batch, and their flags.
    batch: Arc<[Arc<Allocation>; 2]>,
    index: usize,
}

impl Slot {
    fn place(&self) -> Place {
        Place { memory: self.batch[0].clone(), offset: self.index * SLOT_WORDS * 8 }
    }

    fn flag(&self, flag: usize) -> &AtomicU64 {
        &self.batch[1].flags()[self.index * FLAG_WORDS + flag]
    }

    fn clean_words(&self) -> [u64; SLOT_WORDS] {
        let mut words = [0; SLOT_WORDS];
        words[FLAGS] = self.flag(0).as_ptr().addr() as u64;
        words
    }
}

/// That of one launch, or of one node in every replay of a graph.
#[derive(Debug)]
pub(super) struct Record {
    gpu: Gpu,
    pub function: Arc<Function>,
    pub shape: Geometry,
    slot: Slot,
    /// Takes the slot's place if that is too small.
    large: Option<Arc<Allocation>>,
}

impl Function {
    /// Whether launches can report into one record without wiping each other's reports.
    pub fn fits_a_graph(&self) -> bool {
        self.layout.words() <= SLOT_WORDS
    }
}

impl Gpu {
    pub(super) fn stock_slots(self) -> Result<(), Error> {
        let context = self.0.context;
        let records = context.allocate(BATCH * SLOT_WORDS * 8, Side::Card)?;
        let mut flags = context.allocate(BATCH * FLAG_WORDS * 8, Side::Host)?;
        flags.bytes().fill(0);
        let batch = Arc::new([records, flags].map(Arc::new));
        let slots: Vec<_> = (0..BATCH).map(|index| Slot { batch: batch.clone(), index }).collect();
        let words: Vec<_> = slots.iter().flat_map(Slot::clean_words).collect();
        Queue::new(context)?.write(&batch[0], 0, bytemuck::cast_slice(&words))?;
        lock(&self.0.slots).extend(slots);
        Ok(())
    }
}

impl Record {
    /// `None` for a kernel that has nothing to report.
    pub fn new(
        gpu: Gpu,
        function: &Arc<Function>,
        shape: Geometry,
    ) -> Result<Option<Arc<Self>>, Error> {
        if function.layout.is_empty() {
            return Ok(None);
        }
        let allocate = || gpu.0.context.allocate(function.layout.words() * 8, Side::Card);
        let large = (!function.fits_a_graph()).then(allocate).transpose()?.map(Arc::new);
        loop {
            if let Some(slot) = lock(&gpu.0.slots).pop() {
                return Ok(Some(Arc::new(Self {
                    gpu,
                    function: function.clone(),
                    shape,
                    slot,
                    large,
                })));
            }
            gpu.stock_slots()?;
        }
    }

    fn place(&self) -> Place {
        match &self.large {
            Some(memory) => Place { memory: memory.clone(), offset: 0 },
            None => self.slot.place(),
        }
    }

    /// Adds the steps that make it ready for a launch, and gives its address.
    pub fn prepare(self: &Arc<Self>, steps: &mut Steps) -> Result<u64, Error> {
        let (layout, place) = (&self.function.layout, self.place());
        if self.large.is_some() {
            steps.copy(&place, &self.slot.place(), GRID_BARRIER * 8)?;
        }
        if layout.has_grid_barrier {
            steps.set(&place.moved(GRID_BARRIER * 8), [0; 4], 8)?;
        }
        steps.keep(self.clone());
        steps.hold(&place.memory, place.offset, layout.words() * 8)
    }

    /// Adds the step that keeps an earlier replay's fault from ending this one's waits.
    pub fn reopen(&self, steps: &mut Steps) -> Result<(), Error> {
        if !self.function.layout.polls {
            return Ok(());
        }
        steps.set(&self.place().moved(ENDING.start * 8), [0; 4], ENDING.len() * 8)
    }

    /// Asks the threads that wait to give up.
    pub fn stop(&self) {
        self.slot.flag(STOP).store(1, SeqCst);
        self.slot.flag(REPORTED).store(1, SeqCst);
    }

    pub fn has_news(&self) -> bool {
        self.slot.flag(REPORTED).load(SeqCst) != 0
    }

    /// What was printed, and the fault. It leaves the record clean, so no launch may be using it.
    pub fn take(&self) -> Result<(Output, Result<(), Error>), Error> {
        let Function { kernel, layout, .. } = &*self.function;
        let (mut queue, place) = (Queue::new(self.gpu.0.context)?, self.place());
        let mut read = |first: usize, len| {
            let mut words = vec![0_u64; len];
            let bytes = bytemuck::cast_slice_mut(&mut words);
            queue.read(&place.memory, place.offset + first * 8, bytes).map(|()| words)
        };
        let fixed = read(0, layout.fixed_words())?;
        let messages = read(fixed.len(), Layout::kept_messages(&fixed) * layout.message_words())?;
        let Place { memory, offset } = self.slot.place();
        queue.write(&memory, offset, bytemuck::cast_slice(&self.slot.clean_words()))?;
        self.slot.flag(STOP).store(0, SeqCst);
        self.slot.flag(REPORTED).store(0, SeqCst);
        Ok(super::status::read(
            layout,
            kernel,
            (self.shape.grid, self.shape.block),
            &fixed,
            &messages,
        ))
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if !self.has_news() {
            lock(&self.gpu.0.slots).push(self.slot.clone());
        }
    }
}
