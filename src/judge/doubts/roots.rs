//! The doubts about whether a root was planned with the right engine, files and readers.

use super::changed_files::exclude_setting;
use super::{Doubt, Remedy};
use crate::judge::planned::{BasePlan, HeadPlan, MissingFileKind, PlannedRoot, UnmatchedFiles};
use crate::judge::rule::RootFacts;
use crate::judge::unit_conditions::TerragruntGap;
use crate::plan::Plan;
use crate::source::{CONFIG_FILE, file_list_setting, hcl_string, path, root_block};
use crate::text::{code, code_list};

/// A Terragrunt unit or stack that could not be planned in full.
pub fn unplanned_terragrunt(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let root = facts.root;
    let message = match root.conditions.unit.gap {
        None => return Vec::new(),
        Some(TerragruntGap::ExcludedFromPlans) => format!(
            "{} was not planned: the `exclude` block in its Terragrunt file stops Terragrunt from planning it, but not from applying it. If it is never applied either, add `apply` to that block's `actions`, or have plangate ignore the unit with {} in {}.",
            code(&root.name),
            exclude_setting(root.name.dir()),
            code(CONFIG_FILE)
        ),
        Some(TerragruntGap::BaseUnitsNotGenerated) => format!(
            "`terragrunt stack generate` fails for {} on the base branch, so plangate would not notice if this pull request removed a unit. Check that by hand before you approve.",
            code(&root.name)
        ),
        Some(TerragruntGap::ArgumentsForPlansAlone) => format!(
            "The plan of {} may not be what `terragrunt apply` does, because `extra_arguments` passes a variable or a target to `plan` but not to `apply`. Add `apply` to that block's `commands`.",
            code(&root.name)
        ),
        Some(TerragruntGap::InputDependsOnCommand) => format!(
            "The plan of {} may not be what `terragrunt apply` does, because an input calls `get_terraform_command()`. Give the input one value for both commands.",
            code(&root.name)
        ),
        Some(TerragruntGap::DestroyingHook) => format!(
            "A Terragrunt hook of {} runs `taint` or `destroy` around each apply, and no plan shows what that destroys. Remove the hook. Use `replace_triggered_by` in place of `taint`, and delete the `resource` block in place of `destroy`.",
            code(&root.name)
        ),
    };
    let is_excluded = root.conditions.unit.gap == Some(TerragruntGap::ExcludedFromPlans);
    let remedy = if is_excluded { Remedy::exclude(root.name.dir()) } else { Remedy::StepInMessage };
    vec![Doubt::new(root.name.to_string(), message, remedy)]
}

/// A changed file that only one engine loads, if the root's engine was guessed. A plan by the wrong engine can
/// miss the whole change.
pub fn file_of_other_engine(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let root = facts.root;
    let (Some(engine), Some(base), Some(head)) =
        (root.conditions.guessed_engine, root.base_source(), root.head_source())
    else {
        return Vec::new();
    };
    let mut files: Vec<&str> = head.ignored_files().chain(base.ignored_files()).collect();
    // The root's first `.tofu` file may be the very reason why the guess is no longer Terraform.
    if base.tofu_files().next().is_none() {
        files.extend(head.tofu_files());
    }
    let Some(file) = files.into_iter().find(|file| base.tree.entry(file) != head.tree.entry(file)) else {
        return Vec::new();
    };
    let message = format!(
        "{} changed, and only one of Terraform and OpenTofu loads that file. Nothing says which of them you use for the root {}, so plangate guessed {engine}. Set `engine` in {}.",
        code(file),
        code(&root.name),
        code(CONFIG_FILE)
    );
    // A `.tofu` file is written for OpenTofu, so that is the likelier engine.
    let remedy = Remedy::setting(root.name.dir(), "engine = \"tofu\"");
    vec![Doubt::new(format!("{}\n{file}", root.name), message, remedy)]
}

/// The files of an earlier build that the plan read. A clean build may not produce them, and then a plan that
/// reads them hides a destroy.
pub fn stale_build_files(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let root = facts.root;
    let Some(source) = root.head_source() else { return Vec::new() };
    let read: Vec<&String> =
        root.conditions.stale_build_files.iter().filter(|file| source.inputs.reads_by_dir_or_pattern(file)).collect();
    if read.is_empty() {
        return Vec::new();
    }
    let message = format!(
        "{} was planned with {}, which an earlier build left in the checkout. The root's `prepare` commands in `.plangate.hcl` did not write it again. Those old files could hide a destroy. Delete them, or have `prepare` empty the directory first.",
        code(&root.name),
        code_list(&read, 5)
    );
    let stale = read.iter().map(|file| path::relative(root.name.dir(), file));
    let remove = hcl_string(&format!("rm -f {}", shell_words::join(stale)));
    let commands = [remove].into_iter().chain(source.root.settings.prepare.iter().map(|command| hcl_string(command)));
    let setting = format!("prepare = [{}]", Vec::from_iter(commands).join(", "));
    let block = root_block(root.name.dir(), source.root.environment(), &[setting]);
    vec![Doubt::new(root.name.to_string(), message, Remedy::Config(block))]
}

/// A root whose variable or backend files are not known.
pub fn unknown_root_files(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let root = facts.root;
    let Some(unmatched @ UnmatchedFiles { missing, files, proposal, .. }) = &root.conditions.unmatched_files else {
        return Vec::new();
    };
    let (name, candidates) = (code(&root.name), code_list(files, 5));
    let problem = match (&root.head, missing) {
        (HeadPlan::NotPlanned, _) => match files.len() {
            0 => format!(
                "{name} was not planned: no variable file is named after this workspace. If you are retiring the workspace, run `terraform destroy` in it first. Otherwise its resources keep running."
            ),
            1 => format!("{name} was not planned: plangate cannot tell whether it is applied with {candidates}."),
            _ => format!("{name} was not planned: plangate cannot tell which of {candidates} it is applied with."),
        },
        _ if can_do_without(root, unmatched) => return Vec::new(),
        (_, MissingFileKind::VarFile) if fits_the_state(root) => format!(
            "{name} was planned without {candidates}. With those values this change could destroy something, and plangate cannot tell which workspace or state they are for."
        ),
        (_, MissingFileKind::VarFile) => format!(
            "{name} was planned without {candidates}, and even the base branch then shows changes. So you probably apply this root with a variable file."
        ),
        _ => format!(
            "{name} was planned without the backend settings in {candidates}, so no plan has looked at the state that those settings select."
        ),
    };
    let message = format!(
        "{problem} To have it planned with the right files, name them in {}, as shown below.",
        code(CONFIG_FILE)
    );
    let proposal = root.conditions.scripts.proposal_with_states().unwrap_or(proposal);
    vec![Doubt::new(files.join("\n"), message, Remedy::Config(proposal.clone()))]
}

/// Whether the plans show that the root does not need the missing files.
fn can_do_without(root: &PlannedRoot<'_>, unmatched: &UnmatchedFiles) -> bool {
    let missing = unmatched.missing;
    let HeadPlan::Planned(head) = &root.head else {
        return missing == MissingFileKind::VarFile && matches!(root.base, BasePlan::New);
    };
    match (missing, &root.base) {
        (_, BasePlan::New) | (MissingFileKind::VarFile, BasePlan::Absent) => true,
        (MissingFileKind::VarFile, _) => fits_the_state(root) && unmatched.is_harmless_with_them,
        (MissingFileKind::Backend, _) => !head.inventory.is_empty(),
        (MissingFileKind::SeveralBackends, _) => false,
    }
}

/// Whether nothing in the state shows that it was applied with other values than those of the plan.
fn fits_the_state(root: &PlannedRoot<'_>) -> bool {
    root.head.plan().is_some_and(|plan| plan.inventory.is_empty())
        || root.plan_of_base().is_some_and(Plan::changes_no_object)
}

/// The roots that may read an output which changes, and that nothing has planned against the new value.
pub fn unplanned_readers(facts: &RootFacts<'_>) -> Vec<Doubt> {
    let (root, links) = (facts.root, &facts.root.links);
    let mut doubts = Vec::new();
    let readers = Vec::from_iter(links.readers_left_out.iter().chain(&links.possible_remote_readers));
    if !readers.is_empty() && !links.are_readers_left_out_by_choice {
        let message = format!(
            "The outputs of {} change, and {} may read them. This job was given plan files or is limited to some directories, so no plan shows what the new outputs do there. Let one plangate job plan all these roots. To accept the risk instead, merge the config below in a pull request of its own.",
            code(&root.name),
            code_list(&readers, 5)
        );
        doubts.push(Doubt::new("readers", message, Remedy::Config("downstream = false".into())));
    }
    for reader in &links.unsearched_readers {
        let message = format!(
            "The outputs of {} change, and the remote modules of {} could not be fetched to see whether they read those outputs. Give the job access to the modules, or have that root planned with the config below.",
            code(&root.name),
            code(reader)
        );
        let setting = file_list_setting("depends_on", &[root.name.dir().to_owned()]);
        doubts.push(Doubt::new(format!("modules of {reader}"), message, Remedy::setting(reader.dir(), &setting)));
    }
    doubts
}
