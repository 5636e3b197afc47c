//! Prepares a preview: rewrites a downstream root in its private copy so that it reads the planned outputs of its
//! upstream roots instead of their current outputs.
//!
//! Each use of `data.terraform_remote_state.network` becomes a use of a generated local, which merges the planned
//! outputs into the data source's value. In a Terragrunt unit, they are merged into `dependency.network.outputs`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::workdir::Workdir;
use crate::hcl::{self, Accessor, Block, Expr, Referent, ResolvedReference, TextEdit};
use crate::plan::{PlannedOutput, StateRead, StateReaderKind, literal};
use crate::source::{FileContents, is_configuration};

const LOCALS_FILE: &str = "zz_plangate_outputs.tf";
const OVERRIDE_FILE: &str = "zz_plangate_outputs_override.tf";
const UNIT_OUTPUTS_FILE: &str = "zz_plangate_outputs.hcl";
/// The name of the empty state file that a data source reads in place of a state that does not exist yet.
pub const EMPTY_UPSTREAM_STATE_FILE: &str = "zz_plangate_empty.tfstate";
const EMPTY_STATE_JSON: &str = r#"{"version":4,"serial":1,"lineage":"none","outputs":{},"resources":[]}"#;

/// Why a root could not be edited to read the planned outputs.
#[derive(Debug, thiserror::Error)]
pub enum OverrideError {
    /// The root reads the outputs in a way that no edit can change.
    #[error("the outputs cannot be overridden")]
    Unsupported,
    /// This file may use the outputs. A use that was missed would be planned with today's value, and could hide a
    /// destroy.
    #[error("plangate cannot parse {0}, so it cannot preview how that file uses the outputs of other roots.")]
    Unparsable(String),
    #[error(transparent)]
    CannotEdit(#[from] io::Error),
}

type Result<T> = std::result::Result<T, OverrideError>;

/// The planned outputs that change in one upstream state, and where the downstream root reads them.
#[derive(Clone, Hash)]
pub struct OutputOverride {
    pub target: OverrideTarget,
    pub outputs: Vec<PlannedOutput>,
}

/// The place in a downstream root that reads an upstream root's outputs.
#[derive(Clone, Hash)]
pub enum OverrideTarget {
    /// One instance of a data source, as a plan recorded it.
    DataSourceInstance(StateRead),
    /// The `terraform_remote_state` block `name` of the module in `dir`. The state that it reads does not exist yet.
    RemoteStateBlock { dir: String, name: String },
    /// Terragrunt's `dependency` block with this name.
    Dependency(String),
}

/// A `data` block that reads another state's outputs: `terraform_remote_state` or `tfe_outputs`.
struct OverriddenDataSource {
    reader: StateReaderKind,
    name: String,
    repetition: Repetition,
}

/// How many instances a `data` block has, which decides the shape of its value.
enum Repetition {
    One,
    /// The block has OpenTofu's `lifecycle { enabled = ... }`, so its value can be null.
    OneOrNone,
    Count,
    ForEach,
}

impl Workdir<'_> {
    /// Edits the private copy so that the next plan sees the given outputs. `reads` lists every state that the root's
    /// plans have read so far. An instance of an overridden block that is not among `reads` gets unknown outputs.
    pub fn override_outputs(&self, overrides: &[OutputOverride], reads: &[StateRead]) -> Result<()> {
        if self.engine.terragrunt.is_some() {
            return self.override_in_unit(overrides);
        }
        let mut rewritten = Vec::new();
        for dir in self.module_dirs() {
            rewritten.extend(self.override_in_module(&dir, overrides, reads)?);
        }
        for output_override in overrides {
            if let OverrideTarget::DataSourceInstance(read) = &output_override.target
                && !rewritten.iter().any(|source| source.matches(read))
            {
                return Err(OverrideError::Unsupported);
            }
        }
        Ok(())
    }

    /// The root's directory, and the directories of the modules that `init` installed.
    fn module_dirs(&self) -> BTreeSet<PathBuf> {
        let listed = fs::read(self.dir().join(".terraform/modules/modules.json")).unwrap_or_default();
        let listed: Value = serde_json::from_slice(&listed).unwrap_or_default();
        let dirs = listed["Modules"].as_array().into_iter().flatten().filter_map(|module| module["Dir"].as_str());
        dirs.chain(["."]).filter_map(|dir| self.dir().join(dir).canonicalize().ok()).collect()
    }

    /// Rewrites the module in `dir`, and returns the blocks whose uses now go through a local.
    fn override_in_module(
        &self,
        dir: &Path,
        overrides: &[OutputOverride],
        reads: &[StateRead],
    ) -> Result<Vec<OverriddenDataSource>> {
        let mut files: Vec<PathBuf> = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| is_configuration(&file.file_name().unwrap_or_default().to_string_lossy()));
        files.retain(|file| !file.ends_with(LOCALS_FILE) && !file.ends_with(OVERRIDE_FILE));
        files.retain(|file| {
            self.engine.is_tofu() || !file.file_name().unwrap_or_default().to_string_lossy().contains(".tofu")
        });
        files.sort();

        let (mut locals, mut override_blocks, mut rewritten) = (String::new(), String::new(), Vec::new());
        for source in data_sources(&files)? {
            let outputs = if let Some(output_override) =
                overrides.iter().find(|output_override| self.targets_block(output_override, dir, &source))
            {
                override_blocks += &self.empty_state_override(&source)?;
                output_attributes(source.reader, &output_override.outputs)
            } else if overrides
                .iter()
                .any(|output_override| matches!(&output_override.target, OverrideTarget::DataSourceInstance(read) if source.matches(read)))
            {
                self.attributes_by_instance(&source, overrides, reads)
            } else {
                continue;
            };
            locals += &source.local_definition(&outputs);
            rewritten.push(source);
        }
        if rewritten.is_empty() {
            return Ok(rewritten);
        }
        for file in &files {
            self.rewrite(file, |name, contents| redirect_to_locals(name, contents, &rewritten))?;
        }
        self.copy.add_file(&dir.join(LOCALS_FILE), &format!("locals {{\n{locals}}}\n"))?;
        self.copy.add_file(&dir.join(OVERRIDE_FILE), &override_blocks)?;
        Ok(rewritten)
    }

    /// Applies the edits that `find_edits` asks for to `file`. It is given the file's name and its original contents.
    fn rewrite(&self, file: &Path, find_edits: impl Fn(&str, &FileContents) -> Result<Vec<TextEdit>>) -> Result<()> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.copy.edit(file, |original| {
            let contents = FileContents::read(&name, original);
            let edits = find_edits(&name, &contents)?;
            Ok(if edits.is_empty() { original.to_vec() } else { hcl::apply_edits(&contents.text, edits).into() })
        })
    }

    /// Whether the override targets the whole block `source` in the directory `module`.
    fn targets_block(&self, output_override: &OutputOverride, module: &Path, source: &OverriddenDataSource) -> bool {
        let OverrideTarget::RemoteStateBlock { dir, name } = &output_override.target else { return false };
        source.reader == StateReaderKind::RemoteState
            && source.name == *name
            && self.copy.repo_root.join(dir).components().eq(module.components())
    }

    /// The text of an override block that points `source` at an empty local state.
    fn empty_state_override(&self, source: &OverriddenDataSource) -> Result<String> {
        let state = self.temp_dir.join(EMPTY_UPSTREAM_STATE_FILE);
        fs::write(&state, EMPTY_STATE_JSON)?;
        Ok(format!(
            "data \"terraform_remote_state\" {} {{\n  backend = \"local\"\n  workspace = null\n  config = {{ path = {} }}\n}}\n",
            literal(&source.name),
            literal(&state.to_string_lossy())
        ))
    }

    /// An expression that gives each instance of `source` its own outputs. One block can read several states, through
    /// `for_each` or several calls of its module, so the expression looks an instance up by its arguments.
    fn attributes_by_instance(
        &self,
        source: &OverriddenDataSource,
        overrides: &[OutputOverride],
        reads: &[StateRead],
    ) -> String {
        let mut table = std::collections::BTreeMap::new();
        for read in reads.iter().filter(|read| source.matches(read)) {
            let targets_read = |output_override: &&OutputOverride| matches!(&output_override.target, OverrideTarget::DataSourceInstance(target) if target.identity() == read.identity());
            let outputs = overrides
                .iter()
                .find(targets_read)
                .map_or("{}".into(), |output_override| output_attributes(source.reader, &output_override.outputs));
            table.insert(read.identity(), outputs);
        }
        let row = |(arguments, outputs): (&String, &String)| {
            format!("(jsonencode(jsondecode({}))) = {outputs}", literal(arguments))
        };
        let rows: Vec<String> = table.iter().map(row).collect();

        let arguments: Vec<String> = source.reader.arguments().iter().map(|name| format!("read.{name}")).collect();
        let [copy, checkout] = [&self.copy.repo_root, &self.copy.checkout].map(|top| literal(&top.to_string_lossy()));
        let key =
            format!("replace(nonsensitive(sensitive(jsonencode([{}]))), {copy}, {checkout})", arguments.join(", "));
        // `uuid()` is unknown during a plan, so an instance that has no row gets unknown outputs.
        let unknown: Vec<String> =
            source.reader.attributes().iter().map(|name| format!("{name} = jsondecode(uuid())")).collect();
        format!("merge({{ ({key}) = {{ {} }} }}, {{ {} }})[{key}]", unknown.join(", "), rows.join(", "))
    }

    /// Rewrites a Terragrunt unit. Units share included files, so the outputs go in a separate file beside the unit.
    fn override_in_unit(&self, overrides: &[OutputOverride]) -> Result<()> {
        let mut locals = String::new();
        for output_override in overrides {
            let OverrideTarget::Dependency(name) = &output_override.target else {
                // The unit's module reads a state itself, and Terragrunt keeps that module in its own cache.
                return Err(OverrideError::Unsupported);
            };
            locals += &format!("  {name} = {}\n", outputs_object(output_override.outputs.iter()));
        }
        self.copy.add_file(&self.dir().join(UNIT_OUTPUTS_FILE), &format!("locals {{\n{locals}}}\n"))?;
        for (file, _) in &self.source.unit_files {
            self.rewrite(&self.copy.repo_root.join(file), |name, contents| {
                let Ok(syntax) = &contents.syntax else { return Err(OverrideError::Unparsable(name.to_owned())) };
                let mut edits = mock_output_edits(syntax);
                edits.extend(hcl::reference_edits(name, &contents.text, syntax, &merge_planned_outputs));
                Ok(edits)
            })?;
        }
        Ok(())
    }
}

/// The edits that replace each use of one of `sources` with a use of its local.
fn redirect_to_locals(name: &str, contents: &FileContents, sources: &[OverriddenDataSource]) -> Result<Vec<TextEdit>> {
    if !sources.iter().any(|source| contents.text.contains(source.reader.kind())) {
        return Ok(Vec::new());
    }
    let Ok(syntax) = &contents.syntax else { return Err(OverrideError::Unparsable(name.to_owned())) };
    let is_unparsed_use = |part: &Expr| matches!(part, Expr::Unparsed(text) if sources.iter().any(|source| text.contains(source.reader.kind())));
    if syntax.all_attributes().iter().any(|attribute| attribute.value.any(is_unparsed_use)) {
        return Err(OverrideError::Unparsable(name.to_owned()));
    }

    Ok(hcl::reference_edits(name, &contents.text, syntax, &|used| {
        let Referent::StateReader(reader, label) = used.referent else { return Vec::new() };
        let source = sources.iter().find(|source| source.reader == reader && source.name == label);
        Vec::from_iter(source.map(|source| TextEdit {
            bytes: used.referent_span(),
            replacement: format!("local.{}", source.local_name()),
        }))
    }))
}

/// The edits that merge the planned outputs into a use of `dependency.NAME.outputs`.
fn merge_planned_outputs(used: ResolvedReference<'_>) -> Vec<TextEdit> {
    let (Referent::Dependency(name), Some("outputs")) = (used.referent, used.rest.first().and_then(Accessor::name))
    else {
        return Vec::new();
    };
    let planned = format!(
        "read_terragrunt_config(\"${{get_original_terragrunt_dir()}}/{UNIT_OUTPUTS_FILE}\", {{ locals = {{}} }}).locals"
    );
    let outputs = used.reference.span(2);
    vec![
        TextEdit::insert(outputs.start, "merge("),
        TextEdit::insert(outputs.end, format!(", lookup({planned}, {}, {{}}))", literal(name))),
    ]
}

/// The edits that give a unit's dependencies mock outputs which every command may use. Without those, Terragrunt stops
/// at a dependency that has no outputs yet.
fn mock_output_edits(unit_file: &Block) -> Vec<TextEdit> {
    let mut edits = Vec::new();
    for dependency in unit_file.blocks("dependency") {
        // An empty list allows every command. The old value stays in the file, so that no line number changes.
        let commands = dependency.attribute("mock_outputs_allowed_terraform_commands");
        let commands = commands.and_then(|commands| commands.span.as_ref());
        edits.extend(commands.map(|span| TextEdit::insert(span.value.bytes.start, "true ? [] : ")));

        // A block that is written on one line has no room for a second attribute.
        let first = dependency.attributes.first().filter(|first| first.line > dependency.line);
        if let Some(span) = first.and_then(|first| first.span.as_ref())
            && dependency.attribute("mock_outputs").is_none()
        {
            edits.push(TextEdit::insert(span.start, "mock_outputs = { zz_plangate = \"\" }\n"));
        }
    }
    edits
}

/// The blocks in `files` that read a state. A block that an override file repeats is listed once, with the `count`,
/// `for_each` or `enabled` of the first declaration that has any.
fn data_sources(files: &[PathBuf]) -> Result<Vec<OverriddenDataSource>> {
    let mut found: Vec<OverriddenDataSource> = Vec::new();
    for file in files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let syntax = FileContents::read(&name, &fs::read(file)?).syntax.unwrap_or_default();
        for source in syntax.blocks("data").filter_map(OverriddenDataSource::of) {
            match found.iter_mut().find(|known| (known.reader, &known.name) == (source.reader, &source.name)) {
                Some(known) if matches!(known.repetition, Repetition::One) => *known = source,
                Some(_) => {}
                None => found.push(source),
            }
        }
    }
    Ok(found)
}

impl OverriddenDataSource {
    fn of(block: &Block) -> Option<Self> {
        let repetition = if block.attribute("count").is_some() {
            Repetition::Count
        } else if block.attribute("for_each").is_some() {
            Repetition::ForEach
        } else if block.can_be_disabled() {
            Repetition::OneOrNone
        } else {
            Repetition::One
        };
        Some(Self { reader: StateReaderKind::of(block.label())?, name: block.labels.get(1)?.to_string(), repetition })
    }

    /// Whether `read` was made by a block with this type and name.
    fn matches(&self, read: &StateRead) -> bool {
        self.reader == read.reader && self.name == read.name()
    }

    fn local_name(&self) -> String {
        format!("plangate_{}_{}", self.reader.kind(), self.name)
    }

    /// The definition of the local that replaces this block: the block's value, with `attributes` merged into each
    /// instance. In the expression `attributes`, the name `read` refers to the instance.
    fn local_definition(&self, attributes: &str) -> String {
        let block = format!("data.{}.{}", self.reader.kind(), self.name);
        let instance = format!("merge(read, {attributes})");
        let value = match self.repetition {
            Repetition::One => format!("[for read in [{block}] : {instance}][0]"),
            Repetition::OneOrNone => format!("one([for read in [{block}] : {instance} if read != null])"),
            Repetition::Count => format!("[for read in {block} : {instance}]"),
            Repetition::ForEach => format!("{{ for key, read in {block} : key => {instance} }}"),
        };
        format!("  {} = {value}\n", self.local_name())
    }
}

/// An object expression of the attributes that hold the outputs of the instance `read`, with the planned changes made.
fn output_attributes(reader: StateReaderKind, outputs: &[PlannedOutput]) -> String {
    let removed: Vec<String> =
        outputs.iter().filter(|output| output.is_removed()).map(|output| literal(&output.name)).collect();
    let kept = |name: &str| match (&removed[..], reader) {
        ([], _) => format!("read.{name}"),
        (_, StateReaderKind::RemoteState) => format!("read.defaults, {}", without_keys(name, &removed)),
        (_, StateReaderKind::HostedOutputs) => without_keys(name, &removed),
    };
    let changed = || outputs.iter().filter(|output| !output.is_removed());
    match reader {
        StateReaderKind::RemoteState => {
            format!("{{ outputs = merge({}, {}) }}", kept("outputs"), outputs_object(changed()))
        }
        StateReaderKind::HostedOutputs => format!(
            "{{ values = sensitive(merge({}, {})), nonsensitive_values = merge({}, {}) }}",
            kept("values"),
            outputs_object(changed()),
            kept("nonsensitive_values"),
            outputs_object(changed().filter(|output| !output.is_secret))
        ),
    }
}

/// An expression for `read.<attribute>` without the keys `names`, which are already quoted.
fn without_keys(attribute: &str, names: &[String]) -> String {
    format!("{{ for name, value in read.{attribute} : name => value if !contains([{}], name) }}", names.join(", "))
}

/// An object expression that maps each output's name to its planned value.
fn outputs_object<'a>(outputs: impl Iterator<Item = &'a PlannedOutput>) -> String {
    let members: Vec<String> =
        outputs.map(|output| format!("{} = {}", literal(&output.name), output.expression())).collect();
    format!("{{ {} }}", members.join(", "))
}
