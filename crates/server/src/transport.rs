//! The messages on standard input and output. Unlike the transport of `lsp-server`, this one
//! outlives a message that is amiss.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, unbounded};
use lsp_server::{ErrorCode, Message};
use regex::Captures;
use serde_json::{Value, json};

use crate::addresses::escape_strays;

pub enum Incoming {
    Message(Message),
    /// With the answer that it gets.
    Malformed(Value),
    /// Nothing tells where the next message would start.
    Broken(io::Error),
}

/// The channel closes when the input ends.
pub fn start_reader() -> Receiver<Incoming> {
    let (sender, receiver) = unbounded();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(body) = read_body(&mut input).transpose() {
            let is_broken = body.is_err();
            if sender.send(body.map_or_else(Incoming::Broken, |it| parse(&it))).is_err()
                || is_broken
            {
                break;
            }
        }
    });
    receiver
}

/// The thread ends when the sender is gone and all is written.
pub fn start_writer() -> (Sender<Value>, JoinHandle<io::Result<()>>) {
    let (sender, messages) = unbounded();
    let write = |mut message: Value| {
        message["jsonrpc"] = json!("2.0");
        let (text, mut output) = (message.to_string(), io::stdout().lock());
        write!(output, "Content-Length: {}\r\n\r\n{text}", text.len())?;
        output.flush()
    };
    (sender, thread::spawn(move || messages.into_iter().try_for_each(write)))
}

fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    for line in input.by_ref().lines() {
        match line?.trim_end() {
            "" => {
                let missing = || io::Error::other("a message has no Content-Length");
                let (length, mut body) = (length.ok_or_else(missing)?, Vec::new());
                input.take(length).read_to_end(&mut body)?;
                return Ok((body.len() as u64 == length).then_some(body));
            }
            header => match header.split_once(':') {
                Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                    length = value.trim().parse::<u64>().ok();
                }
                Some(_) => {}
                None => return Err(io::Error::other(format!("{header:?} is no header"))),
            },
        }
    }
    Ok(None)
}

fn parse(body: &[u8]) -> Incoming {
    let malformed = |id: &Value, code: ErrorCode, why: String| {
        Incoming::Malformed(json!({ "id": id, "error": { "code": code as i32, "message": why } }))
    };
    let mut value: Value = match serde_json::from_str(&without_half_letters(&as_text(body))) {
        Ok(value) => value,
        Err(error) => return malformed(&Value::Null, ErrorCode::ParseError, error.to_string()),
    };
    if let Some(Value::String(uri)) = value.pointer_mut("/params/textDocument/uri") {
        *uri = escape_strays(uri);
    }
    let id = value["id"].clone();
    match serde_json::from_value(value) {
        // That is what becomes of a request whose id is neither a string nor a number of 32 bits.
        Ok(Message::Notification(_)) if !id.is_null() => {
            malformed(&id, ErrorCode::InvalidRequest, "this id cannot be used".to_owned())
        }
        Ok(message) => Incoming::Message(message),
        Err(_) => malformed(&id, ErrorCode::InvalidRequest, "this is no message".to_owned()),
    }
}

/// Each byte that is not UTF-8 counts as one letter, so that the positions behind it stay right.
fn as_text(bytes: &[u8]) -> String {
    let parts = bytes
        .utf8_chunks()
        .flat_map(|it| std::iter::once(it.valid()).chain(it.invalid().iter().map(|_| "\u{FFFD}")));
    parts.collect()
}

/// An editor that holds UTF-16 may send half of a pair, which no Rust string can hold.
fn without_half_letters(json: &str) -> Cow<'_, str> {
    let escape =
        regex::regex!(r"(?-u)\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)");
    escape.replace_all(json, |it: &Captures| it.get(1).map_or(&it[0], |_| r"\uFFFD").to_owned())
}
