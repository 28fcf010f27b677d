//! Records the work of streams in place of running it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use super::graph::{Node, Shape};
use super::{Graph, Operation, Stream};
use crate::error::{Error, ErrorKind};
use crate::host::allocation::Role;
use crate::host::context::Context;
use crate::host::order::Label;
use crate::sync::lock;

struct Capture {
    number: u64,
    context: Arc<Context>,
    /// `None` once it has ended.
    recording: Mutex<Option<Recording>>,
}

struct Recording {
    nodes: Vec<Node>,
    branches: usize,
}

impl Recording {
    /// Leaves out the nodes that others among them follow directly, or on their branch.
    fn drop_implied(&self, nodes: &mut Vec<usize>) {
        let followed: FxHashSet<_> = nodes.iter().flat_map(|&it| &*self.nodes[it].after).collect();
        let mut branches = FxHashSet::default();
        tiny_sort::stable::sort_by(nodes, |a, b| b.cmp(a));
        nodes.retain(|it| branches.insert(self.nodes[*it].branch) && !followed.contains(it));
        nodes.reverse();
    }
}

/// The nodes that some later work follows.
#[derive(Clone)]
pub(super) struct Frontier {
    capture: Arc<Capture>,
    nodes: Vec<usize>,
}

/// One stream's part in a capture.
pub(super) struct Branch {
    index: usize,
    frontier: Frontier,
}

fn unsupported(title: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, title)
}

/// For what a stream cannot do while it is being captured.
pub(super) fn refusal(label: Label) -> Error {
    unsupported(format!("a graph cannot hold {label}"))
        .note("the stream is being captured, and a graph has only launches, copies and fills")
        .help("do this before the capture, or between replays")
}

/// An error unless a graph of this device can hold the operation.
pub(super) fn admit(context: &Context, operation: &Operation) -> Result<(), Error> {
    for access in &operation.accesses {
        if !std::ptr::eq(&**access.span.context(), context) {
            return Err(unsupported("a graph cannot hold a copy between two devices"));
        }
        if let Role::Unified = access.span.allocation.role {
            return Err(unsupported("a graph cannot hold a unified buffer")
                .note("a replay does not borrow it, and so could not move it")
                .help("use a `Buffer`; the host can borrow a pinned one as a slice"));
        }
    }
    Ok(())
}

impl Branch {
    pub fn has_ended(&self) -> bool {
        lock(&self.frontier.capture.recording).is_none()
    }

    pub fn frontier(&self) -> Frontier {
        self.frontier.clone()
    }

    pub fn add(&mut self, operation: &Operation, shape: Option<Shape>) -> Result<(), Error> {
        let Frontier { capture, nodes: after } = &mut self.frontier;
        admit(&capture.context, operation)?;
        let mut recording = lock(&capture.recording);
        let nodes = &mut recording.as_mut().ok_or_else(ended)?.nodes;
        for access in &operation.accesses {
            access.span.ledger().claims.capture(
                capture.number,
                access.span.addresses(),
                access.writes,
            );
        }
        let after = std::mem::replace(after, vec![nodes.len()]).into();
        nodes.push(Node { operation: operation.clone(), shape, branch: self.index, after });
        Ok(())
    }
}

fn ended() -> Error {
    unsupported("the capture that this belongs to has ended")
        .help("to follow a graph, wait for an event that was recorded after its replay")
}

impl Frontier {
    /// Makes a stream, which has this device and this branch, follow the nodes.
    pub fn join(&self, context: &Context, branch: &mut Option<Branch>) -> Result<(), Error> {
        let mut recording = lock(&self.capture.recording);
        let recording = recording.as_mut().ok_or_else(ended)?;
        match branch {
            _ if !std::ptr::eq(context, &*self.capture.context) => {
                return Err(unsupported("a stream of another device cannot join a capture"));
            }
            Some(Branch { frontier, .. }) if Arc::ptr_eq(&frontier.capture, &self.capture) => {
                frontier.nodes.extend(&self.nodes);
                recording.drop_implied(&mut frontier.nodes);
            }
            Some(_) => return Err(unsupported("a stream cannot be part of two captures")),
            None => {
                *branch = Some(Branch { index: recording.branches, frontier: self.clone() });
                recording.branches += 1;
            }
        }
        Ok(())
    }
}

/// Ends a capture, also if its function panics.
struct Capturing(Arc<Capture>);

impl Capturing {
    fn end(&self) -> Vec<Node> {
        let nodes = lock(&self.0.recording).take().map_or_else(Vec::new, |it| it.nodes);
        for access in nodes.iter().flat_map(|node| &node.operation.accesses) {
            access.span.ledger().claims.end_capture(self.0.number);
        }
        nodes
    }
}

impl Drop for Capturing {
    fn drop(&mut self) {
        self.end();
    }
}

impl Stream {
    /// Records what `queue` queues on this stream, and runs none of it.
    ///
    /// Another stream joins by waiting for an event of the capture, and its work is a branch of
    /// the graph from there on. A replay ends when all branches have.
    ///
    /// # Errors
    ///
    /// That of `queue`, in which a callback, a wait of the host, a unified buffer and a copy
    /// between devices are `Unsupported`.
    pub fn capture(&self, queue: impl FnOnce() -> Result<(), Error>) -> Result<Graph, Error> {
        Ok(Graph::new(self.context.clone(), self.record_nodes(queue)?))
    }

    /// Captures again, in place of a graph's nodes. Where only the arguments and grids have changed,
    /// a card updates its CUDA graph, which is much faster than making a new one.
    ///
    /// # Errors
    ///
    /// As for [`Self::capture`], and the graph then stays as it was. `InvalidConfiguration` for a
    /// graph of another device.
    pub fn recapture(
        &self,
        graph: &mut Graph,
        queue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.context.require_own(&graph.context, "the graph")?;
        graph.replace(self.record_nodes(queue)?);
        Ok(())
    }

    fn record_nodes(&self, queue: impl FnOnce() -> Result<(), Error>) -> Result<Vec<Node>, Error> {
        let capturing = self.begin_capture()?;
        queue().map(|()| capturing.end())
    }

    fn begin_capture(&self) -> Result<Capturing, Error> {
        static CAPTURES: AtomicU64 = AtomicU64::new(0);
        let recording = Mutex::new(Some(Recording { nodes: Vec::new(), branches: 0 }));
        let (number, context) = (CAPTURES.fetch_add(1, Relaxed), self.context.clone());
        let capture = Arc::new(Capture { number, context, recording });
        let start = Frontier { capture: capture.clone(), nodes: Vec::new() };
        start.join(&self.context, &mut self.state().branch)?;
        Ok(Capturing(capture))
    }
}
