//! Reads what Terragrunt says about a unit: the output of `terragrunt render` and of `terragrunt find`. A rendered unit
//! holds its inputs, so it can hold secrets.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::unshown::{SecretSink, named};

/// The key of the mock that a preview gives a dependency which has none.
pub const PLACEHOLDER_MOCK: &str = "zz_plangate";

/// A unit's configuration, with its includes merged and its expressions evaluated.
pub struct RenderedUnit {
    /// The `dependency` blocks, also those that are not enabled.
    pub dependencies: Vec<RenderedDependency>,
    /// The directories of the units and stacks that have to be applied first, from the top of the repository.
    pub upstream_dirs: Vec<String>,
    pub json: Value,
}

pub struct RenderedDependency {
    pub name: String,
    /// The directory of the upstream unit or stack, from the top of the repository.
    pub dir: String,
    is_enabled: bool,
    /// Whether Terragrunt reads the upstream unit's state for this block.
    pub reads_outputs: bool,
    mocks: Map<String, Value>,
    /// The commands in which the mocks may be used. If the list is empty, all may.
    commands_with_mocks: Vec<String>,
    merge: MockMerge,
}

/// What becomes of the mocks once the upstream unit has outputs.
#[derive(Clone, Copy, PartialEq)]
enum MockMerge {
    Dropped,
    /// A mock stands in for each output that is missing.
    ByOutput,
    /// A mock also stands in for each key that is missing from a map.
    ByKey,
}

/// One value that a plan has from `mock_outputs`.
#[derive(Clone)]
pub struct MockedOutput {
    pub dependency: String,
    pub upstream_dir: String,
    /// The output's name, followed by keys if only a part of a map is mocked.
    pub path: Vec<String>,
    pub is_allowed_in_apply: bool,
}

/// Why `terragrunt run --all apply` leaves a unit alone.
#[derive(Clone)]
pub enum Exclusion {
    OwnBlock,
    /// The unit in this directory is excluded together with its dependencies.
    DependencyOf(String),
    /// The unit is listed in this `.terragrunt-excludes` file.
    ListedIn(String),
    /// The unit has `skip = true`, which older releases take.
    Skip,
}

/// One entry of `terragrunt find --json --dependencies --exclude`. Its paths are relative to where that command ran.
#[derive(Deserialize)]
pub struct FoundUnit {
    pub path: String,
    #[serde(default)]
    pub dependencies: Vec<String>,
    #[serde(default)]
    exclude: Value,
}

impl FoundUnit {
    pub fn is_excluded_from_apply(&self) -> bool {
        let covers_apply =
            |action: &str| ["all", "all_except_output", "apply"].contains(&action.to_lowercase().as_str());
        self.exclude["if"] == true && texts(&self.exclude["actions"]).any(covers_apply)
    }

    pub fn excludes_its_dependencies(&self) -> bool {
        self.is_excluded_from_apply() && self.exclude["exclude_dependencies"] == true
    }
}

impl RenderedUnit {
    /// `locate` turns a path that the unit gives into a directory from the top of the repository.
    pub fn new(json: Value, locate: impl Fn(&str) -> String) -> Self {
        let dependency = |(name, block): (&String, &Value)| RenderedDependency {
            name: name.clone(),
            dir: locate(block["config_path"].as_str().unwrap_or_default()),
            is_enabled: block["enabled"] != false,
            reads_outputs: block["enabled"] != false && block["skip"] != true,
            mocks: block["mock_outputs"].as_object().cloned().unwrap_or_default(),
            commands_with_mocks: texts(&block["mock_outputs_allowed_terraform_commands"]).map(str::to_owned).collect(),
            merge: match block["mock_outputs_merge_strategy_with_state"].as_str() {
                Some("deep_map_only") => MockMerge::ByKey,
                Some("shallow") => MockMerge::ByOutput,
                None if block["mock_outputs_merge_with_state"] == true => MockMerge::ByOutput,
                _ => MockMerge::Dropped,
            },
        };
        let dependencies = Vec::from_iter(members(&json["dependency"]).map(dependency));
        let enabled = dependencies.iter().filter(|block| block.is_enabled).map(|block| block.dir.clone());
        let upstream_dirs = enabled.chain(texts(&json["dependencies"]["paths"]).map(&locate)).collect();
        Self { dependencies, upstream_dirs, json }
    }

    pub fn prevents_destroy(&self) -> bool {
        self.json["prevent_destroy"] == true
    }

    pub fn is_skipped(&self) -> bool {
        self.json["skip"] == true
    }

    pub fn engine(&self) -> Option<&str> {
        self.json["terraform_binary"].as_str().filter(|name| !name.is_empty())
    }

    pub fn source(&self) -> Option<&str> {
        self.json["terraform"]["source"].as_str()
    }

    pub fn inputs(&self) -> impl Iterator<Item = (&String, &Value)> {
        members(&self.json["inputs"])
    }

    /// The locals of the unit's own file.
    pub fn locals(&self) -> impl Iterator<Item = (&String, &Value)> {
        members(&self.json["locals"])
    }

    /// Hands `sink` the inputs and credentials, which an error can quote before there is a plan to learn them from.
    pub fn collect_secrets(&self, is_sensitive: impl Fn(&str) -> bool, sink: &dyn SecretSink) {
        for (name, value) in self.inputs() {
            let value = super::parse(&value.to_string()).unwrap_or_default();
            named(sink, "var", name, value, super::Value::Bool(is_sensitive(name)));
        }
        let of_state = ["config", "encryption"].into_iter().flat_map(|key| members(&self.json["remote_state"][key]));
        for (name, value) in of_state {
            named(sink, "provider", name, super::parse(&value.to_string()).unwrap_or_default(), super::Value::Null);
        }
        self.json["iam_web_identity_token"].as_str().into_iter().for_each(|token| sink.take_text(token));
    }

    /// Whether `extra_arguments` gives a plan a value or a target, and gives an apply nothing in its place.
    pub fn has_arguments_for_plans_alone<'s>(&'s self) -> bool {
        let given = |command: &str| -> BTreeSet<&str> {
            let of_block = |block: ExtraArguments<'s>| {
                let variables = block.values_of("var").into_iter().filter_map(|flag| flag.split('=').next());
                let in_environment = block.environment().filter_map(|(name, _)| name.strip_prefix("TF_VAR_"));
                let mut names = Vec::from_iter(variables.chain(in_environment));
                names.extend(block.values_of("target").into_iter().chain(block.var_files(|_| true)));
                names
            };
            self.extra_arguments(command).flat_map(of_block).collect()
        };
        // An apply of a saved plan takes no values, so a unit that saves its plan needs them for the plan alone.
        let saves_its_plan = self.extra_arguments("plan").any(|block| !block.values_of("out").is_empty());
        !saves_its_plan && !given("plan").is_subset(&given("apply"))
    }

    /// Whether a hook of `apply` tells an engine to taint or to destroy something.
    pub fn has_destroying_hook(&self) -> bool {
        let hooks = ["before_hook", "after_hook"].into_iter().flat_map(|kind| members(&self.json["terraform"][kind]));
        hooks.filter(|(_, hook)| hook["if"] != false && texts(&hook["commands"]).any(|own| own == "apply")).any(
            |(_, hook)| {
                let words = Vec::from_iter(texts(&hook["execute"]).flat_map(str::split_whitespace));
                words.windows(2).any(|pair| {
                    ["terraform", "tofu", "terragrunt"].iter().any(|engine| pair[0].ends_with(engine))
                        && ["taint", "destroy"].contains(&pair[1])
                })
            },
        )
    }

    /// The `extra_arguments` blocks that are for the engine's `command`.
    pub fn extra_arguments(&self, command: &str) -> impl Iterator<Item = ExtraArguments<'_>> {
        let blocks = members(&self.json["terraform"]["extra_arguments"]).map(|(_, block)| ExtraArguments(block));
        blocks.filter(move |block| block.is_for(command))
    }
}

/// One `extra_arguments` block.
pub struct ExtraArguments<'a>(&'a Value);

impl<'a> ExtraArguments<'a> {
    pub fn is_for(&self, command: &str) -> bool {
        texts(&self.0["commands"]).any(|own| own == command)
    }

    pub fn has_flag(&self, name: &str) -> bool {
        texts(&self.0["arguments"])
            .any(|argument| argument.starts_with('-') && argument.trim_start_matches('-') == name)
    }

    /// The value of each `-NAME=value` and `-NAME value` among the arguments.
    pub fn values_of(&self, name: &str) -> Vec<&'a str> {
        let (mut values, mut arguments) = (Vec::new(), texts(&self.0["arguments"]));
        while let Some(argument) = arguments.next() {
            match argument.strip_prefix('-').and_then(|flag| flag.trim_start_matches('-').strip_prefix(name)) {
                Some("") => values.extend(arguments.next()),
                Some(rest) => values.extend(rest.strip_prefix('=')),
                None => {}
            }
        }
        values
    }

    /// The variable files in the order in which the engine gets them. An optional file counts if it `exists`.
    pub fn var_files(&self, exists: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let optional = texts(&self.0["optional_var_files"]).filter(|file| exists(file));
        self.values_of("var-file").into_iter().chain(texts(&self.0["required_var_files"])).chain(optional).collect()
    }

    pub fn environment(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        members(&self.0["env_vars"]).filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
    }
}

impl RenderedDependency {
    pub fn has_mocks(&self) -> bool {
        !self.mocks.is_empty()
    }

    /// Whether mocks can be used although the upstream unit has outputs. Terragrunt gives no warning of that.
    pub fn merges_mocks(&self) -> bool {
        self.has_mocks() && self.reads_outputs && self.merge != MockMerge::Dropped
    }

    fn allows_mocks_in(&self, command: &str) -> bool {
        !self.is_enabled
            || self.commands_with_mocks.is_empty()
            || self.commands_with_mocks.iter().any(|own| own == command)
    }

    /// The mocks that a plan gets if the upstream unit has the outputs `real`.
    pub fn mocked_outputs(&self, real: &Map<String, Value>) -> Vec<MockedOutput> {
        let mut paths = Vec::new();
        if self.allows_mocks_in("plan") && (real.is_empty() || self.merge != MockMerge::Dropped) {
            add_missing_keys(&self.mocks, real, self.merge, &[], &mut paths);
        }
        paths.retain(|path| path[0] != PLACEHOLDER_MOCK);
        let is_allowed_in_apply = self.allows_mocks_in("apply");
        let (dependency, upstream_dir) = (&self.name, &self.dir);
        let mocked = |path| MockedOutput {
            dependency: dependency.clone(),
            upstream_dir: upstream_dir.clone(),
            path,
            is_allowed_in_apply,
        };
        paths.into_iter().map(mocked).collect()
    }
}

fn add_missing_keys(
    mocks: &Map<String, Value>,
    real: &Map<String, Value>,
    merge: MockMerge,
    above: &[String],
    paths: &mut Vec<Vec<String>>,
) {
    for (key, mock) in mocks {
        let path = [above, std::slice::from_ref(key)].concat();
        match (mock, real.get(key)) {
            (_, None) => paths.push(path),
            (Value::Object(mocks), Some(Value::Object(real))) if merge == MockMerge::ByKey => {
                add_missing_keys(mocks, real, merge, &path, paths)
            }
            _ => {}
        }
    }
}

impl MockedOutput {
    /// The expression by which a unit refers to the value.
    pub fn reference(&self) -> String {
        format!("dependency.{}.outputs.{}", self.dependency, self.path.join("."))
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
