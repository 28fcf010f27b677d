//! From a call to a launch: its checks, and its report.

mod arguments;
mod call;
mod estimate;
mod facts;
mod limits;
mod queries;
mod report;
mod resources;
mod teams;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use arguments::Arg;
pub use call::Call;
pub(super) use facts::facts;
pub use report::Report;
pub use resources::Resources;

use super::backend::{Request, Shape, Work};
use super::context::Context;
use super::device::Device;
use crate::Dim3;
use crate::error::Error;
use crate::profile::Subject;
use arguments::Given;
use limits::Proposal;

/// What a launch is prepared for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The host waits for it.
    Wait,
    /// It goes on a stream.
    Queue,
    /// A sample of its blocks is to give a profile.
    Estimate,
}

impl Device {
    /// Runs a kernel on a grid of blocks, and waits for it to end.
    ///
    /// `grid` and `block` are each a `usize`, or a tuple of two or three. The launch follows any
    /// queued work that writes one of its buffers, or uses one that it writes.
    ///
    /// # Errors
    ///
    /// What [`Self::validate`] refuses, a fault of that queued work, a fault inside the kernel, or
    /// what the checks found. The device works afterwards, and the buffers that the kernel could
    /// write hold unspecified but valid values.
    pub fn launch(
        &self,
        grid: impl Into<Dim3>,
        block: impl Into<Dim3>,
        call: Call<'_>,
    ) -> Result<Report, Error> {
        self.launch_and_wait(grid.into(), block.into(), &call)
    }

    fn launch_and_wait(&self, grid: Dim3, block: Dim3, call: &Call<'_>) -> Result<Report, Error> {
        let (work, report) = prepare(&self.context, grid, block, call, Purpose::Wait)?;
        call.buffers().try_for_each(|(_, span, writes)| span.settle(writes))?;
        let start = Instant::now();
        let activity = || self.context.kernel_activity(call.def.name, grid);
        let ticket = self.context.run_timed(work, activity)?;
        let (profile, time) = match &ticket {
            Some(ticket) => (ticket.profile.get().cloned(), ticket.duration.get().copied()),
            None => (None, None),
        };
        let measured_time = time.filter(|_| !self.is_simulated());
        Ok(Report { elapsed: start.elapsed(), profile, measured_time, ..report })
    }
}

fn admit<'a>(
    context: &'a Context,
    grid: Dim3,
    block: Dim3,
    call: &Call<'_>,
) -> Result<Proposal<'a>, Error> {
    let (card, facts) = (&context.properties, facts(call.def)?);
    let resources = Resources::of(card, facts, call, Some(block.count()));
    let (opted_in, teams) = (call.large_shared, call.teams);
    let mut proposal =
        Proposal { card, facts, grid, block, resources, opted_in, teams, function: None };
    proposal.check_before_compiling()?;
    proposal.function = context.backend.compile(&facts.kernel, block.count())?;
    proposal.resources = resources.compiled_as(proposal.function.as_deref());
    proposal.check_with_registers()?;
    arguments::check(context, &facts.kernel, call)?;
    Ok(proposal)
}

/// Checks a launch and compiles its kernel.
pub(super) fn prepare(
    context: &Context,
    grid: Dim3,
    block: Dim3,
    call: &Call<'_>,
    purpose: Purpose,
) -> Result<(Work, Report), Error> {
    let Proposal { card, facts, resources, function, .. } = admit(context, grid, block, call)?;
    let occupancy = resources.occupancy(card, block.count());
    let arguments: Vec<_> = call.arguments.iter().map(Given::for_backend).collect();
    let may_sample = purpose == Purpose::Estimate;
    let subject = (may_sample || context.recorder.is_some()).then(|| Subject {
        card: card.clone(),
        id: call.def.id,
        for_card: facts.kernel.clone(),
        registers: resources.registers,
        wanted_registers: facts.needs.registers.on(card.capability),
        shared_bytes: resources.shared(),
        local_bytes: resources.local,
        occupancy,
        may_sample,
    });
    let (work, choice) = context.backend.prepare(&Request {
        def: call.def,
        kernel: &facts.kernel,
        function,
        shape: Shape {
            grid,
            block,
            cluster: call.smallest_grid(),
            cooperative: call.teams.cooperative,
            dynamic_shared: call.shared_bytes,
        },
        arguments: &arguments,
        resident_blocks: occupancy.blocks_per_sm.max(1) * card.multiprocessors,
        queued: purpose == Purpose::Queue,
        subject: subject.map(Arc::new),
    })?;
    let (kernel, elapsed) = (call.def.name, Duration::ZERO);
    let (profile, measured_time) = (None, None);
    Ok((
        work,
        Report {
            kernel,
            grid,
            block,
            choice,
            resources,
            occupancy,
            elapsed,
            profile,
            measured_time,
        },
    ))
}
