//! An HTTP server on loopback, small enough to misbehave on purpose.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

pub struct Request {
    pub method: String,
    /// With its query. Through a proxy, the whole URL.
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

pub enum Reply {
    Answer(u16, Vec<(&'static str, String)>, Vec<u8>),
    /// Says nothing until the client gives up.
    Hang,
    Drop,
}

/// Serves until the tests end, and returns its URL.
pub fn serve(handle: impl Fn(Request) -> Reply + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handle = Arc::new(handle);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = Arc::clone(&handle);
            std::thread::spawn(move || exchange(&stream, &*handle));
        }
    });
    url
}

fn exchange(mut stream: &TcpStream, handle: &dyn Fn(Request) -> Reply) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let headers: HashMap<_, _> = lines
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let mut words = first.split(' ').map(str::to_owned);
    match handle(Request { method: words.next()?, target: words.next()?, headers, body }) {
        Reply::Answer(status, headers, body) => {
            let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            write!(
                stream,
                "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
                body.len()
            )
            .ok()?;
            stream.write_all(&body).ok()
        }
        Reply::Hang => reader.read(&mut [0]).ok().map(drop),
        Reply::Drop => None,
    }
}

/// Serves the files under `dir`.
pub fn serve_files(dir: &std::path::Path) -> String {
    let dir = dir.to_owned();
    serve(move |request| {
        std::fs::read(dir.join(&request.target[1..]))
            .map_or(Reply::Answer(404, Vec::new(), Vec::new()), |bytes| Reply::Answer(200, Vec::new(), bytes))
    })
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A server that the test started, ended with the test.
pub struct Daemon(pub std::process::Child);

impl Daemon {
    pub fn wait_for(&mut self, url: &str) {
        for _ in 0..1_200 {
            assert!(self.0.try_wait().unwrap().is_none(), "the server for {url} ended");
            if client().get(url).call().is_ok_and(|answer| answer.status() == 200) {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        panic!("{url} never answered");
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn client() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}
