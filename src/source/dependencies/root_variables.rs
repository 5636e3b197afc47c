//! Works out what a root is planned with, as far as the files in git tell: its variables, its workspace and its
//! backend.

use super::location::StateLocation;
use crate::source::environments::Environments;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::reads::{Frame, Place, Value};
use crate::source::root::{Root, States};
use crate::source::syntax::{Block, Expr};
use crate::source::terragrunt::Unit;
use crate::source::tree::Tree;

/// Everything outside a root that is needed to evaluate the root's variables and backend.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub tree: &'a Tree,
    /// The checkout's absolute path.
    pub top: &'a str,
    /// Whether the job gives the variable of this name a value.
    pub is_set_by_job: &'a dyn Fn(&str) -> bool,
}

impl<'a> Surroundings<'a> {
    /// The frame for `module`, which is the root's own module, with the root's variables and workspace filled in.
    pub(super) fn frame(&self, root: &Root, module: &'a Module<'a>) -> Frame<'a> {
        let frame = Frame::new(self.tree, &module.dir, Place::Module { module, caller: None });
        let is_hosted = module.backend().is_some_and(|(_, block)| block.kind == "cloud" || block.label() == "remote");
        // Terragrunt's inputs and the variables of a hosted workspace cannot be seen here, so all variables are
        // unknown.
        if is_hosted || self.tree.is_unit(&root.dir) {
            return frame.given(Vec::new(), workspace(root));
        }
        let loaded = root.value_files(self.tree);
        let mut possible = Vec::new();
        if root.states == States::ToFind {
            let files = Environments::of(self.tree, &root.dir);
            possible.extend([files.own, files.samples, files.outside].concat().into_iter().map(str::to_owned));
        }
        let mut variables = Vec::new();
        for (_, declared) in module.blocks("variable") {
            variables.push((declared.label(), self.variable(root, declared, &loaded, &possible)));
        }
        frame.given(variables, workspace(root))
    }

    /// The values that the variable `declared` may have. `loaded` are the variable files that the root is known to use,
    /// of which the last wins. `possible` are those that it may use, depending on its workspace.
    fn variable(&self, root: &Root, declared: &Block, loaded: &[String], possible: &[String]) -> Value {
        let name = declared.label();
        let is_optional = |kind: &Expr| matches!(kind, Expr::Call(name, _) if name == "optional");
        if (self.is_set_by_job)(name)
            || root.env.contains_key(&format!("TF_VAR_{name}"))
            || declared.value("type").is_some_and(|kind| kind.any(is_optional))
        {
            return Value::any();
        }
        let in_file = |file: &String| match self.tree.syntax(file) {
            Some(values) => Some(self.constant(values.value(name)?)),
            None => Some(Value::any()),
        };
        let default = || declared.value("default").map_or_else(Value::any, |default| self.constant(default));
        let from_loaded = loaded.iter().rev().find_map(in_file).unwrap_or_else(default);
        Value::one_of(possible.iter().filter_map(in_file).chain([from_loaded]))
    }

    /// Evaluates an expression that should refer to nothing, such as a default or a value in a variable file.
    fn constant(&self, expr: &Expr) -> Value {
        Frame::new(self.tree, ".", Place::Template { variables: Value::any() }).scope(None).evaluate(expr)
    }

    /// A location that covers every state which the root may have.
    pub(super) fn location(&self, root: &Root) -> StateLocation {
        if self.tree.is_stack(&root.dir) || !root.prepare.is_empty() {
            return StateLocation::anywhere();
        }
        if self.tree.is_unit(&root.dir) {
            return self.location_of_unit(root).unwrap_or_else(StateLocation::anywhere);
        }
        let module = Module::load(self.tree, &root.dir, Dialect::Either);
        if !module.unreadable.is_empty() {
            return StateLocation::anywhere();
        }
        let frame = Frame::new(self.tree, &root.dir, Place::Module { module: &module, caller: None });
        let (kind, mut settings) = match module.backend() {
            Some((_, block)) if block.kind == "cloud" => ("cloud", members(block, &frame)),
            Some((_, block)) => (block.label(), members(block, &frame)),
            None => ("local", Vec::new()),
        };
        for (key, value) in
            root.backend_config.iter().flat_map(|setting| self.backend_config_settings(root, setting, &frame))
        {
            settings.retain(|(known, _)| *known != key);
            settings.push((key, value));
        }
        // An empty backend block is completed by hand at `init`. That can also change settings which have a default, so
        // every setting is unknown.
        let is_partial_backend = settings.is_empty() && module.backend().is_some();
        let settings = if is_partial_backend { Value::any() } else { Value::Object(settings.into()) };
        StateLocation::new(&Value::text(kind), &settings, &workspace(root), self.top, &root.dir)
    }

    /// The backend settings from one entry of `backend_config`, which is either `key=value` or a backend file.
    fn backend_config_settings(&self, root: &Root, setting: &str, frame: &Frame<'_>) -> Vec<(Value, Value)> {
        match (setting.split_once('='), self.tree.syntax(&path::join(&root.dir, setting))) {
            (Some((key, value)), _) => vec![(Value::text(key), Value::text(value))],
            (None, Some(file)) => members(file, frame),
            (None, None) => vec![(Value::any(), Value::any())],
        }
    }

    /// The location from the `remote_state` block of a unit, or of a file that the unit includes.
    fn location_of_unit(&self, root: &Root) -> Option<StateLocation> {
        let unit = Unit::read(self.tree, &root.dir);
        let is_own = |file: &String| path::parent(file) == root.dir || unit.includes.contains(file);
        let mut own_files = unit.files.iter().filter(|(file, _)| is_own(file));
        let (file, syntax) = own_files.find(|(_, syntax)| syntax.blocks("remote_state").next().is_some())?;
        let block = syntax.blocks("remote_state").next()?;
        let frame = Frame::new(self.tree, path::parent(file), Place::Unit { unit: &root.dir, here: &root.dir, syntax });
        let value = |name| Some(frame.scope(None).evaluate(block.value(name)?));
        Some(StateLocation::new(&value("backend")?, &value("config")?, &workspace(root), self.top, &root.dir))
    }
}

/// The root's workspace, or an unknown name if none is set.
fn workspace(root: &Root) -> Value {
    root.workspace.as_deref().map_or_else(Value::any_name, Value::text)
}

/// Evaluates the attributes and nested blocks of `block` to pairs of key and value.
fn members(block: &Block, frame: &Frame<'_>) -> Vec<(Value, Value)> {
    let mut found = Vec::new();
    for attribute in &block.attributes {
        found.push((Value::text(&attribute.name), frame.scope(None).evaluate(&attribute.value)));
    }
    for nested in &block.blocks {
        found.push((Value::text(&nested.kind), Value::Object(members(nested, frame).into())));
    }
    found
}
