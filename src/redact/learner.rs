//! The first pass: collects the secrets of every root, since one root's can reach another through
//! remote state, where it has no mark.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::known::Secrets;
use super::marked::{self, MarkedOn};
use super::scrubber::Scrubber;
use super::{by_name, declared, former};
use crate::config::Masking;
use crate::judge::JudgedRoot;
use crate::plan::{Change, Invocation, Marks, Plan, Reader, SecretSink, Value};
use crate::source::dependencies::SensitiveOutputs;
use crate::source::{Block, Source, Tree};

pub struct Learner<'a> {
    masking: &'a Masking,
    known: Mutex<Secrets>,
    passed_on: SensitiveOutputs<'a>,
}

impl<'a> Learner<'a> {
    pub fn new(masking: &'a Masking) -> Self {
        Self { masking, known: Mutex::default(), passed_on: SensitiveOutputs::default() }
    }

    /// So that a reader's copy is hidden also where the root that marks it is not planned.
    pub fn learn_outputs_in(&mut self, tree: &'a Tree) {
        self.passed_on.add(tree);
    }

    /// From environment variables or backend settings.
    pub fn learn_settings(&self, settings: impl IntoIterator<Item = (String, String)>) {
        self.learn(|secrets| secrets.learn_environment(settings));
    }

    /// `given` looks a variable's value up in the environment.
    pub fn learn_declared(&self, source: &Source<'_>, value_files: &[Block], given: &dyn Fn(&str) -> Option<String>) {
        self.learn(|secrets| declared::learn(source, value_files, given, secrets));
    }

    /// It finds the copies of what has been learnt so far.
    pub fn scrubber(&self) -> Scrubber<'a> {
        Scrubber::new(&self.known.lock().unwrap_or_else(PoisonError::into_inner), self.masking)
    }

    /// Hides what is marked or has a secret's name in each plan, and gives what finds the copies of all that.
    pub fn learn_from(&self, roots: &mut [JudgedRoot<'_>]) -> Scrubber<'a> {
        for JudgedRoot { planned, .. } in roots.iter_mut() {
            for plan in [planned.head.plan_mut(), planned.base.plan_mut()].into_iter().flatten() {
                self.conceal(plan);
            }
        }
        let scrubber = self.scrubber();
        let mut former = Secrets::default();
        for plan in
            roots.iter().filter(|root| root.planned.reads_other_roots()).filter_map(|root| root.planned.head.plan())
        {
            former::learn(plan, &scrubber, &mut former);
        }
        if former.is_empty() {
            return scrubber;
        }
        self.learn(|secrets| secrets.extend(former));
        self.scrubber()
    }

    fn conceal(&self, plan: &mut Plan) {
        for changes in [&mut plan.changes, &mut plan.siblings, &mut plan.drift] {
            changes.par_iter_mut().for_each(|change| self.conceal_change(change));
        }
        self.learn(|secrets| {
            for Invocation { kind, arguments, marks, .. } in &mut plan.invocations {
                marked::hide(kind, arguments, marks, MarkedOn::ThisSide, secrets);
                by_name::hide(self.masking, kind, arguments, secrets);
            }
            for output in &mut plan.outputs {
                let marks = output.marks.take();
                for (value, moment) in [(&mut output.before, Moment::Before), (&mut output.after, Moment::After)] {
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
        rayon::join(|| conceal(before, Moment::Before), || conceal(after, Moment::After));
        *marks = None;
        // An import id has no mark, and for a resource that holds a secret it can be that secret.
        if let Some(id) = import
            && id != before.get("id")
            && (before.has_secret() || after.has_secret())
        {
            id.hide();
        }
    }

    /// The lock is not held while `find` runs.
    fn learn(&self, find: impl FnOnce(&mut Secrets)) {
        let mut found = Secrets::default();
        find(&mut found);
        if !found.is_empty() {
            self.known.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        }
    }
}

enum Moment {
    Before,
    After,
}

fn hide_marked(kind: &str, value: &mut Value, moment: Moment, marks: Option<&Marks>, secrets: &mut Secrets) {
    let Some(Marks { before, after }) = marks else { return };
    let (own, other) = match moment {
        Moment::Before => (before, after),
        Moment::After => (after, before),
    };
    marked::hide(kind, value, own, MarkedOn::ThisSide, secrets);
    marked::hide(kind, value, other, MarkedOn::OtherSide, secrets);
}

impl SecretSink for Learner<'_> {
    fn may_want(&self, json: &str) -> bool {
        by_name::may_hide(self.masking, json)
    }

    fn take_text(&self, secret: &str) {
        self.learn(|secrets| secrets.learn(secret));
    }

    fn take(&self, kind: &str, mut object: Value, marks: &Value) {
        self.learn(|secrets| {
            let passed_on = match Reader::of(kind) {
                Some(reader) => self.passed_on.in_outputs(object.get(reader.attributes()[0])),
                None if kind == "var" => self.passed_on.in_variables(&object),
                None => Vec::new(),
            };
            passed_on.into_iter().for_each(|secret| secrets.learn_value(secret));
            marked::hide(kind, &mut object, marks, MarkedOn::ThisSide, secrets);
            by_name::hide(self.masking, kind, &mut object, secrets);
        });
    }
}
