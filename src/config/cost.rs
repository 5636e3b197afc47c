//! The config's `cost` block, which says where cost estimates come from and how much the cost may rise.

use super::fields::{ConfigBlock, ConfigResult, error_at};
use super::scanner::ExternalProgram;

/// The settings of the `cost` block.
pub struct CostSettings {
    pub source: CostSource,
    /// The limit on the rise of the monthly cost, in whole units of the currency.
    pub max_increase: Option<usize>,
}

/// The source of Infracost's JSON.
pub enum CostSource {
    /// A command that plangate runs, and that prints the JSON.
    Command(ExternalProgram),
    /// The path of a file that an earlier step of the job has written. The path can hold `{dir}`.
    File(String),
}

impl CostSettings {
    pub fn program(&self) -> Option<&ExternalProgram> {
        if let CostSource::Command(program) = &self.source { Some(program) } else { None }
    }
}

/// Reads the `cost` block, if the config file has one. `top` is the top level of the file.
pub fn read(top: &ConfigBlock<'_>) -> ConfigResult<Option<CostSettings>> {
    let Some(fields) = top.block("cost", &["command", "files", "file", "max_increase"])? else { return Ok(None) };
    let has = |key| fields.0.attribute(key).is_some();
    let source = match fields.text("file")? {
        Some(file) if !has("command") && !has("files") => CostSource::File(file),
        None if has("command") => CostSource::Command(ExternalProgram::read(&fields)?),
        _ => {
            return error_at(
                fields.0.line,
                "in `cost`, set either `command`, which runs Infracost, or `file`, which names an estimate that an earlier step wrote. `files` goes only with `command`",
            );
        }
    };
    Ok(Some(CostSettings { source, max_increase: fields.number("max_increase")? }))
}
