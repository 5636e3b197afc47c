//! The config's `scanner` blocks, each of which runs a program such as checkov or conftest on every root.

use globset::GlobSet;

use super::fields::{ConfigBlock, ConfigResult, error_at, look_up, variants};
use super::severity::Severity;
use crate::hcl::Block;
use crate::names::RuleId;
use crate::source::path;
use crate::text::code;

/// The settings files that scanners look for without being told. Adding such a file changes what a scanner reports, so
/// these files always count as part of the policy.
pub const SCANNER_SETTINGS_FILES: [&str; 8] = [
    ".checkov.yaml",
    ".checkov.yml",
    ".checkov.baseline",
    ".tflint.hcl",
    ".tflint.json",
    ".trivyignore",
    ".trivyignore.yaml",
    "trivy.yaml",
];
/// The extensions of conftest's settings file. conftest reads a `conftest.*` in any format that its library knows.
const CONFTEST_FORMATS: [&str; 12] =
    ["json", "toml", "yaml", "yml", "properties", "props", "prop", "hcl", "tfvars", "dotenv", "env", "ini"];
/// The placeholder in a command for the path of the plan's JSON.
pub const PLAN: &str = "{plan}";
/// The placeholder in a command for the root's directory.
pub const DIR: &str = "{dir}";
/// The placeholder in a command for a variable file. The argument is repeated for each of the root's variable files.
pub const VAR_FILE: &str = "{var_file}";

/// One `scanner` block.
pub struct Scanner {
    pub name: String,
    pub program: ExternalProgram,
    /// The severity of the results that the scanner reports as errors.
    pub severity: Severity,
}

/// A team's own program, such as a scanner or Infracost, which is run once for each root and side.
pub struct ExternalProgram {
    /// The program and its arguments, which may hold placeholders such as `{plan}`.
    pub command: Vec<String>,
    /// The block's `files`: the program's rules and settings in the repository.
    files: GlobSet,
}

impl Scanner {
    /// The id under which plangate knows this scanner's rule `id`.
    pub fn rule(&self, id: &str) -> RuleId {
        RuleId::of_scanner(&self.name, id)
    }
}

impl ExternalProgram {
    pub(super) fn read(fields: &ConfigBlock<'_>) -> ConfigResult<Self> {
        let command = fields.texts("command")?;
        let is_shell_line = fields.0.text("command").is_some_and(|whole| whole.contains(' '));
        if command.is_empty() || is_shell_line {
            return error_at(
                fields.line("command"),
                "`command` takes a list: the program, and then each of its arguments",
            );
        }
        if command[0].contains(VAR_FILE) {
            return error_at(
                fields.line("command"),
                format!(
                    "the first item of `command` is the program, and cannot contain {}. Move that to a later item",
                    code(VAR_FILE)
                ),
            );
        }
        let leaves_repository = |glob: &String| glob.starts_with(['/', '~']) || path::join(".", glob).starts_with("..");
        if fields.texts("files")?.iter().any(leaves_repository) {
            return error_at(
                fields.line("files"),
                "`files` takes paths that are relative to the top of the repository, without a leading `/` or `..`",
            );
        }
        Ok(Self { command, files: fields.path_globs("files")? })
    }

    /// Whether the command holds `placeholder`.
    pub fn has_placeholder(&self, placeholder: &str) -> bool {
        self.command.iter().any(|argument| argument.contains(placeholder))
    }

    /// Whether `file` is the program itself, or holds its rules or settings. Such a file is part of the policy, so
    /// base's version of it is used on both sides.
    pub fn is_policy_file(&self, file: &str) -> bool {
        let is_program = self.command[0].contains('/') && path::join(".", &self.command[0]) == file;
        let is_conftest_settings =
            path::name(file).strip_prefix("conftest.").is_some_and(|format| CONFTEST_FORMATS.contains(&format));
        is_program
            || is_conftest_settings
            || SCANNER_SETTINGS_FILES.contains(&path::name(file))
            || self.lists_file(file)
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Whether `files` matches `file` or a directory above it.
    pub fn lists_file(&self, file: &str) -> bool {
        path::ancestors(file).any(|start| start != "." && self.files.is_match(start))
    }
}

/// Reads all `scanner` blocks of the config file.
pub fn read(file: &Block) -> ConfigResult<Vec<Scanner>> {
    let mut scanners: Vec<Scanner> = Vec::new();
    for block in file.blocks("scanner") {
        let (fields, name) = (ConfigBlock::of(block, &["command", "files", "severity"], &[])?, block.label());
        if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter)) {
            return error_at(block.line, "a scanner's name takes letters, digits and - _ .");
        }
        if scanners.iter().any(|scanner| scanner.name == name) {
            return error_at(block.line, format!("the scanner {} is configured twice", code(name)));
        }
        let severity = match fields.text("severity")? {
            Some(level) => look_up("severity", &level, &variants(), fields.line("severity"))?,
            None => Severity::Warn,
        };
        scanners.push(Scanner { name: name.to_owned(), program: ExternalProgram::read(&fields)?, severity });
    }
    Ok(scanners)
}
