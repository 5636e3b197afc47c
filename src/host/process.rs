//! Runs a program so that a signal or a timeout reaches it and all that it started.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;

/// Deeply nested plans are walked by recursion.
pub const STACK: usize = 64 << 20;
const GRACE: Duration = Duration::from_secs(5);

/// Fails with [`io::ErrorKind::TimedOut`] after `limit`.
pub fn run(command: &mut Command, input: Vec<u8>, limit: Duration) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut owned = interrupt::proceed();
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    owned.groups.push(group);
    drop(owned);

    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || stdin.write_all(&input));
    }
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || done.send(child.wait_with_output()));
    let output = finished.recv_timeout(limit).unwrap_or_else(|_| {
        let _ = kill_process_group(group, Signal::INT);
        if finished.recv_timeout(GRACE).is_err() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        Err(io::ErrorKind::TimedOut.into())
    });
    interrupt::owned().groups.retain(|other| *other != group);
    interrupt::checkpoint();
    output
}

pub fn find(program: &str) -> Option<PathBuf> {
    let executable = |file: &PathBuf| file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let candidates: Vec<PathBuf> = if program.contains('/') {
        vec![program.into()]
    } else {
        std::env::split_paths(&path).map(|dir| dir.join(program)).collect()
    };
    std::path::absolute(candidates.into_iter().find(executable)?).ok()
}

/// `work` on each item, `jobs` at a time, in order of starting.
pub fn in_parallel<T: Sync, R: Send>(jobs: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claims.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let helpers = (1..jobs.min(items.len()))
            .filter_map(|_| std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, worker).ok());
        let helpers: Vec<_> = helpers.collect();
        let mut results = worker();
        results.extend(
            helpers
                .into_iter()
                .flat_map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        );
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
