//! The lines that have kept a simulated launch from running at SIMD speed.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashSet;

use super::Choice;
use crate::backend::native::Taken;
use crate::error::Place;
use crate::ir::{Kernel, SiteId};
use crate::sync::lock;

/// Those of one launch. They are known once it has ended.
#[derive(Debug)]
pub(in crate::host) struct SlowLines {
    kernel: Arc<Kernel>,
    /// What left the kernel to the interpreter.
    obstacle: Option<(SiteId, Cow<'static, str>)>,
    pub(super) taken: OnceLock<Vec<Taken>>,
}

impl SlowLines {
    pub(super) fn new(
        kernel: &Arc<Kernel>,
        obstacle: Option<(SiteId, Cow<'static, str>)>,
    ) -> Arc<Self> {
        Arc::new(Self { kernel: Arc::clone(kernel), obstacle, taken: OnceLock::new() })
    }

    pub fn places(&self) -> Vec<Place> {
        let fallback = self.obstacle.iter().map(|(site, reason)| {
            (*site, format!("the kernel runs on the interpreter, since {reason}"))
        });
        let taken =
            self.taken.get().into_iter().flatten().map(|it| (it.site, it.way.reason().to_owned()));
        fallback
            .chain(taken)
            .map(|(site, label)| Place::of_site(&self.kernel, site, label))
            .collect()
    }
}

/// Prints how a device's kernels run, and says nothing twice.
#[derive(Debug, Default)]
pub(super) struct Explainer(Mutex<FxHashSet<String>>);

impl Explainer {
    pub fn explain(&self, kernel: &str, choice: &Choice) {
        let Choice { engine, reason, slow_lines, .. } = choice;
        let places = slow_lines.iter().flat_map(|it| it.places());
        let lines =
            places.map(|it| format!("{}:{}:{}: {}", it.file(), it.line(), it.column(), it.label()));
        let mut said = lock(&self.0);
        for line in [format!("engine: {engine}, since {reason}")].into_iter().chain(lines) {
            let note = format!("note: kernel `{kernel}`, {line}");
            if said.insert(note.clone()) {
                eprintln!("{note}");
            }
        }
    }
}
