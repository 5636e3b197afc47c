//! Overrides the outputs that a data source reads. Each use of `data.terraform_remote_state.network` becomes a use of a
//! generated local, which merges the planned outputs into the data source's value.

use std::fs;
use std::path::{Path, PathBuf};

use super::output_override::{OutputOverride, OverrideError, OverrideTarget, Result, outputs_object};
use crate::hcl::{self, Block, Expr, Referent, TextEdit};
use crate::host::engine::workdir::Workdir;
use crate::plan::{PlannedOutput, StateRead, StateReaderKind, literal};
use crate::source::FileContents;
use crate::source::dependencies::StateDataSource;

const LOCALS_FILE: &str = "zz_plangate_outputs.tf";
const OVERRIDE_FILE: &str = "zz_plangate_outputs_override.tf";
/// The name of the empty state file that a data source reads in place of a state that does not exist yet.
pub const EMPTY_UPSTREAM_STATE_FILE: &str = "zz_plangate_empty.tfstate";
const EMPTY_STATE_JSON: &str = r#"{"version":4,"serial":1,"lineage":"none","outputs":{},"resources":[]}"#;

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
    /// Rewrites every module that reads an overridden state. `reads` lists every state that the root's
    /// plans have read so far. An instance of an overridden block that is not among `reads` gets unknown outputs.
    pub(super) fn override_in_modules(&self, overrides: &[OutputOverride], reads: &[StateRead]) -> Result<()> {
        let mut rewritten = Vec::new();
        for dir in self.module_dirs() {
            rewritten.extend(self.override_in_module(&dir, overrides, reads)?);
        }
        let is_rewritten = |read| rewritten.iter().any(|source| source.matches(read));
        let mut overridden_reads = overrides.iter().filter_map(OutputOverride::data_source_instance);
        if overridden_reads.all(is_rewritten) { Ok(()) } else { Err(OverrideError::Unsupported) }
    }

    /// Rewrites the module in `dir`, and returns the blocks whose uses now go through a local.
    fn override_in_module(
        &self,
        dir: &Path,
        overrides: &[OutputOverride],
        reads: &[StateRead],
    ) -> Result<Vec<OverriddenDataSource>> {
        let mut files = self.configuration_files(dir);
        files.retain(|file| !file.ends_with(LOCALS_FILE) && !file.ends_with(OVERRIDE_FILE));

        let (mut locals, mut override_blocks, mut rewritten) = (String::new(), String::new(), Vec::new());
        for source in data_sources(&files)? {
            let of_whole_block = overrides.iter().find(|each| self.targets_block(each, dir, &source));
            let mut overridden_reads = overrides.iter().filter_map(OutputOverride::data_source_instance);
            let outputs = if let Some(of_whole_block) = of_whole_block {
                override_blocks += &self.empty_state_override(&source.name)?;
                output_attributes(source.reader, &of_whole_block.outputs)
            } else if overridden_reads.any(|read| source.matches(read)) {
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

    /// Whether the override targets the whole block `source` in the directory `module`.
    fn targets_block(&self, output_override: &OutputOverride, module: &Path, source: &OverriddenDataSource) -> bool {
        let OverrideTarget::RemoteStateBlock { dir, name } = &output_override.target else { return false };
        source.reader == StateReaderKind::RemoteState
            && source.name == *name
            && self.copy.repo_root.join(dir).components().eq(module.components())
    }

    /// Whether a preview has already pointed the data source at an empty state.
    pub(in crate::host::engine) fn is_previewed_as_new(&self, read: &StateDataSource) -> bool {
        let overrides = fs::read_to_string(self.copy.repo_root.join(&read.dir).join(OVERRIDE_FILE));
        overrides.is_ok_and(|text| text.contains(&format!("\"terraform_remote_state\" {}", literal(&read.name))))
    }

    /// The text of an override block that points the data source `name` at an empty local state.
    pub(in crate::host::engine) fn empty_state_override(&self, name: &str) -> std::io::Result<String> {
        let state = self.temp_dir.join(EMPTY_UPSTREAM_STATE_FILE);
        fs::write(&state, EMPTY_STATE_JSON)?;
        Ok(format!(
            "data \"terraform_remote_state\" {} {{\n  backend = \"local\"\n  workspace = null\n  config = {{ path = {} }}\n}}\n",
            literal(name),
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
            let targets_read = |each: &&OutputOverride| {
                each.data_source_instance().is_some_and(|target| target.identity() == read.identity())
            };
            let outputs = overrides
                .iter()
                .find(targets_read)
                .map_or("{}".into(), |each| output_attributes(source.reader, &each.outputs));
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
}

/// The edits that replace each use of one of `sources` with a use of its local.
fn redirect_to_locals(name: &str, contents: &FileContents, sources: &[OverriddenDataSource]) -> Result<Vec<TextEdit>> {
    let mentions_a_source = |text: &str| sources.iter().any(|source| text.contains(source.reader.kind()));
    if !mentions_a_source(&contents.text) {
        return Ok(Vec::new());
    }
    let Ok(syntax) = &contents.syntax else { return Err(OverrideError::Unparsable(name.to_owned())) };
    let is_unparsed_use = |part: &Expr| matches!(part, Expr::Unparsed(text) if mentions_a_source(text));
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
