//! The form in which an address is shown. Only a key can hold a secret: the names around it are literals in the source.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use super::scrubber::Scrubber;
use crate::judge::PlannedRoot;
use crate::plan::{Action, Address, Change, HIDDEN};
use crate::text::visible;

/// Those of one root.
pub struct Addresses<'a> {
    scrubber: &'a Scrubber<'a>,
    root: &'a PlannedRoot<'a>,
    /// Hidden keys are numbered as they come, so that two instances keep two addresses.
    numbers: RefCell<HashMap<String, usize>>,
    instances: OnceCell<HashMap<&'a Address, String>>,
}

impl<'a> Addresses<'a> {
    pub fn new(root: &'a PlannedRoot<'a>, scrubber: &'a Scrubber<'a>) -> Self {
        Self { scrubber, root, numbers: RefCell::default(), instances: OnceCell::new() }
    }

    pub fn hides(&self, address: &Address) -> bool {
        address.identity().contains("[\"")
            && self.is_secret(address.identity())
            && address.parts().iter().any(|part| self.is_secret(part.key))
    }

    fn is_secret(&self, text: &str) -> bool {
        matches!(self.scrubber.text(text), Cow::Owned(_))
    }

    pub fn show(&self, address: &Address) -> String {
        if !self.hides(address) {
            return visible(address.identity()).into_owned();
        }
        let mut numbers = self.numbers.borrow_mut();
        let mut parts = Vec::new();
        for part in address.parts() {
            parts.push(if self.is_secret(part.key) {
                let next = numbers.len() + 1;
                format!("{}[{HIDDEN} {}]", part.name, numbers.entry(part.key.to_owned()).or_insert(next))
            } else {
                format!("{}{}", part.name, part.key)
            });
        }
        visible(&parts.join(".")).into_owned()
    }

    /// Which of its block's instances it is. That tells two hidden keys apart, and gives away only their order.
    pub fn instance(&self, address: &Address) -> &str {
        self.instances.get_or_init(|| number_instances(self.root)).get(address).map_or("", String::as_str)
    }

    /// The instances that a change is about, where it has a hidden key.
    pub fn hidden_instance(&self, change: &Change) -> Option<String> {
        let addresses = || change.previous_address.iter().chain([&change.address]);
        if !addresses().any(|address| self.hides(address)) {
            return None;
        }
        Some(addresses().map(|address| self.instance(address)).collect::<Vec<_>>().join(" to "))
    }
}

/// What is in state is counted apart, so that its numbers do not depend on what the plan does.
fn number_instances<'a>(root: &'a PlannedRoot<'_>) -> HashMap<&'a Address, String> {
    let (mut in_state, mut planned) = (BTreeSet::new(), BTreeSet::new());
    if let Some(plan) = root.head.plan() {
        in_state.extend(&plan.unchanged);
        for change in &plan.changes {
            if change.action != Action::Create {
                in_state.insert(change.previous_address.as_ref().unwrap_or(&change.address));
            }
            planned.insert(&change.address);
        }
    }
    let in_old_state: BTreeSet<&Address> = root.base.objects().iter().map(|object| &object.address).collect();
    let mut numbered = HashMap::new();
    for (addresses, word) in [(in_state, ""), (planned, "new "), (in_old_state, "old ")] {
        let mut blocks: HashMap<String, Vec<&Address>> = HashMap::new();
        for address in addresses.into_iter().filter(|address| !numbered.contains_key(address)) {
            blocks.entry(address.block()).or_default().push(address);
        }
        for instances in blocks.values() {
            for (number, address) in (1..).zip(instances) {
                numbered.insert(*address, format!("{word}{number} of {}", instances.len()));
            }
        }
    }
    numbered
}
