//! Finds the data sources that read a state, in a root and in the local modules that it calls, and works out which
//! state each of them reads.

use super::location::StateLocation;
use super::root_variables::EvalContext;
use super::usage::{UsedOutputs, state_reader_blocks};
use crate::hcl::Block;
use crate::plan::StateReaderKind;
use crate::source::calls::called_dirs;
use crate::source::inputs::Inputs;
use crate::source::module::{Dialect, Module};
use crate::source::reads::{EvalFrame, FrameKind, PossibleValues};
use crate::source::root::Root;
use crate::source::root_id::DEFAULT_WORKSPACE;
use crate::source::terragrunt::Unit;

/// A root with more module calls than this is assumed to read any state.
const MAX_MODULE_CALLS: usize = 2_000;

/// A data source that reads a state, as evaluated for one call of its module.
pub struct StateDataSource {
    /// The directory of the module that holds the data source.
    pub dir: String,
    pub name: String,
    /// The state that the data source reads.
    pub target: StateLocation,
    /// The backend that it reads, if its type and workspace are known exactly.
    pub known_backend: Option<KnownBackend>,
    pub used: UsedOutputs,
    /// The data source, or a module call on the way to it, has `count` or `for_each`. So it may not be read at all.
    pub is_repeated: bool,
}

/// The backend of a `terraform_remote_state` block. The settings can be secrets.
pub struct KnownBackend {
    pub kind: String,
    /// A JSON object of the settings, all of which are known exactly.
    pub settings: serde_json::Value,
    /// `None` is the default workspace.
    pub workspace: Option<String>,
}

/// The data sources through which `root` reads states. Code that cannot be followed adds an entry without a name, which
/// may read any state.
pub fn state_data_sources(context: EvalContext<'_>, root: &Root, inputs: &Inputs) -> Vec<StateDataSource> {
    let tree = context.tree;
    let mut walk = ModuleCallWalk { context, root, data_sources: Vec::new(), calls_left: MAX_MODULE_CALLS };
    let mut has_readers = false;
    for module in inputs.dirs.iter().map(|dir| Module::load(tree, dir, Dialect::Either)) {
        has_readers |= state_reader_blocks(&module).next().is_some();
        let mut unreadable = module.unparsable_files.iter().filter_map(|(file, _)| tree.contents(file));
        if unreadable.any(|contents| StateReaderKind::ALL.iter().any(|reader| contents.text.contains(reader.kind()))) {
            walk.assume_any_state_is_read();
        }
    }
    if has_readers {
        let source = Unit::in_dir(tree, root.dir()).and_then(|unit| unit.module);
        for dir in source.as_deref().into_iter().chain([root.dir()]) {
            let module = Module::load(tree, &tree.real_path(dir), Dialect::Either);
            walk.visit(&context.frame(root, &module), &module, false);
        }
    }
    walk.data_sources
}

/// A walk through a root's module calls that collects the data sources which read states.
struct ModuleCallWalk<'a> {
    context: EvalContext<'a>,
    root: &'a Root,
    data_sources: Vec<StateDataSource>,
    calls_left: usize,
}

impl ModuleCallWalk<'_> {
    /// Visits `module` and the local modules that it calls. `is_repeated` says whether a call on the way to `module`
    /// has `count` or `for_each`.
    fn visit(&mut self, frame: &EvalFrame<'_>, module: &Module<'_>, is_repeated: bool) {
        let repeats = |block: &Block| is_repeated || block.is_repeated();
        for (reader, name, block) in state_reader_blocks(module) {
            self.data_sources.push(StateDataSource {
                dir: module.dir.clone(),
                name: name.to_owned(),
                target: self.target(reader, block, frame),
                known_backend: known_backend(block, frame),
                used: UsedOutputs::of_data_source(module, reader, name),
                is_repeated: repeats(block),
            });
        }
        let tree = self.context.tree;
        for (_, call) in module.blocks("module") {
            for dir in called_dirs(tree, module, call) {
                let called = Module::load(tree, &tree.real_path(&dir), Dialect::Either);
                let place = FrameKind::Module { module: &called, caller: Some((frame, call.label())) };
                match frame.inner(&called.dir, place) {
                    Some(inner) if self.calls_left > 0 => {
                        self.calls_left -= 1;
                        self.visit(&inner, &called, repeats(call));
                    }
                    _ => return self.assume_any_state_is_read(),
                }
            }
        }
    }

    /// The location of the state that the data source `block` reads.
    fn target(&self, reader: StateReaderKind, block: &Block, frame: &EvalFrame<'_>) -> StateLocation {
        let value = |name| block.value(name).map(|expr| frame.scope(Some(block)).evaluate(expr));
        let workspace = PossibleValues::one_of(value("workspace"));
        let workspace =
            if workspace.texts().next().is_some() { workspace } else { PossibleValues::text(DEFAULT_WORKSPACE) };
        let (kind, settings) = match reader {
            StateReaderKind::RemoteState => (value("backend"), value("config").unwrap_or_else(PossibleValues::nothing)),
            StateReaderKind::HostedOutputs => {
                let organization = value("organization").unwrap_or_else(PossibleValues::any);
                (
                    Some(PossibleValues::text("remote")),
                    PossibleValues::Object([(PossibleValues::text("organization"), organization)].into()),
                )
            }
        };
        StateLocation::new(
            &kind.unwrap_or_else(PossibleValues::any),
            &settings,
            &workspace,
            self.context.repo_root,
            self.root.dir(),
        )
    }

    /// Records that code which cannot be followed may read any output of any state.
    fn assume_any_state_is_read(&mut self) {
        let (dir, name) = Default::default();
        self.data_sources.push(StateDataSource {
            dir,
            name,
            target: StateLocation::anywhere(),
            known_backend: None,
            used: UsedOutputs::All,
            is_repeated: true,
        });
    }
}

fn known_backend(block: &Block, frame: &EvalFrame<'_>) -> Option<KnownBackend> {
    let value = |name| block.value(name).map(|expr| frame.scope(Some(block)).evaluate(expr));
    let exact = |value: &PossibleValues| value.exact_text().map(str::to_owned);
    let PossibleValues::Object(members) = value("config")? else { return None };
    let settings = members.iter().map(|(name, value)| Some((exact(name)?, serde_json::Value::from(exact(value)?))));
    let workspace = value("workspace").map_or(Some(DEFAULT_WORKSPACE.to_owned()), |name| exact(&name))?;
    Some(KnownBackend {
        kind: exact(&value("backend")?)?,
        settings: settings.collect::<Option<_>>()?,
        workspace: Some(workspace).filter(|name| name != DEFAULT_WORKSPACE),
    })
}
