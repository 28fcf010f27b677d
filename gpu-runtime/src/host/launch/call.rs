//! A kernel and its arguments, ready to launch.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::arguments::{Arguments, Given, Rights};
use super::facts;
use crate::Dim3;
use crate::backend::cuda;
use crate::error::Error;
use crate::frontend::lower::{Flavor, KernelDef};
use crate::host::allocation::Span;
use crate::host::order::{Claim, Parameter};
use crate::ir::{Kernel, ParamKind, RegionKind};

/// A kernel with its arguments. Calling a `#[kernel]` function makes one, and runs nothing.
#[must_use = "a kernel runs only when it is launched: `gpu.launch(grid, block, call)`"]
pub struct Call<'a> {
    pub(in crate::host) def: KernelDef,
    pub(super) arguments: Vec<Given>,
    buffers: PhantomData<&'a ()>,
    pub(super) shared_bytes: usize,
    pub(super) large_shared: bool,
    pub(super) cooperation: Cooperation,
}

/// How the blocks of a launch work together.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cooperation {
    pub cluster: Option<Dim3>,
    pub large_cluster: bool,
    pub cooperative: bool,
}

impl Call<'_> {
    pub(crate) fn new(def: KernelDef, arguments: Arguments) -> Self {
        let (arguments, shape) = arguments.finish();
        Self {
            def: KernelDef { shape: shape.interned(), ..def },
            arguments,
            buffers: PhantomData,
            shared_bytes: 0,
            large_shared: false,
            cooperation: Cooperation::default(),
        }
    }

    /// Gives each block this much dynamic shared memory, for `#[shared] let mut t: [T];`.
    pub fn shared_bytes(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Opts in to the most shared memory that the card allows a block, in place of 48 KiB.
    pub fn large_shared(self) -> Self {
        Self { large_shared: true, ..self }
    }

    /// Groups the grid into clusters of this many blocks: a `usize`, or a tuple of two or three.
    ///
    /// The blocks of a cluster run at the same time, meet at
    /// [`cluster_sync()`](crate::prelude::cluster_sync()), and reach each other's
    /// [shared memory](crate::prelude::map_shared_rank()). The grid must be a multiple of the
    /// cluster, and the card have compute capability 9.0.
    pub fn cluster(mut self, blocks: impl Into<Dim3>) -> Self {
        self.cooperation.cluster = Some(blocks.into());
        self
    }

    /// Opts in to clusters of up to 16 blocks, in place of the 8 that all cards with clusters allow.
    pub fn large_cluster(mut self) -> Self {
        self.cooperation.large_cluster = true;
        self
    }

    /// Makes all blocks run at the same time, so that they can meet at
    /// [`grid_sync()`](crate::prelude::grid_sync()). The grid may have as many as
    /// [`Device::resident_blocks`](crate::Device::resident_blocks) gives.
    pub fn cooperative(mut self) -> Self {
        self.cooperation.cooperative = true;
        self
    }

    /// The kernel in CUDA C++, in the form that is right for any launch. This needs no GPU and no
    /// toolkit. A launch itself gets a variant without the checks that it cannot fail.
    ///
    /// A kernel that no device can run, such as one that is too long, gives an `#error` with the reason.
    #[must_use]
    pub fn cuda_source(&self) -> String {
        let source = self.for_any_launch().and_then(|kernel| cuda::source(&kernel));
        source.unwrap_or_else(|error| format!("#error {:?}\n", error.findings()[0].title()))
    }

    /// The kernel in PTX for an architecture such as `sm_90`. This needs NVRTC, but no GPU.
    ///
    /// # Errors
    ///
    /// `DeviceUnavailable` without NVRTC; another kind if it cannot compile for that architecture.
    pub fn ptx(&self, architecture: &str) -> Result<String, Error> {
        cuda::ptx(&*self.for_any_launch()?, architecture.parse()?)
    }

    /// The registers that NVIDIA's compiler gives each thread on an architecture such as `sm_90`.
    /// [`Device::resources`](crate::Device::resources) has the simulator's estimate.
    ///
    /// # Errors
    ///
    /// As for [`Self::ptx`].
    pub fn compiled_registers(&self, architecture: &str) -> Result<usize, Error> {
        cuda::registers(&*self.for_any_launch()?, architecture.parse()?)
    }

    fn for_any_launch(&self) -> Result<Arc<Kernel>, Error> {
        let kernel = &facts(self.def, Flavor::Cuda)?.kernel;
        crate::launch::general(kernel, cuda::target(kernel))
    }

    /// Each buffer, with the index of its parameter and whether the kernel may write it.
    pub(in crate::host) fn buffers(&self) -> impl Iterator<Item = (usize, &Span, bool)> {
        self.arguments.iter().enumerate().filter_map(|(param, given)| {
            given.span().map(|(span, rights)| (param, span, rights == Rights::Write))
        })
    }

    /// Waits for the queued work that a launch by the host must follow.
    pub(in crate::host) fn settle(&self) -> Result<Vec<Claim>, Error> {
        self.buffers().map(|(_, span, writes)| span.settle(writes)).collect()
    }

    /// What a report needs to name the elements of one of [`Self::buffers`].
    pub(in crate::host) fn parameter(
        &self,
        kernel: &'static Kernel,
        index: usize,
    ) -> Option<Parameter> {
        let ParamKind::Buffer { region, .. } = kernel.params[index].kind else { return None };
        let region = kernel.region(region);
        let shape = match (region.kind, self.arguments.get(index + 1)) {
            (RegionKind::Pitched { .. }, Some(Given::Value(shape))) => Some(shape.clone()),
            _ => None,
        };
        Some(Parameter { index, region, shape })
    }

    /// One cluster, which is one block unless the call says more.
    pub(super) fn smallest_grid(&self) -> Dim3 {
        self.cooperation.cluster.unwrap_or(1.into())
    }

    pub(super) fn constant_bytes(&self) -> usize {
        let spans = self.arguments.iter().filter_map(Given::span);
        spans.filter(|it| it.1 == Rights::Constant).map(|(span, _)| span.bytes().len()).sum()
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("kernel", &self.def.name)
            .field("shared_bytes", &self.shared_bytes)
            .field("large_shared", &self.large_shared)
            .field("cluster", &self.cooperation.cluster)
            .field("cooperative", &self.cooperation.cooperative)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
impl Call<'_> {
    pub(crate) fn ir(
        &self,
        flavor: crate::frontend::lower::Flavor,
    ) -> std::sync::Arc<crate::ir::Kernel> {
        self.def.ir(flavor).unwrap()
    }
}
