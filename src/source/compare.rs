//! Compares the configuration of two sides, or of two roots: whether they can share what `init` wrote, whether the JSON
//! of base's plan is needed, and whether the calls of a local module were exchanged.

use std::collections::{BTreeMap, BTreeSet};

use super::kinds::{
    LOCK_FILE, configures_engine, is_auto_var_file, is_configuration, is_docs_or_tooling, is_state_file,
    is_version_file,
};
use super::module::Module;
use super::path;
use super::root::RootSettings;
use super::root_source::Source;
use super::untracked::changed_file_behind_a_build;
use crate::hcl::{Attribute, Block, Expr};
use crate::plan::Digest;
use crate::sides::Sides;

impl<'a> Source<'a> {
    /// A digest of the backend settings. Two sides with equal digests are known to use the same state.
    pub fn backend_digest(&self) -> Digest {
        let backend_file_ids: Vec<_> = self
            .root
            .backend_files()
            .map(|file| self.tree.entry(&self.tree.real_path(&file)).map(|entry| &entry.id))
            .collect();
        let unit_blocks = self.unit_files.iter().flat_map(|(_, syntax)| &syntax.blocks);
        let unit_backend_blocks: Vec<_> = unit_blocks
            .filter(|block| matches!(block.kind.as_str(), "remote_state" | "generate" | "locals" | "include"))
            .collect();
        let backend = self.backend().map(|(_, block)| block);
        // Any file may set the values that a computed or unparsable backend depends on.
        let all_files =
            (self.has_computed_backend() || self.unparsable_files().next().is_some()).then(|| self.files_digest());
        let RootSettings { workspace, backend_config, env, .. } = &self.root.settings;
        Digest::of(&(backend, backend_file_ids, unit_backend_blocks, all_files, workspace, backend_config, env))
    }

    /// A digest of every file under the root's directory, and of the files that the root's settings name.
    fn files_digest(&self) -> Digest {
        let files = self.tree.files_under(self.root.dir()).map(str::to_owned).chain(self.root.named_files());
        Digest::of(&files.map(|file| self.tree.entry(&file).map(|entry| &entry.id)).collect::<Vec<_>>())
    }

    /// A digest that is equal for two roots to which `init` gives the same providers.
    pub fn providers_digest(&self) -> Digest {
        let required: Vec<_> =
            self.providers().into_iter().map(|(source, needs)| (source, needs.constraints)).collect();
        let calls = self.calls().filter(|(module, call)| module.local_source(call).is_none());
        let remote: Vec<_> = calls.map(|(_, call)| (call.value("source"), call.value("version"))).collect();
        let lock = self.tree.contents(&self.lock_file()).map(|contents| &contents.text);
        let unreadable = self.unparsable_files().next().map(|_| (self.root.name(), self.files_digest()));
        Digest::of(&(required, remote, lock, unreadable))
    }

    /// A digest that is equal for two roots which fetch the same modules, or `None` if only `init` can tell.
    pub fn remote_modules_digest(&self) -> Option<Digest> {
        let calls = self.calls().filter(|(module, call)| module.local_source(call).is_none());
        let remote: Option<BTreeSet<_>> =
            calls.map(|(_, call)| Some((call.text("source")?, call.text("version")))).collect();
        let of_unit = self
            .unit_files
            .iter()
            .find_map(|(_, file)| file.blocks("terraform").find_map(|block| block.value("source")));
        let written = of_unit.and_then(Expr::as_text);
        let is_known = !self.kind.uses_terragrunt() || !self.inputs.git_sources.is_empty() || written.is_some();
        let generated =
            Vec::from_iter(self.unit_files.iter().flat_map(|(_, file)| file.blocks("generate")).map(Digest::of));
        is_known.then_some(Digest::of(&(remote?, &self.inputs.git_sources, written, generated)))
    }

    /// A digest that is equal for two sides that can share what `init` wrote.
    pub fn init_digest(&self) -> Digest {
        let call = |(module, call): (&Module<'_>, &Block)| {
            Digest::of(&(&module.dir, &call.labels, call.value("source"), call.value("version")))
        };
        let files_if_source_is_computed =
            self.calls().any(|(_, call)| call.text("source").is_none()).then(|| self.files_digest());
        let calls: Vec<_> = self.calls().map(call).collect();
        Digest::of(&(
            self.backend_digest(),
            self.providers_digest(),
            calls,
            files_if_source_is_computed,
            &self.root.settings.engine,
        ))
    }

    /// Every `module` block of the root and its local modules, with the module that contains the block.
    pub(super) fn calls(&self) -> impl Iterator<Item = (&Module<'a>, &'a Block)> {
        self.modules.iter().flat_map(|module| module.blocks("module").map(move |(_, call)| (module, call)))
    }
}

/// Whether the files of two sides can give a root different plans.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceDifference {
    /// At most comments, layout, descriptions and documents differ.
    None,
    /// A file differs that the root may read.
    Possible,
    /// The root's settings, its code or a file that it opens differ.
    Certain,
}

impl Source<'_> {
    pub fn difference_from(&self, base: &Source<'_>) -> SourceDifference {
        let sides = [base, self];
        let of_file = |file: &str| {
            // A configuration file with nothing but comments is as good as none.
            let absent = |side: &Source<'_>| {
                (is_configuration(file) && side.tree.entry(file).is_none()).then(|| meaning(&Block::default()))
            };
            let [old, new] = sides.map(|side| side.tree.syntax(file).map(meaning).or_else(|| absent(side)));
            let is_parsed = configures_engine(file) && !is_version_file(file);
            let is_code = is_configuration(file) || path::name(file) == LOCK_FILE || is_auto_var_file(file);
            let is_read = |side: &&Source<'_>| {
                let is_in_module = is_code && side.inputs.dirs.contains(path::parent(file));
                is_in_module || side.inputs.opens(file) || side.inputs.reads_by_dir_or_pattern(file)
            };
            if is_parsed && old.is_some() && old == new {
                SourceDifference::None
            } else if sides.iter().any(is_read) {
                SourceDifference::Certain
            } else if !is_docs_or_tooling(file) && sides.iter().any(|side| side.inputs.may_read(file)) {
                SourceDifference::Possible
            } else {
                SourceDifference::None
            }
        };
        if base.root != self.root {
            return SourceDifference::Certain;
        }
        let by_build =
            changed_file_behind_a_build(Sides { base: base.tree, head: self.tree }, &self.root, &self.inputs);
        let by_files = base.tree.changed_files(self.tree).into_iter().map(of_file);
        by_files.chain(by_build.map(|_| SourceDifference::Possible)).max().unwrap_or(SourceDifference::None)
    }

    /// The lines of the root's modules that contain `text`, without their indentation.
    pub fn lines_with(&self, text: &str) -> Vec<&str> {
        let files = self.modules.iter().flat_map(|module| self.tree.module_files(&module.dir));
        let lines = files.filter_map(|file| self.tree.contents(file)).flat_map(|contents| contents.text.lines());
        lines.filter(|line| line.contains(text)).map(str::trim).collect()
    }
}

/// A digest of a file that leaves out the descriptions of its variables and outputs.
fn meaning(file: &Block) -> Digest {
    let of_block = |block: &Block| {
        let is_described = matches!(block.kind.as_str(), "variable" | "output");
        let attributes = block.attributes.iter().filter(|attribute| !is_described || attribute.name != "description");
        let attributes = BTreeMap::from_iter(attributes.map(|attribute| (&attribute.name, &attribute.value)));
        Digest::of(&(&block.kind, &block.labels, attributes, &block.blocks))
    };
    Digest::of(&(arguments_digest(file), Vec::from_iter(file.blocks.iter().map(of_block))))
}

/// The kinds of block that may differ between two sides with the same setup. These blocks choose no state, and no
/// secret is collected from the parts of them that a plan's JSON repeats.
const BLOCKS_OUTSIDE_SETUP: [&str; 6] = ["resource", "locals", "output", "moved", "removed", "import"];

impl Source<'_> {
    /// Whether base (`self`) and `head` are so alike that, if base's plan has no changes, its JSON would add nothing to
    /// head's. `changed` are the files that differ, and `may_be_secret` judges an argument by its name.
    pub fn has_same_setup_as(
        &self,
        head: &Self,
        changed: &BTreeSet<&str>,
        may_be_secret: &dyn Fn(&str) -> bool,
    ) -> bool {
        let is_harmless = |file: &str| {
            let is_data = self.inputs.opens(file) || head.inputs.opens(file) || is_docs_or_tooling(file);
            is_configuration(file) || (is_data && !configures_engine(file) && !is_state_file(file))
        };
        let may_be_read = |file: &str| [self, head].iter().any(|side| side.inputs.may_read(file));
        let is_fully_parsed = || self.unparsable_files().chain(head.unparsable_files()).next().is_none();
        let loads_unchanged_files =
            || self.root.loaded_files(self.tree).iter().all(|file| !changed.contains(file.as_str()));
        self.root == head.root
            && self.root.settings.prepare.is_empty()
            && is_fully_parsed()
            && loads_unchanged_files()
            && changed.iter().all(|file| is_harmless(file) || !may_be_read(file))
            && self.setup_digests(may_be_secret) == head.setup_digests(may_be_secret)
    }

    /// One digest for each top-level block that must be equal for two sides to have the same setup.
    fn setup_digests(&self, may_be_secret: &dyn Fn(&str) -> bool) -> Vec<Digest> {
        let mut digests = Vec::new();
        for module in &self.modules {
            let blocks = module.syntax().flat_map(|file| &file.blocks);
            for block in blocks.filter(|block| !BLOCKS_OUTSIDE_SETUP.contains(&block.kind.as_str())) {
                let digest = self.local_call_digest(module, block, may_be_secret).unwrap_or_else(|| Digest::of(block));
                digests.push(Digest::of(&(&module.dir, digest)));
            }
        }
        digests
    }

    /// The digest of a call to a local module, without the arguments that set a declared variable which is not secret.
    /// `None` if `call` is any other block.
    fn local_call_digest(
        &self,
        module: &Module<'_>,
        call: &Block,
        may_be_secret: &dyn Fn(&str) -> bool,
    ) -> Option<Digest> {
        if call.kind != "module" {
            return None;
        }
        let called = self.module(&module.local_source(call)?)?;
        let matters = |argument: &&Attribute| {
            let name = argument.name.as_str();
            may_be_secret(name)
                || called.blocks_named("variable", &[name]).is_empty()
                || called.sensitive_variables().any(|variable| variable.label() == name)
        };
        let kept = call.attributes.iter().filter(matters).map(|argument| (&argument.name, &argument.value));
        Some(Digest::of(&(&call.labels, Vec::from_iter(kept))))
    }
}

/// A `module` block that calls a local module.
struct LocalModuleCall<'a> {
    /// The directory that the block is written in, and the block's label.
    name: (&'a str, &'a str),
    arguments: Digest,
}

impl Source<'_> {
    /// The directories of the local modules that gained a call at head (`self`) while one of base's calls was edited or
    /// removed. A call that was only renamed does not count as removed.
    pub fn modules_with_exchanged_calls(&self, base: &Source<'_>) -> BTreeSet<String> {
        let mut dirs = BTreeSet::new();
        for module in &self.modules {
            let (before, after) = (base.calls_leading_to(&module.dir), self.calls_leading_to(&module.dir));
            let is_added = |call: &LocalModuleCall<'_>| before.iter().all(|old| old.name != call.name);
            let is_edited_or_removed = |old: &LocalModuleCall<'_>| {
                let same_name = after.iter().find(|call| call.name == old.name);
                match same_name {
                    Some(call) => call.arguments != old.arguments,
                    None => !after.iter().any(|call| is_added(call) && call.arguments == old.arguments),
                }
            };
            if after.iter().any(is_added) && before.iter().any(is_edited_or_removed) {
                dirs.insert(module.dir.clone());
            }
        }
        dirs
    }

    /// The calls that lead to the module in `dir`, directly or through other modules.
    fn calls_leading_to<'s>(&'s self, dir: &'s str) -> Vec<LocalModuleCall<'s>> {
        let (mut calls, mut queue, mut seen) = (Vec::new(), vec![dir], BTreeSet::from([dir]));
        while let Some(called) = queue.pop() {
            for (caller, call) in self.calls() {
                let target = caller.local_source(call).and_then(|dir| self.module(&dir));
                if target.is_some_and(|target| target.dir == called) {
                    let name = (caller.dir.as_str(), call.label());
                    calls.push(LocalModuleCall { name, arguments: arguments_digest(call) });
                    if seen.insert(&caller.dir) {
                        queue.push(&caller.dir);
                    }
                }
            }
        }
        calls
    }
}

/// The digest of a call's arguments, whatever their order.
fn arguments_digest(call: &Block) -> Digest {
    let mut arguments: Vec<_> = call.attributes.iter().map(|attribute| (&attribute.name, &attribute.value)).collect();
    arguments.sort_by_key(|(name, _)| *name);
    Digest::of(&arguments)
}
