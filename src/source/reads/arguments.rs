//! Recognises the arguments through which a provider or a remote module reads files, such as `filename` in `data
//! "local_file"`.

use std::sync::LazyLock;

/// The rows of `data/reads-files.txt`, split into words: a block's kind, its type, and then its arguments.
static FILE_READING_BLOCKS: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let rows = include_str!("../../../data/reads-files.txt").lines().filter(|line| !line.starts_with('#'));
    rows.map(|row| row.split_whitespace().collect()).collect()
});

/// An argument whose name ends in one of these words may hold a path.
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

/// The arguments that name a file which the provider is known to open. `kind` is a word such as `data`, and `name` is a
/// type such as `local_file`.
pub fn opened_arguments(kind: &str, name: &str) -> &'static [&'static str] {
    FILE_READING_BLOCKS.iter().find(|row| row.starts_with(&[kind, name])).map_or(&[], |row| &row[2..])
}

/// Whether such a block runs a program that can open any file, as `data "external"` does.
pub fn runs_a_program(kind: &str, name: &str) -> bool {
    opened_arguments(kind, name) == ["*"]
}

/// Whether an argument's name suggests a path. This is only a hint: a `path` may as well be part of a URL, or lie in a
/// secret store.
pub fn may_be_path(argument: &str) -> bool {
    argument.rsplit('_').next().is_some_and(|word| PATH_WORDS.contains(&word))
}

/// Whether an argument's name clearly says that it names a file or directory. This is asked about the arguments of a
/// remote module, because plangate cannot see how the module uses them.
pub fn is_surely_path(argument: &str) -> bool {
    ["_dir", "_directory", "_file", "_files", "filename", "file_path", "source_path", "template_path"]
        .iter()
        .any(|end| argument.ends_with(end))
}
