//! Overrides the outputs that a Terragrunt unit reads, by merging the planned outputs into each use of
//! `dependency.network.outputs`.

use std::collections::BTreeMap;

use super::output_override::{OutputOverride, OverrideError, OverrideTarget, Result, outputs_object};
use crate::hcl::{self, Accessor, Referent, ResolvedReference, TextEdit};
use crate::host::engine::terragrunt::{MockPermission, mock_edits};
use crate::host::engine::workdir::Workdir;
use crate::plan::literal;

/// The file is not beside the unit, because Terragrunt would merge the unit's `autoinclude` file into it, without end.
const UNIT_OUTPUTS_FILE: &str = ".terragrunt-cache/outputs.hcl";

impl Workdir<'_> {
    /// Rewrites a Terragrunt unit. Units share included files, so the outputs go in a file of the unit's own.
    pub(super) fn override_in_unit(&self, overrides: &[OutputOverride]) -> Result<()> {
        let (mut of_units, mut of_stacks) = (String::new(), BTreeMap::<&str, String>::new());
        for OutputOverride { target, outputs } in overrides {
            let member = |name: &str| format!("    {} = {}\n", literal(name), outputs_object(outputs.iter()));
            match target {
                OverrideTarget::Dependency(name) => of_units += &member(name),
                OverrideTarget::UnitOfStack { dependency, unit } => {
                    *of_stacks.entry(dependency).or_default() += &member(unit)
                }
                OverrideTarget::DataSourceInstance(_) => {}
                OverrideTarget::RemoteStateBlock { .. } => return Err(OverrideError::Unsupported),
            }
        }
        let of_stacks =
            String::from_iter(of_stacks.iter().map(|(name, units)| format!("{} = {{\n{units}}}\n", literal(name))));
        let locals = format!("locals {{\n  units = {{\n{of_units}}}\n  stacks = {{\n{of_stacks}}}\n}}\n");
        self.copy.add_file(&self.dir().join(UNIT_OUTPUTS_FILE), &locals)?;
        for (file, _) in &self.source.unit_files {
            self.rewrite(&self.copy.repo_root.join(file), |name, contents| {
                let Ok(syntax) = &contents.syntax else { return Err(OverrideError::Unparsable(name.to_owned())) };
                let mut edits = mock_edits(syntax, MockPermission::Always);
                edits.extend(hcl::reference_edits(name, &contents.text, syntax, &merge_planned_outputs));
                Ok(edits)
            })?;
        }
        Ok(())
    }
}

/// The edits that merge the planned outputs into a use of `dependency.NAME.outputs`.
fn merge_planned_outputs(used: ResolvedReference<'_>) -> Vec<TextEdit> {
    let (Referent::Dependency(name), Some("outputs")) = (used.referent, used.rest.first().and_then(Accessor::name))
    else {
        return Vec::new();
    };
    let file = format!(
        "read_terragrunt_config(\"${{get_original_terragrunt_dir()}}/{UNIT_OUTPUTS_FILE}\", {{ locals = {{}} }}).locals"
    );
    let planned = |kind: &str| format!("lookup(lookup({file}, \"{kind}\", {{}}), {}, {{}})", literal(name));
    let current = format!("lookup(dependency[{}].outputs, unit, {{}})", literal(name));
    let of_stack = format!("{{ for unit, outputs in {} : unit => merge({current}, outputs) }}", planned("stacks"));
    let outputs = used.reference.span(2);
    vec![
        TextEdit::insert(outputs.start, "merge("),
        TextEdit::insert(outputs.end, format!(", {}, {of_stack})", planned("units"))),
    ]
}
