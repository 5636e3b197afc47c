//! Decides which of the scripts' values each side of a root is planned with, and which of them stay unclear.
//!
//! A value counts if all the scripts that set it for the root's state agree on it. What the config or the job sets wins,
//! unless the pull request changes the script's value: then the script is what will be applied.

use std::collections::{BTreeMap, BTreeSet};

use super::formats::is_makefile;
use super::run::{DESTROY_FLAG, RunPurpose, ScriptRun, ScriptValue, ScriptVariable};
use super::states::JobState;
use super::text;
use crate::hcl::Expr;
use crate::sides::{Side, Sides};
use crate::source::path;
use crate::source::root::EnvValue;
use crate::source::root_source::Source;

/// What one side's plan takes from the scripts.
#[derive(Clone, Default, PartialEq)]
pub struct ScriptValues {
    /// The environment variables to set. `None` removes one.
    pub environment: BTreeMap<String, Option<String>>,
    /// The values to pass with `-var`, by the variable's name.
    pub variables: BTreeMap<String, String>,
    /// The variable files to pass, from the top of the repository.
    pub var_files: Vec<String>,
}

/// What the scripts mean for the plans of one root.
#[derive(Clone, Default)]
pub struct ScriptChoice {
    pub values: Sides<ScriptValues>,
    /// The scripts that the values come from.
    pub scripts: BTreeSet<String>,
    pub unclear: Vec<UnclearValue>,
    /// Whether the pull request changes any of the values.
    pub is_changed: bool,
    /// Whether base is planned with a value that only head has.
    pub base_has_heads_value: bool,
}

/// Something that a script gives the engine and that the plans lack.
#[derive(Clone)]
pub struct UnclearValue {
    pub setting: UnclearSetting,
    pub script: String,
    pub is_changed: bool,
}

#[derive(Clone)]
pub enum UnclearSetting {
    /// An environment variable or an input variable, by its name in the environment.
    Variable {
        name: String,
        source: ValueSource,
    },
    VarFiles,
    /// A variable file that is missing or out of date, and the commands that build it in the root's directory.
    BuiltFile {
        file: String,
        commands: Vec<String>,
    },
    /// A step that can give the engine values, and that plangate cannot follow.
    UnfollowedStep,
    /// A new flag that makes the engine destroy what no plan shows.
    DestructiveFlag(String),
    /// The workspace or the backend settings.
    State,
}

/// How a plan could get the value that a script gives a variable.
#[derive(Clone)]
pub enum ValueSource {
    /// The value is this text, and only the config keeps it from being used.
    Text(String),
    /// This command, run in the root's directory, writes the value to a file that the engine loads.
    Command(String),
    Unknown,
}

/// What the job brings to a plan.
pub struct JobValues<'a> {
    pub state: JobState,
    /// Whether the job is one of several, each with a state and values of its own.
    pub has_own_state: bool,
    /// The value that the job gives a variable, by its name in the environment.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// Whether the checkout has the first file, and it is not older than any of the others.
    pub is_up_to_date: &'a dyn Fn(&str, &[&str]) -> bool,
}

/// Chooses the values of both sides. `base` is `None` for a new root.
pub fn choose_values(base: Option<&Source<'_>>, head: &Source<'_>, job: &JobValues<'_>) -> ScriptChoice {
    let sources = Sides { base: base.unwrap_or(head), head };
    let runs = sources.map(|source| {
        Vec::from_iter(
            source.root.settings.scripts.iter().filter(|run| run.is_in_state_of(&source.root, source.tree, &job.state)),
        )
    });
    let mut chooser = ValueChooser { sources, runs, job, choice: ScriptChoice::default() };
    let all_runs = chooser.runs.base.iter().chain(&chooser.runs.head);
    for name in BTreeSet::from_iter(all_runs.copied().flat_map(|run| run.variables.keys())) {
        chooser.choose_variable(name);
    }
    chooser.choose_var_files();
    chooser.check_built_files();
    chooser.check_unfollowed_steps();
    chooser.check_state();
    chooser.choice
}

struct ValueChooser<'a> {
    sources: Sides<&'a Source<'a>>,
    /// The runs of each side in the state that is planned.
    runs: Sides<Vec<&'a ScriptRun>>,
    job: &'a JobValues<'a>,
    choice: ScriptChoice,
}

impl<'a> ValueChooser<'a> {
    /// The different values that `get` finds on each side, and a script that has them. The runs that apply decide, if
    /// any of them has a value on either side.
    fn settings<T: Ord>(&self, get: impl Fn(&'a ScriptRun) -> Option<T>) -> (Sides<BTreeSet<T>>, String) {
        let having =
            self.runs.as_ref().map(|runs| Vec::from_iter(runs.iter().copied().filter(|run| get(run).is_some())));
        let is_applied = having.base.iter().chain(&having.head).any(|run| run.purpose == RunPurpose::Apply);
        let deciding = having
            .map(|runs| Vec::from_iter(runs.into_iter().filter(|run| !is_applied || run.purpose == RunPurpose::Apply)));
        let scripts = deciding.head.iter().chain(&deciding.base).flat_map(|run| &run.scripts);
        let is_edited = |script: &&String| self.sources.base.tree.entry(script) != self.sources.head.tree.entry(script);
        let script = scripts.clone().find(is_edited).or(scripts.clone().next()).cloned().unwrap_or_default();
        (deciding.as_ref().map(|runs| runs.iter().filter_map(|run| get(run)).collect()), script)
    }

    fn add_unclear(&mut self, setting: UnclearSetting, script: String, is_changed: bool) {
        self.choice.unclear.push(UnclearValue { setting, script, is_changed });
    }

    fn choose_variable(&mut self, name: &str) {
        let (settings, script) = self.settings(|run| run.variables.get(name));
        let is_flag = settings.base.iter().chain(&settings.head).any(|set| set.is_flag);
        if !is_flag && [self.sources.base, self.sources.head].iter().all(|source| is_set_in_a_file(source, name)) {
            return;
        }
        let prepare = &self.sources.head.root.settings.prepare;
        if prepare.iter().any(|command| command.ends_with(&file_for_variable(name))) {
            // A flag wins over the file that `prepare` writes.
            if let [only] = Vec::from_iter(&settings.head)[..]
                && let Some(text) = only.value.known()
            {
                self.choice.values.head.variables.insert(variable_name(name).to_owned(), text.to_owned());
                return self.choice.is_changed |= settings.base != settings.head;
            }
            let values = settings.as_ref().map(|sets| Vec::from_iter(sets.iter().map(|set| &set.value)));
            let command = self.command_that_computes(name, &settings.head);
            let is_current = command.as_ref().is_some_and(|command| prepare.contains(command));
            if !is_current && !self.is_prepared(&values, Some(&file_for_variable(name))) {
                let source = command.map_or(ValueSource::Unknown, ValueSource::Command);
                let setting = UnclearSetting::Variable { name: name.to_owned(), source };
                self.add_unclear(setting, script, settings.base != settings.head);
            }
            return;
        }
        // Where the scripts have several values, a changed condition can choose another of them.
        let conditions = self.settings(|run| run.variables.contains_key(name).then_some(&run.conditions)).0;
        let is_changed =
            settings.base != settings.head || (settings.head.len() > 1 && conditions.base != conditions.head);
        let known = settings.as_ref().map(|sets| BTreeSet::from_iter(sets.iter().filter_map(|set| set.value.known())));
        // `Some(None)` says that no script sets the variable.
        let exact = settings.as_ref().map(|sets| match sets.iter().max_by_key(|set| set.is_flag) {
            Some(set) if sets.iter().all(|other| other.value == set.value) => set.value.known().map(|_| Some(*set)),
            Some(_) => None,
            None => Some(None),
        });
        let configured = self.sources.map(|source| source.root.settings.env.get(name));
        let given = match configured.head {
            Some(EnvValue::Text(text)) => Some(text.clone()),
            Some(EnvValue::FromJob(source)) => (self.job.variable)(source),
            None => (self.job.variable)(name),
        };
        let is_given = |side: Side| given.as_deref().is_some_and(|given| known.get(side).contains(given));
        let is_one_of_several = self.job.has_own_state || self.sources.head.root.environment().is_some();

        let head_takes_scripts_value = match &given {
            None => true,
            Some(_) if is_given(Side::Head) => true,
            Some(_) => is_changed && configured.head.is_none() && (is_given(Side::Base) || !self.job.has_own_state),
        };
        if let Some(set) = exact.head.filter(|_| head_takes_scripts_value) {
            self.give(Side::Head, name, set);
            self.choice.scripts.extend((given.is_none() || !is_given(Side::Head)).then_some(script));
        } else {
            let is_settled = match configured.head {
                _ if given.is_none() => false,
                _ if !is_changed => true,
                _ if is_given(Side::Head) => !is_given(Side::Base) || is_one_of_several,
                Some(EnvValue::Text(_)) => known.head.is_empty() && configured.base != configured.head,
                Some(EnvValue::FromJob(_)) => true,
                None => {
                    self.is_set_by_a_review_step(name, &settings.head)
                        || (self.job.has_own_state && !is_given(Side::Base) && known.head.len() == settings.head.len())
                }
            };
            if !is_settled {
                let value = exact.head.flatten().and_then(|set| set.value.known()).map(str::to_owned);
                let command = || self.command_that_computes(name, &settings.head).filter(|_| configured.head.is_none());
                let source = value.map(ValueSource::Text).or_else(|| command().map(ValueSource::Command));
                let setting =
                    UnclearSetting::Variable { name: name.to_owned(), source: source.unwrap_or(ValueSource::Unknown) };
                return self.add_unclear(setting, script, is_changed);
            }
            // With `-var`, the value wins over the variable files.
            if let Some(given) = given.as_ref().filter(|_| is_flag && is_given(Side::Head)) {
                self.choice.values.head.variables.insert(variable_name(name).to_owned(), given.clone());
            }
            if !is_changed {
                return self.choice.values.base.variables.extend(
                    self.choice
                        .values
                        .head
                        .variables
                        .get_key_value(variable_name(name))
                        .map(|(name, value)| (name.clone(), value.clone())),
                );
            }
        }
        self.choice.is_changed |= is_changed;
        match exact.base {
            Some(set) => self.give(Side::Base, name, set),
            None => self.choice.base_has_heads_value |= configured.base.is_none(),
        }
    }

    /// A command that writes the variable to a file, if the scripts compute it from the repository's files in one way.
    fn command_that_computes(&self, name: &str, settings: &BTreeSet<&ScriptVariable>) -> Option<String> {
        let only = settings.first().filter(|set| settings.len() == 1 && !set.value.sources.is_empty())?;
        // The config cannot call a function of the script, and a command with several steps is for a person to copy.
        let is_a_function = |definition: &String| definition.contains("()") || definition.starts_with("function ");
        let can_be_copied = !only.value.definitions.iter().skip(1).any(is_a_function);
        let gap = (".".to_owned(), "…".to_owned());
        let (dir, command) = text::as_command(&only.value.text)
            .filter(|(_, command)| can_be_copied && !text::may_quote_a_secret(command))
            .unwrap_or(gap);
        let (head, variable) = (self.sources.head, name.strip_prefix("TF_VAR_")?);
        let declared = head.root_module()?.blocks_named("variable", &[variable]);
        // The engine reads the environment's value of a list or a map as HCL, and any other as a string.
        let is_collection = declared.iter().any(|(_, block)| matches!(block.value("type"), Some(Expr::Call(..))));
        let format = if is_collection { "%s" } else { "\"%s\"" };
        let dir = path::relative(head.root.dir(), &dir);
        let command = command.replace(text::TOP, &path::relative(&path::join(head.root.dir(), &dir), "."));
        Some(format!(
            "printf '%s = {format}\\n' {variable} \"$(cd {} && {command})\" > {}",
            shell_words::quote(&dir),
            file_for_variable(name)
        ))
    }

    /// Whether a step that runs plangate sets the variable just as the deciding runs do. The job then has their value.
    fn is_set_by_a_review_step(&self, name: &str, deciding: &BTreeSet<&ScriptVariable>) -> bool {
        let reviews = self.runs.head.iter().filter(|run| run.purpose == RunPurpose::Review);
        let values = BTreeSet::from_iter(reviews.filter_map(|run| run.variables.get(name)).map(|set| &set.value.text));
        deciding.iter().all(|set| values.contains(&set.value.text))
    }

    fn give(&mut self, side: Side, name: &str, set: Option<&ScriptVariable>) {
        let values = if side == Side::Head { &mut self.choice.values.head } else { &mut self.choice.values.base };
        let text = set.map(|set| set.value.text.replace(text::TOP, "."));
        match text {
            Some(text) if set.is_some_and(|set| set.is_flag) => {
                _ = values.variables.insert(variable_name(name).to_owned(), text)
            }
            text => _ = values.environment.insert(name.to_owned(), text),
        }
    }

    fn choose_var_files(&mut self) {
        let (lists, script) = self.settings(|run| Some(&run.var_files[..]).filter(|files| !files.is_empty()));
        let is_changed = lists.base != lists.head;
        let [base, head] = [Side::Base, Side::Head].map(|side| self.files_to_add(side, lists.get(side), is_changed));
        // A script that is deleted applies nothing any more.
        let is_gone = lists.head.is_empty() && self.sources.head.tree.entry(&script).is_none();
        match head {
            Some(files) => {
                self.choice.scripts.extend((!files.is_empty()).then_some(script));
                self.choice.base_has_heads_value |= is_changed && base.is_none();
                self.choice.is_changed |= is_changed;
                (self.choice.values.base.var_files, self.choice.values.head.var_files) =
                    (base.unwrap_or_default(), files);
            }
            None if is_gone => {}
            None => self.add_unclear(UnclearSetting::VarFiles, script, is_changed),
        }
    }

    /// The files that make a side's plan load one of `lists`, or `None` if that cannot be had.
    fn files_to_add(&self, side: Side, lists: &BTreeSet<&[ScriptValue]>, is_changed: bool) -> Option<Vec<String>> {
        let Source { root, tree, .. } = self.sources.get(side);
        let named =
            Vec::from_iter(root.named_files().filter(|file| root.backend_files().all(|backend| backend != *file)));
        // The job can have secrets of its own in a file that git does not track.
        let tracked = Vec::from_iter(named.iter().filter(|file| tree.exists(file) && !tree.is_untracked(file)));
        let has =
            |list: &[ScriptValue], file: &str| list.iter().any(|listed| text::bindings(&listed.text, file).is_some());
        let is_loaded = |list: &&[ScriptValue]| {
            list.iter().all(|listed| named.iter().any(|file| has(std::slice::from_ref(listed), file)))
        };
        let has_nothing_more = |list: &&[ScriptValue]| tracked.iter().all(|file| has(list, file));
        let can_be_passed = |file: &ScriptValue| {
            file.known().filter(|file| tree.exists(file) || (self.job.is_up_to_date)(file, &[])).map(str::to_owned)
        };
        match Vec::from_iter(lists.iter().copied())[..] {
            [] => (!is_changed || tracked.is_empty()).then(Vec::new),
            _ if lists.iter().any(|list| is_loaded(list) && (!is_changed || has_nothing_more(list))) => {
                Some(Vec::new())
            }
            [only] if has_nothing_more(&only) => only.iter().map(can_be_passed).collect(),
            // The scripts do not say which state their files are for, and this state has files of its own.
            _ => (!is_changed && !tracked.is_empty()).then(Vec::new),
        }
    }

    /// Finds the variable files that the scripts build, and that the plans lack or have from before the change.
    fn check_built_files(&mut self) {
        let (builds, script) = self.settings(|run| run.built_file.as_ref());
        let head = self.sources.head;
        for file in BTreeSet::from_iter(builds.head.iter().map(|built| built.file.text.as_str())) {
            let steps =
                builds.as_ref().map(|builds| Vec::from_iter(builds.iter().filter(|built| built.file.text == file)));
            let values = steps.as_ref().map(|steps| Vec::from_iter(steps.iter().map(|built| &built.file)));
            let is_changed = values.base != values.head;
            let commands = steps.head.iter().map(|built| text::with_gaps(&built.command));
            let top = path::relative(head.root.dir(), ".");
            let commands = Vec::from_iter(commands.map(|command| command.replace(text::TOP, &top)));

            let prepare = &head.root.settings.prepare;
            if commands.iter().all(|command| prepare.contains(command)) || self.is_prepared(&values, Some(file)) {
                continue;
            }
            let builds_it_otherwise = prepare.iter().any(|command| command.contains(path::name(file)));
            if builds_it_otherwise || !(self.job.is_up_to_date)(file, &self.edited_inputs(&values.head, is_changed)) {
                self.add_unclear(
                    UnclearSetting::BuiltFile { file: file.to_owned(), commands },
                    script.clone(),
                    is_changed,
                );
            }
            self.choice.base_has_heads_value |= is_changed;
        }
    }

    /// Finds the steps that can change what the engine does and that were not followed, unless the job has their effect.
    fn check_unfollowed_steps(&mut self) {
        let (steps, script) = self.settings(|run| Some(&run.unfollowed).filter(|steps| !steps.is_empty()));
        let steps = steps.map(|steps| Vec::from_iter(BTreeSet::from_iter(steps.into_iter().flatten())));
        let Sides { base, head } = self.sources;
        // A script that is new or gone, and that only destroys, is not what applies a merge.
        let is_new_or_gone = base.tree.entry(&script).is_none() || head.tree.entry(&script).is_none();
        let is_flag = |step: &&ScriptValue| step.text.starts_with('-');
        let new_flag = steps.head.iter().find(|step| is_flag(step) && !steps.base.contains(step));
        if let Some(flag) = new_flag.filter(|flag| flag.text != DESTROY_FLAG || !is_new_or_gone) {
            let flag = flag.text.split('=').next().unwrap_or_default().to_owned();
            self.add_unclear(UnclearSetting::DestructiveFlag(flag), script.clone(), true);
        }

        let steps = steps.map(|steps| Vec::from_iter(steps.into_iter().filter(|step| !is_flag(step))));
        let is_changed = steps.base != steps.head;
        if (steps.head.is_empty() && (!is_changed || is_new_or_gone)) || self.is_prepared(&steps, None) {
            return;
        }
        let mut reviews = self.runs.head.iter().filter(|run| run.purpose == RunPurpose::Review);
        let job_has_the_steps = reviews.any(|run| steps.head.iter().all(|step| run.unfollowed.contains(step)));
        let edited = self.edited_inputs(&steps.head, is_changed);
        let is_fresh = |file: &String| head.tree.is_untracked(file) && (self.job.is_up_to_date)(file, &edited);
        if job_has_the_steps || head.root.loaded_var_files(head.tree).iter().any(is_fresh) {
            self.choice.base_has_heads_value |= is_changed;
        } else {
            self.add_unclear(UnclearSetting::UnfollowedStep, script, is_changed);
        }
    }

    /// The scripts, and the files that `steps` are made from, that the pull request edits.
    fn edited_inputs(&self, steps: &[&'a ScriptValue], is_changed: bool) -> Vec<&'a str> {
        let scripts = self.runs.head.iter().flat_map(|run| &run.scripts);
        let inputs = steps.iter().flat_map(|step| step.sources.keys()).chain(scripts).map(String::as_str);
        inputs.filter(|file| is_changed && self.is_edited(file)).collect()
    }

    fn is_edited(&self, file: &str) -> bool {
        self.sources.base.tree.entry(file) != self.sources.head.tree.entry(file)
    }

    /// Whether the root's `prepare` commands do what the scripts' `steps` do, which write `built` if that is known.
    ///
    /// A command in the config is a copy of the script's. If the pull request changes the script's command, the copy is
    /// out of date, unless the pull request changes that too or the copy runs the script itself.
    fn is_prepared(&self, steps: &Sides<Vec<&'a ScriptValue>>, built: Option<&str>) -> bool {
        let prepare = self.sources.map(|source| source.root.settings.prepare.join("\n"));
        let names = |file: &str| {
            prepare.head.contains(path::name(file)) || (is_makefile(file) && prepare.head.contains("make"))
        };
        let mut scripts = self.runs.head.iter().flat_map(|run| &run.scripts);
        let recipes = steps.as_ref().map(|steps| Vec::from_iter(steps.iter().map(|step| &step.definitions)));
        if recipes.base != recipes.head {
            return prepare.base != prepare.head || scripts.any(|script| self.is_edited(script) && names(script));
        }
        let mut sources = steps.head.iter().flat_map(|step| step.sources.keys());
        let has_each_step =
            steps.head.iter().all(|step| step.sources.is_empty() || step.sources.keys().any(|file| names(file)));
        let is_about_them =
            built.is_some_and(names) || sources.any(|file| names(file)) || prepare.head.contains("tfvars");
        (is_about_them && has_each_step) || scripts.any(|script| names(script))
    }

    /// Finds out whether the scripts move from the planned state to another one.
    fn check_state(&mut self) {
        let (states, script) = self.settings(|run| run.chooses_a_state().then_some((&run.workspace, &run.backend)));
        let all_states = self.sources.map(|source| {
            let choosing = source.root.settings.scripts.iter().filter(|run| run.chooses_a_state());
            BTreeSet::from_iter(choosing.map(|run| (&run.workspace, &run.backend)))
        });
        let has_another = all_states.head.difference(&all_states.base).next().is_some();
        if !states.base.is_empty() && states.head.is_empty() && has_another {
            self.add_unclear(UnclearSetting::State, script, true);
        }
    }
}

fn variable_name(name: &str) -> &str {
    name.strip_prefix("TF_VAR_").unwrap_or(name)
}

/// The file to which a `prepare` command writes a variable that the scripts compute.
fn file_for_variable(name: &str) -> String {
    format!("{}.auto.tfvars", variable_name(name))
}

/// Whether a variable file of the root sets the variable, and so wins over the environment.
fn is_set_in_a_file(source: &Source<'_>, name: &str) -> bool {
    let mut files = source.root.loaded_var_files(source.tree).into_iter().filter_map(|file| source.tree.syntax(&file));
    name.starts_with("TF_VAR_") && files.any(|values| values.attribute(variable_name(name)).is_some())
}
