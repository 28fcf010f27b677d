//! Which bytes of its buffers a launch touches, for finding races between streams.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::Effect;
use super::budget::{Account, Charge, vec_bytes};
use crate::backend::cpu::{Argument, Launch};
use crate::backend::interpreter::{Instruction, Observer, Transfer, Watcher};
use crate::error::Error;
use crate::ir::{Kernel, SiteId, Space};
use crate::sync::{lock, unpoisoned};

/// All accesses of one kind to one parameter, except those that may race.
#[derive(Clone, Debug)]
pub(crate) struct Touched {
    pub param: usize,
    pub effect: Effect,
    /// The first of them in the kernel.
    pub site: SiteId,
    /// Bytes of the allocation: sorted, and with gaps between them.
    pub ranges: Vec<Range<usize>>,
}

struct Table {
    entries: BTreeMap<(usize, Effect), Touched>,
    charge: Charge,
}

impl Table {
    fn new(account: &Arc<Account>) -> Self {
        Self { entries: BTreeMap::new(), charge: Charge::new(account, 0) }
    }

    fn charge(&mut self) {
        self.charge.set(self.entries.values().map(|touched| vec_bytes(&touched.ranges)).sum());
    }

    fn add(
        &mut self,
        param: usize,
        effect: Effect,
        site: SiteId,
        new: impl IntoIterator<Item = Range<usize>>,
    ) {
        let touched = self.entries.entry((param, effect)).or_insert(Touched {
            param,
            effect,
            site,
            ranges: Vec::new(),
        });
        touched.site = touched.site.min(site);
        let ranges = &mut touched.ranges;
        for range in new {
            if ranges.last_mut().is_some_and(|last| absorb(last, &range)) {
                continue;
            }
            if ranges.len() == ranges.capacity() {
                merge(ranges);
                ranges.reserve(ranges.len().max(64));
            }
            ranges.push(range);
        }
    }
}

/// Extends a range by one that starts in it or at its end.
fn absorb(range: &mut Range<usize>, next: &Range<usize>) -> bool {
    let joins = (range.start..=range.end).contains(&next.start);
    if joins {
        range.end = range.end.max(next.end);
    }
    joins
}

fn merge(ranges: &mut Vec<Range<usize>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, range| absorb(range, next));
}

pub(super) struct Footprint<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    account: Arc<Account>,
    table: Mutex<Table>,
}

impl<'a> Footprint<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>, account: &Arc<Account>) -> Self {
        Self { kernel, launch, account: account.clone(), table: Table::new(account).into() }
    }

    pub fn finish(self) -> impl Iterator<Item = Touched> {
        let table = unpoisoned(self.table.into_inner());
        table.entries.into_values().map(|mut touched| {
            merge(&mut touched.ranges);
            touched.ranges.shrink_to_fit();
            touched
        })
    }
}

impl Observer for Footprint<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(Part { whole: self, table: Table::new(&self.account) })
    }
}

struct Part<'a> {
    whole: &'a Footprint<'a>,
    table: Table,
}

impl Watcher for Part<'_> {
    fn start(&mut self, _block: usize) -> bool {
        true
    }

    fn needs_every_step(&self, _warp: usize) -> bool {
        false
    }

    fn access(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        if let Space::Global { param, .. } = self.whole.kernel.region(transfer.region).space
            && let Argument::Buffer(Some(window)) = &self.whole.launch.arguments[param]
            && !instruction.step.stands_in
            && let Some((effect, _)) = instruction.step.stmt().and_then(Effect::of)
        {
            let ranges = transfer.ranges(instruction.lanes);
            let ranges = ranges.map(|range| window.offset + range.start..window.offset + range.end);
            self.table.add(param, effect, instruction.step.site, ranges);
        }
    }

    fn pause(&mut self, _finished: bool) -> Result<(), Error> {
        self.table.charge();
        self.whole.account.settle(self.whole.kernel.name, &self.whole.launch.delay)
    }
}

impl Drop for Part<'_> {
    fn drop(&mut self) {
        let mut whole = lock(&self.whole.table);
        for Touched { param, effect, site, ranges } in
            std::mem::take(&mut self.table.entries).into_values()
        {
            whole.add(param, effect, site, ranges);
        }
        whole.charge();
    }
}
