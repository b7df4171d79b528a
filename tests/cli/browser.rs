//! What tests do with a page, and headless Chromium, driven through the DevTools protocol over pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::Shell;

/// A page in some browser, as a reader uses it.
pub(crate) trait Page {
    /// The value of an expression, once the page has drawn what is pending.
    fn get(&mut self, script: &str) -> Value;
    fn click(&mut self, selector: &str);
    fn press(&mut self, key: &str);
    fn type_text(&mut self, text: &str);
    fn resize(&mut self, width: u32, height: u32);
    /// A PNG file in Base64, in the `light` or the `dark` scheme.
    fn screenshot(&mut self, scheme: &str) -> Value;

    /// The text of each element that a selector finds.
    #[track_caller]
    fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector));
        serde_json::from_value(self.get(&script)).unwrap()
    }

    /// Leaves `target/tmp/NAME-SCHEME.png` for people to look at.
    fn photograph(&mut self, name: &str, scheme: &str) {
        let picture = BASE64_STANDARD.decode(self.screenshot(scheme).as_str().unwrap()).unwrap();
        std::fs::write(format!("{}/{name}-{scheme}.png", env!("CARGO_TARGET_TMPDIR")), picture).unwrap();
    }
}

/// A script that gives the value of an expression two frames later, when the page has answered a resize or a scroll.
pub(crate) fn when_drawn(script: &str) -> String {
    format!("new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame)).then(() => {script})")
}

/// Chromium reads commands from descriptor 3 and answers on 4. As root it starts only without its sandbox.
const START: &str = r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox
    exec timeout 300 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --user-data-dir=profile --remote-debugging-pipe "$@" \
        --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' \
        3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

pub(crate) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
}

impl Browser {
    /// Opens a file of the scratch folder, and waits until the script `ready` gives true.
    pub(crate) fn open(shell: &Shell, file: &str, ready: &str) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", START]).current_dir(shell.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Log", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1440, 1000);
        browser.load(&format!("file://{}", shell.path(file).display()), ready);
        browser
    }

    /// Loads an address afresh, as when someone follows a link to it.
    pub(crate) fn load(&mut self, url: &str, ready: &str) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.call("Page.navigate", json!({"url": url}));
        while self.get(ready) != true {
            assert_eq!(self.complaints(), [""; 0]);
        }
    }

    #[track_caller]
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).expect("chromium runs");
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let mut message: Value = serde_json::from_slice(bytes.strip_suffix(&[0]).expect("chromium runs")).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{request}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// Exceptions, breaches of the page's policy, and requests for anything but the page.
    pub(crate) fn complaints(&self) -> Vec<String> {
        let is_complaint = |event: &&Value| match event["method"].as_str() {
            Some("Runtime.exceptionThrown" | "Log.entryAdded") => true,
            Some("Network.requestWillBeSent") => {
                let document = event["params"]["documentURL"].as_str().and_then(|url| url.split('#').next());
                event["params"]["request"]["url"].as_str() != document
            }
            _ => false,
        };
        self.events.iter().filter(is_complaint).map(Value::to_string).collect()
    }
}

impl Page for Browser {
    #[track_caller]
    fn get(&mut self, script: &str) -> Value {
        let expression = when_drawn(script);
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    fn click(&mut self, selector: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        let at = self.get(&format!("({element}.scrollIntoViewIfNeeded(), {element}.getBoundingClientRect().toJSON())"));
        let [x, y] = ["x", "y"].map(|axis| at[axis].as_f64().unwrap() + 5.0);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }

    fn press(&mut self, key: &str) {
        // What the browser itself does with a key goes by its old code.
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "Tab" => (9, ""),
            _ => (0, ""),
        };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        // A key or a click could otherwise reach the page before its new layout.
        // That takes a frame to see the new size, and one to draw.
        for _ in 0..2 {
            self.get("0");
        }
    }

    fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    fn screenshot(&mut self, scheme: &str) -> Value {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        self.call("Page.captureScreenshot", json!({}))["data"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // This closes the pipe first, and at that Chromium quits.
        _ = self.process.wait();
    }
}
