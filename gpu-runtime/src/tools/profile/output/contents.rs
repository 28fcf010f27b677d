//! What a profile's file holds, and which parts of its text are out of date.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::mem;
use std::sync::{Arc, Mutex};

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
    /// For each device that has done some work, its journal until it is dropped.
    journals: Vec<Option<Arc<Mutex<Journal>>>>,
    /// The devices before this one are in the document.
    listed: usize,
    stale_kernels: BTreeSet<usize>,
    stale_devices: BTreeSet<usize>,
}

impl Contents {
    pub fn new(format: Format) -> Self {
        let document = match format {
            Format::Page => page::empty(),
            Format::Json => json::empty(),
        };
        let (kernels, journals, stale_kernels, stale_devices) = Default::default();
        Self { format, document, kernels, journals, listed: 0, stale_kernels, stale_devices }
    }

    /// Gives the device's number.
    pub fn add_device(&mut self, journal: Arc<Mutex<Journal>>) -> usize {
        self.journals.push(Some(journal));
        self.note_work(self.journals.len() - 1);
        self.journals.len() - 1
    }

    pub fn add_launch(&mut self, kernel: TypeId, profile: &Profile) {
        self.stale_kernels.insert(merge(&mut self.kernels, kernel, profile));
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
                Format::Page => page::set_kernel(&mut self.document, index, &self.kernels[index]),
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
