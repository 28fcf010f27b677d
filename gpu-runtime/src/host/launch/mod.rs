//! From a call to a launch: its checks, and its report.

mod arguments;
mod call;
mod cooperation;
mod estimate;
mod facts;
mod limits;
mod parameter;
mod queries;
mod report;
mod resources;

use std::cell::LazyCell;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

pub use arguments::Arguments;
pub use call::Call;
pub(super) use facts::facts;
pub use parameter::{Lend, OnHost, Parameter, Pointee};
pub use report::Report;
pub use resources::Resources;

use super::context::Context;
use super::device::Device;
use super::dispatch::{Request, Work};
use super::order::Label;
use super::stream::{Access, Operation};
use crate::Dim3;
use crate::error::Error;
use crate::launch::Geometry;
use crate::tools::profile::Subject;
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
    #[track_caller]
    pub fn launch(
        &self,
        grid: impl Into<Dim3>,
        block: impl Into<Dim3>,
        call: Call<'_>,
    ) -> Result<Report, Error> {
        self.launch_and_wait(grid.into(), block.into(), &call)
    }

    #[track_caller]
    fn launch_and_wait(&self, grid: Dim3, block: Dim3, call: &Call<'_>) -> Result<Report, Error> {
        let (context, caller) = (&self.context, Location::caller());
        let here = |error: Error| error.launched_at(caller);
        let (work, report) = prepare(context, grid, block, call, Purpose::Wait).map_err(here)?;
        let _claims = call.settle()?;
        let start = Instant::now();
        let ticket =
            context.run(work, context.kernel_activity(call.def.name, grid)).map_err(here)?;
        let (profile, time) = match &ticket {
            Some(ticket) => (ticket.profile.get().cloned(), ticket.duration.get().copied()),
            None => (None, None),
        };
        let measured_time = time.filter(|_| !self.is_simulated());
        Ok(Report { elapsed: start.elapsed(), profile, measured_time, ..report })
    }
}

/// Checks and compiles a launch for a stream.
pub(super) fn operation(
    context: &Context,
    label: Label,
    grid: Dim3,
    block: Dim3,
    call: &Call<'_>,
) -> Result<(Operation, Report), Error> {
    let (work, report) = prepare(context, grid, block, call, Purpose::Queue)?;
    let (kernel, checked) = (&facts(call.def, context.card_flavor)?.kernel, report.checked());
    let accesses = call.buffers().map(|(param, span, writes)| Access {
        span: span.clone(),
        writes,
        param: checked.then(|| call.parameter(kernel, param)).flatten(),
    });
    let label = Label { kernel: Some(call.def.name), ..label };
    let activity = context.kernel_activity(call.def.name, grid);
    Ok((Operation { label, activity, work, accesses: accesses.collect(), checked }, report))
}

/// Makes all checks but those that need the count of registers.
fn propose<'a>(
    context: &'a Context,
    grid: Dim3,
    block: Dim3,
    call: &Call<'_>,
) -> Result<Proposal<'a>, Error> {
    let (card, facts) = (&context.properties, facts(call.def, context.card_flavor)?);
    let resources = Resources::of(card, facts, call, Some(block.count()));
    let (opted_in, cooperation) = (call.large_shared, call.cooperation);
    let proposal =
        Proposal { card, facts, grid, block, resources, opted_in, cooperation, compiled: None };
    proposal.check_before_compiling()?;
    arguments::check(context, &facts.kernel, call)?;
    Ok(proposal)
}

/// On a real GPU the registers are those of the code for any launch, so that the verdict does not
/// depend on which variant a launch happens to get.
fn admit<'a>(
    context: &'a Context,
    grid: Dim3,
    block: Dim3,
    call: &Call<'_>,
) -> Result<Proposal<'a>, Error> {
    let mut proposal = propose(context, grid, block, call)?;
    proposal.compiled = context.backend.registers(&proposal.facts.kernel, block.count())?;
    proposal.resources = proposal.resources.compiled_as(proposal.compiled);
    proposal.check_with_registers()?;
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
    // A card's compiler makes any other launch fit, which saves compiling the general code too.
    let states_registers = call.def.options.code.registers.is_some();
    let may_not_fit = context.is_simulated() || call.cooperation.cooperative || states_registers;
    let check = if may_not_fit { admit } else { propose };
    let Proposal { card, facts, resources, compiled, .. } = check(context, grid, block, call)?;
    // A real card needs it only for the report, with the compiler's registers.
    let occupancy = LazyCell::new(|| resources.occupancy(card, block.count()));
    let arguments: SmallVec<[_; 8]> = call.arguments.iter().map(Given::for_backend).collect();
    let may_sample = purpose == Purpose::Estimate;
    let subject = (may_sample || context.recorder.is_some()).then(|| Subject {
        card: card.clone(),
        id: call.def.id,
        instance: call.def.instance,
        for_card: facts.kernel.clone(),
        registers: resources.registers,
        wanted_registers: facts.needs.registers.on(card.capability),
        shared_bytes: resources.shared(),
        occupancy: *occupancy,
        may_sample,
        leftovers: context.leftovers.clone(),
    });
    let (work, choice) = context.backend.prepare(&Request {
        def: call.def,
        kernel: &facts.kernel,
        capability: resources.capability,
        registers: compiled,
        shape: Geometry {
            grid,
            block,
            cluster: call.smallest_grid(),
            cooperative: call.cooperation.cooperative,
            dynamic_shared: call.shared_bytes,
        },
        arguments: &arguments,
        resident_blocks: &|| occupancy.blocks_per_sm.max(1) * card.multiprocessors,
        queued: purpose == Purpose::Queue,
        subject: subject.map(Arc::new),
    })?;
    let resources = resources.compiled_as(choice.registers);
    let occupancy =
        choice.registers.map_or_else(|| *occupancy, |_| resources.occupancy(card, block.count()));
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
