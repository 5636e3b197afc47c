//! Reads which providers a root requires, and which providers its lock file holds.

use std::collections::BTreeMap;

use super::module::Module;
use crate::hcl::{Block, Expr};

/// What a root's modules require of one provider.
#[derive(Clone, Debug, Hash)]
pub struct ProviderRequirement<'a> {
    /// The version constraints from all of the modules.
    pub constraints: Vec<&'a str>,
    /// The file in which the provider is first required or used.
    pub file: &'a str,
    pub line: usize,
}

/// The providers that `modules` declare or use, by `namespace/type`. The registry's host is left out, because it
/// differs between OpenTofu and Terraform.
pub fn required<'a>(modules: &[Module<'a>]) -> BTreeMap<String, ProviderRequirement<'a>> {
    let mut required = BTreeMap::new();
    for module in modules {
        let mut sources = BTreeMap::new();
        let mut require = |source: &str, constraint: Option<&'a str>, file, line| {
            let requirement = required.entry(namespace_and_type(source)).or_insert(ProviderRequirement {
                constraints: Vec::new(),
                file,
                line,
            });
            requirement.constraints.extend(constraint);
        };
        for (file, block) in module.terraform_settings("required_providers") {
            for entry in &block.attributes {
                let source = entry.value.member("source").and_then(Expr::as_text).unwrap_or(&entry.name);
                require(source, entry.value.member("version").unwrap_or(&entry.value).as_text(), file, entry.line);
                sources.insert(entry.name.as_str(), source);
            }
        }
        for (file, block) in ["provider", "resource", "data", "ephemeral"].iter().flat_map(|kind| module.blocks(kind)) {
            let name = match block.value("provider") {
                _ if block.kind == "provider" => block.label(),
                Some(Expr::Reference(provider)) => &provider.root,
                Some(Expr::Text(name)) => name.split('.').next().unwrap_or_default(),
                _ => block.label().split('_').next().unwrap_or_default(),
            };
            let constraint = if block.kind == "provider" { block.text("version") } else { None };
            require(sources.get(name).unwrap_or(&name), constraint, file, block.line);
        }
    }
    required.retain(|source, _| !matches!(source.as_str(), "hashicorp/terraform" | "builtin/terraform"));
    required
}

/// The entries of a lock file, by `namespace/type`.
pub fn locked(lock: &Block) -> BTreeMap<String, &Block> {
    lock.blocks("provider").map(|entry| (namespace_and_type(entry.label()), entry)).collect()
}

/// Reduces a provider's source to `namespace/type`, so that `aws` becomes `hashicorp/aws`.
fn namespace_and_type(source: &str) -> String {
    let mut names = source.rsplit('/');
    let (kind, namespace) = (names.next().unwrap_or_default(), names.next().unwrap_or("hashicorp"));
    format!("{namespace}/{kind}").to_lowercase()
}
