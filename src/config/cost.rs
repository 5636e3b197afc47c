//! The `cost` block.

use super::fields::{Fields, Result, mistake};
use super::scanner::Program;

pub struct Cost {
    pub source: CostSource,
    /// For a month, in whole units of the currency.
    pub max_increase: Option<usize>,
}

pub enum CostSource {
    Command(Program),
    /// An earlier step has written it. It can have `{dir}` in it.
    File(String),
}

impl Cost {
    pub fn program(&self) -> Option<&Program> {
        if let CostSource::Command(program) = &self.source { Some(program) } else { None }
    }
}

pub fn read(top: &Fields<'_>) -> Result<Option<Cost>> {
    let Some(fields) = top.block("cost", &["command", "files", "file", "max_increase"])? else { return Ok(None) };
    let has = |key| fields.0.attribute(key).is_some();
    let source = match fields.text("file")? {
        Some(file) if !has("command") && !has("files") => CostSource::File(file),
        None if has("command") => CostSource::Command(Program::read(&fields)?),
        _ => return mistake(fields.0.line, "`cost` takes either a `command` with its `files`, or a `file`"),
    };
    Ok(Some(Cost { source, max_increase: fields.number("max_increase")? }))
}
