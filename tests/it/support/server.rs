//! An HTTP server on loopback, small enough to misbehave on purpose.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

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
    let body = if headers.get("transfer-encoding").is_some_and(|encoding| encoding == "chunked") {
        read_chunks(&mut reader)?
    } else {
        read_bytes(&mut reader, headers.get("content-length").map_or(0, |length| length.parse().unwrap()))?
    };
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

fn read_bytes(reader: &mut impl Read, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

fn read_chunks(reader: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let mut line = String::new();
        reader.read_line(&mut line).ok()?;
        let length = usize::from_str_radix(line.trim(), 16).ok()?;
        body.extend(read_bytes(reader, length)?);
        read_bytes(reader, "\r\n".len())?;
        if length == 0 {
            return Some(body);
        }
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

/// From below the range that the system hands out, where another socket could take it before a slow server does.
pub fn free_port() -> u16 {
    static GIVEN: AtomicU32 = AtomicU32::new(0);
    loop {
        let number = std::process::id().wrapping_mul(997).wrapping_add(GIVEN.fetch_add(1, Ordering::Relaxed));
        let port = 10_000 + (number % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// A server that the test started, ended with the test.
pub struct Daemon(pub std::process::Child);

impl Daemon {
    pub fn wait_for(&mut self, url: &str) {
        self.wait_until(url, || client().get(url).call().is_ok_and(|answer| answer.status() == 200));
    }

    pub fn wait_until(&mut self, name: &str, is_ready: impl Fn() -> bool) {
        wait_until(&mut self.0, name, is_ready);
    }
}

pub fn wait_until(server: &mut std::process::Child, name: &str, is_ready: impl Fn() -> bool) {
    for _ in 0..1_200 {
        assert!(server.try_wait().unwrap().is_none(), "the server for {name} ended");
        if is_ready() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    panic!("{name} never answered");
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
