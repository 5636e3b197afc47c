//! Works out what a root is planned with, as far as the files in git tell: its variables, its workspace and its
//! backend.

use super::location::StateLocation;
use crate::hcl::{Block, Expr};
use crate::source::module::{Dialect, Module, is_hosted_backend};
use crate::source::path;
use crate::source::reads::{EvalFrame, FrameKind, PossibleValues};
use crate::source::root::{Root, WorkspaceChoice};
use crate::source::root_id::RootKind;
use crate::source::terragrunt::Unit;
use crate::source::tree::Tree;
use crate::source::var_files::VarFiles;

/// Everything outside a root that is needed to evaluate the root's variables and backend.
#[derive(Clone, Copy)]
pub struct EvalContext<'a> {
    pub tree: &'a Tree,
    /// The checkout's absolute path.
    pub repo_root: &'a str,
    /// Whether the job gives the variable of this name a value.
    pub is_set_by_job: &'a dyn Fn(&str) -> bool,
}

impl<'a> EvalContext<'a> {
    /// The frame for `module`, which is the root's own module, with the root's variables and workspace filled in.
    pub(super) fn frame(&self, root: &Root, module: &'a Module<'a>) -> EvalFrame<'a> {
        let frame = EvalFrame::new(self.tree, &module.dir, FrameKind::Module { module, caller: None });
        let is_hosted = module.backend().is_some_and(|(_, block)| is_hosted_backend(block));
        // Terragrunt's inputs and the variables of a hosted workspace cannot be seen here, so all variables are
        // unknown.
        if is_hosted || self.tree.is_unit(root.dir()) {
            return frame.with_root_values(Vec::new(), workspace(root));
        }
        let loaded = root.loaded_var_files(self.tree);
        let mut possible = Vec::new();
        if root.workspace_choice == WorkspaceChoice::ToFind {
            let files = VarFiles::of(self.tree, root.dir());
            possible.extend([files.own, files.samples, files.outside].concat().into_iter().map(str::to_owned));
        }
        let mut variables = Vec::new();
        for (_, declared) in module.blocks("variable") {
            variables.push((declared.label(), self.variable(root, declared, &loaded, &possible)));
        }
        frame.with_root_values(variables, workspace(root))
    }

    /// The values that the variable `declared` may have. `loaded` are the variable files that the root is known to use,
    /// of which the last wins. `possible` are those that it may use, depending on its workspace.
    fn variable(&self, root: &Root, declared: &Block, loaded: &[String], possible: &[String]) -> PossibleValues {
        let name = declared.label();
        let is_optional = |kind: &Expr| matches!(kind, Expr::Call(name, _) if name == "optional");
        // A type with `optional(…)` can fill in attributes that the written value lacks.
        if (self.is_set_by_job)(name)
            || root.settings.env.contains_key(&format!("TF_VAR_{name}"))
            || declared.value("type").is_some_and(|kind| kind.any(is_optional))
        {
            return PossibleValues::any();
        }
        let in_file = |file: &String| match self.tree.syntax(file) {
            Some(values) => Some(self.constant(values.value(name)?)),
            None => Some(PossibleValues::any()),
        };
        let default = || declared.value("default").map_or_else(PossibleValues::any, |default| self.constant(default));
        let from_loaded = loaded.iter().rev().find_map(in_file).unwrap_or_else(default);
        PossibleValues::one_of(possible.iter().filter_map(in_file).chain([from_loaded]))
    }

    /// Evaluates an expression that should refer to nothing, such as a default or a value in a variable file.
    fn constant(&self, expr: &Expr) -> PossibleValues {
        EvalFrame::new(self.tree, ".", FrameKind::Template { variables: PossibleValues::any() })
            .scope(None)
            .evaluate(expr)
    }

    /// A location that covers every state which the root may have.
    pub fn location(&self, root: &Root) -> StateLocation {
        match self.tree.kind_of(root.dir()) {
            _ if !root.settings.prepare.is_empty() => return StateLocation::anywhere(),
            RootKind::Stack => return StateLocation::anywhere(),
            RootKind::Unit => return self.location_of_unit(root).unwrap_or_else(StateLocation::anywhere),
            RootKind::Plain => {}
        }
        let module = Module::load(self.tree, root.dir(), Dialect::Either);
        if !module.unparsable_files.is_empty() {
            return StateLocation::anywhere();
        }
        let frame = EvalFrame::new(self.tree, root.dir(), FrameKind::Module { module: &module, caller: None });
        let (kind, mut settings) = match module.backend() {
            Some((_, block)) if block.kind == "cloud" => ("cloud", members(block, &frame)),
            Some((_, block)) => (block.label(), members(block, &frame)),
            None => ("local", Vec::new()),
        };
        for (key, value) in
            root.settings.backend_config.iter().flat_map(|setting| self.backend_config_settings(root, setting, &frame))
        {
            settings.retain(|(known, _)| *known != key);
            settings.push((key, value));
        }
        // An empty backend block is completed by hand at `init`. That can also change settings which have a default, so
        // every setting is unknown.
        let is_partial_backend = settings.is_empty() && module.backend().is_some();
        let settings = if is_partial_backend { PossibleValues::any() } else { PossibleValues::Object(settings.into()) };
        StateLocation::new(&PossibleValues::text(kind), &settings, &workspace(root), self.repo_root, root.dir())
    }

    /// The backend settings from one entry of `backend_config`, which is either `key=value` or a backend file.
    fn backend_config_settings(
        &self,
        root: &Root,
        setting: &str,
        frame: &EvalFrame<'_>,
    ) -> Vec<(PossibleValues, PossibleValues)> {
        match (setting.split_once('='), self.tree.syntax(&path::join(root.dir(), setting))) {
            (Some((key, value)), _) => vec![(PossibleValues::text(key), PossibleValues::text(value))],
            (None, Some(file)) => members(file, frame),
            (None, None) => vec![(PossibleValues::any(), PossibleValues::any())],
        }
    }

    /// The location from the `remote_state` block of a unit, or of a file that the unit includes.
    fn location_of_unit(&self, root: &Root) -> Option<StateLocation> {
        let unit = Unit::read(self.tree, root.dir());
        let is_own = |file: &String| path::parent(file) == root.dir() || unit.includes.contains(file);
        let mut own_files = unit.files.iter().filter(|(file, _)| is_own(file));
        let (file, syntax) = own_files.find(|(_, syntax)| syntax.blocks("remote_state").next().is_some())?;
        let block = syntax.blocks("remote_state").next()?;
        let frame = EvalFrame::new(
            self.tree,
            path::parent(file),
            FrameKind::Unit { unit: root.dir(), here: root.dir(), syntax },
        );
        let value = |name| Some(frame.scope(None).evaluate(block.value(name)?));
        Some(StateLocation::new(&value("backend")?, &value("config")?, &workspace(root), self.repo_root, root.dir()))
    }
}

/// The root's workspace, or an unknown name if none is set.
fn workspace(root: &Root) -> PossibleValues {
    root.settings.workspace.as_deref().map_or_else(PossibleValues::any_name, PossibleValues::text)
}

/// Evaluates the attributes and nested blocks of `block` to pairs of key and value.
fn members(block: &Block, frame: &EvalFrame<'_>) -> Vec<(PossibleValues, PossibleValues)> {
    let mut found = Vec::new();
    for attribute in &block.attributes {
        found.push((PossibleValues::text(&attribute.name), frame.scope(None).evaluate(&attribute.value)));
    }
    for nested in &block.blocks {
        found.push((PossibleValues::text(&nested.kind), PossibleValues::Object(members(nested, frame).into())));
    }
    found
}
