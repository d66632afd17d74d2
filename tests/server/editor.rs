//! A client of the language server, and what it does with an edit.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::support::Sandbox;

/// Only there so that a server which hangs fails its test.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Editor {
    pub server: Child,
    pub messages: Receiver<Value>,
    /// What has arrived, and no test has asked for yet.
    pub unread: Vec<Value>,
    pub folder: PathBuf,
    /// Gives ids and versions.
    pub counter: i64,
}

impl Editor {
    pub fn start(sandbox: &Sandbox) -> Self {
        let capabilities = json!({
            "workspace": { "workspaceEdit": { "documentChanges": true } },
            "textDocument": { "codeAction": { "resolveSupport": { "properties": ["edit"] } } },
        });
        Self::with(sandbox, &capabilities)
    }

    pub fn with(sandbox: &Sandbox, capabilities: &Value) -> Self {
        let mut editor = Self::uninitialized(sandbox);
        let params = json!({ "rootUri": editor.uri(""), "capabilities": capabilities });
        let started = editor.request("initialize", &params);
        assert_eq!(started["result"]["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", &json!({}));
        editor
    }

    pub fn uninitialized(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(".", &["server"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0 {
                let length = header.trim().strip_prefix("Content-Length: ").unwrap();
                let mut rest = vec![0; "\r\n".len() + length.parse::<usize>().unwrap()];
                output.read_exact(&mut rest).unwrap();
                let _ = sender.send(serde_json::from_slice(&rest).unwrap());
                header.clear();
            }
        });
        let folder = dunce::canonicalize(sandbox.path(".")).unwrap();
        Self { server, messages, unread: Vec::new(), folder, counter: 0 }
    }

    /// Escapes more than the server does, as VS Code does.
    pub fn uri(&self, name: &str) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
        let path = self.folder.join(name).to_str().unwrap().replace('\\', "/");
        format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_bytes(message.to_string().as_bytes());
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        self.server.stdin.as_mut().unwrap().write_all(&[header.as_bytes(), body].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    pub fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        while !self.unread.iter().any(&is_it) {
            let next = self.messages.recv_timeout(PATIENCE);
            self.unread.push(next.unwrap_or_else(|error| panic!("{error}: {:#?}", self.unread)));
        }
        self.unread.remove(self.unread.iter().position(is_it).unwrap())
    }

    pub fn ask(&mut self, method: &str, params: &Value) -> i64 {
        self.counter += 1;
        self.send(json!({ "id": self.counter, "method": method, "params": params }));
        self.counter
    }

    pub fn answer(&mut self, id: i64) -> Value {
        self.wait_for(|it| it["id"] == id && it["method"].is_null())
    }

    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        let id = self.ask(method, params);
        self.answer(id)
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.counter += 1;
        let (uri, version) = (self.uri(name), self.counter);
        let document =
            json!({ "uri": uri, "languageId": "cmake", "version": version, "text": text });
        self.notify("textDocument/didOpen", &json!({ "textDocument": document }));
    }

    pub fn change(&mut self, name: &str, text: &str) -> i64 {
        self.counter += 1;
        let document = json!({ "uri": self.uri(name), "version": self.counter });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", &params);
        self.counter
    }

    pub fn tell_about(&mut self, method: &str, name: &str) {
        self.notify(method, &json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn changed_on_disk(&mut self, name: &str) {
        let changes = json!({ "changes": [{ "uri": self.uri(name), "type": 2 }] });
        self.notify("workspace/didChangeWatchedFiles", &changes);
    }

    pub fn number_of(&self, method: &str) -> usize {
        self.unread.iter().filter(|it| it["method"] == method).count()
    }

    pub fn at(&self, name: &str, line: u32, character: u32) -> Value {
        let position = json!({ "line": line, "character": character });
        json!({
            "textDocument": { "uri": self.uri(name) },
            "position": position,
            "range": { "start": position, "end": position },
            "context": { "diagnostics": [] },
        })
    }

    pub fn actions(&mut self, name: &str, line: u32, character: u32) -> Vec<Value> {
        let answer = self.request("textDocument/codeAction", &self.at(name, line, character));
        answer["result"].as_array().unwrap().clone()
    }

    /// Without the addresses of its links.
    pub fn hover(&mut self, name: &str, line: u32, character: u32) -> String {
        let answer = self.request("textDocument/hover", &self.at(name, line, character));
        assert_eq!(answer["error"], Value::Null);
        let text = answer["result"]["contents"]["value"].as_str().unwrap_or_default();
        regex::regex!(r"\[`([^`]*)`\]\(file:[^)]*\)").replace_all(text, "$1").into()
    }

    /// The latest, each as `line:column: rule` from 1. An answer about a document follows them.
    pub fn findings(&mut self, name: &str) -> Vec<String> {
        self.actions(name, 0, 0);
        let uri = self.uri(name);
        let published = self.unread.iter().rfind(|it| it["params"]["uri"] == uri).unwrap();
        let place = |it: &Value| {
            let [line, column] =
                ["line", "character"].map(|key| it["range"]["start"][key].as_u64());
            format!(
                "{}:{}: {}",
                line.unwrap() + 1,
                column.unwrap() + 1,
                it["code"].as_str().unwrap()
            )
        };
        published["params"]["diagnostics"].as_array().unwrap().iter().map(place).collect()
    }

    pub fn leave(mut self) {
        assert_eq!(self.request("shutdown", &Value::Null).get("result"), Some(&Value::Null));
        self.notify("exit", &Value::Null);
        assert_eq!(self.server.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Applies edits as the protocol says, in UTF-16.
pub fn edited(text: &str, edits: &Value) -> String {
    let mut units = text.encode_utf16().collect_vec();
    let offset = |position: &Value| {
        let [line, column] = ["line", "character"].map(|key| position[key].as_u64().unwrap());
        let before = text.split_inclusive('\n').take(line.try_into().unwrap());
        before.flat_map(str::encode_utf16).count() + usize::try_from(column).unwrap()
    };
    let edits = edits.as_array().unwrap().iter();
    for edit in edits.sorted_by_key(|it| offset(&it["range"]["start"])).rev() {
        let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        units.splice(range, edit["newText"].as_str().unwrap().encode_utf16());
    }
    String::from_utf16(&units).unwrap()
}
