//! A finding as text.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::finding::{Finding, Place, Remark, Severity};
use crate::ir::Location;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.title));
        let (mut notes, mut files) = (Vec::new(), Vec::new());
        for place in &self.places {
            let Location { file, line, column, text, .. } = place.location;
            if text.is_empty() {
                let origin = Origin::path(file).line(line as usize).char_column(column as usize);
                group = group.element(origin);
                notes.push(format!("{}: {}", place.location, place.label));
            } else if !files.contains(&file) {
                files.push(file);
                group = group.element(self.snippet(file));
            }
            for (function, call) in &place.calls {
                let note = format!("in `{function}`, called at {call}");
                if !notes.contains(&note) {
                    notes.push(note);
                }
            }
        }
        group = group.elements(notes.iter().map(|note| Level::NOTE.message(note)));
        group = group.elements(self.remarks.iter().map(|remark| match remark {
            Remark::Help(text) => Level::HELP.message(text),
            Remark::Note(text) => Level::NOTE.message(text),
        }));
        if !self.steps.is_empty() {
            let steps = self.steps.iter().enumerate().map(|(index, step)| {
                format!("\n{:2}. {}:{}: {}", index + 1, step.file(), step.line(), step.label)
            });
            let steps = format!("these steps led to it:{}", steps.collect::<String>());
            group = group.element(Level::NOTE.message(steps));
        }
        if let Some(seed) = self.seed {
            let replay = format!("`GPU_SEED={seed}` or `seed({seed})` replays this run");
            group = group.element(Level::NOTE.message(replay));
        }
        if self.launches > 1 {
            let what = if self.places.is_empty() { "operations" } else { "launches" };
            let again = format!("it happened in {} {what}, and this is the first", self.launches);
            group = group.element(Level::NOTE.message(again));
        }
        if self.count > self.launches {
            let places = match self.places.len() {
                0 | 1 => "this place",
                2 => "these two places",
                _ => "these places",
            };
            let more = format!("{} more at {places}", self.count - 1);
            group = group.element(Level::NOTE.message(more));
        }
        if let Some(launch) = self.launch {
            group = group.element(Level::NOTE.message(format!("launched at {launch}")));
        }
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

impl Finding {
    /// The places in one file. Only their own lines are known.
    fn snippet(&self, file: &'static str) -> Snippet<'_, Annotation<'_>> {
        let shown = |place: &&Place| place.file() == file && !place.location.text.is_empty();
        let mut places: Vec<_> = self.places.iter().filter(shown).collect();
        tiny_sort::stable::sort_by_key(&mut places, |place| place.line());
        let first = places[0].line();
        let (mut source, mut start, mut next) = (String::new(), 0, first);
        let mut annotations = Vec::new();
        for place in places {
            if place.line() >= next {
                // The renderer folds these away, unless there is only one.
                source += &"...\n".repeat((place.line() - next) as usize);
                (start, next) = (source.len(), place.line() + 1);
                source += &format!("{}\n", place.location.text);
            }
            let primary = std::ptr::eq(place, &self.places[0]);
            let kind = if primary { AnnotationKind::Primary } else { AnnotationKind::Context };
            let span = span(&source[start..source.len() - 1], place.location);
            annotations.push(kind.span(start + span.start..start + span.end).label(&place.label));
        }
        Snippet::source(source).path(file).line_start(first as usize).annotations(annotations)
    }
}

/// The bytes of its line that a location covers.
fn span(text: &str, Location { column, width, .. }: Location) -> Range<usize> {
    let byte =
        |chars: u32| text.char_indices().nth(chars as usize).map_or(text.len(), |(at, _)| at);
    let first = column.saturating_sub(1);
    byte(first)..byte(first.saturating_add(width))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{Error, ErrorKind};

    fn report(text: &'static str, column: u32, width: u32) -> String {
        let location = Location { file: "a.rs", line: 7, column, width, text };
        Error::new(ErrorKind::Panic, "title").at(location, "label").help("advice").to_string()
    }

    #[test]
    fn the_underline_counts_characters() {
        let expected = "\
error: title
 --> a.rs:7:5
  |
7 | é = größe[i];
  |     ^^^^^ label
  |
  = help: advice";
        assert_eq!(report("é = größe[i];", 5, 5), expected);
    }

    #[test]
    fn a_missing_or_changed_source_line_keeps_the_position_and_the_label() {
        for text in ["", "short"] {
            let report = report(text, 30, 4);
            assert!(report.contains("a.rs:7:") && report.contains("label"), "{report}");
        }
    }
}
