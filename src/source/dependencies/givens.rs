//! What a root is planned with, as far as git tells: its variables, its workspace and its backend.

use super::location::StateLocation;
use crate::source::environments::Environments;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::reads::{Frame, Place, Value};
use crate::source::root::{Root, States};
use crate::source::syntax::{Block, Expr};
use crate::source::terragrunt::Unit;
use crate::source::tree::Tree;

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub tree: &'a Tree,
    /// The checkout's absolute path.
    pub top: &'a str,
    /// Whether the job gives the variable of this name a value.
    pub is_set_by_job: &'a dyn Fn(&str) -> bool,
}

impl<'a> Surroundings<'a> {
    /// `module` is the root's own.
    pub(super) fn frame(&self, root: &Root, module: &'a Module<'a>) -> Frame<'a> {
        let frame = Frame::new(self.tree, &module.dir, Place::Module { module, caller: None });
        let is_hosted = module.backend().is_some_and(|(_, block)| block.kind == "cloud" || block.label() == "remote");
        // Terragrunt's inputs and a hosted workspace's variables are out of sight.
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

    fn variable(&self, root: &Root, declared: &Block, loaded: &[String], possible: &[String]) -> Value {
        let name = declared.label();
        let fills_in = |kind: &Expr| matches!(kind, Expr::Call(name, _) if name == "optional");
        if (self.is_set_by_job)(name)
            || root.env.contains_key(&format!("TF_VAR_{name}"))
            || declared.value("type").is_some_and(|kind| kind.any(fills_in))
        {
            return Value::any();
        }
        let in_file = |file: &String| match self.tree.syntax(file) {
            Some(values) => Some(self.constant(values.value(name)?)),
            None => Some(Value::any()),
        };
        let default = || declared.value("default").map_or_else(Value::any, |default| self.constant(default));
        let settled = loaded.iter().rev().find_map(in_file).unwrap_or_else(default);
        Value::one_of(possible.iter().filter_map(in_file).chain([settled]))
    }

    fn constant(&self, expr: &Expr) -> Value {
        Frame::new(self.tree, ".", Place::Template { variables: Value::any() }).scope(None).evaluate(expr)
    }

    /// Of every state that the root may have.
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
        for (key, value) in root.backend_config.iter().flat_map(|setting| self.added_settings(root, setting, &frame)) {
            settings.retain(|(known, _)| *known != key);
            settings.push((key, value));
        }
        // An empty block is completed by hand, with settings that have defaults too.
        let is_left_open = settings.is_empty() && module.backend().is_some();
        let settings = if is_left_open { Value::any() } else { Value::Object(settings.into()) };
        StateLocation::new(&Value::text(kind), &settings, &workspace(root), self.top, &root.dir)
    }

    fn added_settings(&self, root: &Root, setting: &str, frame: &Frame<'_>) -> Vec<(Value, Value)> {
        match (setting.split_once('='), self.tree.syntax(&path::join(&root.dir, setting))) {
            (Some((key, value)), _) => vec![(Value::text(key), Value::text(value))],
            (None, Some(file)) => members(file, frame),
            (None, None) => vec![(Value::any(), Value::any())],
        }
    }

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

fn workspace(root: &Root) -> Value {
    root.workspace.as_deref().map_or_else(Value::plain, Value::text)
}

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
