//! Makes resource addresses safe to print. Only an instance key, as in `aws_iam_user.this["KEY"]`, can hold a secret:
//! the names around the key are literals in the source.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use super::scrubber::Scrubber;
use crate::judge::PlannedRoot;
use crate::plan::{Action, Address, Change, HIDDEN};
use crate::text::escape_unprintable;

/// Prints the addresses of one root, with each secret key replaced by a numbered placeholder.
pub struct AddressPrinter<'a> {
    scrubber: &'a Scrubber<'a>,
    root: &'a PlannedRoot<'a>,
    /// The number of each hidden key, in order of first use, so that two instances still have different addresses.
    key_numbers: RefCell<HashMap<String, usize>>,
    /// The result of [`number_instances`], computed on first use.
    positions: OnceCell<HashMap<&'a Address, String>>,
}

impl<'a> AddressPrinter<'a> {
    pub fn new(root: &'a PlannedRoot<'a>, scrubber: &'a Scrubber<'a>) -> Self {
        Self { scrubber, root, key_numbers: RefCell::default(), positions: OnceCell::new() }
    }

    /// Whether any key in `address` holds a secret.
    pub fn has_hidden_key(&self, address: &Address) -> bool {
        address.identity().contains("[\"")
            && self.is_secret(address.identity())
            && address.parts().iter().any(|part| self.is_secret(part.key))
    }

    fn is_secret(&self, text: &str) -> bool {
        matches!(self.scrubber.text(text), Cow::Owned(_))
    }

    /// The printable form of `address`.
    pub fn show(&self, address: &Address) -> String {
        if !self.has_hidden_key(address) {
            return escape_unprintable(address.identity()).into_owned();
        }
        let mut key_numbers = self.key_numbers.borrow_mut();
        self.scrubber.address_with(address, |key| {
            let next = key_numbers.len() + 1;
            format!("[{HIDDEN} {}]", key_numbers.entry(key.to_owned()).or_insert(next))
        })
    }

    /// The position of `address` among the instances of its resource block, such as "2 of 5". The position tells two
    /// hidden keys apart, and reveals only their order.
    pub fn position(&self, address: &Address) -> &str {
        self.positions.get_or_init(|| number_instances(self.root)).get(address).map_or("", String::as_str)
    }

    /// The position of the instance that `change` is about, if one of its keys is hidden. A move has two positions, as
    /// in "1 of 2 to new 1 of 1".
    pub fn hidden_instance(&self, change: &Change) -> Option<String> {
        let addresses = || change.previous_address.iter().chain([&change.address]);
        if !addresses().any(|address| self.has_hidden_key(address)) {
            return None;
        }
        Some(addresses().map(|address| self.position(address)).collect::<Vec<_>>().join(" to "))
    }
}

/// Gives each address of the root its position within its resource block. The objects that are already in the state are
/// numbered separately from the others, so that their numbers do not depend on what the plan does.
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
    for (addresses, prefix) in [(in_state, ""), (planned, "new "), (in_old_state, "old ")] {
        let mut blocks: HashMap<String, Vec<&Address>> = HashMap::new();
        for address in addresses.into_iter().filter(|address| !numbered.contains_key(address)) {
            blocks.entry(address.block()).or_default().push(address);
        }
        for instances in blocks.values() {
            for (number, address) in (1..).zip(instances) {
                numbered.insert(*address, format!("{prefix}{number} of {}", instances.len()));
            }
        }
    }
    numbered
}
