//! The arguments through which a provider or a remote module reads files.

use std::sync::LazyLock;

/// Each row's words: the block's kind and type, and its arguments.
static READERS: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let rows = include_str!("../../../data/reads-files.txt").lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| row.split_whitespace().collect()).collect()
});

const PATH_WORDS: [&str; 16] = [
    "chart",
    "context",
    "dir",
    "directory",
    "dirs",
    "dockerfile",
    "file",
    "filename",
    "filepath",
    "files",
    "folder",
    "path",
    "paths",
    "script",
    "source",
    "template",
];

/// The arguments of a type whose provider is known to open what they name.
pub fn opened_by(kind: &str, name: &str) -> &'static [&'static str] {
    READERS.iter().find(|row| row.starts_with(&[kind, name])).map_or(&[], |row| &row[2..])
}

pub fn runs_a_program(kind: &str, name: &str) -> bool {
    opened_by(kind, name) == ["*"]
}

/// By its name alone, so a plain `path` may as well be one in a URL or a secret store.
pub fn may_be_path(argument: &str) -> bool {
    argument.rsplit('_').next().is_some_and(|word| PATH_WORDS.contains(&word))
}

/// Of a remote module, whose use of it cannot be seen.
pub fn is_surely_path(argument: &str) -> bool {
    ["_dir", "_directory", "_file", "_files", "filename", "file_path", "source_path", "template_path"]
        .iter()
        .any(|end| argument.ends_with(end))
}
