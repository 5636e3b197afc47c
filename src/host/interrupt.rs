//! On a signal: passes it to every child, waits for them, removes the temporary files, and exits.
//! During an apply it only asks the engine to stop, once, and the apply winds down by itself.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::signal::unix::{SignalKind, signal};

/// Actions kills a cancelled step ten seconds after its SIGINT.
const GRACE: Duration = Duration::from_secs(5);

pub struct Owned {
    /// Each child leads a process group of its own.
    pub groups: Vec<Pid>,
    pub dirs: Vec<PathBuf>,
    /// An engine that may hold a lock, and has not been asked to stop yet.
    pub writer: Option<Pid>,
    interrupted: bool,
    is_applying: bool,
    is_asked_to_stop: bool,
}

static OWNED: Mutex<Owned> = Mutex::new(Owned {
    groups: Vec::new(),
    dirs: Vec::new(),
    writer: None,
    interrupted: false,
    is_applying: false,
    is_asked_to_stop: false,
});

pub fn owned() -> MutexGuard<'static, Owned> {
    OWNED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The register, for starting something new. After a signal this never returns, so that nothing
/// is started, printed or posted from half a review.
pub fn proceed() -> MutexGuard<'static, Owned> {
    let owned = owned();
    if !owned.interrupted {
        return owned;
    }
    drop(owned);
    loop {
        std::thread::park();
    }
}

pub fn checkpoint() {
    drop(proceed());
}

/// From here to the end of the program, a signal ends nothing by force.
pub fn begin_applying() {
    proceed().is_applying = true;
}

impl Owned {
    pub fn is_asked_to_stop(&self) -> bool {
        self.is_asked_to_stop
    }

    /// A second signal would make the engine exit without writing its state. Its providers get none.
    pub fn stop_writer(&mut self) {
        if let Some(writer) = self.writer.take() {
            let _ = kill_process(writer, Signal::INT);
        }
    }
}

pub fn watch() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let entered = runtime.enter();
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    drop(entered);
    std::thread::spawn(move || {
        loop {
            let received = runtime.block_on(async {
                tokio::select! {
                    _ = interrupt.recv() => Signal::INT,
                    _ = terminate.recv() => Signal::TERM,
                    _ = hangup.recv() => Signal::TERM,
                }
            });
            let mut owned = owned();
            if !owned.is_applying {
                owned.interrupted = true;
                drop(owned);
                stop(received);
            }
            owned.is_asked_to_stop = true;
            owned.stop_writer();
            super::log::say("interrupted: waiting for the engine to write its state, and starting nothing more");
        }
    });
    Ok(())
}

fn stop(received: Signal) -> ! {
    let send = |groups: &[Pid], signal| groups.iter().for_each(|group| _ = kill_process_group(*group, signal));
    send(&owned().groups, received);
    let start = Instant::now();
    while !owned().groups.is_empty() && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(20));
    }
    let owned = owned();
    send(&owned.groups, Signal::KILL);
    // A copy that was under way can still add a file while its directory is being emptied.
    for dir in &owned.dirs {
        let _ = (0..50).find(|_| remove(dir));
    }
    let _ = std::io::Write::write_all(&mut std::io::stderr(), b"plangate: interrupted, so the review is incomplete\n");
    std::process::exit(1)
}

/// Whether `dir` is gone. Directories that a tool made read-only go too.
pub fn remove(dir: &std::path::Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    if std::fs::remove_dir_all(dir).is_err() {
        for entry in walkdir::WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            let _ = std::fs::set_permissions(entry.path(), std::fs::Permissions::from_mode(0o700));
        }
        let _ = std::fs::remove_dir_all(dir);
    }
    !dir.exists()
}
