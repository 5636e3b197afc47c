//! A real Consul agent, behind a forwarder that logs.

use std::process::Stdio;

use serde_json::{Value, json};

use super::log::WriteLog;
use super::{Access, Backend, block};
use crate::support::run::program;
use crate::support::server::{Daemon, Reply, Request, client, free_port, serve};

const READER: &str = "11111111-1111-4111-8111-111111111111";
const WRITER: &str = "22222222-2222-4222-8222-222222222222";

pub struct Consul {
    url: String,
    log: WriteLog,
    _daemon: Daemon,
}

impl Consul {
    pub fn start() -> Self {
        let port = free_port();
        let config = json!({
            "bind_addr": "127.0.0.1",
            "client_addr": "127.0.0.1",
            "disable_update_check": true,
            "connect": { "enabled": false },
            "ports": { "http": port, "server": free_port(), "serf_lan": free_port(), "serf_wan": -1, "dns": -1, "grpc": -1 },
            "acl": { "enabled": true, "default_policy": "deny", "tokens": { "master": WRITER, "agent": WRITER } },
        });
        let mut command = program("consul");
        command.args(["agent", "-dev", "-hcl", &config.to_string()]).stdout(Stdio::null());
        let mut daemon = Daemon(command.spawn().unwrap());

        let agent = format!("http://127.0.0.1:{port}");
        let rules = "key_prefix \"\" { policy = \"read\" }";
        daemon.wait_until("consul", || put(&agent, "acl/policy", &json!({ "Name": "read", "Rules": rules })));
        assert!(put(&agent, "acl/token", &json!({ "SecretID": READER, "Policies": [{ "Name": "read" }] })));
        // A lock needs a session, and there is none before the agent has registered its node.
        daemon.wait_until("consul's sessions", || put(&agent, "session/create", &json!({})));

        let log = WriteLog::default();
        let server_log = log.clone();
        let url = serve(move |request| {
            server_log.record(&request);
            forward(&agent, request).unwrap_or(Reply::Drop)
        });
        Self { url, log, _daemon: daemon }
    }
}

fn put(agent: &str, path: &str, body: &Value) -> bool {
    let request = client().put(format!("{agent}/v1/{path}")).header("x-consul-token", WRITER);
    request.send_json(body).is_ok_and(|answer| answer.status() == 200)
}

fn forward(agent: &str, request: Request) -> Option<Reply> {
    let mut onward = ureq::http::Request::builder().method(&*request.method).uri(format!("{agent}{}", request.target));
    if let Some(token) = request.headers.get("x-consul-token") {
        onward = onward.header("x-consul-token", token);
    }
    let mut answer = client().run(onward.body(request.body).unwrap()).ok()?;
    let mut headers = Vec::new();
    for name in ["x-consul-index", "x-consul-knownleader", "x-consul-lastcontact"] {
        if let Some(value) = answer.headers().get(name) {
            headers.push((name, value.to_str().unwrap().to_owned()));
        }
    }
    Some(Reply::Answer(answer.status().as_u16(), headers, answer.body_mut().read_to_vec().ok()?))
}

impl Backend for Consul {
    fn block(&self) -> String {
        block("consul", &[("address", &self.url.replace("http://", "")), ("scheme", "http"), ("path", "state/app")])
    }

    fn environment(&self, access: Access) -> Vec<(&'static str, String)> {
        let token = if access == Access::Write { WRITER } else { READER };
        vec![("CONSUL_HTTP_TOKEN", token.into())]
    }

    fn take_writes(&self) -> Vec<String> {
        self.log.take()
    }
}
