//! Overrides the outputs that a Terragrunt unit reads, by merging the planned outputs into each use of
//! `dependency.network.outputs`.

use super::output_override::{OutputOverride, OverrideError, OverrideTarget, Result, outputs_object};
use crate::hcl::{self, Accessor, Block, Referent, ResolvedReference, TextEdit};
use crate::host::engine::workdir::Workdir;
use crate::plan::literal;

const UNIT_OUTPUTS_FILE: &str = "zz_plangate_outputs.hcl";

impl Workdir<'_> {
    /// Rewrites a Terragrunt unit. Units share included files, so the outputs go in a separate file beside the unit.
    pub(super) fn override_in_unit(&self, overrides: &[OutputOverride]) -> Result<()> {
        let mut locals = String::new();
        for output_override in overrides {
            let OverrideTarget::Dependency(name) = &output_override.target else {
                // The unit's module reads a state itself, and Terragrunt keeps that module in its own cache.
                return Err(OverrideError::Unsupported);
            };
            locals += &format!("  {name} = {}\n", outputs_object(output_override.outputs.iter()));
        }
        self.copy.add_file(&self.dir().join(UNIT_OUTPUTS_FILE), &format!("locals {{\n{locals}}}\n"))?;
        for (file, _) in &self.source.unit_files {
            self.rewrite(&self.copy.repo_root.join(file), |name, contents| {
                let Ok(syntax) = &contents.syntax else { return Err(OverrideError::Unparsable(name.to_owned())) };
                let mut edits = mock_output_edits(syntax);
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
    let planned = format!(
        "read_terragrunt_config(\"${{get_original_terragrunt_dir()}}/{UNIT_OUTPUTS_FILE}\", {{ locals = {{}} }}).locals"
    );
    let outputs = used.reference.span(2);
    vec![
        TextEdit::insert(outputs.start, "merge("),
        TextEdit::insert(outputs.end, format!(", lookup({planned}, {}, {{}}))", literal(name))),
    ]
}

/// The edits that give a unit's dependencies mock outputs which every command may use. Without those, Terragrunt stops
/// at a dependency that has no outputs yet.
fn mock_output_edits(unit_file: &Block) -> Vec<TextEdit> {
    let mut edits = Vec::new();
    for dependency in unit_file.blocks("dependency") {
        // An empty list allows every command. The old value stays in the file, so that no line number changes.
        let commands = dependency.attribute("mock_outputs_allowed_terraform_commands");
        let commands = commands.and_then(|commands| commands.span.as_ref());
        edits.extend(commands.map(|span| TextEdit::insert(span.value.bytes.start, "true ? [] : ")));

        // A block that is written on one line has no room for a second attribute.
        let first = dependency.attributes.first().filter(|first| first.line > dependency.line);
        if let Some(span) = first.and_then(|first| first.span.as_ref())
            && dependency.attribute("mock_outputs").is_none()
        {
            edits.push(TextEdit::insert(span.start, "mock_outputs = { zz_plangate = \"\" }\n"));
        }
    }
    edits
}
