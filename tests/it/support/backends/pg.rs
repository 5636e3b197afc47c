//! A real PostgreSQL server that logs every statement.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use super::log::LogFile;
use super::{Access, Backend, block};
use crate::support::run::{Run, program, tools};
use crate::support::server::{Daemon, free_port};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Pg {
    port: String,
    log: LogFile,
    daemon: Daemon,
    _home: TempDir,
}

impl Pg {
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        if geteuid().is_root() {
            chown(home.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let bin = programs(home.path());
        let mut initdb = unprivileged(&bin.join("initdb"), home.path());
        initdb.args(["--pgdata=data", "--username=writer", "--auth=trust", "--no-sync", "--no-locale"]);
        initdb.env("TZ", "UTC").run().exits(0);

        let (port, log) = (free_port().to_string(), LogFile::new(home.path().join("log")));
        let mut postgres = unprivileged(&bin.join("postgres"), home.path());
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "--unix_socket_directories=", "--fsync=off"]);
        postgres.args(["--log_statement=all", "--log_line_prefix="]).stderr(log.writer());
        let mut daemon = Daemon(postgres.spawn().unwrap());
        daemon.wait_until("postgres", || log.unread().contains("ready to accept connections"));

        let pg = Self { port, log, daemon, _home: home };
        let reader = "CREATE ROLE reader LOGIN IN ROLE pg_read_all_data";
        program(bin.join("psql")).args(["--command", reader, &pg.connection(Access::Write)]).run().exits(0);
        pg
    }

    fn connection(&self, access: Access) -> String {
        let user = if access == Access::Write { "writer" } else { "reader" };
        format!("postgres://{user}@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }
}

/// The directory of PostgreSQL's programs. They are copied if they lie where only root can go, such as its home.
fn programs(home: &Path) -> PathBuf {
    let postgres = tools().join("bin/postgres").canonicalize().expect("run scripts/install-tools.sh first");
    let bin = postgres.parent().unwrap();
    if unprivileged(&postgres, home).arg("--version").output().is_ok() {
        return bin.to_owned();
    }
    let copy = home.join("programs");
    program("cp").arg("-R").arg(bin.parent().unwrap()).arg(&copy).run().exits(0);
    copy.join("bin")
}

fn unprivileged(file: &Path, home: &Path) -> Command {
    let mut command = program(file);
    command.current_dir(home);
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

impl Backend for Pg {
    fn block(&self) -> String {
        block("pg", &[("schema_name", "app")])
    }

    fn environment(&self, access: Access) -> Vec<(&'static str, String)> {
        vec![("PG_CONN_STR", self.connection(access))]
    }

    /// Also what was refused or changed nothing: even `CREATE INDEX IF NOT EXISTS` locks the table against an apply.
    fn take_writes(&self) -> Vec<String> {
        let log = self.log.take();
        log.lines().filter_map(statement).filter(|statement| !is_read(statement)).map(str::to_owned).collect()
    }
}

/// `LOG:  statement: SELECT 1`, or for one with parameters `LOG:  execute <unnamed>: SELECT $1`.
fn statement(line: &str) -> Option<&str> {
    let (kind, statement) = line.strip_prefix("LOG:  ")?.split_once(": ")?;
    if kind == "statement" || kind.starts_with("execute ") { Some(statement) } else { None }
}

fn is_read(statement: &str) -> bool {
    let statement = statement.to_lowercase();
    // The backend takes its lock with a SELECT.
    statement.starts_with("select ") && !statement.contains("advisory")
}

impl Drop for Pg {
    /// Killed outright, the server would leave its shared memory behind.
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.daemon.0), Signal::QUIT);
        let _ = self.daemon.0.wait();
    }
}
