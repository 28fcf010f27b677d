//! Runs a graph: as a CUDA graph, or node by node on a stream for each branch.
//!
//! The simulator takes the second way, so each replay is checked and profiled as any other work.
//! So does a card where each launch needs the host's attention: to time it, or for what it prints.

use std::panic::Location;
use std::sync::{Arc, Mutex};

use super::graph::Node;
use super::{Access, Action, Event, Graph, Request, Stream};
use crate::backend::cuda;
use crate::error::Error;
use crate::host::context::Context;
use crate::host::device::Device;
use crate::host::dispatch::Work;
use crate::host::monitor::Counts;
use crate::host::order::{self, Label, Point};
use crate::sync::lock;

/// What a graph keeps from one replay to the next.
#[derive(Default)]
pub(super) struct Replays {
    graph: cuda::Graph,
    /// Made for the first replay after a change. The inner `None` means node by node.
    on_card: Option<Option<OnCard>>,
    /// The end of the last one, which the next follows.
    last: Option<Point>,
    /// Keeps the device's alive.
    idle: Option<Arc<IdleStreams>>,
}

/// For [`Device::replay`] node by node. A stream keeps its device alive, so the graphs own these.
#[derive(Debug, Default)]
pub(in crate::host) struct IdleStreams(Mutex<Vec<Stream>>);

impl Context {
    fn idle_streams(&self) -> Arc<IdleStreams> {
        let mut known = lock(&self.idle_streams);
        let idle = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&idle);
        idle
    }
}

/// A whole graph as one piece of work.
struct OnCard {
    work: Work,
    labels: Arc<[Label]>,
    accesses: Vec<Access>,
    counts: Counts,
}

impl Replays {
    pub fn forget_nodes(&mut self) {
        self.on_card = None;
    }

    fn on_card(&mut self, context: &Context, nodes: &[Node]) -> Option<&OnCard> {
        let is_possible =
            !context.is_simulated() && context.recorder.is_none() && !nodes.is_empty();
        let make = || is_possible.then(|| OnCard::new(&self.graph, nodes))?;
        self.on_card.get_or_insert_with(make).as_ref()
    }
}

impl OnCard {
    fn new(graph: &cuda::Graph, nodes: &[Node]) -> Option<Self> {
        let command = |node: &Node| {
            Some(cuda::Node {
                command: node.operation.work.graph_command()?,
                after: node.after.clone(),
            })
        };
        let work = Work::Replay(graph.clone(), nodes.iter().map(command).collect::<Option<_>>()?);
        let labels = nodes.iter().map(|node| node.operation.label).collect();
        let counts = nodes.iter().map(|node| Counts::of(&node.operation.activity)).sum();
        Some(Self { work, labels, accesses: accesses(nodes), counts })
    }
}

/// Each buffer of the nodes once.
fn accesses(nodes: &[Node]) -> Vec<Access> {
    let mut all: Vec<_> = nodes.iter().flat_map(|node| &node.operation.accesses).collect();
    let key = |it: &Access| (Arc::as_ptr(&it.span.allocation), it.span.offset, it.span.bytes().end);
    tiny_sort::stable::sort_by_key(&mut all, |it| (key(it), !it.writes));
    all.dedup_by_key(|it| key(it));
    all.into_iter().map(|it| Access::of(&it.span, it.writes)).collect()
}

impl Stream {
    /// Queues a graph's work. It also follows the graph's last replay, on whatever stream that was.
    ///
    /// # Errors
    ///
    /// `InvalidConfiguration` for a graph of another device, or if the host has a slice of its
    /// pinned memory. A fault comes back from the next wait, and names its node.
    #[track_caller]
    pub fn replay(&self, graph: &mut Graph) -> Result<(), Error> {
        let label = Label::new("a graph");
        let Graph { context, nodes, replays, .. } = graph;
        self.context.require_own(context, "the graph")?;
        if self.is_captured() {
            return self.queue_nodes(nodes, label.caller);
        }
        if let Some(last) = &replays.last {
            self.follow(last)?;
        }
        if let Some(OnCard { work, labels, accesses, counts }) = replays.on_card(context, nodes) {
            let action = Action::Replay(work.clone(), labels.clone());
            self.push(Request { accesses, ..Request::new(label, action) })?;
            context.meter.add(*counts);
        } else {
            // A refusal comes before any node is queued.
            let accesses = accesses(nodes);
            let claims = accesses.iter().map(|it| it.span.claim(it.writes, order::Holder::Work));
            let _claims = claims.collect::<Result<Vec<_>, _>>()?;
            self.queue_nodes(nodes, label.caller)?;
        }
        replays.last = Some(self.timeline.last());
        Ok(())
    }

    fn queue_nodes(&self, nodes: &[Node], caller: &'static Location<'static>) -> Result<(), Error> {
        let others = self.branches(nodes.iter().map(|node| node.branch).max().unwrap_or(0))?;
        if !others.is_empty() {
            let start = self.record()?;
            others.iter().try_for_each(|other| other.wait(&start))?;
        }
        let mut is_awaited = vec![false; nodes.len()];
        for node in nodes {
            for &earlier in node.after.iter().filter(|&&it| nodes[it].branch != node.branch) {
                is_awaited[earlier] = true;
            }
        }
        let mut ends: Vec<Option<Event>> = Vec::new();
        for (at, Node { operation, shape, branch, after }) in nodes.iter().enumerate() {
            let stream = branch.checked_sub(1).map_or(self, |other| &others[other]);
            let elsewhere = after.iter().filter(|&&it| nodes[it].branch != *branch);
            elsewhere.flat_map(|&it| &ends[it]).try_for_each(|end| stream.wait(end))?;
            stream.submit(operation, *shape, Some((at, caller)))?;
            ends.push(is_awaited[at].then(|| stream.record()).transpose()?);
        }
        others.iter().try_for_each(|other| self.wait(&other.record()?))
    }

    fn branches(&self, count: usize) -> Result<Vec<Arc<Self>>, Error> {
        let mut branches = lock(&self.branches);
        while branches.len() < count {
            branches.push(Arc::new(self.device().stream()?));
        }
        Ok(branches[..count].to_vec())
    }
}

impl Device {
    /// Runs a graph, and waits for it to end. It follows queued work as [`Self::launch`] does.
    ///
    /// # Errors
    ///
    /// As for [`Stream::replay`], or a fault, which names its node.
    #[track_caller]
    pub fn replay(&self, graph: &mut Graph) -> Result<(), Error> {
        let caller = Location::caller();
        let Graph { context, nodes, replays, .. } = graph;
        self.context.require_own(context, "the graph")?;
        order::wait_for(replays.last.take().as_slice())?;
        let settle = |accesses: &[Access]| -> Result<Vec<_>, Error> {
            accesses.iter().map(|it| it.span.settle(it.writes)).collect()
        };
        let Some(OnCard { work, labels, accesses, counts }) = replays.on_card(context, nodes)
        else {
            let _claims = settle(&accesses(nodes))?;
            let idle = replays.idle.get_or_insert_with(|| context.idle_streams());
            let stream = lock(&idle.0).pop().map_or_else(|| self.stream(), Ok)?;
            let queued = stream.queue_nodes(nodes, caller);
            let result = stream.synchronize().and(queued);
            lock(&idle.0).push(stream);
            return result;
        };
        let _claims = settle(accesses)?;
        context.meter.add(*counts);
        let mut executor = context.executor()?;
        executor.start(work, None, 0).deliver()?;
        let faults = executor.finish()?.into_iter().filter_map(|(_, outcome)| {
            let (node, error) = (outcome.node?, outcome.error?);
            let (label, node) = (labels[node], Some((node, caller)));
            let origin =
                order::Origin { label, device: context.number, stream: 0, operation: 0, node };
            Some(error.note(format!("in {origin}")))
        });
        order::combine(faults)
    }
}
