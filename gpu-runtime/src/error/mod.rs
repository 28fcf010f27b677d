//! Errors, and the reports that they print.

mod finding;
mod kind;
mod render;
mod serial;

use std::fmt;

pub(crate) use finding::Severity;
pub use finding::{Finding, Place};
pub use kind::ErrorKind;

use crate::ir::Location;

/// Any failure of this crate.
///
/// It prints as a report in the style of rustc's. `Debug` prints the same without the first
/// `error: `, so that `?` in `main` and `unwrap` in a test show all of it. With serde, it
/// serialises as the list of its [findings](Self::findings).
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    /// Never empty.
    findings: Box<[Finding]>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, title: impl Into<String>) -> Self {
        Finding::new(kind, title.into()).into()
    }

    /// `None` if there are no findings.
    pub(crate) fn of(findings: Vec<Finding>) -> Option<Self> {
        (!findings.is_empty()).then(|| Self { findings: findings.into() })
    }

    /// Points at the user's source. The first place is the primary one.
    pub(crate) fn at(mut self, location: Location, label: impl Into<String>) -> Self {
        self.findings[0].places.push(Place::new(location, label.into()));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.findings[0].remarks.push(finding::Remark::Help(help.into()));
        self
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.findings[0].remarks.push(finding::Remark::Note(note.into()));
        self
    }

    /// Adds a note to each finding of which `applies` holds.
    pub(crate) fn note_each(mut self, note: &str, applies: impl Fn(&Finding) -> bool) -> Self {
        for finding in self.findings.iter_mut().filter(|finding| applies(finding)) {
            finding.remarks.push(finding::Remark::Note(note.to_owned()));
        }
        self
    }

    pub(crate) fn findings_mut(&mut self) -> &mut [Finding] {
        &mut self.findings
    }

    /// Names the user's call in each finding.
    pub(crate) fn launched_at(mut self, caller: &'static std::panic::Location<'static>) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.launch = Some(caller));
        self
    }

    /// The same for a call that queued work on a stream.
    pub(crate) fn queued_at(mut self, caller: &'static std::panic::Location<'static>) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.queued = Some(caller));
        self
    }

    /// What went wrong: the kind of the first finding.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.findings[0].kind()
    }

    /// The report as data. There is at least one finding; a checked launch may have several.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self { findings: Box::new([finding]) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<String> = self.findings.iter().map(Finding::to_string).collect();
        f.write_str(&reports.join("\n\n"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.to_string();
        f.write_str(report.strip_prefix("error: ").unwrap_or(&report))
    }
}

impl std::error::Error for Error {}
