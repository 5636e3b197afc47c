//! `apply`, held to what the engines plan by hand afterwards.

mod checkout;
mod failures;
mod gitea;
mod histories;
mod lost_state;
mod merges;
mod objects;
mod progress;
mod values;

use crate::support::data;
use crate::support::trunk::Trunk;

const JSON: &[&str] = &["--format=json"];
/// In the three layers, it replaces the network and the database, and updates the application.
const NEW_CIDR: (&str, &str, &str) = ("network/main.tf", "10.0.0.0", "10.1.0.0");
const ROOTS: [&str; 2] = ["a", "b"];
const GROW_A: (&str, &str, &str) = ("a/main.tf", "size = 1", "size = 2");
const REPLACE_B: (&str, &str, &str) = ("b/main.tf", "triggers_replace = 1", "triggers_replace = 2");

/// The roots `a` and `b`, which are not linked.
fn two_roots() -> Trunk {
    let blocks = [data("web", "input = { size = 1 }"), data("gap", ""), data("db", "triggers_replace = 1")];
    Trunk::of_roots("tofu", &ROOTS.map(|root| (root, &blocks[..])))
}
