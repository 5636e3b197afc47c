//! A repository in memory, with a base branch and a pull request. Its plans are those that a real engine recorded.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use walkdir::WalkDir;

use super::Ran;
use super::commands::{gate, parse, selection_with};
use super::recording::RecordedEngine;
use crate::cli::Command;
use crate::flow::{judge, plan, redact};
use crate::host::environment::Environment;
use crate::judge::moves::Moves;
use crate::judge::{BasePlan, HeadPlan, PlannedRoot};
use crate::names::Fingerprint;
use crate::plan::{Inventory, Plan, read_plans};
use crate::redact::SecretCollector;
use crate::sides::Sides;
use crate::source::{
    self, CONFIG_FILE, ChangedRoot, Dialect, FileContents, Module, Root, RootsWithInputs, Source, Tree, TreeEntry,
    is_auto_var_file, path,
};

const NEEDS_THE_PROGRAM: &str = "only a test of the built program, in tests/it, can review with";

/// Each file by its path from the top of the repository.
pub type Files = BTreeMap<String, File>;

#[derive(Clone, Serialize)]
pub enum File {
    Text(String),
    /// A symbolic link to this target.
    Link(String),
}

/// Edits go to head. `branch` makes the files so far the base branch.
pub struct Repository {
    sides: RefCell<Sides<Files>>,
    engine: RefCell<RecordedEngine>,
}

impl Repository {
    pub fn new(engine: &'static str) -> Self {
        Self { sides: RefCell::default(), engine: RecordedEngine::new(engine).into() }
    }

    /// The base branch has these files, and nothing is applied.
    pub fn of_files(files: &[(&str, &str)]) -> Self {
        let repository = Self::new("terraform");
        files.iter().for_each(|(file, text)| _ = repository.write(file, text));
        repository.branch();
        repository
    }

    /// The base branch has one root at its top, which is applied.
    pub fn applied(engine: &'static str, main_tf: &str) -> Self {
        let repository = Self::new(engine);
        repository.write("main.tf", main_tf).apply(".").branch();
        repository
    }

    /// The base branch has the `base` of a case in fixtures/rules or fixtures/moves, applied in the directory `root`.
    pub fn of_case(engine: &'static str, case: &str) -> Self {
        let repository = Self::new(engine);
        repository.lay_side(case, "base").apply("root").branch();
        repository
    }

    /// Replaces the directory `root` with the configuration of one side of such a case.
    pub fn lay_side(&self, case: &str, side: &str) -> &Self {
        let from = super::top().join(format!("fixtures/{case}/{side}"));
        self.remove("root");
        let entries = WalkDir::new(&from).into_iter().flatten();
        for entry in entries.filter(|entry| source::is_configuration(&entry.file_name().to_string_lossy())) {
            let name = Path::new("root").join(entry.path().strip_prefix(&from).unwrap());
            self.write(name.to_str().unwrap(), &std::fs::read_to_string(entry.path()).unwrap());
        }
        self
    }

    pub fn write(&self, file: &str, text: &str) -> &Self {
        self.sides.borrow_mut().head.insert(file.to_owned(), File::Text(text.to_owned()));
        self
    }

    pub fn link(&self, file: &str, target: &str) -> &Self {
        self.sides.borrow_mut().head.insert(file.to_owned(), File::Link(target.to_owned()));
        self
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) -> &Self {
        let text = text_of(&self.sides.borrow().head, file);
        assert!(text.contains(old), "{file} does not have {old:?}");
        self.write(file, &text.replace(old, new))
    }

    /// Removes a file, or a directory with all that is in it.
    pub fn remove(&self, removed: &str) -> &Self {
        self.sides.borrow_mut().head.retain(|file, _| !path::is_within(file, removed));
        self
    }

    /// Puts a config on both sides, as if it had been merged before the pull request.
    pub fn set_config(&self, text: &str) -> &Self {
        self.sides.borrow_mut().base.insert(CONFIG_FILE.to_owned(), File::Text(text.to_owned()));
        self.write(CONFIG_FILE, text)
    }

    pub fn branch(&self) -> &Self {
        let sides = &mut *self.sides.borrow_mut();
        sides.base = sides.head.clone();
        self
    }

    /// Undoes every edit of the pull request.
    pub fn reset(&self) -> &Self {
        let sides = &mut *self.sides.borrow_mut();
        sides.head = sides.base.clone();
        self
    }

    pub fn apply(&self, dir: &str) -> &Self {
        self.engine.borrow_mut().apply(&self.sides.borrow().head, dir);
        self
    }

    pub fn head_tree(&self) -> Tree {
        tree_of(&self.sides.borrow().head)
    }

    /// The name of every root, affected or not.
    pub fn all_roots(&self) -> Vec<String> {
        self.pick().1.iter().map(|pick| pick.name.to_string()).collect()
    }

    /// The names of the roots that the pull request affects.
    pub fn affected_roots(&self) -> Vec<String> {
        self.pick().1.iter().filter(|pick| pick.reason.is_some()).map(|pick| pick.name.to_string()).collect()
    }

    /// Each affected root as "name: reason".
    pub fn reasons(&self) -> Vec<String> {
        let with_reason = |pick: &ChangedRoot| Some(format!("{}: {}", pick.name, pick.reason.as_ref()?));
        self.pick().1.iter().filter_map(with_reason).collect()
    }

    /// Every root of either side, and the two trees with the templates that those roots render.
    fn pick(&self) -> (Sides<Tree>, Vec<ChangedRoot>) {
        let Sides { base, head } = self.sides.borrow().as_ref().map(find_roots);
        let trees = Sides { base: base.0, head: head.0 };
        let changed_roots = source::find_changed_roots(trees.as_ref(), Sides { base: &base.1, head: &head.1 });
        (trees, changed_roots)
    }

    pub fn report(&self, arguments: &[&str]) -> Ran {
        self.review(&[&["--format=json"], arguments].concat())
    }

    /// `plangate review` of the affected roots. It takes the flags for labels and for the format.
    pub fn review(&self, arguments: &[&str]) -> Ran {
        let Command::Review(options) = parse(&[&["review"], arguments].concat()) else { unreachable!() };
        let is_modelled =
            |flag: &&str| ["--label=", "--format=", "--max-chars="].iter().any(|name| flag.starts_with(name));
        assert!(
            arguments.iter().all(is_modelled),
            "{NEEDS_THE_PROGRAM} flags other than --label=, --format= and --max-chars="
        );
        let selection = selection_with(&text_of(&self.sides.borrow().base, CONFIG_FILE)).unwrap();
        let (trees, changed_roots) = self.pick();
        assert_is_modelled(trees.as_ref(), &changed_roots);
        let environment = Environment::default();
        let mut planned = plan(&selection, &environment);
        for pick in changed_roots.iter().filter(|pick| pick.reason.is_some()) {
            planned.coverage.roots.push(pick.name.clone());
            planned.roots.push(self.plan_root(pick, trees.as_ref(), &planned.collector));
        }
        assert!(!planned.roots.is_empty(), "the pull request affects no root");
        gate(redact(judge(planned)), &options.labels.labels, &options.display)
    }

    fn plan_root<'a>(
        &self,
        pick: &ChangedRoot,
        trees: Sides<&'a Tree>,
        collector: &SecretCollector<'_>,
    ) -> PlannedRoot<'a> {
        let (files, root) = (self.sides.borrow(), pick.head.as_ref().unwrap());
        let plan = |files: &Files| -> Plan {
            let json = self.engine.borrow_mut().plan(files, root.dir());
            read_plans(json.as_bytes(), collector, Inventory::List, |_| Ok(())).unwrap().remove(0).0
        };
        let (base, head) = (plan(&files.base), plan(&files.head));
        let proof = Moves::prove(&head, |blocks| {
            let mut with_blocks = files.head.clone();
            with_blocks.insert(path::join(root.dir(), "suggested.tf"), File::Text(blocks.to_owned()));
            Some(plan(&with_blocks))
        });

        let dialect = if self.engine.borrow().name() == "tofu" { Dialect::OpenTofu } else { Dialect::Terraform };
        let sources = trees.map(|tree| Arc::new(Source::new(tree, root, dialect)));
        collector.learn_declared(&sources.base, &[], &[], &|_| None);
        collector.learn_declared(&sources.head, &[], &[], &|_| None);

        let mut planned = PlannedRoot::new(pick.name.clone(), HeadPlan::of(head), BasePlan::of(base));
        for file in trees.base.changed_files(trees.head).into_iter().filter(|file| sources.head.inputs.opens(file)) {
            planned.fetched.base.edited_files.insert(file.to_owned(), text_of(&files.base, file));
            planned.fetched.head.edited_files.insert(file.to_owned(), text_of(&files.head, file));
        }
        PlannedRoot { reason: pick.reason.clone(), sources: sources.map(Some), proof, ..planned }
    }
}

/// A review in process would pass where the real one blocks, if it left out something that only the real one has.
fn assert_is_modelled(trees: Sides<&Tree>, changed_roots: &[ChangedRoot]) {
    for pick in changed_roots.iter().filter(|pick| pick.reason.is_some()) {
        let (dir, plain) = (pick.dir(), Some(Root::plain(pick.dir())));
        assert!(
            pick.base == plain && pick.head == plain,
            "{NEEDS_THE_PROGRAM} a root that is new, deleted or configured"
        );
        for tree in [trees.base, trees.head] {
            let has_backend = Module::load(tree, dir, Dialect::Either).backend().is_some();
            assert!(!has_backend && !tree.is_unit(dir), "{NEEDS_THE_PROGRAM} a backend or a Terragrunt unit");
        }
    }
    for tree in [trees.base, trees.head] {
        let is_loaded =
            |file: &str| is_auto_var_file(file) && changed_roots.iter().any(|pick| pick.dir() == path::parent(file));
        let mut unloaded = tree.settings_files().filter(|file| *file != CONFIG_FILE && !is_loaded(file));
        assert_eq!(unloaded.next(), None, "{NEEDS_THE_PROGRAM} a variable or backend file that has to be paired");
        let reads_a_state =
            |file: &str| tree.contents(file).is_some_and(|it| it.text.contains("terraform_remote_state"));
        assert!(!tree.files().any(reads_a_state), "{NEEDS_THE_PROGRAM} a root that reads another");
    }
    let changed = trees.base.changed_files(trees.head);
    assert!(!changed.contains(CONFIG_FILE), "{NEEDS_THE_PROGRAM} a pull request that edits the config");
}

/// A file that is missing reads as empty.
fn text_of(files: &Files, name: &str) -> String {
    files.get(name).map_or(String::new(), |(File::Text(text) | File::Link(text))| text.clone())
}

fn tree_of(files: &Files) -> Tree {
    let (mut entries, mut contents) = (BTreeMap::new(), HashMap::new());
    for (name, file) in files {
        let text = text_of(files, name);
        let id = Fingerprint::of([name, &text]).to_string();
        contents.insert(id.clone(), FileContents::read(name, text.as_bytes()));
        entries.insert(name.clone(), TreeEntry { is_link: matches!(file, File::Link(_)), ..TreeEntry::plain(id) });
    }
    Tree::new(Arc::new(entries), Arc::new(contents), Some(crate::source::var_files_by_contents))
}

/// One side's roots, by its own files and config.
fn find_roots(files: &Files) -> (Tree, RootsWithInputs) {
    let (mut tree, settings) = (tree_of(files), selection_with(&text_of(files, CONFIG_FILE)).unwrap().config.roots);
    let dirs = source::discover(&tree);
    let roots: Vec<_> =
        dirs.iter().filter(|dir| settings.allows_root(dir)).flat_map(|dir| settings.roots_in(dir)).collect();
    loop {
        let roots = source::with_inputs(&tree, &roots);
        let missing = roots.values().flat_map(|(_, inputs)| &inputs.missing_templates);
        let templates: BTreeSet<&String> = missing.filter(|file| files.contains_key(*file)).collect();
        if templates.is_empty() {
            return (tree, roots);
        }
        templates.into_iter().for_each(|file| tree.add_template(file.clone(), text_of(files, file).as_bytes()));
    }
}
