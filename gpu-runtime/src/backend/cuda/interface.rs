//! What the host hands to a real GPU, and what it gets back.

#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

use std::sync::Arc;
use std::time::Duration;

use super::Allocation;
use crate::Dim3;
use crate::error::Error;
use crate::ir::Kernel;
use crate::launch::Output;

/// A launch that has passed the device's checks.
#[derive(Debug)]
pub(crate) struct Launch<'a> {
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    pub cooperative: bool,
    pub dynamic_shared: usize,
    /// One for each of the kernel's parameters.
    pub arguments: &'a [Argument],
    /// A launch that has one is waited for at once.
    pub timeout: Option<Duration>,
}

pub(crate) type Argument = crate::launch::Argument<Allocation>;

/// How one launch ended.
#[derive(Debug)]
pub(crate) struct Finished {
    pub kernel: Arc<Kernel>,
    pub output: Output,
    pub result: Result<(), Error>,
}
