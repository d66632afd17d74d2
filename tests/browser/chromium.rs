//! A tab of a real Chromium, with a mouse, a keyboard and a history. It is steered through pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Only so that a browser which hangs fails the test.
const PATIENCE: Duration = Duration::from_secs(120);
/// Chromium reads commands from descriptor 3, and answers on 4.
const WITH_PIPES: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >chromium.log 2>&1"#;
const HELPERS: &str = r"
const all = (selector) => [...document.querySelectorAll(selector)];
const visible = (selector) => all(selector).filter((element) => element.checkVisibility());
const texts = (selector) => visible(selector).map((element) => element.textContent);";

pub struct Tab {
    browser: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u32,
    folder: Sandbox,
}

impl Tab {
    pub fn new(page: &str) -> Self {
        let folder = Sandbox::new(&[("page.html", page)]);
        let mut command = Command::new("sh");
        command.args(["-c", WITH_PIPES, "sh"]).current_dir(folder.path("."));
        command.arg(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
        command.args(["--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args(["--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]);
        // Chromium does not start as root otherwise.
        command.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", folder.path("profile").display()));
        let mut browser = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(browser.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let mut texts = output.split(0).map_while(Result::ok);
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text).unwrap()))
        });

        let mut tab = Self { browser, messages, session: None, last_id: 0, folder };
        // A browser with a window allows this without asking.
        tab.call(
            "Browser.grantPermissions",
            &json!({ "permissions": ["clipboardSanitizedWrite"] }),
        );
        let target = tab.call("Target.createTarget", &json!({ "url": "about:blank" }));
        let target = json!({ "targetId": target["targetId"], "flatten": true });
        tab.session = Some(tab.call("Target.attachToTarget", &target)["sessionId"].take());
        tab.call("Emulation.setFocusEmulationEnabled", &json!({ "enabled": true }));
        tab.call("Page.enable", &json!({}));
        tab.resize(1280);
        tab
    }

    /// Loads the page anew, at this fragment of its address.
    pub fn open(&mut self, fragment: &str) -> &mut Self {
        let page = format!("file://{}#{fragment}", self.folder.path("page.html").display());
        for url in ["about:blank", &page] {
            self.send("Page.navigate", &json!({ "url": url }));
            self.wait_for(|message| message["method"] == "Page.loadEventFired");
        }
        self
    }

    pub fn resize(&mut self, width: u32) {
        let screen =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", &screen);
    }

    /// The value of an expression in the page, once it has one. It may use the `HELPERS`.
    pub fn ask(&mut self, expression: &str) -> Value {
        let expression = format!("{{ {HELPERS}\n{expression} }}");
        let request =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.call("Runtime.evaluate", &request);
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.ask(&format!("texts({})", json!(selector)))).unwrap()
    }

    pub fn click(&mut self, selector: &str) -> &mut Self {
        self.drag(selector, 0.5, 0.5)
    }

    /// Presses and releases the mouse at two shares of the width of the first match in sight.
    pub fn drag(&mut self, selector: &str, from: f64, to: f64) -> &mut Self {
        let area = self.ask(&format!(
            "const [element] = visible({});
             element.scrollIntoView({{ block: 'center' }});
             element.getBoundingClientRect().toJSON()",
            json!(selector)
        ));
        let side = |name: &str| area[name].as_f64().unwrap();
        for (kind, share) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            let event = json!({
                "type": kind, "button": "left", "clickCount": 1,
                "x": side("x") + share * side("width"), "y": side("y") + side("height") / 2.0,
            });
            self.call("Input.dispatchMouseEvent", &event);
        }
        self
    }

    /// Types at the focus. `\r` is Enter.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.call("Input.dispatchKeyEvent", &json!({ "type": "keyDown", "text": key }));
            self.call("Input.dispatchKeyEvent", &json!({ "type": "keyUp" }));
        }
        self
    }

    pub fn tab_key(&mut self) -> &mut Self {
        let event = json!({ "type": "rawKeyDown", "key": "Tab", "windowsVirtualKeyCode": 9 });
        self.call("Input.dispatchKeyEvent", &event);
        self
    }

    /// What pasting gives, line breaks and all.
    pub fn clipboard(&mut self) -> Value {
        self.ask("document.body.appendChild(document.createElement('textarea')).focus()");
        self.call("Input.dispatchKeyEvent", &json!({ "type": "keyDown", "commands": ["paste"] }));
        self.ask("const [area] = all('textarea'); area.remove(); area.value")
    }

    /// Back is -1, and Forward 1.
    pub fn go(&mut self, steps: i32) -> &mut Self {
        self.ask(&format!(
            "new Promise((done) => {{ onpopstate = () => done(); history.go({steps}); }})"
        ));
        self
    }

    fn call(&mut self, method: &str, parameters: &Value) -> Value {
        self.send(method, parameters);
        let mut answer = self.wait_for(|message| message["id"] == self.last_id);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    fn send(&mut self, method: &str, parameters: &Value) {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        // If the browser has ended, waiting for its answer says why.
        let _ = self.browser.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes());
    }

    fn wait_for(&self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        let mut messages = std::iter::from_fn(|| self.messages.recv_timeout(PATIENCE).ok());
        messages.find(is_awaited).unwrap_or_else(|| {
            let log = self.folder.read("chromium.log");
            panic!("Chromium does not answer; scripts/test installs it\n{log}")
        })
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        let _ = self.browser.kill();
        let _ = self.browser.wait();
    }
}
