//! Does the [tasks](gpu_codegen::native::services) that generated code asks for.

use gpu_codegen::native::DIVERGENCE;
use gpu_codegen::native::frame::{self, Slot};
use gpu_codegen::native::services::{Computation, Raise, Suspect, Task};
use smallvec::SmallVec;

use super::frames::Frame;
use super::worker::Worker;
use crate::backend::cpu::{Launch, Stop, product};
use crate::error::Finding;
use crate::ir::{self, MatrixFormat, SiteId};
use crate::launch::{Fault, Scene, budget};

/// A fault, and when it would happen if warps ran one after the other, each as a whole.
pub(super) struct Raised {
    pub time: Vec<u64>,
    pub fault: Fault,
}

fn lanes_of(mask: u32) -> impl Iterator<Item = usize> {
    (0..32).filter(move |lane| mask >> lane & 1 == 1)
}

impl Worker<'_> {
    /// Gives whether the code has to return.
    pub fn serve(&mut self, service: usize) -> bool {
        let (service, frame) = (&self.run.program.needs.services[service], self.frame);
        let (lanes, first) =
            (frame.get(frame::LANES) as u32, frame.get(frame::FIRST_THREAD) as usize);
        let values = |lane| -> SmallVec<[u64; 4]> {
            service.operands.iter().map(|&place| frame.lane(place, lane)).collect()
        };
        let give = |result: &dyn Fn(usize, Slot) -> u64| {
            let place = service.result.expect("the task has a result");
            lanes_of(lanes).for_each(|lane| frame.set_lane(place, lane, result(lane, place)));
        };
        match &service.task {
            Task::Compute(computation) => give(&|lane, result| {
                let (ty, values) = (service.operands[0].ty, values(lane));
                let pair = (values[0], values[values.len() - 1]);
                let bits = match computation {
                    Computation::Unary(op) => op.meaning(ty, pair),
                    Computation::Binary(op) => op.meaning(ty, pair),
                    Computation::Cast => ir::cast(ty, result.ty, pair),
                };
                bits.unwrap_or(0)
            }),
            &Task::Multiply { format, sparse, area, slow } => {
                let routine = self.run.program.products.iter().find(|it| it.0 == format && !sparse);
                if routine.inspect(|(_, code)| code.call(frame)).is_none()
                    || frame.get(area.failed) != 0
                {
                    frame.set(slow, frame.get(slow) + 32);
                    multiply(frame, format, sparse, &service.operands);
                }
            }
            &Task::PartOfWarp(site) => {
                let finding = self.scene().part_of_warp(self.block(), site, first, lanes);
                return self.fail(first, finding);
            }
            &Task::SeveralTiles(site) => {
                let lane = lanes_of(lanes).find(|&lane| values(lane) != values(0)).unwrap_or(0);
                return self
                    .fail(first, self.scene().several_tiles(self.block(), site, first, lane));
            }
            &Task::Print { message, to_stderr } => {
                let faulted = self.raised.as_ref().map_or(u64::MAX, |raised| raised.time[0]);
                for lane in lanes_of(lanes).filter(|lane| (first + lane) as u64 / 32 <= faulted) {
                    self.run.launch.output.push(
                        self.block(),
                        first + lane,
                        message,
                        &values(lane),
                        to_stderr,
                    );
                }
            }
            Task::Raise(raise) => {
                let at_fault = |&lane: &usize| !raise.bounds || values(lane)[0] >= values(lane)[1];
                let lane = lanes_of(lanes).find(at_fault).unwrap_or(0);
                self.raise(raise, first + lane, values(lane).into_vec());
                return !raise.deferred;
            }
            Task::Poll(site, suspects) => {
                return self.poll(*site, suspects, first + lanes.trailing_zeros() as usize);
            }
        }
        false
    }

    fn scene(&self) -> Scene<'_> {
        let Launch { grid, block, .. } = *self.run.launch;
        Scene { kernel: self.run.written, grid, block }
    }

    /// For a whole warp, which starts at this thread. Gives that the code has to return.
    fn fail(&mut self, first: usize, finding: Finding) -> bool {
        let fault = Fault::Described(finding.into());
        self.raised.get_or_insert(Raised { time: vec![first as u64 / 32], fault });
        true
    }

    fn raise(&mut self, raise: &Raise, thread: usize, mut values: Vec<u64>) {
        let Raise { site, kind, message, .. } = *raise;
        let iterations = values.split_off(values.len() - raise.loops.len());
        let mut time = vec![thread as u64 / 32];
        time.extend(raise.loops.iter().zip(iterations).flat_map(|(&at, n)| [at.into(), n]));
        time.extend([raise.position.into(), thread as u64]);
        let fault = match message {
            DIVERGENCE => Fault::BarrierDivergence {
                site,
                waiting: values[0] as usize,
                absent: values[1] as usize,
            },
            _ => Fault::Raised { site, thread, kind, message, values },
        };
        if self.raised.as_ref().is_none_or(|earlier| time < earlier.time) {
            self.raised = Some(Raised { time, fault });
        }
        self.frame.set(frame::FAULTED, 1);
    }

    fn poll(&mut self, site: SiteId, suspects: &[Suspect], thread: usize) -> bool {
        self.count_finished(self.block());
        let verdict = self.run.queue.poll(self.block());
        let fault = match verdict {
            Ok(()) => self.overdue(suspects).map(|site| Fault::Endless { site, thread }),
            Err(Stop::Timeout(limit)) => Some(Fault::Timeout { site, thread, limit }),
            Err(Stop::Cancelled) => None,
        };
        let must_stop = verdict.is_err() || fault.is_some();
        if self.raised.is_none() {
            self.raised = fault.map(|fault| Raised { time: Vec::new(), fault });
        }
        // Only the warp that has faulted can still do so earlier.
        let past_fault =
            self.raised.as_ref().is_some_and(|it| it.time.first() < Some(&(thread as u64 / 32)));
        self.stopped = must_stop || past_fault;
        self.stopped
    }

    /// The one of these loops, if any, that has used up the default budget since it was entered.
    fn overdue(&mut self, suspects: &[Suspect]) -> Option<SiteId> {
        let budget = self.run.launch.limit.budget().filter(|_| !suspects.is_empty())?;
        let now = self.clock();
        self.entered_at.resize(self.entered_at.len().max(suspects.len()), now);
        for (suspect, entered_at) in suspects.iter().zip(&mut self.entered_at) {
            if self.frame.get(suspect.entered) != 0 {
                self.frame.set(suspect.entered, 0);
                *entered_at = now;
            }
        }
        // The launch's own values may yet show that a loop ends, but that takes time to find out.
        let finite = (now.saturating_sub(self.entered_at[0]) > budget)
            .then(|| self.run.queue.finite_loops())?;
        let spans = suspects.iter().zip(&self.entered_at);
        let spans = spans.filter(|(suspect, _)| !finite.contains(&suspect.label));
        budget::culprit(
            budget,
            spans.map(|(suspect, &entered_at)| (suspect.site, now.saturating_sub(entered_at))),
        )
    }
}

fn multiply(frame: Frame<'_>, format: MatrixFormat, sparse: bool, places: &[Slot]) {
    let (operands, results) = places.split_at(places.len() - 8);
    let lanes = |&place: &Slot| std::array::from_fn(|lane| frame.lane(place, lane));
    let sums = product::multiply(format, sparse, &operands.iter().map(lanes).collect::<Vec<_>>());
    for (&place, sums) in results.iter().zip(sums) {
        sums.into_iter().enumerate().for_each(|(lane, bits)| frame.set_lane(place, lane, bits));
    }
}
