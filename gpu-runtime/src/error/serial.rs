//! Findings as serde's data. `docs/compatibility.md` lists the keys.

use serde::{Serialize, Serializer};

use super::finding::{Finding, Place, Severity};
use super::{Error, ErrorKind};
use crate::Dim3;

/// More keys and more kinds do not change it.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingData<'a> {
    format_version: u32,
    severity: &'a str,
    kind: ErrorKind,
    title: &'a str,
    element: Option<&'a str>,
    ranges: Vec<[usize; 2]>,
    count: u64,
    launches: u64,
    /// In decimal digits: many readers of JSON round a number above 2^53.
    seed: Option<String>,
    places: &'a [Place],
    steps: &'a [Place],
    help: Vec<&'a str>,
    notes: Vec<&'a str>,
    launched_at: Option<CallData<'a>>,
    text: String,
}

#[derive(Serialize)]
struct PlaceData<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    label: &'a str,
    block: Option<[usize; 3]>,
    thread: Option<[usize; 3]>,
    calls: Vec<CallData<'a>>,
}

#[derive(Serialize)]
struct CallData<'a> {
    function: Option<&'a str>,
    file: &'a str,
    line: u32,
    column: u32,
}

/// The list of its findings.
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.findings().serialize(serializer)
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.data().serialize(serializer)
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.data().serialize(serializer)
    }
}

impl Finding {
    fn data(&self) -> FindingData<'_> {
        FindingData {
            format_version: FORMAT_VERSION,
            severity: match self.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
            },
            kind: self.kind(),
            title: self.title(),
            element: self.element(),
            ranges: self.ranges().iter().map(|range| [range.start, range.end]).collect(),
            count: self.count(),
            launches: self.launches(),
            seed: self.seed().map(|seed| seed.to_string()),
            places: self.places(),
            steps: self.steps(),
            help: self.helps().collect(),
            notes: self.notes().collect(),
            launched_at: self.launch.or(self.queued).map(|at| CallData {
                function: None,
                file: at.file(),
                line: at.line(),
                column: at.column(),
            }),
            text: self.to_string(),
        }
    }
}

impl Place {
    fn data(&self) -> PlaceData<'_> {
        let calls = self.calls.iter().map(|&(function, at)| CallData {
            function: Some(function),
            file: at.file,
            line: at.line,
            column: at.column,
        });
        PlaceData {
            file: self.file(),
            line: self.line(),
            column: self.column(),
            label: self.label(),
            block: self.block().map(Dim3::to_array),
            thread: self.thread().map(Dim3::to_array),
            calls: calls.collect(),
        }
    }
}
