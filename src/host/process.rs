//! Runs programs so that a signal or a timeout reaches each program and everything that it started. Also runs work on
//! several threads.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::interrupt;

/// The stack size of worker threads. It is large because deeply nested plans are walked by recursion.
pub const THREAD_STACK_BYTES: usize = 64 << 20;
/// How long a program that timed out may take to stop before it is killed.
const GRACE: Duration = Duration::from_secs(5);
/// How often the output of an engine that holds a lock is searched for new lines.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Runs `command` with `input` on its standard input. Fails with [`io::ErrorKind::TimedOut`] after `limit`.
pub fn run(command: &mut Command, input: Vec<u8>, limit: Duration) -> io::Result<Output> {
    run_and_collect(command, input, limit, Child::wait_with_output)
}

/// Like [`run`], but with no input, and each output stream is closed after `max_bytes`.
pub fn run_with_output_limit(command: &mut Command, limit: Duration, max_bytes: u64) -> io::Result<Output> {
    fn read(stream: Option<impl Read>, max_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        stream.map(|stream| stream.take(max_bytes).read_to_end(&mut bytes)).transpose()?;
        Ok(bytes)
    }
    run_and_collect(command, Vec::new(), limit, move |mut child| {
        let errors = child.stderr.take();
        let errors = std::thread::spawn(move || read(errors, max_bytes));
        let stdout = read(child.stdout.take(), max_bytes)?;
        let stderr = errors.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(Output { status: child.wait()?, stdout, stderr })
    })
}

/// Starts `command` in a new process group, and calls `collect` on another thread to wait for its output.
fn run_and_collect(
    command: &mut Command,
    input: Vec<u8>,
    limit: Duration,
    collect: impl FnOnce(Child) -> io::Result<Output> + Send + 'static,
) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut running = interrupt::registry_or_halt();
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    running.groups.push(group);
    drop(running);

    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || stdin.write_all(&input));
    }
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || done.send(collect(child)));
    let output = finished.recv_timeout(limit).unwrap_or_else(|_| {
        let _ = kill_process_group(group, Signal::INT);
        if finished.recv_timeout(GRACE).is_err() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        Err(io::ErrorKind::TimedOut.into())
    });
    interrupt::registry().groups.retain(|other| *other != group);
    interrupt::halt_if_interrupted();
    output
}

/// Runs an engine that may hold a state lock. The engine is asked to stop after `limit` or a signal, but is never
/// killed. Its output goes to files in `dir`, because a broken pipe would end the engine if plangate were killed.
/// `stop` is given the started process, and does the asking. `on_line` gets each line of standard output soon after the engine has written it.
pub fn run_without_killing(
    command: &mut Command,
    dir: &Path,
    limit: Duration,
    stop: impl FnOnce(Pid) + Send + 'static,
    on_line: &mut dyn FnMut(&str),
) -> io::Result<Output> {
    let (out, err) = (dir.join("stdout"), dir.join("stderr"));
    command.stdin(Stdio::null()).stdout(File::create(&out)?).stderr(File::create(&err)?).process_group(0);
    let (mut written, mut line) = (BufReader::new(File::open(&out)?), Vec::new());
    let mut running = interrupt::registry_or_halt();
    if running.is_asked_to_stop() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let mut child = command.spawn()?;
    let started = Pid::from_child(&child);
    running.writer_stop = Some(Box::new(move || stop(started)));
    drop(running);

    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || done.send(child.wait()));
    let start = Instant::now();
    let status = loop {
        let ended = finished.recv_timeout(POLL_INTERVAL);
        // A line that is only half written stays in `line` until the rest has come.
        while written.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            on_line(&String::from_utf8_lossy(&std::mem::take(&mut line)));
        }
        match ended {
            Ok(status) => break status,
            Err(_) if start.elapsed() < limit => {}
            Err(_) => {
                interrupt::registry().stop_writer();
                let _ = finished.recv();
                break Err(io::ErrorKind::TimedOut.into());
            }
        }
    };
    interrupt::registry().writer_stop = None;
    Ok(Output { status: status?, stdout: fs::read(out)?, stderr: fs::read(err)? })
}

/// Calls `work` on each item, `jobs` at a time. The items start in order, and the results are in the same order.
pub fn in_parallel<T: Send, R: Send>(jobs: usize, items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let extra_threads = jobs.min(items.len()).saturating_sub(1);
    let waiting = Mutex::new(items.into_iter().enumerate());
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn_scoped(scope, worker).ok();
        let extra_threads: Vec<_> = (0..extra_threads).filter_map(spawn).collect();
        let mut results = worker();
        for thread in extra_threads {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
