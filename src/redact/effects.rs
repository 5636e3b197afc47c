//! Fingerprints the values that a root's report shows. What is hidden has no part in them.

use std::borrow::Cow;
use std::collections::HashMap;

use globset::GlobSet;
use rayon::prelude::*;

use super::addresses::Addresses;
use crate::diff::{Mask, Transition};
use crate::effects::{Effect, Effects, ValueMarks, import_mark, subject};
use crate::judge::JudgedRoot;
use crate::names::{Fingerprint, RootName};
use crate::plan::{Action, Change, Digest, Invocation, Output, Plan, Value};
use crate::report::ChangeReport;

const TAINTED: &str = "replace_because_tainted";

/// Asks for value marks.
pub struct Marking<'a> {
    pub volatile: &'a GlobSet,
    /// After a merge: each plan's values before anything was hidden, by root and key.
    real: HashMap<(RootName, Digest), Transition<'static>>,
}

/// A change, an output or an action, with its redacted values.
struct Marked<'a> {
    key: Digest,
    shown: Transition<'a>,
    identity: String,
    change: Option<(&'a Change, &'a ChangeReport)>,
}

impl<'a> Marking<'a> {
    pub fn new(volatile: &'a GlobSet) -> Self {
        Self { volatile, real: HashMap::new() }
    }

    pub fn keep_real_values(&mut self, roots: &[JudgedRoot<'_>]) {
        for JudgedRoot { planned, .. } in roots {
            let Some(plan) = planned.head.plan() else { continue };
            let changes = plan.changes.iter().map(|change| (change.key(), of_change(change)));
            let outputs = plan.outputs.iter().map(|output| (Digest::of(&output.name), of_output(output)));
            let invocations = plan.invocations.iter().map(|invoked| (key_of(invoked), of_invocation(invoked)));
            for (key, transition) in changes.chain(outputs).chain(invocations) {
                self.real.insert((planned.name.clone(), key), transition.into_owned());
            }
        }
    }

    /// `plan` is redacted. `state` says where its state is, without any secret.
    pub(super) fn mark(
        &mut self,
        root: &RootName,
        state: Option<&str>,
        plan: &Plan,
        changes: &[(&Change, ChangeReport)],
        addresses: &Addresses<'_>,
    ) -> (ValueMarks, Effects) {
        let all = each_marked(plan, changes, addresses);
        let marks_of = |marked| (marked, Marked::marks(marked, root, self.volatile));
        let with_marks: Vec<_> = all.par_iter().with_min_len(256).map(marks_of).collect();

        let mut stored = ValueMarks { state: state.map(|state| Fingerprint::of([state])), ..ValueMarks::default() };
        let mut effects = Effects::default();
        for (marked, (mask, marks)) in with_marks {
            let destroys = marked.change.is_some_and(|(change, _)| change.action.destroys());
            let old = destroys.then(|| marked.shown.mark_of_old(&subject(root, &marked.identity)));
            stored.marks.extend(marks.iter().chain(&old).map(|mark| &**mark));
            if mask != Mask::default() {
                stored.masks.insert(mask);
            }
            let Some(real) = self.real.remove(&(root.clone(), marked.key)) else { continue };
            let is_tainted = marked.change.is_some_and(|(change, _)| change.reason.as_deref() == Some(TAINTED));
            let effect = Effect { real, marks, old, is_tainted };
            match marked.change {
                Some((_, report)) => effects.of_changes.insert(report.key(), effect),
                None => effects.others.insert(marked.identity.clone(), effect),
            };
        }
        (stored, effects)
    }
}

impl Marked<'_> {
    fn marks(&self, root: &RootName, volatile: &GlobSet) -> (Mask, Vec<Fingerprint>) {
        let subject = subject(root, &self.identity);
        let (mask, mut marks) = match self.shown.action {
            Action::Create | Action::Replace | Action::Update => self.shown.marks(&subject, volatile),
            _ => Default::default(),
        };
        let import = self.change.and_then(|(_, report)| report.import_id.as_deref());
        marks.extend(import.map(|id| import_mark(&subject, id)));
        (mask, marks)
    }
}

fn each_marked<'a>(
    plan: &'a Plan,
    changes: &'a [(&Change, ChangeReport)],
    addresses: &Addresses<'_>,
) -> Vec<Marked<'a>> {
    let mut all = Vec::new();
    for (change, report) in changes {
        let (key, shown) = (change.key(), of_change(change));
        all.push(Marked { key, shown, identity: report.identity(), change: Some((change, report)) });
    }
    for output in &plan.outputs {
        let identity = format!("output.{}", output.name);
        all.push(Marked { key: Digest::of(&output.name), shown: of_output(output), identity, change: None });
    }
    for invoked in &plan.invocations {
        let trigger = invoked.trigger.iter().map(|resource| format!(" for {}", addresses.show(resource)));
        let identity = addresses.show(&invoked.address) + &trigger.collect::<String>();
        all.push(Marked { key: key_of(invoked), shown: of_invocation(invoked), identity, change: None });
    }
    all
}

fn of_change(change: &Change) -> Transition<'_> {
    let (before, after) = (Cow::Borrowed(&change.before), Cow::Borrowed(&change.after));
    Transition { kind: change.kind.as_str().into(), action: change.action, before, after }
}

/// As for a replacement, a later plan may have the whole value or only some of its edits.
fn of_output(output: &Output) -> Transition<'_> {
    let named = |value: &Value| Cow::Owned(Value::Map(vec![(output.name.as_str().into(), value.clone())]));
    Transition {
        kind: "output".into(),
        action: Action::Replace,
        before: named(&output.before),
        after: named(&output.after),
    }
}

fn of_invocation(invoked: &Invocation) -> Transition<'_> {
    let (before, after) = (Cow::Owned(Value::Null), Cow::Borrowed(&invoked.arguments));
    Transition { kind: invoked.kind.as_str().into(), action: Action::Create, before, after }
}

fn key_of(invoked: &Invocation) -> Digest {
    Digest::of(&(&invoked.address, &invoked.trigger))
}
