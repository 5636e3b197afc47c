//! Gives plangate's own judge and redact steps the plans of the model, in place of a real engine's.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::estate::{ModelPlan, output_in};
use super::world::{Simulation, commit_index};
use crate::apply::engines::{ApplyEnd, Engines, Preview, RootStep};
use crate::apply::run::ApplyRun;
use crate::flow::plan::{Planned, new_collector};
use crate::flow::select::Selection;
use crate::flow::{Reviewed, judge, redact};
use crate::host::environment::Environment;
use crate::judge::{BasePlan, HeadPlan, PlannedRoot, UpstreamOutputs};
use crate::names::RootName;
use crate::plan::{Inventory, Operation, RawDiagnostic, read_plans};
use crate::report::{Diagnostic, Report};
use crate::tests::common::histories::{Fault, ROOTS, Settings};

/// One root's plans. `head` is `None` if that plan has failed.
pub struct RootPlans {
    pub root: &'static str,
    pub head: Option<ModelPlan>,
    pub base: Option<ModelPlan>,
}

pub fn review_plans(selection: &Selection, roots: &[RootPlans]) -> Reviewed {
    let mut planned = Planned::new(selection, new_collector(selection, &Environment::default()));
    for RootPlans { root, head, base } in roots {
        let read = |plan: &ModelPlan| {
            let json = plan.json().to_string();
            read_plans(json.as_bytes(), &*planned.collector, Inventory::Skip, |_| Ok(())).unwrap().remove(0).0
        };
        let failed = || HeadPlan::Failed { errors: vec![RawDiagnostic::from_plangate("no state")], partial: None };
        let head = head.as_ref().map_or_else(failed, |plan| HeadPlan::Planned(read(plan)));
        let base = base.as_ref().map_or(BasePlan::Absent, |plan| BasePlan::Planned(read(plan)));
        planned.coverage.roots.push(RootName::new(*root));
        let mut own = PlannedRoot::new(RootName::new(*root), head, base);
        if *root == "app" && roots.iter().any(|net| net.head.as_ref().is_some_and(|plan| plan.output.is_some())) {
            let outputs = vec!["generation".into()];
            own.links.add(UpstreamOutputs { root: RootName::new("net"), outputs, ..UpstreamOutputs::default() });
        }
        planned.roots.push(own);
    }
    redact(judge(planned))
}

pub fn changes_root(old: &Settings, new: &Settings, root: &str) -> bool {
    old.iter().any(|(key, value)| key.0 == root && new[key] != *value)
}

/// The engines of one run of `apply`.
pub struct ModelEngines<'s> {
    pub world: &'s Simulation,
    pub source: Settings,
    pub fault: Option<(&'static str, Fault)>,
    pub locked: BTreeMap<&'static str, ModelPlan>,
    pub is_killed: bool,
}

impl ModelEngines<'_> {
    fn has_fault(&self, root: &str, fault: Fault) -> bool {
        self.fault.is_some_and(|own| own == (root, fault))
    }

    fn plan(&self, root: &'static str, net_output: u32) -> RootPlans {
        let cannot_read = |root| self.has_fault(root, Fault::StateUnreadable);
        let can_plan = !(cannot_read(root) || (root == "app" && cannot_read("net")));
        let head = can_plan.then(|| self.world.estate.borrow().plan(root, &self.source, net_output));
        head.iter().for_each(|plan| self.world.oracle.borrow_mut().note_plan(root, plan));
        RootPlans { root, head, base: None }
    }

    /// Selects and previews the roots as `Rollout::preview` does. `only` is the root that a run by hand names.
    pub fn preview(&self, run: &ApplyRun<'_>, only: Option<&str>) -> Preview {
        let compared = run.range.compare_with.as_deref().map(|commit| &self.world.main[commit_index(commit)]);
        let (mut plans, mut steps) = (Vec::<RootPlans>::new(), Vec::<RootStep>::new());
        for root in ROOTS {
            let name = RootName::new(root);
            let net = plans.first().filter(|net| (net.root, root) == ("net", "app"));
            let is_fed = net.is_some_and(|net| net.head.as_ref().is_some_and(|plan| plan.output.is_some()));
            let is_changed = compared.is_none_or(|old| changes_root(old, &self.source, root));
            let is_wanted = only.map_or(is_changed || run.requires(&name, None), |only| only == root);
            if !is_wanted && !is_fed {
                continue;
            }
            let upstream = || vec![RootName::new("net")];
            steps.push(RootStep {
                root: name,
                is_changed: is_changed || only == Some(root),
                waits_for: net.map(|_| upstream()).unwrap_or_default(),
                former_upstreams: net.map(|_| upstream()).unwrap_or_default(),
                fed_by: is_fed.then(upstream).unwrap_or_default(),
                ..RootStep::default()
            });
            let net_output = if is_fed { output_in(&self.source) } else { self.world.estate.borrow().net_output() };
            plans.push(self.plan(root, net_output));
        }
        Preview { reviewed: review_plans(&self.world.after_merge, &plans), steps }
    }
}

fn known_root(name: &RootName) -> &'static str {
    ROOTS.into_iter().find(|root| *root == &**name).unwrap()
}

impl Engines for ModelEngines<'_> {
    fn plan_with_lock(&mut self, root: &RootName) -> Result<Report> {
        let net_output = self.world.estate.borrow().net_output();
        let plans = self.plan(known_root(root), net_output);
        self.locked = plans.head.iter().map(|plan| (plans.root, plan.clone())).collect();
        Ok(review_plans(&self.world.after_merge, &[plans]).report)
    }

    fn apply(&mut self, root: &RootName) -> Result<ApplyEnd> {
        let (root, mut estate, mut oracle) =
            (known_root(root), self.world.estate.borrow_mut(), self.world.oracle.borrow_mut());
        let plan = self.locked.remove(root).expect("a plan with the lock");
        let creates_fail = self.has_fault(root, Fault::CreatesFail);
        let mut end = ApplyEnd { has_begun: true, ..ApplyEnd::default() };
        for (index, change) in plan.changes.iter().enumerate() {
            oracle.check_change(root, change, &estate, &self.world.forge.state());
            let updates = !change.destroys() && !change.creates();
            let operations = [
                (change.destroys(), Operation::Delete),
                (change.creates(), Operation::Create),
                (updates, Operation::Update),
            ];
            end.started
                .extend(operations.into_iter().filter(|(is_planned, _)| *is_planned).map(|(_, own)| (own, index)));
        }
        end.completed = end.started.clone();
        end.completed.retain(|(operation, _)| !(creates_fail && *operation == Operation::Create));
        oracle.note_applied(root, &self.source, estate.net_output());

        let state = estate.carry_out(root, &plan, creates_fail);
        end.is_state_in_doubt = self.has_fault(root, Fault::StateNotSaved);
        if end.is_state_in_doubt || self.has_fault(root, Fault::Killed { is_state_saved: false }) {
            estate.unsaved.insert(root, state);
        } else {
            estate.states.insert(root, state);
        }
        if matches!(self.fault, Some((faulty, Fault::Killed { .. })) if faulty == root) {
            // Whatever the code tries from here on reaches nobody.
            (self.is_killed, self.world.forge.state().calls_left) = (true, Some(0));
            bail!("killed");
        }
        if end.is_state_in_doubt || end.completed != end.started {
            let summary = "the apply failed".into();
            end.errors.push(Diagnostic { summary, detail: String::new(), file: None, line: None, pre_existing: false });
        }
        Ok(end)
    }

    fn is_interrupted(&self) -> bool {
        false
    }
}
