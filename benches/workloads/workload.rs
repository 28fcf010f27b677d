//! How a workload is defined, once for the benchmarks, their peers and the tests.

use gpu_runtime::prelude::*;
use gpu_runtime::{Call, Dim3, Error};

use super::inputs::checksum;
use super::numbers::Numbers;

/// A kernel, with inputs and a launch shape that follow from one size, `n`.
pub struct Workload {
    pub name: &'static str,
    pub sizes: Sizes,
    pub prepare: fn(&Device, usize) -> Result<Job, Error>,
}

impl Workload {
    /// Makes the inputs for the size `n`, and uploads them.
    pub fn prepare(&self, gpu: &Device, n: usize) -> Result<Job, Error> {
        (self.prepare)(gpu, n)
    }
}

pub struct Sizes {
    /// Small, but with several blocks, and loops that go round more than once.
    pub test: usize,
    /// Milliseconds of work for a few cores.
    pub cpu: usize,
    /// Enough to fill an H100, if there is a version in CUDA C++.
    pub gpu: Option<usize>,
}

/// Which of a kernel's two builds to launch.
#[derive(Clone, Copy, PartialEq)]
pub enum Math {
    Exact,
    Fast,
}

/// The contents of some buffers.
pub type Contents = Result<Vec<Numbers>, Error>;

/// A workload whose buffers are on a device. Some kernels add to their outputs, so only a job's
/// first launch gives the expected ones.
pub struct Job {
    pub gpu: Device,
    pub grid: Dim3,
    pub block: Dim3,
    /// What a peer takes before the buffers, with one parameter for each number.
    pub scalars: Vec<Numbers>,
    pub arguments: Box<dyn Arguments>,
}

impl Job {
    pub fn launch(&mut self, math: Math) -> Result<Report, Error> {
        self.gpu.launch(self.grid, self.block, self.arguments.call(math))
    }

    /// Launches, and gives the checksum of the outputs.
    pub fn checksum(&mut self, math: Math) -> Result<f64, Error> {
        self.launch(math)?;
        Ok(checksum(self.arguments.outputs()?.iter().flat_map(Numbers::values)))
    }
}

/// A kernel's arguments, whatever their types.
pub trait Arguments {
    fn call(&mut self, math: Math) -> Call<'_>;
    fn inputs(&self) -> Contents;
    fn outputs(&self) -> Contents;
    /// What the outputs must be after the next launch, if there is a reference in plain Rust.
    fn expected(&self) -> Option<Contents>;
}

type MakeCall<B> = dyn Fn(&mut B, Math) -> Call<'_>;
type Reference<B> = dyn Fn(&B) -> Contents;

/// The [`Arguments`] that `job!` makes, around its tuple of buffers.
pub struct Typed<B> {
    pub buffers: B,
    pub call: Box<MakeCall<B>>,
    pub inputs: fn(&B) -> Contents,
    pub outputs: fn(&B) -> Contents,
    pub reference: Option<Box<Reference<B>>>,
}

impl<B> Arguments for Typed<B> {
    fn call(&mut self, math: Math) -> Call<'_> {
        (self.call)(&mut self.buffers, math)
    }

    fn inputs(&self) -> Contents {
        (self.inputs)(&self.buffers)
    }

    fn outputs(&self) -> Contents {
        (self.outputs)(&self.buffers)
    }

    fn expected(&self) -> Option<Contents> {
        self.reference.as_ref().map(|reference| reference(&self.buffers))
    }
}

/// `job!(gpu, kernel[grid, block](scalars; input = values, ...; output = values, ...))` makes a
/// [`Job`] of a function inside `kernels!`. Two options may follow:
///
/// - `lengths = [...]`: sizes that the kernel reads off its slices. The peers take them first.
/// - `reference = function`: plain Rust with the kernel's parameters.
macro_rules! job {
    (
        $gpu:ident,
        $kernel:ident[$grid:expr, $block:expr](
            $($scalar:expr),*; $($input:ident = $from:expr),*; $($output:ident = $start:expr),*
        )
        $(, lengths = [$($length:expr),*])?
        $(, reference = $reference:ident)?
    ) => {{
        let arguments = Typed {
            buffers: (($($gpu.upload(&$from)?,)*), ($($gpu.upload(&$start)?,)*)),
            call: Box::new(move |(($($input,)*), ($($output,)*)), math| match math {
                Math::Exact => exact::$kernel($($scalar,)* $($input,)* $($output,)*),
                Math::Fast => fast_math::$kernel($($scalar,)* $($input,)* $($output,)*),
            }),
            inputs: |(($($input,)*), _)| Ok(vec![$(Element::numbers($input.to_vec()?)),*]),
            outputs: |(_, ($($output,)*))| Ok(vec![$(Element::numbers($output.to_vec()?)),*]),
            reference: job!(@reference $($reference)? ($($scalar),*; $($input),*; $($output),*)),
        };
        Ok(Job {
            gpu: $gpu.clone(),
            grid: $grid.into(),
            block: $block.into(),
            scalars: vec![
                $($(Element::numbers(vec![$length]),)*)?
                $(Element::numbers(vec![$scalar]),)*
            ],
            arguments: Box::new(arguments),
        })
    }};
    (@reference $arguments:tt) => {
        None
    };
    (@reference $reference:ident($($scalar:expr),*; $($input:ident),*; $($output:ident),*)) => {
        Some(Box::new(move |(($($input,)*), ($($output,)*))| {
            $(let mut $output = $output.to_vec()?;)*
            $reference($($scalar,)* $(&$input.to_vec()?,)* $(&mut $output,)*);
            Ok(vec![$(Element::numbers($output)),*])
        }))
    };
}
