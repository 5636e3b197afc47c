//! Writes the workflow, with a step for each engine that the roots' files ask for.

use super::Remarks;
use crate::source::{Dialect, Root, Source, Tree, VersionPin};
use crate::text::{code, code_list};

const TEMPLATE: &str = include_str!("../../../data/workflow.yml");

/// The GitHub Action that installs one engine.
struct EngineSetupAction {
    is_tofu: bool,
    action: &'static str,
    version_input: &'static str,
}

const SETUPS: [EngineSetupAction; 2] = [
    EngineSetupAction {
        is_tofu: false,
        action: "hashicorp/setup-terraform@dfe3c3f87815947d99a8997f908cb6525fc44e9e # v4.0.1",
        version_input: "terraform_version",
    },
    EngineSetupAction {
        is_tofu: true,
        action: "opentofu/setup-opentofu@a1320f892987e89d278cc92dc5adc984fb93aca4 # v2.0.2",
        version_input: "tofu_version",
    },
];

/// The text of the workflow file.
pub fn text(tree: &Tree, roots: &[&Root], remarks: &mut Remarks) -> String {
    let mut steps = Vec::new();
    for setup in SETUPS {
        let users: Vec<&&Root> = roots.iter().filter(|root| uses_tofu(tree, root) == setup.is_tofu).collect();
        if users.is_empty() && (setup.is_tofu || !roots.is_empty()) {
            continue;
        }
        steps.push(format!("      - uses: {}", setup.action));
        let pins = users.iter().filter_map(|root| {
            VersionPin::applying_in(tree, root.dir()).into_iter().find(|pin| pin.is_tofu == setup.is_tofu)
        });
        let mut versions: Vec<String> = pins.map(|pin| pin.version).collect();
        versions.sort();
        versions.dedup();
        match &versions[..] {
            [] => {}
            [only] if only.chars().all(|c| c.is_ascii_digit() || c == '.') => {
                steps.push(format!("        with:\n          {}: \"{only}\"", setup.version_input));
            }
            _ => remarks.to_check.push(format!(
                "The version files ask for {}. Set {} in the workflow.",
                code_list(&versions, 5),
                code(setup.version_input)
            )),
        }
    }
    if roots.iter().any(|root| tree.is_unit(root.dir())) {
        steps.push("      # Install Terragrunt here.".into());
        remarks.next_steps.push("Add a step to the workflow that installs Terragrunt.".into());
    }
    remarks.next_steps.push("In the workflow, replace `OWNER` with the account that hosts plangate, and sign in to your cloud with a role that can only read.".into());
    TEMPLATE.replace("VERSION", env!("CARGO_PKG_VERSION")).replace("ENGINES", &steps.join("\n"))
}

/// Whether the root's files ask for OpenTofu. A review also looks at which engines are installed.
fn uses_tofu(tree: &Tree, root: &Root) -> bool {
    let source = Source::new(tree, root, Dialect::Terraform);
    let binary = source.unit_files.iter().find_map(|(_, file)| file.text("terraform_binary"));
    if let Some(engine) = root.settings.engine.as_deref().filter(|engine| *engine != "terragrunt").or(binary) {
        return engine.ends_with("tofu");
    }
    let dialect = source.declared_dialect().unwrap_or_else(|| source.dialect_by_syntax());
    let is_unit = tree.kind_of(root.dir()).uses_terragrunt();
    source.deciding_tofu_file().is_some() || dialect == Dialect::OpenTofu || (dialect == Dialect::Either && is_unit)
}
