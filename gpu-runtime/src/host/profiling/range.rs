//! Named stretches of a timeline.

use std::fmt;

use crate::host::device::Device;
use crate::host::stream::Stream;
use crate::tools::profile::Activity;

/// A named stretch of a device's [`Timeline`](crate::profiling::Timeline), which ends when this is
/// dropped.
#[must_use = "the range ends when this is dropped, so bind it: `let _range = ...`"]
pub struct NamedRange<'a> {
    owner: Owner<'a>,
    /// The entry that opened it.
    entry: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Owner<'a> {
    Host(&'a Device),
    Stream(&'a Stream),
}

impl<'a> Owner<'a> {
    fn mark(self, activity: Activity) -> Option<usize> {
        match self {
            Self::Host(device) => device.context.on_host(activity, || ()).1,
            Self::Stream(stream) => stream.mark(activity),
        }
    }

    fn range(self, name: String) -> NamedRange<'a> {
        NamedRange { owner: self, entry: self.mark(Activity::Open(name)) }
    }
}

impl Drop for NamedRange<'_> {
    fn drop(&mut self) {
        if let Some(entry) = self.entry {
            self.owner.mark(Activity::Close(entry));
        }
    }
}

impl fmt::Debug for NamedRange<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NamedRange").field(&self.owner).finish()
    }
}

impl Stream {
    /// Names what is queued on this stream until the result is dropped, if profiling is on.
    pub fn range(&self, name: impl Into<String>) -> NamedRange<'_> {
        Owner::Stream(self).range(name.into())
    }
}

impl Device {
    /// Names what the host does and waits for until the result is dropped, if profiling is on.
    pub fn range(&self, name: impl Into<String>) -> NamedRange<'_> {
        Owner::Host(self).range(name.into())
    }
}
