//! What a profile's file holds, and which parts of its text are out of date.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, mem};

use super::at_exit::Ending;
use super::comparison::{self, Earlier};
use super::document::Document;
use super::merged::{Merged, merge};
use super::{json, page};
use crate::sync::lock;
use crate::tools::profile::Profile;
use crate::tools::profile::journal::Journal;

#[derive(Clone, Copy, Debug)]
pub(super) enum Format {
    Page,
    Json,
}

#[derive(Debug)]
pub(super) struct Contents {
    format: Format,
    pub document: Document,
    kernels: Vec<Merged>,
    earlier: Vec<Earlier>,
    /// For each device that has done some work, its journal until it is dropped.
    journals: Vec<Option<Arc<Mutex<Journal>>>>,
    /// The devices before this one are in the document.
    listed: usize,
    stale_kernels: BTreeSet<usize>,
    stale_devices: BTreeSet<usize>,
}

impl Contents {
    /// For a file that will replace any at `path`.
    pub fn new(format: Format, path: &Path) -> Self {
        let (document, earlier) = match format {
            Format::Page => {
                let old = path.is_file().then(|| fs::read_to_string(path).ok()).flatten();
                let earlier = comparison::read(&old.unwrap_or_default());
                (page::empty(&earlier), earlier)
            }
            Format::Json => (json::empty(), Vec::new()),
        };
        let (kernels, journals, stale_kernels, stale_devices) = Default::default();
        Self {
            format,
            document,
            kernels,
            earlier,
            journals,
            listed: 0,
            stale_kernels,
            stale_devices,
        }
    }

    /// Gives the device's number.
    pub fn add_device(&mut self, journal: Arc<Mutex<Journal>>) -> usize {
        self.journals.push(Some(journal));
        self.note_work(self.journals.len() - 1);
        self.journals.len() - 1
    }

    pub fn add_launch(&mut self, kernel: TypeId, profile: &Profile) {
        let index = merge(&mut self.kernels, kernel, profile);
        self.stale_kernels.insert(index);
        let merged = &mut self.kernels[index];
        if let Format::Page = self.format {
            // This takes a thread, which a process that is ending cannot start.
            if merged.slowest_number == merged.launches {
                merged.source = profile.figures.code.source();
            }
            // The first kernel is now compared with this one.
            if (index, merged.launches) == (1, 1) {
                self.stale_kernels.insert(0);
            }
        }
    }

    /// Whether no killed thread has left one locked.
    pub fn has_all_journals(&self, ending: Ending) -> bool {
        self.journals.iter().flatten().all(|journal| ending.lock(journal).is_some())
    }

    pub fn note_work(&mut self, device: usize) {
        self.stale_devices.insert(device);
    }

    pub fn is_stale(&self) -> bool {
        !self.stale_devices.is_empty()
    }

    /// Brings all of the document up to date.
    pub fn refresh(&mut self) {
        self.refresh_kernels();
        for device in mem::take(&mut self.stale_devices) {
            self.refresh_device(device);
        }
    }

    /// Puts all that a device has done in the document, and forgets the device. Other devices, whose
    /// timelines may be long, can wait.
    pub fn close_device(&mut self, device: usize) {
        self.refresh_kernels();
        for due in self.listed.min(device)..=device {
            if self.stale_devices.remove(&due) {
                self.refresh_device(due);
            }
        }
        self.journals[device] = None;
    }

    fn refresh_kernels(&mut self) {
        for index in mem::take(&mut self.stale_kernels) {
            match self.format {
                Format::Page => {
                    page::set_kernel(&mut self.document, &self.kernels, index, &self.earlier)
                }
                Format::Json => json::set_kernel(&mut self.document, index, &self.kernels[index]),
            }
        }
    }

    fn refresh_device(&mut self, device: usize) {
        let Some(journal) = &self.journals[device] else { return };
        let timeline = lock(journal).timeline();
        match self.format {
            Format::Page => page::set_timeline(&mut self.document, device, &timeline),
            Format::Json => json::set_timeline(&mut self.document, device, &timeline),
        }
        self.listed = self.listed.max(device + 1);
    }
}
