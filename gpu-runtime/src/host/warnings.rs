//! What a device's checks have found that fails no call.

use super::context::Context;
use super::device::Device;
use crate::error::{Error, Finding, Severity};
use crate::sync::lock;

/// A device keeps and prints no more warnings than this.
const MOST_WARNINGS: usize = 100;

impl Context {
    /// Prints a warning, unless it is known and only counted. A strict device gives it as an error.
    pub(super) fn warn(&self, mut finding: Finding) -> Result<(), Error> {
        if self.backend.is_strict() {
            return Err(finding.into());
        }
        finding.severity = Severity::Warning;
        let mut warnings = lock(&self.warnings);
        if let Some(known) = warnings.iter_mut().find(|known| known.is_same_bug(&finding)) {
            known.count += 1;
        } else if warnings.len() < MOST_WARNINGS {
            if warnings.len() == MOST_WARNINGS - 1 {
                finding = finding.note(format!("a device gives only {MOST_WARNINGS} warnings"));
            }
            eprintln!("{finding}\n");
            warnings.push(finding);
        }
        Ok(())
    }
}

impl Device {
    /// The warnings that its checks have printed so far: reads by the host of elements that nothing
    /// wrote. Each is printed once, and [counts](Finding::count) how often it has come up.
    #[must_use]
    pub fn warnings(&self) -> Vec<Finding> {
        lock(&self.context.warnings).clone()
    }
}
