//! What a server has logged, handed out once.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::support::server::Request;

/// For a server inside the test. A refused write is logged too: other credentials would have let it through.
#[derive(Clone, Default)]
pub struct WriteLog(Arc<Mutex<Vec<String>>>);

impl WriteLog {
    pub fn record(&self, request: &Request) {
        if is_write(&request.method) {
            self.0.lock().unwrap().push(format!("{} {}", request.method, request.target));
        }
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub fn is_write(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD")
}

/// For a server that is a program of its own.
pub struct LogFile {
    path: PathBuf,
    taken: Cell<usize>,
}

impl LogFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, taken: Cell::new(0) }
    }

    pub fn writer(&self) -> File {
        File::options().create(true).append(true).open(&self.path).unwrap()
    }

    pub fn unread(&self) -> String {
        fs::read_to_string(&self.path).unwrap().split_off(self.taken.get())
    }

    pub fn take(&self) -> String {
        let text = self.unread();
        self.taken.set(self.taken.get() + text.len());
        text
    }
}
