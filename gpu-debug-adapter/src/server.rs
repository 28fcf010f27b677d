//! The main loop: it hands each request to its handler, and tells the editor what the program does.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender};

use dapts::{
    Capabilities, ContinueResponse, ContinuedEvent, ExceptionBreakMode, ExceptionInfoResponse,
    ExitedEvent, IRequest, OutputEventCategory, Request, StoppedEvent, StoppedEventReason, event,
    request,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::breakpoints::Breakpoints;
use crate::client::Client;
use crate::inspect::{Container, thread_of};
use crate::program::{Configuration, Program};
use crate::{Answer, Input};

/// That of the lines between this adapter and the library.
const VERSION: &str = "1";

#[derive(Debug, PartialEq)]
pub enum State {
    /// No process has come to a kernel yet.
    Starting,
    /// One has, and waits for the editor's configuration.
    Greeted,
    Running,
    Stopped {
        thread: u64,
        news: String,
    },
}

pub struct Server {
    pub client: Client,
    pub state: State,
    pub breakpoints: Breakpoints,
    /// Those that the editor has been given since the last stop.
    pub containers: Vec<Container>,
    program: Option<Program>,
    stops_on_entry: bool,
    is_configured: bool,
    /// The editor has left, and the program is to run to its end.
    is_detached: bool,
    sender: Sender<Input>,
    inputs: Receiver<Input>,
    /// What has come while it waited for an answer from the program.
    postponed: VecDeque<Input>,
}

fn arguments<T: DeserializeOwned>(request: &Request) -> Answer<T> {
    let given = if request.arguments.is_null() { json!({}) } else { request.arguments.clone() };
    serde_json::from_value(given)
        .map_err(|error| format!("the arguments of `{}` are wrong: {error}", request.command))
}

fn capabilities() -> Capabilities {
    Capabilities {
        support_terminate_debuggee: Some(true),
        supports_conditional_breakpoints: Some(true),
        supports_configuration_done_request: Some(true),
        supports_data_breakpoints: Some(true),
        supports_evaluate_for_hovers: Some(true),
        supports_exception_info_request: Some(true),
        supports_function_breakpoints: Some(true),
        supports_hit_conditional_breakpoints: Some(true),
        supports_step_back: Some(true),
        supports_terminate_request: Some(true),
        ..Capabilities::default()
    }
}

impl Server {
    pub fn new(sender: Sender<Input>, inputs: Receiver<Input>) -> Self {
        Self {
            client: Client::default(),
            state: State::Starting,
            breakpoints: Breakpoints::default(),
            containers: Vec::new(),
            program: None,
            stops_on_entry: false,
            is_configured: false,
            is_detached: false,
            sender,
            inputs,
            postponed: VecDeque::new(),
        }
    }

    /// Until the editor has left. The error is how it has broken the protocol.
    pub fn run(mut self) -> Answer {
        while !self.is_detached || self.program.is_some() {
            let Some(input) = self.postponed.pop_front().or_else(|| self.inputs.recv().ok()) else {
                break;
            };
            match input {
                Input::Request(request) => self.serve(&request),
                Input::ClientGone(_) if self.is_detached => {}
                Input::ClientGone(trouble) => {
                    self.end_program();
                    return trouble.map_or(Ok(()), Err);
                }
                Input::Record(record) => self.take_record(&record),
                Input::Output(category, text) => self.client.output(category, text),
                Input::ProgramGone => self.report_exit(),
            }
        }
        Ok(())
    }

    fn serve(&mut self, request: &Request) {
        let answer = self.answer(request);
        self.client.respond(request, answer);
        match &request.command[..] {
            request::Initialize::COMMAND => {
                self.client.event::<event::Initialized>(Default::default())
            }
            request::ConfigurationDone::COMMAND => self.begin(),
            request::Terminate::COMMAND => self.end_program(),
            _ => {}
        }
    }

    fn typed<R: IRequest>(
        &mut self,
        request: &Request,
        handler: fn(&mut Self, R::Arguments) -> Answer<R::Response>,
    ) -> Answer<Value> {
        Ok(json!(handler(self, arguments(request)?)?))
    }

    fn answer(&mut self, request: &Request) -> Answer<Value> {
        use request::*;
        let done = |()| Value::Null;
        match &request.command[..] {
            Initialize::COMMAND => {
                let counts_from_0 = |name| u32::from(request.arguments[name] == false);
                self.client.line_shift = counts_from_0("linesStartAt1");
                self.client.column_shift = counts_from_0("columnsStartAt1");
                Ok(json!(capabilities()))
            }
            Launch::COMMAND => self.launch(&arguments(request)?).map(done),
            Attach::COMMAND => Err("the adapter must start the program: use `launch`".to_owned()),
            ConfigurationDone::COMMAND => {
                self.is_configured = true;
                Ok(Value::Null)
            }
            // Faults and findings always stop.
            SetExceptionBreakpoints::COMMAND | Terminate::COMMAND => Ok(Value::Null),
            SetBreakpoints::COMMAND => self.typed::<SetBreakpoints>(request, Self::set_breakpoints),
            SetFunctionBreakpoints::COMMAND => {
                self.typed::<SetFunctionBreakpoints>(request, Self::set_function_breakpoints)
            }
            SetDataBreakpoints::COMMAND => {
                self.typed::<SetDataBreakpoints>(request, Self::set_data_breakpoints)
            }
            DataBreakpointInfo::COMMAND => {
                // The id must be there even if it is `null`.
                let mut info =
                    self.typed::<DataBreakpointInfo>(request, Self::data_breakpoint_info)?;
                info["dataId"] = info["dataId"].take();
                Ok(info)
            }
            Threads::COMMAND => Ok(json!(self.threads()?)),
            StackTrace::COMMAND => self.typed::<StackTrace>(request, Self::stack_trace),
            Scopes::COMMAND => self.typed::<Scopes>(request, Self::scopes),
            Variables::COMMAND => self.typed::<Variables>(request, Self::variables),
            Evaluate::COMMAND => self.typed::<Evaluate>(request, Self::evaluate),
            ExceptionInfo::COMMAND => Ok(json!(self.exception_info()?)),
            Continue::COMMAND => {
                self.go(request, "continue")?;
                Ok(json!(ContinueResponse { all_threads_continued: Some(true) }))
            }
            Next::COMMAND => self.go(request, "next").map(done),
            StepIn::COMMAND => self.go(request, "step").map(done),
            StepOut::COMMAND => self.go(request, "finish").map(done),
            StepBack::COMMAND => self.go(request, "reverse-next").map(done),
            ReverseContinue::COMMAND => self.go(request, "reverse-continue").map(done),
            Pause::COMMAND => {
                self.stops_on_entry |= self.state == State::Starting;
                self.notify(&["pause".to_owned()]);
                Ok(Value::Null)
            }
            Disconnect::COMMAND => {
                self.is_detached = true;
                match &mut self.program {
                    Some(program) if request.arguments["terminateDebuggee"] == false => {
                        program.release()
                    }
                    _ => self.end_program(),
                }
                Ok(Value::Null)
            }
            other => Err(format!("the adapter does not support `{other}`")),
        }
    }

    fn launch(&mut self, configuration: &Configuration) -> Answer {
        if self.program.is_some() {
            return Err("a program is running already".to_owned());
        }
        self.program = Some(Program::start(configuration, self.sender.clone())?);
        self.stops_on_entry = configuration.stop_on_entry;
        Ok(())
    }

    fn end_program(&mut self) {
        if let Some(program) = &mut self.program {
            program.kill();
        }
        self.report_exit();
    }

    fn report_exit(&mut self) {
        let Some(program) = self.program.take() else { return };
        self.state = State::Starting;
        self.client.event::<event::Exited>(ExitedEvent { exit_code: program.wait().into() });
        self.client.event::<event::Terminated>(Default::default());
    }

    /// Sends a request that gets no answer, if a process is listening.
    pub fn notify(&mut self, fields: &[String]) {
        if let Some(program) = &mut self.program
            && !matches!(self.state, State::Starting | State::Greeted)
        {
            program.send(&Vec::from_iter(fields.iter().map(String::as_str)));
        }
    }

    /// Gives the records of the answer.
    pub fn ask(&mut self, fields: &[&str]) -> Answer<Vec<Vec<String>>> {
        match &mut self.program {
            Some(program) if matches!(self.state, State::Stopped { .. }) => program.send(fields),
            _ => return Err("the program is not stopped in a kernel".to_owned()),
        }
        let mut records = Vec::new();
        while let Ok(input) = self.inputs.recv() {
            let is_gone = matches!(input, Input::ProgramGone | Input::ClientGone(_));
            let Input::Record(mut record) = input else {
                self.postponed.push_back(input);
                if is_gone {
                    break;
                }
                continue;
            };
            match &record[0][..] {
                "done" => return Ok(records),
                "error" => return Err(record.pop().unwrap_or_default()),
                "running" => {
                    self.state = State::Running;
                    return Ok(records);
                }
                "thread" | "frame" | "value" | "text" => records.push(record),
                kind => {
                    let is_new_process = kind == "hello";
                    self.postponed.push_back(Input::Record(record));
                    if is_new_process {
                        break;
                    }
                }
            }
        }
        Err("the program has ended".to_owned())
    }

    /// Moves the thread that a request names.
    fn go(&mut self, request: &Request, command: &str) -> Answer {
        let thread = request.arguments["threadId"].as_u64().and_then(|id| thread_of(id).ok());
        let thread = thread.map(|thread| thread.to_string()).unwrap_or_default();
        self.ask(&["command", &thread, "0", command]).map(drop)
    }

    /// For a motion that the editor has not asked for by its own request.
    pub fn announce_running(&mut self) {
        if self.state == State::Running {
            let continued = ContinuedEvent { thread_id: 1, all_threads_continued: Some(true) };
            self.client.event::<event::Continued>(continued);
        }
    }

    /// Lets a process go on from its first kernel, once the editor has set its breakpoints.
    fn begin(&mut self) {
        if self.state != State::Greeted || !self.is_configured {
            return;
        }
        self.state = State::Running;
        self.send_breakpoints();
        let request: &[&str] =
            if self.stops_on_entry { &["entry"] } else { &["command", "", "0", "continue"] };
        self.notify(&Vec::from_iter(request.iter().map(|&field| field.to_owned())));
    }

    fn take_record(&mut self, record: &[String]) {
        match Vec::from_iter(record.iter().map(String::as_str))[..] {
            ["hello", VERSION] => {
                self.state = State::Greeted;
                self.begin();
            }
            ["hello", ..] => {
                let advice = "error: this gpu-debug-adapter and the program's gpu-runtime do not \
                              match; install the adapter of the library's version\n";
                self.client.output(OutputEventCategory::Important, advice.to_owned());
                self.end_program();
            }
            ["text" | "error", text] => {
                self.client.output(OutputEventCategory::Console, format!("{text}\n"))
            }
            ["placed", key, line] => self.update_breakpoint(key, Ok(line)),
            ["refused", key, why] => self.update_breakpoint(key, Err(why)),
            ["stopped", reason, thread, news, key] if self.program.is_some() => {
                self.report_stop(reason, thread.parse().unwrap_or_default(), news, key);
            }
            _ => {}
        }
    }

    fn report_stop(&mut self, reason: &str, thread: u64, news: &str, key: &str) {
        self.state = State::Stopped { thread, news: news.to_owned() };
        self.containers.clear();
        let headline = news.lines().next().map(str::to_owned);
        self.client.event::<event::Stopped>(StoppedEvent {
            reason: serde_json::from_value(reason.into()).unwrap_or(StoppedEventReason::Step),
            thread_id: Some(thread + 1),
            all_threads_stopped: Some(true),
            hit_breakpoint_ids: key.parse().ok().map(|id| vec![id]),
            text: headline,
            ..StoppedEvent::default()
        });
    }

    fn exception_info(&self) -> Answer<ExceptionInfoResponse> {
        let State::Stopped { news, .. } = &self.state else {
            return Err("the program is not stopped in a kernel".to_owned());
        };
        let title = news.lines().next().unwrap_or_default();
        Ok(ExceptionInfoResponse {
            exception_id: title.trim_start_matches("error: ").to_owned(),
            description: Some(news.clone()),
            break_mode: ExceptionBreakMode::Always,
            details: None,
        })
    }
}
