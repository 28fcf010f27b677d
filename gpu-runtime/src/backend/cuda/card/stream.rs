//! Work queued on a card, and the collection of what its launches report.

use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};
use std::{mem, thread};

use smallvec::smallvec;

use super::driver::{Parameter, Queue};
use super::{Allocation, Event, Function, Gpu};
use crate::Dim3;
use crate::backend::cuda::status::{self, Layout};
use crate::backend::cuda::{Argument, Finished, Launch};
use crate::error::{Error, ErrorKind};
use crate::ir::{Kernel, ParamKind};
use crate::sync::lock;

/// Room for the status records of a few hundred launches between two waits.
const ARENA_WORDS: usize = 4096;
/// A stream waits rather than keep more references to allocations than this.
const MOST_HELD: usize = 1 << 14;
/// How many streams a card keeps for reuse.
const MOST_IDLE: usize = 32;
/// How long a kernel that has run out of time gets to notice.
const GRACE: Duration = Duration::from_secs(2);

/// What is slow to create of a stream.
#[derive(Debug)]
pub(super) struct Parts {
    queue: Queue,
    /// Zero wherever no pending launch has its status.
    arena: Arc<Allocation>,
    /// A pinned flag that waiting threads watch, made for the first launch with a timeout. A copy
    /// to the card could not do its job: the driver may hold that back until the kernel has ended.
    stop: Option<Arc<Allocation>>,
}

impl Parts {
    /// Lowers the flag, and puts its address at a place in the status of the next launch.
    fn arm(&mut self, gpu: Gpu, status: &Arc<Allocation>, at: usize) -> Result<(), Error> {
        let flag = match &mut self.stop {
            Some(flag) => flag,
            none => none.insert(Arc::new(gpu.0.context.allocate_pinned(8)?)),
        };
        flag.signal(false);
        self.queue.write(status, at, &flag.address(0, 8)?.to_le_bytes())
    }
}

#[derive(Debug)]
pub(crate) struct Stream {
    gpu: Gpu,
    /// Taken only by `drop`.
    parts: Option<Parts>,
    /// The words of the arena that pending launches have.
    used: usize,
    pending: Vec<Pending>,
    finished: Vec<Finished>,
}

#[derive(Debug)]
struct Pending {
    function: Arc<Function>,
    shape: (Dim3, Dim3),
    status: Status,
}

/// Where a launch reports.
#[derive(Debug)]
enum Status {
    Unneeded,
    /// From this word of the arena.
    Arena(usize),
    /// Too large for the arena.
    Own(Arc<Allocation>),
}

impl Gpu {
    fn idle(self) -> MutexGuard<'static, Vec<Parts>> {
        lock(&self.0.idle)
    }
}

impl Stream {
    pub(super) fn new(gpu: Gpu) -> Result<Self, Error> {
        let idle = gpu.idle().pop();
        let parts = if let Some(parts) = idle {
            parts
        } else {
            let mut queue = Queue::new(gpu.0.context)?;
            let arena = Arc::new(gpu.0.context.allocate(ARENA_WORDS * 8)?);
            queue.set((&arena, 0), [0; 4], arena.len())?;
            Parts { queue, arena, stop: None }
        };
        Ok(Self { gpu, parts: Some(parts), used: 0, pending: Vec::new(), finished: Vec::new() })
    }

    fn parts(&mut self) -> &mut Parts {
        self.parts.as_mut().expect("a stream has its parts until it is dropped")
    }

    /// The queue, once it has room.
    fn queue(&mut self) -> Result<&mut Queue, Error> {
        if self.parts().queue.held() > MOST_HELD {
            self.collect()?;
        }
        Ok(&mut self.parts().queue)
    }

    pub fn launch(&mut self, function: &Arc<Function>, launch: &Launch<'_>) -> Result<(), Error> {
        let layout = &function.layout;
        let size = layout.fixed_words() + layout.message_words() * status::MESSAGES;
        let is_full = self.used + size > ARENA_WORDS || self.parts().queue.held() > MOST_HELD;
        if is_full || launch.timeout.is_some() {
            self.collect()?;
        }
        let (status, place) = if layout.is_empty() {
            (Status::Unneeded, None)
        } else if size <= ARENA_WORDS {
            (Status::Arena(self.used), Some((Arc::clone(&self.parts().arena), self.used * 8)))
        } else {
            let memory = self.gpu.allocate(size * 8)?;
            (Status::Own(Arc::clone(&memory)), Some((memory, 0)))
        };
        if let Some(((memory, at), word)) = place.as_ref().zip(layout.stop_word())
            && launch.timeout.is_some()
        {
            let gpu = self.gpu;
            self.parts().arm(gpu, memory, at + word * 8)?;
        }
        let queue = &mut self.parts().queue;
        let mut parameters = parameters(queue, &function.kernel, launch.arguments)?;
        if let Some((memory, at)) = &place {
            parameters.push(smallvec![queue.hold(memory, *at, size * 8)?]);
        }
        queue.launch(&function.code, launch, &parameters)?;
        if let Status::Arena(_) = status {
            self.used += size;
        }
        let shape = (launch.grid, launch.block);
        self.pending.push(Pending { function: Arc::clone(function), shape, status });

        match launch.timeout {
            Some(limit) if !self.ends_within(limit)? => self.stop(&function.kernel, limit),
            _ => Ok(()),
        }
    }

    fn ends_within(&mut self, limit: Duration) -> Result<bool, Error> {
        let start = Instant::now();
        while !self.parts().queue.is_idle()? {
            if start.elapsed() > limit {
                return Ok(false);
            }
            thread::sleep((start.elapsed() / 16).min(Duration::from_millis(5)));
        }
        Ok(true)
    }

    /// Asks the one pending launch to give up. The driver cannot stop one that does not.
    fn stop(&mut self, kernel: &Kernel, limit: Duration) -> Result<(), Error> {
        let title = format!("kernel `{}` did not finish within {limit:?}", kernel.name);
        let timeout = Error::new(ErrorKind::Timeout, title)
            .at(kernel.site(kernel.site).location, "")
            .help("if it is only slow, raise the device's `timeout` or `GPU_TIMEOUT`");
        self.parts().stop.iter().for_each(|flag| flag.signal(true));
        if !self.ends_within(GRACE)? {
            let lost =
                timeout.note("it is still running, so this process cannot use the GPU again");
            self.gpu.0.context.give_up(lost.clone());
            return Err(lost);
        }
        self.collect()?;
        if let Some(Finished { result: result @ Ok(()), .. }) = self.finished.last_mut() {
            *result = Err(timeout);
        }
        Ok(())
    }

    /// Copies in any direction, also between cards. The ranges may overlap.
    pub fn copy(
        &mut self,
        to: &Arc<Allocation>,
        to_offset: usize,
        from: &Arc<Allocation>,
        from_offset: usize,
        bytes: usize,
    ) -> Result<(), Error> {
        if Arc::ptr_eq(to, from) && to_offset.abs_diff(from_offset) < bytes {
            let between = Arc::new(self.gpu.0.context.allocate(bytes)?);
            self.queue()?.copy((&between, 0), (from, from_offset), bytes)?;
            return self.queue()?.copy((to, to_offset), (&between, 0), bytes);
        }
        self.queue()?.copy((to, to_offset), (from, from_offset), bytes)
    }

    /// Writes `count` copies of an element.
    pub fn fill(
        &mut self,
        to: &Arc<Allocation>,
        offset: usize,
        element: &[u8],
        count: usize,
    ) -> Result<(), Error> {
        let bytes = element.len().saturating_mul(count);
        if bytes == 0 {
            return Ok(());
        }
        let queue = self.queue()?;
        if element.iter().all(|&byte| byte == element[0]) {
            return queue.set((to, offset), [element[0]; 4], bytes);
        }
        if let (Ok(pattern), 0) = (element.try_into(), offset % 4) {
            return queue.set((to, offset), pattern, bytes);
        }
        queue.write(to, offset, element)?;
        let mut done = element.len();
        while done < bytes {
            let more = done.min(bytes - done);
            queue.copy((to, offset + done), (to, offset), more)?;
            done += more;
        }
        Ok(())
    }

    pub fn record(&mut self) -> Result<Event, Error> {
        self.queue()?.record()
    }

    /// Makes later work wait for the event.
    pub fn wait(&mut self, event: &Event) -> Result<(), Error> {
        self.queue()?.wait(event)
    }

    /// Copies from the host after what is queued, and waits.
    pub fn write(&mut self, to: &Arc<Allocation>, at: usize, bytes: &[u8]) -> Result<(), Error> {
        self.queue()?.write(to, at, bytes)
    }

    /// Copies to the host after what is queued, and waits.
    pub fn read(
        &mut self,
        from: &Arc<Allocation>,
        at: usize,
        bytes: &mut [u8],
    ) -> Result<(), Error> {
        self.queue()?.read(from, at, bytes)
    }

    /// Waits for all work, and says how each launch since the last call ended.
    pub fn finish(&mut self) -> Result<Vec<Finished>, Error> {
        self.collect()?;
        Ok(mem::take(&mut self.finished))
    }

    fn collect(&mut self) -> Result<(), Error> {
        let pending = mem::take(&mut self.pending);
        self.read_statuses(&pending).map_err(|error| match pending.first() {
            Some(first) => {
                let name = first.function.kernel.name;
                error.note(format!("this happened in or after a launch of kernel `{name}`"))
            }
            None => error,
        })
    }

    fn read_statuses(&mut self, pending: &[Pending]) -> Result<(), Error> {
        let used = mem::take(&mut self.used);
        let Parts { queue, arena, .. } = self.parts();
        let words = read_words(queue, arena, 0, used)?;
        if words.iter().any(|&word| word != 0) {
            queue.set((arena, 0), [0; 4], used * 8)?;
        }
        for Pending { function, shape, status } in pending {
            let Function { kernel, layout, .. } = &**function;
            let fixed = layout.fixed_words();
            let (output, result) = match status {
                Status::Unneeded => (Default::default(), Ok(())),
                Status::Arena(at) => layout.read(kernel, *shape, &words[*at..], &[]),
                Status::Own(memory) => {
                    let queue = &mut self.parts().queue;
                    let words = read_words(queue, memory, 0, fixed)?;
                    let len = Layout::kept_messages(&words) * layout.message_words();
                    layout.read(kernel, *shape, &words, &read_words(queue, memory, fixed, len)?)
                }
            };
            self.finished.push(Finished { kernel: Arc::clone(kernel), output, result });
        }
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.collect().is_ok() && self.gpu.idle().len() < MOST_IDLE {
            self.gpu.idle().extend(self.parts.take());
        }
    }
}

fn read_words(
    queue: &mut Queue,
    memory: &Arc<Allocation>,
    first: usize,
    len: usize,
) -> Result<Vec<u64>, Error> {
    let mut words = vec![0; len];
    queue.read(memory, first * 8, bytemuck::cast_slice_mut(&mut words))?;
    Ok(words)
}

/// The parameters of the generated entry, except its status.
fn parameters(
    queue: &mut Queue,
    kernel: &Kernel,
    arguments: &[Argument],
) -> Result<Vec<Parameter>, Error> {
    let mut all = Vec::new();
    for (index, param) in kernel.params.iter().enumerate() {
        match (&param.kind, arguments.get(index)) {
            (ParamKind::Value { size, scalars, .. }, Some(value @ Argument::Value(bytes)))
                if bytes.len() == *size =>
            {
                all.extend(
                    scalars.iter().map(|&(at, reg)| smallvec![value.bits(at, kernel.ty(reg))]),
                );
                if kernel.parameter_region(index).is_some() {
                    // Its struct may be padded to 16 bytes.
                    all.push(value.words().chain([0]).collect());
                }
            }
            (ParamKind::Buffer { region, present, .. }, Some(Argument::Buffer(window))) => {
                let size = kernel.region(*region).element.size();
                let (address, len) = match window {
                    Some(it) => {
                        (queue.hold(&it.memory, it.offset, it.len.saturating_mul(size))?, it.len)
                    }
                    None => (0, 0),
                };
                all.extend([smallvec![address], smallvec![len as u64]]);
                all.extend(present.map(|_| smallvec![window.is_some().into()]));
            }
            _ => {
                let title = format!("the argument for `{}` has the wrong type", param.name);
                return Err(Error::new(ErrorKind::Internal, title));
            }
        }
    }
    Ok(all)
}
