//! Deals with `mock_outputs`: lets a review run where a plan by hand would, and finds out which mocks a plan has used.

use std::fs;

use serde_json::Value;

use super::Terragrunt;
use crate::hcl::{self, Block, TextEdit};
use crate::host::engine::workdir::Workdir;
use crate::plan::{MockedOutput, PLACEHOLDER_MOCK, literal};
use crate::sides::Side;
use crate::source::dependencies::DependencyUses;
use crate::source::{FileContents, UNIT_FILE};

const ALLOWED_COMMANDS: &str = "mock_outputs_allowed_terraform_commands";
/// The commands that a review runs through Terragrunt. By hand, `terragrunt plan` is all that is needed.
const REVIEW_COMMANDS: &str = r#"["init", "plan", "render", "show", "state", "workspace"]"#;
/// Terragrunt's warning that a dependency has no outputs at all.
const MOCK_WARNING: &[u8] = b"mock outputs";

/// Which dependencies may use mocks in each command of a review.
#[derive(Clone, Copy, PartialEq)]
pub enum MockPermission {
    /// Those that may in a plan.
    AsInPlan,
    /// All of them, because a preview gives a unit the outputs of a dependency that has none yet.
    Always,
}

/// The edits of one of Terragrunt's files that give its dependencies `permission`. No line number changes for
/// [`MockPermission::AsInPlan`], and whether mocks are allowed in an apply never does.
pub fn mock_edits(file: &Block, permission: MockPermission) -> Vec<TextEdit> {
    let mut edits = Vec::new();
    for dependency in file.blocks("dependency") {
        if let Some(span) = dependency.attribute(ALLOWED_COMMANDS).and_then(|commands| commands.span.as_ref()) {
            let condition = if permission == MockPermission::Always { "true" } else { "allowed == \"plan\"" };
            let end = format!(", []) : concat([allowed], {condition} ? {REVIEW_COMMANDS} : [])])");
            edits.push(TextEdit::insert(span.value.bytes.start, "flatten([for allowed in coalesce("));
            edits.push(TextEdit::insert(span.value.bytes.end, end));
        }
        if let Some((first, span)) = dependency.attributes.first().and_then(|first| Some((first, first.span.as_ref()?)))
            && permission == MockPermission::Always
            && dependency.attribute("mock_outputs").is_none()
        {
            // A block that is written on one line has no room for a second attribute, so it gets lines of its own.
            let newline = if first.line == dependency.line { "\n" } else { "" };
            edits.push(TextEdit::insert(
                span.start,
                format!("{newline}mock_outputs = {{ {PLACEHOLDER_MOCK} = \"\" }}\n"),
            ));
            edits.push(TextEdit::insert(span.value.bytes.end, newline));
        }
    }
    edits
}

impl Workdir<'_> {
    /// The mocks in a plan of head during which `stderr` was printed. No report is about the mocks of base.
    pub(in crate::host::engine) fn mocks_in_plan(&self, stderr: &[u8]) -> Vec<MockedOutput> {
        let terragrunt = self.terragrunt().filter(|_| self.side == Side::Head);
        terragrunt.map(|terragrunt| terragrunt.mocked_outputs(stderr)).unwrap_or_default()
    }
}

impl Terragrunt<'_> {
    /// Edits the private copy so that mocks which are allowed in a plan are allowed in every command of the review. Do
    /// this before any unit of the copy runs.
    pub fn allow_mocks_around_plans(&self) {
        let (copy, tree) = (&self.workdir.copy, self.workdir.source.tree);
        for file in tree.terragrunt_files_with(ALLOWED_COMMANDS) {
            let edit = |original: &[u8]| {
                let FileContents { text, syntax } = FileContents::read(file, original);
                let edits = syntax.map(|syntax| mock_edits(&syntax, MockPermission::AsInPlan)).unwrap_or_default();
                std::io::Result::Ok(hcl::apply_edits(&text, edits).into_bytes())
            };
            // Without the edit, Terragrunt refuses the mocks, and the review fails with its error.
            let _ = copy.edit(&copy.repo_root.join(file), edit);
        }
    }

    /// The mocks that the unit refers to, and that its plan got. `stderr` is what Terragrunt printed during that plan.
    fn mocked_outputs(&self, stderr: &[u8]) -> Vec<MockedOutput> {
        let Some(unit) = self.rendered() else { return Vec::new() };
        let has_warned = memchr::memmem::find(stderr, MOCK_WARNING).is_some();
        let uses = DependencyUses::of(self.workdir.source.tree, self.workdir.source.root.dir());
        let mut mocked = Vec::new();
        for dependency in unit.dependencies.iter().filter(|dependency| dependency.has_mocks()) {
            let real = match dependency.reads_outputs {
                true if has_warned || dependency.merges_mocks() => self.real_outputs()[&dependency.name].as_object(),
                true => continue,
                false => None,
            };
            let used = uses.outputs_of(&dependency.name);
            let outputs = dependency.mocked_outputs(&real.cloned().unwrap_or_default());
            mocked.extend(outputs.into_iter().filter(|output| used.has(&output.path[0])));
        }
        mocked
    }

    /// The outputs that each dependency with mocks really has, by the dependency's name. Terragrunt does not tell them
    /// from mocks, so it is asked to render a unit that has the same dependencies and no mocks.
    fn real_outputs(&self) -> &Value {
        self.workdir.unit.real_outputs.get_or_init(|| {
            let (mut blocks, mut inputs) = (String::new(), String::new());
            let dependencies = self.rendered().into_iter().flat_map(|unit| &unit.dependencies);
            for dependency in dependencies.filter(|dependency| dependency.has_mocks() && dependency.reads_outputs) {
                let dir = literal(&self.workdir.copy.repo_root.join(&dependency.dir).to_string_lossy());
                let name = literal(&dependency.name);
                blocks += &format!("dependency {name} {{\n  config_path = {dir}\n  mock_outputs = {{}}\n}}\n");
                inputs += &format!("  {name} = dependency[{name}].outputs\n");
            }
            let file = self.workdir.temp_dir.join(UNIT_FILE);
            let written = fs::write(&file, format!("{blocks}inputs = {{\n{inputs}}}\n")).ok();
            let rendered = written.and_then(|()| self.render(&["--config", &file.to_string_lossy()]));
            rendered.map(|mut unit| unit["inputs"].take()).unwrap_or_default()
        })
    }
}
