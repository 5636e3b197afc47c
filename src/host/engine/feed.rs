//! Rewrites a root in its copy, so that it reads other roots' outputs as they will be, and not as they are.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::bytes::Regex;
use serde_json::Value;

use super::workdir::Workdir;
use crate::plan::{Foreseen, Reader, StateRead, literal};
use crate::source::{Block, Contents, is_configuration};

const LOCALS_FILE: &str = "zz_plangate_outputs.tf";
const OVERRIDE_FILE: &str = "zz_plangate_outputs_override.tf";
const UNIT_OUTPUTS_FILE: &str = "zz_plangate_outputs.hcl";
/// What a data source reads in place of a state that is not there yet.
pub const NO_STATE_YET: &str = "zz_plangate_empty.tfstate";
const EMPTY_STATE: &str = r#"{"version":4,"serial":1,"lineage":"none","outputs":{},"resources":[]}"#;

/// The outputs that change in one state, and how the root gets at them.
#[derive(Clone, Hash)]
pub struct Feed {
    pub via: Via,
    pub outputs: Vec<Foreseen>,
}

#[derive(Clone, Hash)]
pub enum Via {
    /// An instance of a data source.
    Read(StateRead),
    /// The block `name` of the module in `dir`, whose state does not exist yet.
    Block { dir: String, name: String },
    /// Terragrunt's `dependency` block of this name.
    Dependency(String),
}

/// A block that reads a state.
struct DataSource {
    reader: Reader,
    name: String,
    repetition: Repetition,
}

enum Repetition {
    One,
    OneOrNone,
    Count,
    ForEach,
}

impl Workdir<'_> {
    /// `reads` are all that its plans have made. An instance that is not among them gets unknown outputs.
    pub fn feed(&self, feeds: &[Feed], reads: &[StateRead]) -> Result<()> {
        if self.engine.wrapper.is_some() {
            return self.feed_unit(feeds);
        }
        let mut fed = Vec::new();
        for dir in self.module_dirs() {
            fed.extend(self.feed_module(&dir, feeds, reads)?);
        }
        for feed in feeds {
            if let Via::Read(read) = &feed.via
                && !fed.iter().any(|source| source.is(read))
            {
                bail!("plangate cannot parse the file that declares its data source");
            }
        }
        Ok(())
    }

    /// The root's own, and those that `init` has listed.
    fn module_dirs(&self) -> BTreeSet<PathBuf> {
        let listed = fs::read(self.dir().join(".terraform/modules/modules.json")).unwrap_or_default();
        let listed: Value = serde_json::from_slice(&listed).unwrap_or_default();
        let dirs = listed["Modules"].as_array().into_iter().flatten().filter_map(|module| module["Dir"].as_str());
        dirs.chain(["."]).filter_map(|dir| self.dir().join(dir).canonicalize().ok()).collect()
    }

    /// Returns the blocks whose uses now go through a local.
    fn feed_module(&self, dir: &Path, feeds: &[Feed], reads: &[StateRead]) -> Result<Vec<DataSource>> {
        let mut files: Vec<PathBuf> = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| is_configuration(&file.file_name().unwrap_or_default().to_string_lossy()));
        files.retain(|file| !file.ends_with(LOCALS_FILE) && !file.ends_with(OVERRIDE_FILE));
        files.sort();

        let (mut locals, mut overrides, mut fed) = (String::new(), String::new(), Vec::new());
        for source in data_sources(&files, self.engine.is_tofu())? {
            let outputs = if let Some(feed) = feeds.iter().find(|feed| self.is_for_block(feed, dir, &source)) {
                overrides += &self.reading_nothing(&source)?;
                attributes(source.reader, &feed.outputs)
            } else if feeds.iter().any(|feed| matches!(&feed.via, Via::Read(read) if source.is(read))) {
                self.attributes_by_instance(&source, feeds, reads)
            } else {
                continue;
            };
            locals += &source.local(&outputs);
            fed.push(source);
        }
        if fed.is_empty() {
            return Ok(fed);
        }
        for file in &files {
            self.copy.edit(file, |text| fed.iter().fold(text.to_vec(), |text, source| source.redirect(&text)))?;
        }
        self.copy.edit(&dir.join(LOCALS_FILE), |_| format!("locals {{\n{locals}}}\n").into())?;
        self.copy.edit(&dir.join(OVERRIDE_FILE), |_| overrides.into())?;
        Ok(fed)
    }

    fn is_for_block(&self, feed: &Feed, module: &Path, source: &DataSource) -> bool {
        let Via::Block { dir, name } = &feed.via else { return false };
        source.reader == Reader::RemoteState
            && source.name == *name
            && self.copy.top.join(dir).components().eq(module.components())
    }

    fn reading_nothing(&self, source: &DataSource) -> Result<String> {
        let state = self.private.join(NO_STATE_YET);
        fs::write(&state, EMPTY_STATE)?;
        Ok(format!(
            "data \"terraform_remote_state\" {} {{\n  backend = \"local\"\n  workspace = null\n  config = {{ path = {} }}\n}}\n",
            literal(&source.name),
            literal(&state.to_string_lossy())
        ))
    }

    /// One block can read several states, by `for_each` or in several calls of its module. Its arguments tell which.
    fn attributes_by_instance(&self, source: &DataSource, feeds: &[Feed], reads: &[StateRead]) -> String {
        let mut table = std::collections::BTreeMap::new();
        for read in reads.iter().filter(|read| source.is(read)) {
            let is_its = |feed: &&Feed| matches!(&feed.via, Via::Read(fed) if fed.identity() == read.identity());
            let outputs =
                feeds.iter().find(is_its).map_or("{}".into(), |feed| attributes(source.reader, &feed.outputs));
            table.insert(read.identity(), outputs);
        }
        let row = |(arguments, outputs): (&String, &String)| {
            format!("(jsonencode(jsondecode({}))) = {outputs}", literal(arguments))
        };
        let rows: Vec<String> = table.iter().map(row).collect();

        let arguments: Vec<String> = source.reader.arguments().iter().map(|name| format!("read.{name}")).collect();
        let [copy, checkout] = [&self.copy.top, &self.copy.checkout].map(|top| literal(&top.to_string_lossy()));
        let key =
            format!("replace(nonsensitive(sensitive(jsonencode([{}]))), {copy}, {checkout})", arguments.join(", "));
        let unknown: Vec<String> =
            source.reader.attributes().iter().map(|name| format!("{name} = jsondecode(uuid())")).collect();
        format!("merge({{ ({key}) = {{ {} }} }}, {{ {} }})[{key}]", unknown.join(", "), rows.join(", "))
    }

    /// An included file is shared, so the outputs are in a file of the unit's own.
    fn feed_unit(&self, feeds: &[Feed]) -> Result<()> {
        static USE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\bdependency\.([\w-]+)\.outputs\b").expect("a valid pattern"));
        let own = format!(
            "read_terragrunt_config(\"$${{get_original_terragrunt_dir()}}/{UNIT_OUTPUTS_FILE}\", {{ locals = {{}} }}).locals"
        );
        let merged = format!("merge($0, lookup({own}, \"$1\", {{}}))");

        let mut locals = String::new();
        for feed in feeds {
            let Via::Dependency(name) = &feed.via else {
                bail!("Terragrunt runs its module, and that reads the state")
            };
            locals += &format!("  {name} = {}\n", object(feed.outputs.iter()));
        }
        self.copy.edit(&self.dir().join(UNIT_OUTPUTS_FILE), |_| format!("locals {{\n{locals}}}\n").into())?;
        for (file, syntax) in &self.source.unit_files {
            let edit = |text: &[u8]| USE.replace_all(&with_mocks(text, syntax), merged.as_bytes()).into_owned();
            self.copy.edit(&self.copy.top.join(file), edit)?;
        }
        Ok(())
    }
}

/// Terragrunt stops at a dependency that has no outputs yet, unless it has mocks that every command may use.
fn with_mocks(text: &[u8], unit_file: &Block) -> Vec<u8> {
    let mut lines: Vec<String> = String::from_utf8_lossy(text).split_inclusive('\n').map(str::to_owned).collect();
    let mut edit = |line: usize, old, new| {
        if let Some(text) = lines.get_mut(line - 1) {
            *text = text.replacen(old, new, 1);
        }
    };
    for dependency in unit_file.blocks("dependency") {
        if let Some(commands) = dependency.attribute("mock_outputs_allowed_terraform_commands") {
            edit(commands.line, "=", "= true ? [] :");
        }
        let is_on_one_line = dependency.attributes.iter().any(|attribute| attribute.line == dependency.line);
        if dependency.attribute("mock_outputs").is_none() && !is_on_one_line {
            edit(dependency.line, "{", "{\n  mock_outputs = { zz_plangate = \"\" }\n");
        }
    }
    lines.concat().into_bytes()
}

/// Without what an override says of them.
fn data_sources(files: &[PathBuf], is_tofu: bool) -> Result<Vec<DataSource>> {
    let mut found: Vec<DataSource> = Vec::new();
    for file in files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if !is_tofu && name.contains(".tofu") {
            continue;
        }
        let syntax = Contents::read(&name, &fs::read(file)?).syntax.unwrap_or_default();
        for source in syntax.blocks("data").filter_map(DataSource::of) {
            match found.iter_mut().find(|known| (known.reader, &known.name) == (source.reader, &source.name)) {
                Some(known) if matches!(known.repetition, Repetition::One) => *known = source,
                Some(_) => {}
                None => found.push(source),
            }
        }
    }
    Ok(found)
}

impl DataSource {
    fn of(block: &Block) -> Option<Self> {
        let repetition = if block.attribute("count").is_some() {
            Repetition::Count
        } else if block.attribute("for_each").is_some() {
            Repetition::ForEach
        } else if block.blocks("lifecycle").any(|rules| rules.attribute("enabled").is_some()) {
            Repetition::OneOrNone
        } else {
            Repetition::One
        };
        Some(Self { reader: Reader::of(block.label())?, name: block.labels.get(1)?.to_string(), repetition })
    }

    fn is(&self, read: &StateRead) -> bool {
        self.reader == read.reader && self.name == read.name()
    }

    fn local_name(&self) -> String {
        format!("plangate_{}_{}", self.reader.kind(), self.name)
    }

    /// The same value as the block's, but for `attributes`, in which `read` is one instance.
    fn local(&self, attributes: &str) -> String {
        let (block, instance) =
            (format!("data.{}.{}", self.reader.kind(), self.name), format!("merge(read, {attributes})"));
        let value = match self.repetition {
            Repetition::One => format!("[for read in [{block}] : {instance}][0]"),
            Repetition::OneOrNone => format!("one([for read in [{block}] : {instance} if read != null])"),
            Repetition::Count => format!("[for read in {block} : {instance}]"),
            Repetition::ForEach => format!("{{ for key, read in {block} : key => {instance} }}"),
        };
        format!("  {} = {value}\n", self.local_name())
    }

    /// Each line stays where it is.
    fn redirect(&self, text: &[u8]) -> Vec<u8> {
        let name = regex::escape(&self.name);
        let pattern = format!(r#"\bdata\.{}(?:\.{name}([^\w-]|$)|\["{name}"\])"#, self.reader.kind());
        let uses = Regex::new(&pattern).expect("the name is escaped");
        uses.replace_all(text, format!("local.{}${{1}}", self.local_name()).as_bytes()).into_owned()
    }
}

/// Those of the instance `read` that hold outputs, with the changed ones in them.
fn attributes(reader: Reader, outputs: &[Foreseen]) -> String {
    let removed: Vec<String> =
        outputs.iter().filter(|output| output.is_removed()).map(|output| literal(&output.name)).collect();
    let kept = |name: &str| match (&removed[..], reader) {
        ([], _) => format!("read.{name}"),
        (_, Reader::RemoteState) => format!("read.defaults, {}", without(name, &removed)),
        (_, Reader::HostedOutputs) => without(name, &removed),
    };
    let changed = || outputs.iter().filter(|output| !output.is_removed());
    match reader {
        Reader::RemoteState => format!("{{ outputs = merge({}, {}) }}", kept("outputs"), object(changed())),
        Reader::HostedOutputs => format!(
            "{{ values = sensitive(merge({}, {})), nonsensitive_values = merge({}, {}) }}",
            kept("values"),
            object(changed()),
            kept("nonsensitive_values"),
            object(changed().filter(|output| !output.is_secret))
        ),
    }
}

fn without(attribute: &str, names: &[String]) -> String {
    format!("{{ for name, value in read.{attribute} : name => value if !contains([{}], name) }}", names.join(", "))
}

fn object<'a>(outputs: impl Iterator<Item = &'a Foreseen>) -> String {
    let members: Vec<String> =
        outputs.map(|output| format!("{} = {}", literal(&output.name), output.expression())).collect();
    format!("{{ {} }}", members.join(", "))
}
