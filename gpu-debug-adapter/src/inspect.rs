//! What the editor asks of a program that has stopped: threads, frames and values.

use std::path::Path;

use dapts::{
    DataBreakpointAccessType, DataBreakpointInfoArguments, DataBreakpointInfoResponse,
    EvaluateArguments, EvaluateArgumentsContext, EvaluateResponse, Scope, ScopesArguments,
    ScopesResponse, Source, StackFrame, StackTraceArguments, StackTraceResponse, Thread,
    ThreadsResponse, Variable, VariablesArguments, VariablesArgumentsFilter, VariablesResponse,
};

use crate::Answer;
use crate::server::{Server, State};

/// A frame's id has its number in these low bits, and its thread's id above them.
const FRAME_BITS: u32 = 20;

/// A thread of the running block and one of its frames, as the program numbers them.
#[derive(Clone, Copy, Debug)]
struct Frame {
    thread: u64,
    number: u64,
}

/// Something that the editor can unfold. Its reference is its position among them, from 1.
#[derive(Clone, Debug)]
pub struct Container {
    frame: Frame,
    contents: Contents,
}

#[derive(Clone, Debug)]
enum Contents {
    Locals,
    /// Each variable across the lanes of the warp.
    Warp,
    Lanes(String),
    Parts {
        expression: String,
        is_indexed: bool,
    },
}

/// The program counts threads from 0, and the protocol from 1.
pub fn thread_of(id: u64) -> Answer<u64> {
    id.checked_sub(1).ok_or_else(|| "there is no thread 0".to_owned())
}

impl Frame {
    fn fields(self) -> [String; 2] {
        [self.thread, self.number].map(|number| number.to_string())
    }
}

impl Server {
    /// Without an id, it is the innermost of the thread that has stopped.
    fn frame(&self, id: Option<u64>) -> Answer<Frame> {
        match (id, &self.state) {
            (Some(id), _) => {
                Ok(Frame { thread: thread_of(id >> FRAME_BITS)?, number: id % (1 << FRAME_BITS) })
            }
            (None, &State::Stopped { thread, .. }) => Ok(Frame { thread, number: 0 }),
            (None, _) => Err("the program is not stopped in a kernel".to_owned()),
        }
    }

    fn ask_in(&mut self, request: &str, frame: Frame, rest: &[&str]) -> Answer<Vec<Vec<String>>> {
        let [thread, number] = frame.fields();
        self.ask(&[&[request, &thread, &number], rest].concat())
    }

    pub fn threads(&mut self) -> Answer<ThreadsResponse> {
        if !matches!(self.state, State::Stopped { .. }) {
            // An editor needs one to pause.
            return Ok(ThreadsResponse {
                threads: vec![Thread { id: 1, name: "kernel".to_owned() }],
            });
        }
        let threads = self.ask(&["threads"])?.into_iter().filter_map(|record| match &record[..] {
            [_, number, name] => {
                Some(Thread { id: number.parse::<u64>().ok()? + 1, name: name.clone() })
            }
            _ => None,
        });
        Ok(ThreadsResponse { threads: threads.collect() })
    }

    pub fn stack_trace(&mut self, arguments: StackTraceArguments) -> Answer<StackTraceResponse> {
        let records = self.ask(&["frames", &thread_of(arguments.thread_id)?.to_string()])?;
        let frames = records.iter().zip(0..).filter_map(|(record, number)| {
            let [_, name, path, line, column] = &record[..] else { return None };
            let file = Path::new(path).file_name().map(|name| name.to_string_lossy().into_owned());
            Some(StackFrame {
                id: arguments.thread_id << FRAME_BITS | number,
                name: name.clone(),
                source: Some(Source { name: file, path: Some(path.clone()), ..Source::default() }),
                line: line.parse::<u32>().ok()?.saturating_sub(self.client.line_shift),
                column: column.parse::<u32>().ok()?.saturating_sub(self.client.column_shift),
                can_restart: None,
                end_column: None,
                end_line: None,
                instruction_pointer_reference: None,
                module_id: None,
                presentation_hint: None,
            })
        });
        let levels = arguments.levels.filter(|&levels| levels > 0).unwrap_or(u64::MAX);
        let frames = frames.skip(arguments.start_frame.unwrap_or(0) as usize).take(levels as usize);
        Ok(StackTraceResponse {
            stack_frames: frames.collect(),
            total_frames: Some(records.len() as u64),
        })
    }

    fn reference(&mut self, frame: Frame, contents: Contents) -> u32 {
        self.containers.push(Container { frame, contents });
        self.containers.len() as u32
    }

    fn container(&self, reference: u32) -> Answer<Container> {
        let found = (reference as usize).checked_sub(1).and_then(|at| self.containers.get(at));
        found.cloned().ok_or_else(|| "that value is from an earlier stop".to_owned())
    }

    pub fn scopes(&mut self, arguments: ScopesArguments) -> Answer<ScopesResponse> {
        let frame = self.frame(Some(arguments.frame_id))?;
        let scopes =
            [("Thread", Contents::Locals), ("Warp", Contents::Warp)].map(|(name, contents)| {
                Scope {
                    name: name.to_owned(),
                    variables_reference: self.reference(frame, contents),
                    expensive: false,
                    column: None,
                    end_column: None,
                    end_line: None,
                    indexed_variables: None,
                    line: None,
                    named_variables: None,
                    presentation_hint: None,
                    source: None,
                }
            });
        Ok(ScopesResponse { scopes: scopes.into() })
    }

    /// From a `value` record. What it unfolds to is its lanes, or else its parts.
    fn variable(&mut self, frame: Frame, record: Vec<String>, has_lanes: bool) -> Option<Variable> {
        let [_, name, ty, value, expression, parts, items] =
            <[String; 7]>::try_from(record).ok()?;
        let items = items.parse::<u64>().ok()?.min(i32::MAX as u64) as u32;
        let contents = match has_lanes {
            true => Contents::Lanes(expression.clone()),
            false => Contents::Parts { expression: expression.clone(), is_indexed: items > 0 },
        };
        Some(Variable {
            name,
            value,
            ty: Some(ty).filter(|ty| !ty.is_empty()),
            evaluate_name: Some(expression).filter(|expression| !expression.is_empty()),
            variables_reference: if parts == "0" { 0 } else { self.reference(frame, contents) },
            indexed_variables: Some(items).filter(|&items| items > 0),
            declaration_location_reference: None,
            memory_reference: None,
            named_variables: None,
            presentation_hint: None,
            value_location_reference: None,
        })
    }

    pub fn variables(&mut self, arguments: VariablesArguments) -> Answer<VariablesResponse> {
        let Container { frame, contents } = self.container(arguments.variables_reference)?;
        let [start, count] =
            [arguments.start, arguments.count].map(|it| it.unwrap_or(0).to_string());
        let wants_names = matches!(arguments.filter, Some(VariablesArgumentsFilter::Named));
        let records = match &contents {
            Contents::Locals => self.ask_in("locals", frame, &[])?,
            Contents::Warp => self.ask_in("warp", frame, &[])?,
            Contents::Lanes(expression) => self.ask_in("lanes", frame, &[expression])?,
            Contents::Parts { is_indexed: true, .. } if wants_names => Vec::new(),
            Contents::Parts { expression, .. } => {
                self.ask_in("parts", frame, &[expression, &start, &count])?
            }
        };
        let has_lanes = matches!(contents, Contents::Warp);
        let variables = records.into_iter().filter_map(|it| self.variable(frame, it, has_lanes));
        Ok(VariablesResponse { variables: variables.collect() })
    }

    /// In the console, what is no expression may be a command of the terminal's.
    pub fn evaluate(&mut self, arguments: EvaluateArguments) -> Answer<EvaluateResponse> {
        let (frame, text) = (self.frame(arguments.frame_id)?, arguments.expression.trim());
        let why = match self.ask_in("evaluate", frame, &[text]) {
            Ok(mut records) => {
                let variable = records.pop().and_then(|record| self.variable(frame, record, false));
                let Variable { value, ty, variables_reference, indexed_variables, .. } =
                    variable.ok_or("the program has sent no value")?;
                return Ok(EvaluateResponse {
                    result: value,
                    ty,
                    variables_reference,
                    indexed_variables,
                    ..EvaluateResponse::default()
                });
            }
            Err(why) => why,
        };
        // A single letter is more likely a variable that is out of scope.
        let is_call = text.trim_start_matches(char::is_alphanumeric).starts_with(['[', '.']);
        if !matches!(arguments.context, Some(EvaluateArgumentsContext::Repl))
            || text.len() < 2
            || is_call
        {
            return Err(why);
        }
        match self.ask_in("command", frame, &[text]) {
            Ok(records) => {
                self.announce_running();
                let lines = Vec::from_iter(records.into_iter().filter_map(|mut it| it.pop()));
                Ok(EvaluateResponse { result: lines.join("\n"), ..EvaluateResponse::default() })
            }
            Err(refusal) => Err(format!("as an expression: {why}\nas a command: {refusal}")),
        }
    }

    pub fn data_breakpoint_info(
        &mut self,
        arguments: DataBreakpointInfoArguments,
    ) -> Answer<DataBreakpointInfoResponse> {
        use DataBreakpointAccessType::{Read, ReadWrite, Write};
        let name = arguments.name;
        let parent =
            arguments.variables_reference.filter(|&it| it > 0).map(|it| self.container(it));
        let (frame, expression) = match parent.transpose()? {
            Some(Container { frame, contents: Contents::Parts { expression, is_indexed } }) => {
                (frame, format!("{expression}{}{name}", if is_indexed { "" } else { "." }))
            }
            Some(Container { frame, .. }) => (frame, name),
            None => (self.frame(arguments.frame_id)?, name),
        };
        Ok(match self.ask_in("watchable", frame, &[&expression]) {
            Ok(_) => DataBreakpointInfoResponse {
                data_id: Some(format!("{} {expression}", frame.fields().join(" "))),
                description: expression,
                access_types: Some(vec![Write, Read, ReadWrite]),
                can_persist: Some(false),
            },
            Err(description) => DataBreakpointInfoResponse { description, ..Default::default() },
        })
    }
}
