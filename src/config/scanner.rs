//! A `scanner` block.

use globset::GlobSet;

use super::fields::{Fields, Result, choose, mistake, variants};
use super::severity::Severity;
use crate::names::RuleId;
use crate::source::{Block, path};
use crate::text::code;

/// The tools look for these by themselves, so adding one would edit the policy too.
const OWN_SETTINGS: [&str; 8] = [
    ".checkov.yaml",
    ".checkov.yml",
    ".checkov.baseline",
    ".tflint.hcl",
    ".tflint.json",
    ".trivyignore",
    ".trivyignore.yaml",
    "trivy.yaml",
];
/// conftest takes a `conftest.*` in any format that its settings library has.
const CONFTEST_FORMATS: [&str; 12] =
    ["json", "toml", "yaml", "yml", "properties", "props", "prop", "hcl", "tfvars", "dotenv", "env", "ini"];
pub const PLAN: &str = "{plan}";
pub const DIR: &str = "{dir}";
pub const VAR_FILE: &str = "{var_file}";

pub struct Scanner {
    pub name: String,
    pub program: Program,
    /// Of its errors.
    pub severity: Severity,
}

/// A team's own program, run once for each root and side.
pub struct Program {
    pub command: Vec<String>,
    files: GlobSet,
}

impl Scanner {
    pub fn rule(&self, id: &str) -> RuleId {
        RuleId::of_scanner(&self.name, id)
    }
}

impl Program {
    pub(super) fn read(fields: &Fields<'_>) -> Result<Self> {
        let command = fields.texts("command")?;
        if command.is_empty() || fields.0.text("command").is_some_and(|whole| whole.contains(' ')) {
            return mistake(
                fields.line("command"),
                "`command` takes a list: the program, and then each of its arguments",
            );
        }
        if command[0].contains(VAR_FILE) {
            return mistake(fields.line("command"), format!("{} belongs in an argument", code(VAR_FILE)));
        }
        if fields
            .texts("files")?
            .iter()
            .any(|glob| glob.starts_with(['/', '~']) || path::join(".", glob).starts_with(".."))
        {
            return mistake(fields.line("files"), "`files` takes paths from the top of the repository");
        }
        Ok(Self { command, files: fields.path_globs("files")? })
    }

    pub fn takes(&self, placeholder: &str) -> bool {
        self.command.iter().any(|argument| argument.contains(placeholder))
    }

    /// Whether `file` is part of the policy, so that base's version counts on both sides.
    pub fn owns(&self, file: &str) -> bool {
        let is_program = self.command[0].contains('/') && path::join(".", &self.command[0]) == file;
        let is_conftests =
            path::name(file).strip_prefix("conftest.").is_some_and(|format| CONFTEST_FORMATS.contains(&format));
        is_program || is_conftests || OWN_SETTINGS.contains(&path::name(file)) || self.lists(file)
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn lists(&self, file: &str) -> bool {
        path::ancestors(file).any(|start| start != "." && self.files.is_match(start))
    }
}

pub fn read(file: &Block) -> Result<Vec<Scanner>> {
    let mut scanners: Vec<Scanner> = Vec::new();
    for block in file.blocks("scanner") {
        let (fields, name) = (Fields::of(block, &["command", "files", "severity"], &[])?, block.label());
        if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter)) {
            return mistake(block.line, "a scanner's name takes letters, digits and - _ .");
        }
        if scanners.iter().any(|scanner| scanner.name == name) {
            return mistake(block.line, format!("the scanner {} is configured twice", code(name)));
        }
        let severity = match fields.text("severity")? {
            Some(level) => choose("severity", &level, &variants(), fields.line("severity"))?,
            None => Severity::Warn,
        };
        scanners.push(Scanner { name: name.to_owned(), program: Program::read(&fields)?, severity });
    }
    Ok(scanners)
}
