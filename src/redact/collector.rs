//! The first pass of redaction: collects the secrets of every root. All roots share one collection, because a secret
//! can reach a downstream root through remote state, where it has no sensitivity mark.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::by_marks::{self, MarkedOn};
use super::known_secrets::Secrets;
use super::scrubber::Scrubber;
use super::{by_name, declared, rotated_secrets};
use crate::config::Masking;
use crate::hcl::Block;
use crate::judge::JudgedRoot;
use crate::plan::{Change, Invocation, Plan, SecretSink, SensitivityMarks, StateReaderKind, Value};
use crate::source::dependencies::{SecretParts, SensitiveOutputs};
use crate::source::{Source, Tree};

/// Collects secrets from the environment, the source and the plans. Threads that plan different roots can share it.
pub struct SecretCollector<'a> {
    masking: &'a Masking,
    known: Mutex<Secrets>,
    /// The outputs that the repository's source declares as sensitive.
    sensitive_outputs: SensitiveOutputs<'a>,
}

impl<'a> SecretCollector<'a> {
    pub fn new(masking: &'a Masking) -> Self {
        Self { masking, known: Mutex::default(), sensitive_outputs: SensitiveOutputs::default() }
    }

    /// Notes the sensitive outputs that `tree` declares, so that a downstream root's copy of one is hidden even if the
    /// upstream root is not planned.
    pub fn learn_sensitive_outputs(&mut self, tree: &'a Tree) {
        self.sensitive_outputs.add(tree);
    }

    /// Learns the secrets among environment variables or backend settings, given as names and values.
    pub fn learn_settings(&self, settings: impl IntoIterator<Item = (String, String)>) {
        self.learn(|secrets| secrets.learn_environment(settings));
    }

    /// Learns the secrets that a root's files declare. `from_environment` looks up a variable's value in the
    /// environment.
    pub fn learn_declared(
        &self,
        source: &Source<'_>,
        downloaded: &[Block],
        var_files: &[Block],
        from_environment: &dyn Fn(&str) -> Option<String>,
    ) {
        self.learn(|secrets| declared::learn(source, downloaded, var_files, from_environment, secrets));
    }

    /// A scrubber that finds the copies of the secrets that have been learnt so far.
    pub fn scrubber(&self) -> Scrubber<'a> {
        Scrubber::new(&self.known.lock().unwrap_or_else(PoisonError::into_inner), self.masking)
    }

    /// Hides and learns the values in each plan that have a sensitivity mark or a secret's name. Returns a scrubber
    /// that finds the copies of all secrets.
    pub fn learn_from_plans(&self, roots: &mut [JudgedRoot<'_>]) -> Scrubber<'a> {
        for JudgedRoot { planned, .. } in roots.iter_mut() {
            for plan in [planned.head.plan_mut(), planned.base.plan_mut()].into_iter().flatten() {
                self.conceal(plan);
            }
        }
        let scrubber = self.scrubber();
        let mut rotated = Secrets::default();
        let downstream_roots = roots.iter().filter(|root| root.planned.reads_other_roots());
        for plan in downstream_roots.filter_map(|root| root.planned.head.plan()) {
            rotated_secrets::learn(plan, &scrubber, &mut rotated);
        }
        if rotated.is_empty() {
            return scrubber;
        }
        self.learn(|secrets| secrets.extend(rotated));
        self.scrubber()
    }

    /// Hides and learns the secrets in one plan.
    fn conceal(&self, plan: &mut Plan) {
        for changes in [&mut plan.changes, &mut plan.siblings, &mut plan.drift] {
            changes.par_iter_mut().for_each(|change| self.conceal_change(change));
        }
        self.learn(|secrets| {
            for Invocation { kind, arguments, marks, .. } in &mut plan.invocations {
                by_marks::hide(kind, arguments, marks, MarkedOn::ThisSide, secrets);
                by_name::hide(self.masking, kind, arguments, secrets);
            }
            for output in &mut plan.outputs {
                let marks = output.marks.take();
                for (value, moment) in
                    [(&mut output.before, BeforeOrAfter::Before), (&mut output.after, BeforeOrAfter::After)]
                {
                    hide_marked("output", value, moment, marks.as_deref(), secrets);
                    let mut named = Value::Map(vec![(output.name.as_str().into(), std::mem::take(value))]);
                    by_name::hide(self.masking, "output", &mut named, secrets);
                    *value = named.get(&output.name).clone();
                }
            }
        });
    }

    fn conceal_change(&self, change: &mut Change) {
        let Change { kind, before, after, marks, import, .. } = change;
        let conceal = |value: &mut Value, moment| {
            self.learn(|secrets| {
                hide_marked(kind, value, moment, marks.as_deref(), secrets);
                by_name::hide(self.masking, kind, value, secrets);
            })
        };
        rayon::join(|| conceal(before, BeforeOrAfter::Before), || conceal(after, BeforeOrAfter::After));
        *marks = None;
        // An import id has no sensitivity mark, and for a resource that holds a secret, the id can be that secret.
        if let Some(id) = import
            && id != before.get("id")
            && (before.has_secret() || after.has_secret())
        {
            id.hide();
        }
    }

    /// Runs `find` on an empty set, and adds the result to the known secrets. The lock is not held while `find` runs.
    fn learn(&self, find: impl FnOnce(&mut Secrets)) {
        let mut found = Secrets::default();
        find(&mut found);
        if !found.is_empty() {
            self.known.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        }
    }
}

/// Which value of a change is meant: the one before the apply, or the one after.
enum BeforeOrAfter {
    Before,
    After,
}

/// Hides the parts of `value` that have a sensitivity mark either before or after the change.
fn hide_marked(
    kind: &str,
    value: &mut Value,
    moment: BeforeOrAfter,
    marks: Option<&SensitivityMarks>,
    secrets: &mut Secrets,
) {
    let Some(SensitivityMarks { before, after }) = marks else { return };
    let (own, other) = match moment {
        BeforeOrAfter::Before => (before, after),
        BeforeOrAfter::After => (after, before),
    };
    by_marks::hide(kind, value, own, MarkedOn::ThisSide, secrets);
    by_marks::hide(kind, value, other, MarkedOn::OtherSide, secrets);
}

impl SecretSink for SecretCollector<'_> {
    fn may_want(&self, text: &str) -> bool {
        by_name::may_hide(self.masking, text)
    }

    fn take_text(&self, secret: &str) {
        self.learn(|secrets| secrets.learn(secret));
    }

    fn take(&self, kind: &str, mut object: Value, marks: &Value) {
        self.learn(|secrets| {
            let SecretParts { values, keys } = match StateReaderKind::of(kind) {
                Some(reader) => self.sensitive_outputs.in_outputs(object.get(reader.attributes()[0])),
                None if kind == "var" => self.sensitive_outputs.in_variables(&object),
                None => SecretParts::default(),
            };
            values.into_iter().for_each(|value| secrets.learn_value(value));
            keys.into_iter().for_each(|key| secrets.learn(key));
            by_marks::hide(kind, &mut object, marks, MarkedOn::ThisSide, secrets);
            by_name::hide(self.masking, kind, &mut object, secrets);
        });
    }
}
