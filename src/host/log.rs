//! Writes progress and messages to standard error. The engine's raw output is never logged.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::environment::Environment;
use crate::text::escape_unprintable;

/// All that any thread has logged, so that a test in process can search the log for secrets.
#[cfg(test)]
pub static LOGGED: std::sync::Mutex<String> = std::sync::Mutex::new(String::new());

#[cfg(test)]
thread_local!(static IS_MUTED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Runs `work` without logging anything from this thread, for a test that makes thousands of runs.
#[cfg(test)]
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let was_muted = IS_MUTED.replace(true);
    let result = work();
    IS_MUTED.set(was_muted);
    result
}

/// Writes `text` unchanged. Errors are ignored, because a closed standard error must not end a review.
pub fn raw(text: &str) {
    #[cfg(test)]
    match IS_MUTED.get() {
        true => return,
        false => LOGGED.lock().unwrap().push_str(text),
    }
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Logs a message, with `plangate:` before each line and with unprintable characters escaped.
pub fn say(message: &str) {
    raw(&message.lines().map(|line| format!("plangate: {}\n", escape_unprintable(line))).collect::<String>());
}

/// A progress display: a bar on a terminal outside CI, and otherwise a line for each finished step.
pub struct ProgressDisplay(Option<ProgressBar>);

impl ProgressDisplay {
    pub fn new(steps: usize, environment: &Environment) -> Self {
        if !std::io::stderr().is_terminal() || environment.variable("CI").is_some() {
            return Self(None);
        }
        let style =
            ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}").expect("a valid template");
        let bar = ProgressBar::new(steps as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self(Some(bar))
    }

    pub fn start(&self, step: &str) {
        self.0.iter().for_each(|bar| bar.set_message(escape_unprintable(step).into_owned()));
    }

    pub fn finish(&self, outcome: &str) {
        match &self.0 {
            Some(bar) => bar.inc(1),
            None => say(outcome),
        }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
