//! Drives headless Firefox through Marionette, its own protocol: JSON with its length ahead, over a local socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::browser::{Page, when_drawn};
use crate::harness::Shell;

/// Firefox picks a free port, and can reach no other machine.
const PREFERENCES: &str = r#"
    user_pref("marionette.port", 0);
    user_pref("network.dns.disabled", true);
    user_pref("network.proxy.type", 0);
    user_pref("network.trr.mode", 5);
    user_pref("network.captive-portal-service.enabled", false);
    user_pref("network.connectivity-service.enabled", false);
"#;

pub(crate) struct Firefox {
    process: Child,
    socket: BufReader<TcpStream>,
}

impl Firefox {
    /// Opens a file of the scratch folder, and waits until the script `ready` gives true.
    pub(crate) fn open(shell: &Shell, file: &str, ready: &str) -> Self {
        shell.ok("mkdir firefox");
        shell.write("firefox/user.js", PREFERENCES);
        let mut command = Command::new("timeout");
        command.args("600 firefox-esr --headless --marionette --profile firefox".split(' '));
        command.current_dir(shell.path("")).env("HOME", shell.path("")).stdout(Stdio::null()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let port = loop {
            assert!(process.try_wait().unwrap().is_none(), "firefox-esr did not start");
            match std::fs::read_to_string(shell.path("firefox/MarionetteActivePort")).map(|it| it.trim().parse()) {
                Ok(Ok(port)) => break port,
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        };
        let mut firefox = Self { process, socket: BufReader::new(TcpStream::connect(("127.0.0.1", port)).unwrap()) };
        let _greeting = firefox.receive();
        firefox.call("WebDriver:NewSession", json!({"timeouts": {"script": 300_000}}));
        firefox.resize(1440, 1000);
        firefox.call("WebDriver:Navigate", json!({"url": format!("file://{}", shell.path(file).display())}));
        while firefox.get(ready) != true {}
        firefox
    }

    fn receive(&mut self) -> Value {
        let mut length = Vec::new();
        self.socket.read_until(b':', &mut length).unwrap();
        let length = String::from_utf8_lossy(&length).trim_end_matches(':').parse().expect("firefox runs");
        serde_json::from_reader(self.socket.by_ref().take(length)).unwrap()
    }

    fn send(&mut self, method: &str, parameters: &Value) -> std::io::Result<()> {
        let request = json!([0, 1, method, parameters]).to_string();
        self.socket.get_mut().write_all(format!("{}:{request}", request.len()).as_bytes())
    }

    #[track_caller]
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, &parameters).expect("firefox runs");
        let mut answer = self.receive();
        assert!(answer[2].is_null(), "{method} {parameters}: {}", answer[2]);
        answer[3]["value"].take()
    }

    fn act(&mut self, device: &str, actions: Value) {
        self.call("WebDriver:PerformActions", json!({"actions": [{"type": device, "id": device, "actions": actions}]}));
    }
}

impl Page for Firefox {
    #[track_caller]
    fn get(&mut self, script: &str) -> Value {
        self.call("WebDriver:ExecuteScript", json!({"script": format!("return {}", when_drawn(script)), "args": []}))
    }

    fn click(&mut self, selector: &str) {
        let found = self.call("WebDriver:FindElement", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().and_then(|reference| reference.values().next());
        self.call("WebDriver:ElementClick", json!({"id": id}));
    }

    fn press(&mut self, key: &str) {
        // WebDriver spells keys as characters for private use.
        self.type_text(match key {
            "Enter" => "\u{e006}",
            "Escape" => "\u{e00c}",
            "End" => "\u{e010}",
            "Home" => "\u{e011}",
            "ArrowUp" => "\u{e013}",
            "ArrowDown" => "\u{e015}",
            character => character,
        });
    }

    fn type_text(&mut self, text: &str) {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        self.act("key", text.chars().flat_map(stroke).collect());
    }

    fn resize(&mut self, width: u32, height: u32) {
        self.call("WebDriver:SetWindowRect", json!({"width": width, "height": height}));
    }

    fn screenshot(&mut self, scheme: &str) -> Value {
        assert_eq!(scheme, "light", "Firefox keeps the system's scheme");
        self.call("WebDriver:TakeScreenshot", json!({"full": false}))
    }
}

impl Drop for Firefox {
    fn drop(&mut self) {
        _ = self.send("Marionette:Quit", &json!({"flags": ["eForceQuit"]}));
        _ = self.process.wait();
    }
}
