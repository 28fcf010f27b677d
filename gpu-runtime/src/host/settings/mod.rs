//! A device's settings: from the builder, then from the environment, then the defaults.

mod builder;
mod environment;

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

pub use builder::DeviceBuilder;

use super::dispatch::Engine;
use super::invalid;
use crate::error::Error;
use crate::model::{Capability, Properties};
use crate::tools::check::Exploration;
use crate::tools::debug::{Followed, Frontend};
use crate::tools::profile::Destination;

/// More workers than this are a slip of the pen.
const MAX_WORKERS: usize = 1024;

/// What a user has chosen. `None` leaves a setting to its default.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Settings {
    pub checks: Option<bool>,
    pub strict: Option<bool>,
    pub check_nans: Option<bool>,
    pub allow_infinities: Option<bool>,
    pub work_limit: Option<u64>,
    pub profile: Option<bool>,
    pub profile_to: Option<Destination>,
    pub explain: Option<bool>,
    pub compare_ptx: Option<bool>,
    pub workers: Option<usize>,
    pub seed: Option<u64>,
    pub explore: Option<Exploration>,
    pub timeout: Option<Duration>,
    pub engine: Option<Engine>,
    pub follow: Option<Followed>,
    /// The inner `None` turns the debugger off.
    pub debug: Option<Option<Frontend>>,
    pub shadow_budget: Option<usize>,
    /// Every kernel that the simulator runs must also compile for these.
    pub compile_for: Option<Vec<Capability>>,
    pub save_kernels: Option<PathBuf>,
    pub kernels: Option<Kernels>,
}

/// Where saved kernels come from.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kernels {
    File(PathBuf),
    Bytes(Cow<'static, [u8]>),
}

impl Settings {
    fn or(self, other: Self) -> Self {
        // Being strict takes checks, so whoever decides the one first decides the other.
        let strict = self.strict.or(other.strict.filter(|_| self.checks != Some(false)));
        Self {
            checks: if strict == Some(true) { strict } else { self.checks.or(other.checks) },
            strict,
            check_nans: self.check_nans.or(other.check_nans),
            allow_infinities: self.allow_infinities.or(other.allow_infinities),
            work_limit: self.work_limit.or(other.work_limit),
            profile: self.profile.or(other.profile),
            profile_to: self.profile_to.or(other.profile_to),
            explain: self.explain.or(other.explain),
            compare_ptx: self.compare_ptx.or(other.compare_ptx),
            workers: self.workers.or(other.workers),
            seed: self.seed.or(other.seed),
            explore: self.explore.or(other.explore),
            timeout: self.timeout.or(other.timeout),
            engine: self.engine.or(other.engine),
            follow: self.follow.or(other.follow),
            debug: self.debug.or(other.debug),
            shadow_budget: self.shadow_budget.or(other.shadow_budget),
            compile_for: self.compile_for.or(other.compile_for),
            save_kernels: self.save_kernels.or(other.save_kernels),
            kernels: self.kernels.or(other.kernels),
        }
    }
}

/// The device that a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Target {
    Simulated(Box<Properties>),
    /// The card with this ordinal.
    Real(usize),
}

impl Target {
    fn named(name: &str) -> Result<Self, Error> {
        let help = "a real GPU is `cuda`, or `cuda:1` for the second";
        match name.trim().to_ascii_lowercase().strip_prefix("cuda") {
            Some("") => Ok(Self::Real(0)),
            Some(rest) if rest.starts_with(':') => match rest[1..].trim().parse() {
                Ok(ordinal) => Ok(Self::Real(ordinal)),
                Err(_) => Err(invalid(format!("`{name}` does not end in a number")).help(help)),
            },
            _ => match Properties::named(name) {
                Ok(model) => Ok(Self::Simulated(model.into())),
                Err(error) => Err(error.help(help)),
            },
        }
    }
}
