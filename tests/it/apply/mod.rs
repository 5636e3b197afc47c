//! `apply`, held to what the engines plan by hand afterwards.

mod checkout;
mod failures;
mod gitea;
mod histories;
mod merges;
mod values;

const JSON: &[&str] = &["--format=json"];
/// In the three layers, it replaces the network and the database, and updates the application.
const NEW_CIDR: (&str, &str, &str) = ("network/main.tf", "10.0.0.0", "10.1.0.0");
