//! The states and the cloud of the three roots, and an engine that plans and applies them as Terraform does.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::tests::common::histories::{Drift, RESOURCES, ROOTS, Setting, Settings, describe_object};
use crate::tests::common::plans::{change, plan};

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub id: String,
    pub wanted: WantedObject,
    pub is_tainted: bool,
    /// Whether a create has failed late and left this object.
    pub is_left_by_failure: bool,
    /// Whether a person has set the size.
    pub is_resized_by_hand: bool,
}

/// The arguments of a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct WantedObject {
    pub size: String,
    pub generation: String,
}

#[derive(Clone, Default)]
pub struct RootState {
    pub objects: BTreeMap<&'static str, Object>,
    /// Only `net` has an output.
    pub output: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct PlannedChange {
    pub resource: &'static str,
    pub old: Option<Object>,
    pub new: Option<WantedObject>,
}

#[derive(Clone)]
pub struct ModelPlan {
    pub changes: Vec<PlannedChange>,
    /// The old and the new value, if the output changes.
    pub output: Option<(Option<u32>, u32)>,
}

#[derive(Default)]
pub struct Estate {
    /// What the backend has.
    pub states: BTreeMap<&'static str, RootState>,
    /// The states that the backend lacks. These say what the cloud really has.
    pub unsaved: BTreeMap<&'static str, RootState>,
    pub created: usize,
    last_id: usize,
}

/// The arguments that `source` gives a resource, if it declares that. `net_output` is what `app` reads.
pub fn wanted(source: &Settings, root: &'static str, resource: &'static str, net_output: u32) -> Option<WantedObject> {
    let value = |setting| source[&(root, resource, setting)];
    let upstream = if (root, resource) == ("app", "db") { format!("n{net_output}") } else { String::new() };
    (value(Setting::Declared) == 1).then(|| WantedObject {
        size: format!("s{}", value(Setting::Size)),
        generation: format!("g{}{upstream}", value(Setting::Generation)),
    })
}

pub fn output_in(source: &Settings) -> u32 {
    source[&("net", "db", Setting::Generation)]
}

impl PlannedChange {
    pub fn destroys(&self) -> bool {
        let keeps = |old: &Object| {
            !old.is_tainted && self.new.as_ref().is_some_and(|new| new.generation == old.wanted.generation)
        };
        self.old.as_ref().is_some_and(|old| !keeps(old))
    }

    pub fn creates(&self) -> bool {
        self.new.is_some() && (self.old.is_none() || self.destroys())
    }

    fn json(&self) -> Value {
        let arguments = |wanted: &WantedObject| json!({ "input": wanted.size, "triggers_replace": wanted.generation });
        let mut before = self.old.as_ref().map_or(Value::Null, |old| arguments(&old.wanted));
        let mut after = self.new.as_ref().map_or(Value::Null, arguments);
        if let Some(old) = &self.old {
            (before["id"], before["output"]) = (json!(old.id), json!(old.wanted.size));
        }
        let (actions, unknown) = match (self.destroys(), self.creates()) {
            (true, true) => ("delete,create", json!({ "id": true, "output": true })),
            (false, true) => ("create", json!({ "id": true, "output": true })),
            (true, false) => ("delete", json!({})),
            (false, false) => {
                after["id"] = before["id"].clone();
                ("update", json!({ "output": true }))
            }
        };
        let mut json = change(&format!("terraform_data.{}", self.resource), actions, before, after);
        json["change"]["after_unknown"] = unknown;
        match (actions, self.old.as_ref().is_some_and(|old| old.is_tainted)) {
            ("delete,create", true) => json["action_reason"] = "replace_because_tainted".into(),
            ("delete,create", false) => {
                json["action_reason"] = "replace_because_cannot_update".into();
                json["change"]["replace_paths"] = json!([["triggers_replace"]]);
            }
            ("delete", _) => json["action_reason"] = "delete_because_no_resource_config".into(),
            _ => {}
        }
        json
    }
}

impl ModelPlan {
    pub fn json(&self) -> Value {
        let mut json = plan(self.changes.iter().map(PlannedChange::json));
        if let Some((old, new)) = self.output {
            let action = if old.is_some() { "update" } else { "create" };
            let [old, new] = [old, Some(new)].map(|value| value.map(|value| format!("n{value}")));
            json["output_changes"] = json!({ "generation": { "actions": [action], "before": old, "after": new } });
        }
        json
    }
}

impl Estate {
    /// The estate after `source` has been applied.
    pub fn of(source: &Settings) -> Self {
        let mut estate = Self { states: ROOTS.map(|root| (root, RootState::default())).into(), ..Self::default() };
        for root in ROOTS {
            let state = estate.carry_out(root, &estate.plan(root, source, output_in(source)), false);
            estate.states.insert(root, state);
        }
        Self { created: 0, ..estate }
    }

    /// The value of `net`'s output in its state.
    pub fn net_output(&self) -> u32 {
        self.states["net"].output.unwrap()
    }

    pub fn plan(&self, root: &'static str, source: &Settings, net_output: u32) -> ModelPlan {
        let state = &self.states[root];
        let of_resource = |resource| PlannedChange {
            resource,
            old: state.objects.get(resource).cloned(),
            new: wanted(source, root, resource, net_output),
        };
        let has_effect = |change: &PlannedChange| {
            change.destroys() || change.old.as_ref().map(|old| &old.wanted) != change.new.as_ref()
        };
        let output = Some(output_in(source)).filter(|new| root == "net" && state.output != Some(*new));
        ModelPlan {
            changes: RESOURCES.into_iter().map(of_resource).filter(has_effect).collect(),
            output: output.map(|new| (state.output, new)),
        }
    }

    /// Changes the cloud, and returns the root's new state without saving it.
    pub fn carry_out(&mut self, root: &'static str, plan: &ModelPlan, creates_fail: bool) -> RootState {
        let mut state = self.states[root].clone();
        for change in &plan.changes {
            let old = state.objects.remove(change.resource);
            let Some(wanted) = change.new.clone() else { continue };
            let fails = creates_fail && change.creates();
            self.created += usize::from(change.creates());
            let id = old.filter(|_| !change.creates()).map_or_else(|| self.new_id(), |old| old.id);
            let object = Object { id, wanted, is_tainted: fails, is_left_by_failure: fails, is_resized_by_hand: false };
            state.objects.insert(change.resource, object);
        }
        state.output = plan.output.map(|(_, new)| new).or(state.output);
        state
    }

    pub fn drift(&mut self, root: &'static str, resource: &'static str, drift: Drift) {
        let (new_id, is_newest) = (self.new_id(), !self.unsaved.contains_key(root));
        let Some(object) = self.states.get_mut(root).unwrap().objects.get_mut(resource).filter(|_| is_newest) else {
            return;
        };
        match drift {
            Drift::Resize(size) => (object.wanted.size, object.is_resized_by_hand) = (format!("s{size}"), true),
            Drift::Taint => object.is_tainted = true,
            Drift::Swap => (object.id, object.is_tainted, object.is_left_by_failure) = (new_id, false, false),
        }
    }

    fn new_id(&mut self) -> String {
        self.last_id += 1;
        format!("object-{}", self.last_id)
    }

    pub fn describe(&self) -> Vec<String> {
        let objects = ROOTS.iter().flat_map(|root| self.states[root].objects.iter().map(move |object| (root, object)));
        let describe = |(root, (resource, object)): (&&str, (&&str, &Object))| {
            describe_object(root, resource, &object.wanted.size, &object.wanted.generation, object.is_tainted)
        };
        objects.map(describe).collect()
    }
}
