//! A server for the http backend, with one state and its lock.

use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::log::{WriteLog, is_write};
use super::{Access, Backend, block};
use crate::support::server::{Reply, Request, serve};

pub struct Http {
    url: String,
    log: WriteLog,
}

impl Http {
    pub fn start() -> Self {
        let (log, state) = (WriteLog::default(), Mutex::new(None));
        let server_log = log.clone();
        let url = serve(move |request| {
            server_log.record(&request);
            let (status, body) = answer(request, &mut state.lock().unwrap());
            Reply::Answer(status, Vec::new(), body)
        });
        Self { url, log }
    }
}

fn answer(request: Request, state: &mut Option<Vec<u8>>) -> (u16, Vec<u8>) {
    let is_from = |access| {
        let login = BASE64_STANDARD.encode(format!("{}:{PASSWORD}", user(access)));
        request.headers.get("authorization") == Some(&format!("Basic {login}"))
    };
    if !is_from(Access::Read) && !is_from(Access::Write) {
        return (401, Vec::new());
    }
    if is_write(&request.method) && !is_from(Access::Write) {
        return (403, Vec::new());
    }
    match request.method.as_str() {
        "GET" => state.clone().map_or((404, Vec::new()), |state| (200, state)),
        "POST" => {
            *state = Some(request.body);
            (200, Vec::new())
        }
        "LOCK" | "UNLOCK" => (200, Vec::new()),
        _ => (405, Vec::new()),
    }
}

const PASSWORD: &str = "http-test-password";

fn user(access: Access) -> &'static str {
    match access {
        Access::Read => "reader",
        Access::Write => "writer",
    }
}

impl Backend for Http {
    fn block(&self) -> String {
        let (state, lock) = (format!("{}/app", self.url), format!("{}/app/lock", self.url));
        block("http", &[("address", &state), ("lock_address", &lock), ("unlock_address", &lock)])
    }

    fn environment(&self, access: Access) -> Vec<(&'static str, String)> {
        vec![("TF_HTTP_USERNAME", user(access).into()), ("TF_HTTP_PASSWORD", PASSWORD.into())]
    }

    fn take_writes(&self) -> Vec<String> {
        self.log.take()
    }
}
