//! What planning does for Terragrunt units alone: the steps before `init`, and the questions after the plans.

use std::collections::BTreeSet;

use super::runs::{RootRun, SideRun};
use crate::hcl::Expr;
use crate::host::engine::{PlanOutcome, Workdir};
use crate::judge::{TerragruntGap, UnitConditions, UsedMocks};
use crate::plan::RenderedUnit;
use crate::sides::Side;

/// Edits each new private copy once, so that its units can run every command of a review on their mocks.
pub fn allow_mocks<'r, 'a: 'r>(runs: impl Iterator<Item = &'r RootRun<'a>>) {
    let mut edited = BTreeSet::new();
    for workdir in runs.flat_map(RootRun::each_side).filter_map(|side| side.workdir.as_ref()) {
        if let Some(terragrunt) = workdir.terragrunt().filter(|_| edited.insert(&workdir.copy.repo_root)) {
            terragrunt.allow_mocks_around_plans();
        }
    }
}

impl RootRun<'_> {
    pub fn rendered_unit(&self, side: Side) -> Option<&RenderedUnit> {
        self.sides.get(side).as_ref()?.workdir.as_ref()?.rendered_unit()
    }

    /// The directories of the units and stacks that head depends on. Terragrunt's answer wins over the source's.
    pub fn upstream_dirs(&self) -> Vec<&str> {
        match self.rendered_unit(Side::Head) {
            Some(unit) => unit.upstream_dirs.iter().map(String::as_str).collect(),
            None => self.sources.head.iter().flat_map(|head| &head.inputs.upstream).map(String::as_str).collect(),
        }
    }

    pub fn is_left_alone(&self, side: Side) -> bool {
        self.sides.get(side).as_ref().is_some_and(SideRun::is_left_alone)
    }

    pub fn used_mocks(&self) -> UsedMocks {
        self.sides.head.as_ref().map(|head| UsedMocks::new(&head.attempt.mocks, &self.links)).unwrap_or_default()
    }

    /// What would make `terragrunt apply` do something else than head's plan shows.
    fn difference_between_plan_and_apply(&self) -> Option<TerragruntGap> {
        let unit = self.rendered_unit(Side::Head).filter(|_| self.plan(Side::Head).is_some())?;
        let asks_for_command = |part: &Expr| matches!(part, Expr::Call(name, _) if name == "get_terraform_command");
        let mut inputs = self.sources.head.as_ref()?.unit_files.iter().filter_map(|(_, file)| file.value("inputs"));
        if unit.has_destroying_hook() {
            Some(TerragruntGap::DestroyingHook)
        } else if unit.has_arguments_for_plans_alone() {
            Some(TerragruntGap::ArgumentsForPlansAlone)
        } else {
            inputs.any(|inputs| inputs.any(asks_for_command)).then_some(TerragruntGap::InputDependsOnCommand)
        }
    }

    pub(super) fn unit_conditions(&self) -> UnitConditions {
        let outcome = self.sides.head.as_ref().map(|head| &head.attempt.outcome);
        let prevents_destroy = |side| self.rendered_unit(side).map(RenderedUnit::prevents_destroy);
        let of_arguments = self.head_workdir().and_then(Workdir::terragrunt).map(|terragrunt| terragrunt.var_files());
        UnitConditions {
            exclusion: if let Some(PlanOutcome::LeftAlone(why)) = outcome { Some(why.clone()) } else { None },
            was_excluded: self.is_left_alone(Side::Base) && self.plan(Side::Head).is_some(),
            gap: match outcome {
                Some(PlanOutcome::Excluded) => Some(TerragruntGap::ExcludedFromPlans),
                _ => self.difference_between_plan_and_apply(),
            },
            upstream_dirs: self.rendered_unit(Side::Head).map(|unit| unit.upstream_dirs.clone()),
            mocks: self.used_mocks(),
            loses_prevent_destroy: prevents_destroy(Side::Base) == Some(true)
                && prevents_destroy(Side::Head) == Some(false),
            var_files: [of_arguments.unwrap_or_default(), self.var_files_of_unit.clone()].concat(),
        }
    }
}
