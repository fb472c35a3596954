//! Headless Chromium, through WebDriver.

use base64::Engine;

use crate::support::*;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    client: Https,
    session: String,
    _driver: Process,
}

impl Browser {
    pub fn start(hub: &Hub) -> Self {
        let driver = hub.launch("chromedriver", "chromedriver").arg("--port={port}").start();
        let client = Https::at(&format!("http://127.0.0.1:{}", driver.port()), None).unwrap();
        eventually("chromedriver", || client.get("/status"));
        let args = [
            "--headless",
            // Its sandbox refuses to run as root, as in a container.
            "--no-sandbox",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,960",
        ];
        let options = json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let reply = client.post("/session", json!({"capabilities": {"alwaysMatch": options}}).to_string());
        let id = reply.unwrap().success().unwrap().json()["value"]["sessionId"].take();
        Self { client, session: format!("/session/{}", id.as_str().unwrap()), _driver: driver }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let reply = self.client.post(&format!("{}/{path}", self.session), body.to_string()).unwrap();
        reply.success().unwrap().json()["value"].take()
    }

    pub fn open(&self, address: &str) {
        self.call("url", json!({"url": address}));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn expect(&self, words: &str) {
        eventually(words, || {
            let text = self.evaluate("document.body?.innerText ?? ''").as_str().unwrap().to_owned();
            if text.contains(words) { Ok(()) } else { Err(text) }
        });
    }

    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.call("actions", json!({"actions": [{"type": "key", "id": "keys", "actions": Value::from_iter(strokes)}]}));
    }

    /// The name of the field that has the focus, or else the text of the link or button.
    pub fn focus(&self) -> String {
        let name = "(it => it.matches('input, select') ? it.name : it.matches('a, button') ? it.innerText : '')";
        self.evaluate(&format!("{name}(document.activeElement)")).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn tab_to(&self, start: &str) {
        let is_reached = (0..80).any(|_| {
            self.press(TAB);
            self.focus().starts_with(start)
        });
        assert!(is_reached, "the keyboard doesn't reach {start}");
    }

    #[track_caller]
    pub fn follow(&self, link: &str) {
        self.tab_to(link);
        self.press(ENTER);
    }

    pub fn set_scheme(&self, scheme: &str) {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        self.call("goog/cdp/execute", json!({"cmd": "Emulation.setEmulatedMedia", "params": {"features": features}}));
    }

    /// What the page has logged, such as a script's error or a breach of its policy.
    pub fn complaints(&self) -> Value {
        self.call("se/log", json!({"type": "browser"}))
    }

    /// Saves a picture if the variable `SCREENSHOTS` names a folder.
    pub fn photograph(&self, name: &str) {
        let Some(folder) = std::env::var_os("SCREENSHOTS") else { return };
        let picture = self.client.get(&format!("{}/screenshot", self.session)).unwrap().json();
        let bytes = base64::engine::general_purpose::STANDARD.decode(picture["value"].as_str().unwrap()).unwrap();
        std::fs::write(std::path::Path::new(&folder).join(name).with_extension("png"), bytes).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = self.client.request("DELETE", &self.session, "application/json", Vec::new());
    }
}
