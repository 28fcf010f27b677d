//! What every check is given.

use super::log::Log;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::Program;
use crate::launch::Scene;

/// The block that is being checked, and where its findings go.
pub(super) struct Case<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub scene: Scene<'a>,
    pub block: usize,
    pub log: Log,
}
