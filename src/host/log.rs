//! Progress and engine logs, on standard error. The engine's raw output never gets here.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::actions;
use crate::text::visible;

/// A closed standard error must not end a review.
pub fn raw(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn say(message: &str) {
    raw(&message.lines().map(|line| format!("plangate: {}\n", visible(line))).collect::<String>());
}

/// One root's log. In Actions it folds, and the runner takes none of it for a command.
pub fn group(title: &str, lines: &[String]) {
    let body: String =
        lines.iter().flat_map(|line| line.lines()).map(|line| format!("│ {}\n", visible(line))).collect();
    if actions::is_running() {
        use std::hash::BuildHasher;
        let token = format!("{:x}", std::hash::RandomState::new().hash_one(title));
        raw(&format!(
            "::group::{}\n::stop-commands::{token}\n{body}::{token}::\n::endgroup::\n",
            visible(title).replace('%', "%25")
        ));
    }
}

/// A bar on a terminal, else a line for each finished step.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new(steps: usize) -> Self {
        let interactive = std::io::stderr().is_terminal() && !actions::is_running();
        let style =
            ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}").ok().filter(|_| interactive);
        let bar = style.map(|style| ProgressBar::new(steps as u64).with_style(style));
        bar.iter().for_each(|bar| bar.enable_steady_tick(Duration::from_millis(120)));
        Self(bar)
    }

    pub fn start(&self, step: &str) {
        self.0.iter().for_each(|bar| bar.set_message(visible(step).into_owned()));
    }

    pub fn finish(&self, outcome: &str) {
        match &self.0 {
            Some(bar) => bar.inc(1),
            None => say(outcome),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
