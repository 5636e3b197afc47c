//! The states that a root's data sources read, through its local modules.

use super::givens::Surroundings;
use super::location::StateLocation;
use super::usage::{Used, reader_blocks};
use crate::plan::Reader;
use crate::source::calls::called_dirs;
use crate::source::inputs::Inputs;
use crate::source::module::{Dialect, Module};
use crate::source::reads::{Frame, Place, Value};
use crate::source::root::{DEFAULT_WORKSPACE, Root};
use crate::source::syntax::Block;
use crate::source::terragrunt::Unit;

/// Past this many, a root is taken to read any state.
const MOST_CALLS: usize = 2_000;

/// One data source, as one call of its module has it.
pub struct Reading {
    /// Of its module.
    pub dir: String,
    pub name: String,
    pub target: StateLocation,
    pub used: Used,
    /// It, or a call on the way to it, has `count` or `for_each`, so it may not be read at all.
    pub is_repeated: bool,
}

pub fn state_readings(around: Surroundings<'_>, root: &Root, inputs: &Inputs) -> Vec<Reading> {
    let tree = around.tree;
    let mut walk = Walk { around, root, readings: Vec::new(), calls_left: MOST_CALLS };
    let mut has_readers = false;
    for module in inputs.dirs.iter().map(|dir| Module::load(tree, dir, Dialect::Either)) {
        has_readers |= reader_blocks(&module).next().is_some();
        let mut unreadable = module.unreadable.iter().filter_map(|(file, _)| tree.contents(file));
        if unreadable.any(|contents| Reader::ALL.iter().any(|reader| contents.text.contains(reader.kind()))) {
            walk.lose_sight();
        }
    }
    if has_readers {
        let source = if tree.is_unit(&root.dir) { Unit::read(tree, &root.dir).module } else { None };
        for dir in source.iter().chain([&root.dir]) {
            let module = Module::load(tree, &tree.real(dir), Dialect::Either);
            walk.visit(&around.frame(root, &module), &module, false);
        }
    }
    walk.readings
}

struct Walk<'a> {
    around: Surroundings<'a>,
    root: &'a Root,
    readings: Vec<Reading>,
    calls_left: usize,
}

impl Walk<'_> {
    fn visit(&mut self, frame: &Frame<'_>, module: &Module<'_>, is_repeated: bool) {
        let repeats = |block: &Block| is_repeated || block.attribute("count").or(block.attribute("for_each")).is_some();
        for (reader, name, block) in reader_blocks(module) {
            self.readings.push(Reading {
                dir: module.dir.clone(),
                name: name.to_owned(),
                target: self.target(reader, block, frame),
                used: Used::of_data_source(module, reader, name),
                is_repeated: repeats(block),
            });
        }
        let tree = self.around.tree;
        for (_, call) in module.blocks("module") {
            for dir in called_dirs(tree, module, call) {
                let called = Module::load(tree, &tree.real(&dir), Dialect::Either);
                let place = Place::Module { module: &called, caller: Some((frame, call.label())) };
                match frame.inner(&called.dir, place) {
                    Some(inner) if self.calls_left > 0 => {
                        self.calls_left -= 1;
                        self.visit(&inner, &called, repeats(call));
                    }
                    _ => return self.lose_sight(),
                }
            }
        }
    }

    fn target(&self, reader: Reader, block: &Block, frame: &Frame<'_>) -> StateLocation {
        let value = |name| block.value(name).map(|expr| frame.scope(Some(block)).evaluate(expr));
        let workspace = Value::one_of(value("workspace"));
        let workspace = if workspace.texts().next().is_some() { workspace } else { Value::text(DEFAULT_WORKSPACE) };
        let (kind, settings) = match reader {
            Reader::RemoteState => (value("backend"), value("config").unwrap_or_else(Value::nothing)),
            Reader::HostedOutputs => {
                let organization = value("organization").unwrap_or_else(Value::any);
                (Some(Value::text("remote")), Value::Object([(Value::text("organization"), organization)].into()))
            }
        };
        StateLocation::new(&kind.unwrap_or_else(Value::any), &settings, &workspace, self.around.top, &self.root.dir)
    }

    fn lose_sight(&mut self) {
        let (dir, name) = Default::default();
        self.readings.push(Reading {
            dir,
            name,
            target: StateLocation::anywhere(),
            used: Used::All,
            is_repeated: true,
        });
    }
}
