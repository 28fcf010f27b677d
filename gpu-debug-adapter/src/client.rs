//! The editor's side: messages of JSON, each after a header with its length.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;

use dapts::{IEvent, OutputEvent, OutputEventCategory, Request, Response, event};
use serde_json::{Value, json};

use crate::{Answer, Input};

const LONGEST_HEADER: u64 = 1 << 10;
const LONGEST_MESSAGE: u64 = 64 << 20;

/// `None` at the end of the input.
fn read_message(input: &mut impl BufRead) -> Answer<Option<Value>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        let read = input.take(LONGEST_HEADER).read_line(&mut line);
        if read.map_err(|error| format!("a header cannot be read: {error}"))? == 0 {
            return Ok(None);
        }
        match line.split_once(':') {
            Some((name, value)) if name.trim().eq_ignore_ascii_case("Content-Length") => {
                let bytes = value.trim().parse().ok().filter(|&bytes| bytes <= LONGEST_MESSAGE);
                length = Some(bytes.ok_or_else(|| format!("`{}` is no length", value.trim()))?);
            }
            Some(_) => {}
            None if !line.trim().is_empty() => {
                return Err(format!(
                    "`{}` is no header of the Debug Adapter Protocol",
                    line.trim()
                ));
            }
            None if length.is_some() => break,
            None => {}
        }
    }
    let message = serde_json::from_reader(input.take(length.unwrap_or(0)));
    message.map(Some).map_err(|error| format!("a message is not JSON: {error}"))
}

pub fn forward_requests(mut input: impl BufRead, server: &Sender<Input>) {
    let trouble = loop {
        match read_message(&mut input) {
            // The server makes no requests, so other messages mean nothing to it.
            Ok(Some(message)) if message["type"] != "request" => {}
            Ok(Some(message)) => match serde_json::from_value(message) {
                Ok(request) => _ = server.send(Input::Request(request)),
                Err(error) => break Some(format!("a request is malformed: {error}")),
            },
            Ok(None) => break None,
            Err(why) => break Some(why),
        }
    };
    // A server that has ended needs no telling.
    let _ = server.send(Input::ClientGone(trouble));
}

#[derive(Debug, Default)]
pub struct Client {
    sent: i64,
    /// 1 if it counts lines from 0, and the same for columns.
    pub line_shift: u32,
    pub column_shift: u32,
}

impl Client {
    /// If the editor has gone, the end of its requests says so.
    fn send(&mut self, kind: &str, mut message: Value) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        message["type"] = kind.into();
        let (text, mut output) = (message.to_string(), io::stdout().lock());
        let written = write!(output, "Content-Length: {}\r\n\r\n{text}", text.len());
        let _ = written.and_then(|()| output.flush());
    }

    pub fn respond(&mut self, request: &Request, answer: Answer<Value>) {
        let mut message = json!(match answer {
            Ok(Value::Null) => Response::new(request.seq, true, None, None::<()>),
            Ok(body) => Response::success(request.seq, body),
            Err(why) => Response::error(request.seq, Some(why), None),
        });
        message["command"] = request.command.as_str().into();
        self.send("response", message);
    }

    pub fn event<E: IEvent>(&mut self, body: E::Body) {
        self.send("event", json!(dapts::Event::new(0, E::EVENT.to_owned(), body)));
    }

    pub fn output(&mut self, category: OutputEventCategory, output: String) {
        let category = Some(category);
        self.event::<event::Output>(OutputEvent { category, output, ..OutputEvent::default() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_read_by_their_length_and_nonsense_is_named() {
        let mut input =
            &b"content-length: 2\r\nOther: 1\r\n\r\n{}Content-Length: 4\r\n\r\n\"\xc3\xa9\""[..];
        assert_eq!(read_message(&mut input), Ok(Some(json!({}))));
        assert_eq!(read_message(&mut input), Ok(Some(json!("é"))));
        assert_eq!(read_message(&mut input), Ok(None));
        for (text, cause) in [
            ("hello\n", "no header"),
            ("Content-Length: 99999999999999\r\n\r\n", "no length"),
            ("Content-Length: 9\r\n\r\n{", "not JSON"),
        ] {
            assert!(read_message(&mut text.as_bytes()).unwrap_err().contains(cause), "{text}");
        }
    }
}
