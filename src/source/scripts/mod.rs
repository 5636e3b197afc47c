//! Reads the team's own workflows, shell scripts and Makefiles, to see how they run the engine: in which directory and
//! state, and with which values. Nothing is executed.
//!
//! `discover` finds the scripts, `interpreter` follows a script's commands, `pipeline` and `makefile` feed it the commands of their formats,
//! `effects` records what the commands write and load, and `engine_command` turns a command into a [`ScriptRun`]. `for_root` then picks the runs of one root, `states` compares
//! them with the states that are planned, and `values` decides what each plan is given.

mod discover;
mod effects;
mod engine_command;
mod expansion;
mod for_root;
mod formats;
mod interpreter;
mod makefile;
mod origin;
mod pipeline;
mod run;
mod secret_feeds;
mod shell;
mod states;
mod text;
mod values;

pub use discover::{is_script, read_runs};
pub use for_root::runs_of_root;
pub use origin::files_named_by_scripts;
pub use run::ScriptRun;
pub use secret_feeds::{Feed, VariableFeeds};
pub use states::{JobState, proposal_for_runs, shares_a_state, unplanned_state, var_files_in_workspace};
pub use values::{JobValues, ScriptChoice, ScriptValues, UnclearSetting, UnclearValue, ValueSource, choose_values};
