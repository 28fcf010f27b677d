//! The editor's breakpoints. It sends whole sets, and the program is told of what has changed, so
//! that the others keep their counts of hits.

use std::fs;

use dapts::{
    Breakpoint, BreakpointEvent, BreakpointEventReason, DataBreakpointAccessType,
    SetBreakpointsArguments, SetBreakpointsResponse, SetDataBreakpointsArguments,
    SetDataBreakpointsResponse, SetFunctionBreakpointsArguments, SetFunctionBreakpointsResponse,
    event,
};

use crate::Answer;
use crate::server::Server;

#[derive(Debug, Default)]
pub struct Breakpoints {
    all: Vec<Entry>,
    made: u64,
}

#[derive(Debug)]
struct Entry {
    set: Set,
    /// The fields of its request after the key.
    fields: Vec<String>,
    /// As the editor was last told.
    state: Breakpoint,
}

#[derive(Clone, Debug, PartialEq)]
enum Set {
    File(String),
    Functions,
    Data,
}

/// A breakpoint that the editor asks for, and what to answer until a kernel tells.
type Wish = (Vec<String>, Breakpoint);

fn fields(condition: Option<String>, hits: Option<String>, rest: &[&str]) -> Vec<String> {
    let filter = [condition, hits].map(Option::unwrap_or_default);
    filter.into_iter().chain(rest.iter().map(|&field| field.to_owned())).collect()
}

fn verified() -> Breakpoint {
    Breakpoint { verified: true, ..Breakpoint::default() }
}

impl Entry {
    fn key(&self) -> String {
        self.state.id.unwrap_or_default().to_string()
    }

    fn request(&self) -> Vec<String> {
        [vec!["break".to_owned(), self.key()], self.fields.clone()].concat()
    }
}

impl Server {
    pub fn set_breakpoints(
        &mut self,
        arguments: SetBreakpointsArguments,
    ) -> Answer<SetBreakpointsResponse> {
        let path = arguments.source.path.ok_or("a breakpoint needs the path of its file")?;
        // A kernel is compiled at its first launch, so till then only the text can tell.
        let has_kernels = fs::read_to_string(&path).map_or(true, |text| {
            ["kernel", "device", "macro_rules"].iter().any(|it| text.contains(it))
        });
        let wishes = arguments.breakpoints.unwrap_or_default().into_iter().map(|it| {
            let line = it.line.saturating_add(self.client.line_shift).to_string();
            let message = (!has_kernels).then(|| "this file has no device code".to_owned());
            let state =
                Breakpoint { verified: has_kernels, line: Some(it.line), message, ..verified() };
            (fields(it.condition, it.hit_condition, &["line", &path, &line]), state)
        });
        let wishes = wishes.collect();
        Ok(SetBreakpointsResponse { breakpoints: self.replace(&Set::File(path), wishes) })
    }

    pub fn set_function_breakpoints(
        &mut self,
        arguments: SetFunctionBreakpointsArguments,
    ) -> Answer<SetFunctionBreakpointsResponse> {
        let wishes = arguments.breakpoints.into_iter().map(|it| {
            (fields(it.condition, it.hit_condition, &["function", &it.name]), verified())
        });
        let breakpoints = self.replace(&Set::Functions, wishes.collect());
        Ok(SetFunctionBreakpointsResponse { breakpoints })
    }

    pub fn set_data_breakpoints(
        &mut self,
        arguments: SetDataBreakpointsArguments,
    ) -> Answer<SetDataBreakpointsResponse> {
        let wishes = arguments.breakpoints.into_iter().map(|it| {
            let accesses = match it.access_type {
                Some(DataBreakpointAccessType::Read) => "read",
                Some(DataBreakpointAccessType::ReadWrite) => "all",
                _ => "write",
            };
            // The id is a thread, a frame and an expression.
            let rest =
                Vec::from_iter(["watch", accesses].into_iter().chain(it.data_id.splitn(3, ' ')));
            (fields(it.condition, it.hit_condition, &rest), verified())
        });
        Ok(SetDataBreakpointsResponse { breakpoints: self.replace(&Set::Data, wishes.collect()) })
    }

    fn replace(&mut self, set: &Set, wishes: Vec<Wish>) -> Vec<Breakpoint> {
        let mut old = Vec::from_iter(self.breakpoints.all.extract_if(.., |it| it.set == *set));
        let mut states = Vec::new();
        for (fields, state) in wishes {
            let entry = match old.iter().position(|it| it.fields == fields) {
                Some(kept) => old.remove(kept),
                None => {
                    self.breakpoints.made += 1;
                    let state = Breakpoint { id: Some(self.breakpoints.made), ..state };
                    let entry = Entry { set: set.clone(), fields, state };
                    self.notify(&entry.request());
                    entry
                }
            };
            states.push(entry.state.clone());
            self.breakpoints.all.push(entry);
        }
        for entry in old {
            self.notify(&["delete".to_owned(), entry.key()]);
        }
        states
    }

    /// To a process that has just come to its first kernel. The data of another is gone.
    pub fn send_breakpoints(&mut self) {
        let lasting = self.breakpoints.all.iter().filter(|it| it.set != Set::Data);
        for request in Vec::from_iter(lasting.map(Entry::request)) {
            self.notify(&request);
        }
    }

    /// A kernel has the breakpoint on this line, or has refused it for this reason.
    pub fn update_breakpoint(&mut self, key: &str, verdict: Result<&str, &str>) {
        let Some(entry) = self.breakpoints.all.iter_mut().find(|it| it.key() == key) else {
            return;
        };
        let line = verdict.ok().and_then(|line| line.parse::<u32>().ok());
        let state = Breakpoint {
            verified: verdict.is_ok(),
            line: line.map(|line| line.saturating_sub(self.client.line_shift)).or(entry.state.line),
            message: verdict.err().map(str::to_owned),
            ..entry.state.clone()
        };
        if state != entry.state {
            entry.state = state.clone();
            let reason = BreakpointEventReason::Changed;
            self.client.event::<event::Breakpoint>(BreakpointEvent { breakpoint: state, reason });
        }
    }
}
