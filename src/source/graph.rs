//! Works out a root's `Inputs` by following its module calls, symbolic links and templates.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::calls::called_dirs;
use super::inputs::Inputs;
use super::kinds::{STACK_FILE, is_auto_var_file, is_cache, is_state_file};
use super::module::{Dialect, Module};
use super::own_repository::GitSource;
use super::plan_writes::PlanWrites;
use super::reads::{
    EvalFrame, FileMention, FileRead, FrameKind, MentionFinder, MentionKind, PathPattern, PossibleValues,
};
use super::root::Root;
use super::terragrunt::Unit;
use super::tree::Tree;
use super::{path, stack, version};
use crate::text::code;

/// The most module calls to follow for one root. Beyond this, each module is read as if any argument were possible.
const MAX_CALLS: usize = 500;
/// The most templates to follow for one root. Beyond this, the root is assumed to read any file.
const MAX_TEMPLATES: usize = 2_000;

/// Works out the inputs of roots in one tree. Each module is analysed once, however many roots use it.
pub struct ModuleGraph<'a> {
    tree: &'a Tree,
    /// The modules that have been analysed, by directory.
    nodes: RefCell<HashMap<String, Rc<AnalysedModule<'a>>>>,
}

/// What one module calls and reads, whichever root uses the module.
struct AnalysedModule<'a> {
    module: Module<'a>,
    /// The name of each `module` block, and the directory that it calls.
    calls: Vec<(&'a str, String)>,
    git_sources: Vec<String>,
    /// The places where the module names files, evaluated as if its variables could have any value.
    mentions: Vec<FileMention>,
    /// The reads that do not depend on the root, such as the module's symbolic links.
    reads: Vec<FileRead>,
}

impl Inputs {
    pub fn of(tree: &Tree, root: &Root) -> Self {
        ModuleGraph::new(tree).inputs(root)
    }
}

impl<'a> ModuleGraph<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, nodes: RefCell::default() }
    }

    /// Everything in the repository that the plan of `root` can depend on.
    pub fn inputs(&self, root: &Root) -> Inputs {
        let tree = self.tree;
        let unit = Unit::in_dir(tree, root.dir()).unwrap_or_default();
        // Terragrunt runs the engine in a copy of both the unit's directory and its module.
        let top_dirs: Vec<&str> = [root.dir()].into_iter().chain(unit.module.as_deref()).collect();
        let mut inputs = Inputs {
            upstream: unit.dependencies,
            certain_upstream: unit.certain_dependencies,
            may_exclude_upstream: unit
                .files
                .iter()
                .any(|(_, file)| file.blocks("exclude").any(|block| block.may_be_true("exclude_dependencies"))),
            git_sources: unit.git_source.into_iter().collect(),
            ..Inputs::default()
        };
        let mut reads = unit.reads;
        reads.extend(root.named_files().map(FileRead::certain));
        // A change to one of the root's own variable files selects only the workspaces that use that file.
        let is_own = |file: &&str| tree.is_var_file(file) && tree.owner_dir(file) == Some(root.dir());
        let passed = root.files_of_scripts().filter(|file| !is_own(file));
        reads.extend(passed.map(|file| FileRead::maybe(PathPattern::Exact(file.to_owned()))));
        if tree.is_stack(root.dir()) {
            reads.extend(self.stack_reads(root.dir()));
        } else {
            reads.extend(self.add_modules(&top_dirs, &mut inputs));
        }
        if !root.settings.prepare.is_empty() {
            reads.push(FileRead::of_anything("its `prepare` commands".into()));
        }

        let mut mentions = unit.mentions;
        for mention in self.mentions(root, &top_dirs, &inputs) {
            if let [unit, module] = top_dirs[..] {
                // Terragrunt merges a unit and its module into one directory, so a path under either can name a file of
                // the other.
                let twins = [mention.with_module_dir(unit, module), mention.with_module_dir(module, unit)];
                mentions.extend(twins.into_iter().flatten().map(|twin| (twin, unit.to_owned())));
            }
            mentions.extend(top_dirs.iter().map(|dir| (mention.clone(), (*dir).to_owned())));
        }
        let mentioned = self.resolve_mentions(mentions, &mut inputs);
        inputs.paths_not_in_git = self.paths_not_in_git(root, &mentioned, &inputs);
        reads.extend(mentioned);
        reads.extend(version::files_read(tree, root.dir()).into_iter().map(FileRead::certain));

        if let Some(globs) = &root.settings.reads {
            let patterns: Vec<PathPattern> =
                globs.iter().filter_map(|glob| PathPattern::of_glob(glob, root.dir())).collect();
            // The `reads` setting replaces the guessed reads only if each of its patterns matches a file. A pattern
            // that matches nothing may be a typo, and then changes to the very files that were meant would be missed.
            // A stack keeps its guessed reads, because its units are selected by what each of them reads.
            if patterns.iter().all(|pattern| self.has_match(pattern)) && !tree.is_stack(root.dir()) {
                reads.retain(|read| read.guess_reason.is_none());
            }
            reads.extend(patterns.into_iter().map(FileRead::maybe));
        }
        while let Some(read) = reads.pop() {
            if !inputs.reads.contains(&read) {
                reads.extend(self.reads_through_links(&read));
                let reentered = read.pattern.reentered().filter(|pattern| self.has_match(pattern));
                reads.extend(reentered.map(FileRead::maybe));
                inputs.reads.insert(read);
            }
        }
        inputs
    }

    /// The paths that the root opens and git lacks, apart from what the engine itself writes.
    fn paths_not_in_git(&self, root: &Root, mentioned: &[FileRead], inputs: &Inputs) -> BTreeSet<String> {
        let makes_archives = || inputs.dirs.iter().any(|dir| PlanWrites::of([&self.node(dir).module]).archive);
        let is_own_output =
            |file: &str| is_cache(file) || is_state_file(file) || (file.ends_with(".zip") && makes_archives());
        let opened = mentioned.iter().filter(|read| read.is_certain).filter_map(|read| read.pattern.containing_path());
        let is_missing = |file: &String| !self.tree.exists(file) || self.tree.is_untracked(file);
        let paths = opened
            .map(str::to_owned)
            .chain(root.named_files())
            .chain(root.files_of_scripts().map(str::to_owned))
            .filter(is_missing);
        paths.filter(|file| !path::is_within(file, "..") && !is_own_output(file)).collect()
    }

    /// What the Terragrunt stack in `dir` reads. That can be any file, because what its units read is known only after
    /// they have been generated. The files that it is known to read are listed too, because they are more than a guess.
    fn stack_reads(&self, dir: &str) -> Vec<FileRead> {
        let mut reads =
            vec![FileRead::certain(path::join(dir, STACK_FILE)), FileRead::of_anything("the stack's units".into())];
        for template in stack::templates(self.tree, dir) {
            reads.extend(self.tree.files_under(&template).map(|file| FileRead::certain(file.to_owned())));
            if self.tree.is_unit(&template) && !self.tree.is_stack(&template) {
                let unit = self.inputs(&Root::plain(&template));
                reads.extend(unit.dirs.into_iter().map(PathPattern::Exact).map(FileRead::maybe));
                reads.extend(unit.reads.into_iter().filter(|read| read.guess_reason.is_none()));
            }
        }
        reads
    }

    fn has_match(&self, pattern: &PathPattern) -> bool {
        match pattern {
            PathPattern::Exact(path) => self.tree.exists(path),
            _ => !pattern.files(self.tree).is_empty(),
        }
    }

    /// Adds `top_dirs` and the local modules that they call, at any depth, to `inputs`. Returns those modules' reads.
    fn add_modules(&self, top_dirs: &[&str], inputs: &mut Inputs) -> Vec<FileRead> {
        let mut reads = Vec::new();
        let mut queue: Vec<String> = top_dirs.iter().map(|dir| (*dir).to_owned()).collect();
        while let Some(dir) = queue.pop() {
            let mut aliases = self.tree.aliases(&dir);
            let real = aliases.pop().unwrap_or_default();
            reads.extend(aliases.into_iter().map(PathPattern::Exact).map(FileRead::maybe));
            let node = self.node(&real);
            if inputs.dirs.insert(real) {
                queue.extend(node.calls.iter().map(|(_, dir)| dir.clone()));
                reads.extend(node.reads.iter().cloned());
                inputs.git_sources.extend(node.git_sources.iter().cloned());
            }
        }
        reads
    }

    /// The places where the root's modules and variable files name other files.
    fn mentions(&self, root: &Root, top_dirs: &[&str], inputs: &Inputs) -> Vec<FileMention> {
        let nodes: Vec<_> = inputs.dirs.iter().map(|dir| self.node(dir)).collect();
        let is_called_and_vague =
            |node: &Rc<AnalysedModule<'_>>| !top_dirs.contains(&node.module.dir.as_str()) && node.is_vague();
        let by_calls = if nodes.iter().any(is_called_and_vague) { self.mentions_by_call(top_dirs) } else { None };
        let mut mentions = by_calls.unwrap_or_else(|| nodes.iter().flat_map(|node| node.mentions.clone()).collect());

        let auto_var_files = top_dirs.iter().flat_map(|dir| {
            self.tree.files_under(dir).filter(move |file| is_auto_var_file(file) && path::parent(file) == *dir)
        });
        let frame = EvalFrame::new(self.tree, root.dir(), FrameKind::Template { variables: PossibleValues::any() });
        for file in auto_var_files.map(str::to_owned).chain(root.named_files()) {
            mentions.extend(
                self.tree.syntax(&file).into_iter().flat_map(|values| MentionFinder::in_variable_file(&frame, values)),
            );
        }
        mentions
    }

    /// The modules' mentions, evaluated with the arguments that each call passes. `None` if there are too many calls.
    fn mentions_by_call(&self, top_dirs: &[&str]) -> Option<Vec<FileMention>> {
        let (mut mentions, mut calls_left) = (Vec::new(), MAX_CALLS);
        for top_dir in top_dirs {
            let node = self.node(&self.tree.real_path(top_dir));
            let frame =
                EvalFrame::new(self.tree, &node.module.dir, FrameKind::Module { module: &node.module, caller: None });
            mentions.extend(node.mentions.iter().cloned());
            self.add_mentions_of_calls(&frame, &node, &mut mentions, &mut calls_left)?;
        }
        Some(mentions)
    }

    /// Adds the mentions of the modules that `node` calls, at any depth. `None` if the calls are too many or too deep.
    fn add_mentions_of_calls(
        &self,
        caller: &EvalFrame<'_>,
        node: &AnalysedModule<'_>,
        mentions: &mut Vec<FileMention>,
        calls_left: &mut usize,
    ) -> Option<()> {
        for (call, dir) in &node.calls {
            *calls_left = calls_left.checked_sub(1)?;
            let called = self.node(&self.tree.real_path(dir));
            let module = &called.module;
            let frame = caller.inner(&module.dir, FrameKind::Module { module, caller: Some((caller, call)) })?;
            mentions.extend(if called.is_vague() {
                MentionFinder::in_module(&frame, module)
            } else {
                called.mentions.clone()
            });
            self.add_mentions_of_calls(&frame, &called, mentions, calls_left)?;
        }
        Some(())
    }

    /// Turns each mention, with the directory that it is relative to, into a read. Templates are followed, because a
    /// template can read more files.
    fn resolve_mentions(&self, mut mentions: Vec<(FileMention, String)>, inputs: &mut Inputs) -> Vec<FileRead> {
        let mut reads = Vec::new();
        let mut rendered = 0;
        while let Some((mention, dir)) = mentions.pop() {
            inputs.runs_a_program |= mention.usage == MentionKind::RunsProgram;
            let Some(read) = mention.read(self.tree, &dir) else {
                inputs.possible_untracked_files.extend(mention.untracked_candidate(&dir));
                continue;
            };
            if let MentionKind::Renders(variables) = &mention.usage {
                inputs.templates.insert(read.pattern.clone());
                if let PathPattern::Exact(file) = &read.pattern
                    && !self.tree.exists(file)
                {
                    reads.push(FileRead::by_untracked_code(format!("the template {}", code(file))));
                }
                for file in read.pattern.files(self.tree) {
                    rendered += 1;
                    let template = self.tree.template(&file);
                    let Some(template) = template.filter(|_| rendered <= MAX_TEMPLATES) else {
                        reads.push(FileRead::of_anything(format!("the template {}", code(&file))));
                        inputs.missing_templates.extend((rendered <= MAX_TEMPLATES).then_some(file));
                        continue;
                    };
                    let frame = EvalFrame::new(self.tree, &dir, FrameKind::Template { variables: variables.clone() });
                    mentions.extend(
                        MentionFinder::in_template(&frame, &file, template)
                            .into_iter()
                            .map(|inner| (inner, dir.clone())),
                    );
                }
            }
            reads.push(read);
        }
        reads
    }

    /// The other paths that `read` reaches through symbolic links: the links themselves and their targets.
    fn reads_through_links(&self, read: &FileRead) -> Vec<FileRead> {
        let (tree, place) = (self.tree, read.pattern.containing_path());
        let may_lead_there = |link: &&String| match &read.pattern {
            PathPattern::Ending(_) | PathPattern::AllButConfiguration | PathPattern::ProgramInputs
                if tree.entry(&tree.real_path(link)).is_none() =>
            {
                true
            }
            pattern => place.is_some() || pattern.matches(link),
        };
        let links = tree.links_under(place.unwrap_or(".")).map(|(link, _)| link).filter(may_lead_there);
        let aliases = place.map(|place| tree.aliases(place)).into_iter().flatten().skip(1);
        // Only paths that exist are kept, because a link that leads into itself makes ever longer paths.
        let paths =
            aliases.chain(links.flat_map(|link| [link.clone(), tree.real_path(link)])).filter(|path| tree.exists(path));
        paths.map(|path| FileRead { pattern: PathPattern::Exact(path), ..read.clone() }).collect()
    }

    /// The analysis of the module in `dir`, which is cached.
    fn node(&self, dir: &str) -> Rc<AnalysedModule<'a>> {
        if let Some(node) = self.nodes.borrow().get(dir) {
            return Rc::clone(node);
        }
        let node = Rc::new(AnalysedModule::read(self.tree, dir));
        self.nodes.borrow_mut().insert(dir.to_owned(), Rc::clone(&node));
        node
    }
}

impl<'a> AnalysedModule<'a> {
    fn read(tree: &'a Tree, dir: &str) -> Self {
        let module = Module::load(tree, dir, Dialect::Either);
        let frame = EvalFrame::new(tree, dir, FrameKind::Module { module: &module, caller: None });
        let (mut calls, mut git_sources, mut reads) = (Vec::new(), Vec::new(), Vec::new());
        for (file, line) in &module.unparsable_files {
            reads.push(FileRead::of_anything(format!(
                "{}, which plangate cannot parse",
                code(&format!("{file}:{line}"))
            )));
        }
        for (file, call) in module.blocks("module") {
            let Some(source_attribute) = call.attribute("source") else { continue };
            for dir in called_dirs(tree, &module, call) {
                if !tree.is_plannable(&dir) {
                    reads.push(FileRead::by_untracked_code(format!("the module {}", code(call.label()))));
                }
                calls.push((call.label(), dir));
            }
            let source = frame.scope(Some(call)).evaluate(&source_attribute.value);
            git_sources.extend(source.texts().filter(|text| GitSource::parse(text).is_some()).map(str::to_owned));
            let is_known_local_dir = source.exact_text().is_some_and(|source| module.local_dir(source).is_some());
            if !is_known_local_dir && source_attribute.value.as_text().is_none() && source.may_be_local_source() {
                let site = code(&format!("{file}:{}", source_attribute.line));
                reads.push(FileRead::of_anything(format!("the computed `source` at {site}")));
            }
        }
        let links = tree.links_under(dir).filter(|(link, _)| tree.owner_dir(link) == Some(dir));
        reads.extend(links.map(|(link, _)| FileRead::maybe(PathPattern::Exact(link.clone()))));
        if !tree.is_plannable(dir) {
            // The directory is missing, or is in a git submodule that is not checked out.
            reads.push(FileRead::maybe(PathPattern::Exact(dir.to_owned())));
        }
        let mut mentions = MentionFinder::in_module(&frame, &module);
        mentions.dedup();
        Self { module, calls, git_sources, mentions, reads }
    }

    /// Whether the module names a path that the arguments of a call could make more precise.
    fn is_vague(&self) -> bool {
        self.mentions.iter().any(FileMention::has_unknown_part)
    }
}
