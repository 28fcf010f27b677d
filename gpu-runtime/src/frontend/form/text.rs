//! What a format's arguments are read back as.

use std::fmt;
use std::sync::RwLock;

use gpu_macros::DeviceCopy;

use super::{DeviceCopy, diverge};
use crate::sync::unpoisoned;

/// A string constant. Device code holds only its number.
#[derive(Clone, Copy, DeviceCopy)]
pub struct Text(usize);

static TEXTS: RwLock<Vec<String>> = RwLock::new(Vec::new());

impl Text {
    pub(crate) fn intern(text: &str) -> usize {
        let mut texts = unpoisoned(TEXTS.write());
        texts.iter().position(|known| known == text).unwrap_or_else(|| {
            texts.push(text.to_owned());
            texts.len() - 1
        })
    }

    pub(crate) fn numbered(number: usize) -> String {
        unpoisoned(TEXTS.read()).get(number).cloned().unwrap_or_default()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::numbered(self.0).fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::numbered(self.0).fmt(f)
    }
}

/// A method, so that references in front of the value are followed.
pub trait PrintedValue: DeviceCopy {
    fn printed_on_device(&self) -> Self {
        *self
    }
}

impl<T: DeviceCopy> PrintedValue for T {}

pub trait PrintedText {
    fn printed_on_device(&self) -> Text {
        diverge()
    }
}

impl PrintedText for str {}
