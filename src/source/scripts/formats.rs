//! Tells the formats of the team's scripts apart by their names.

use crate::source::path;
use crate::source::tree::TreeEntry;

pub fn is_shell_script(file: &str, entry: &TreeEntry) -> bool {
    let name = path::name(file);
    [".sh", ".bash", ".env", ".envrc"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with(".env.")
        || (entry.is_executable && !name.contains('.'))
}

pub fn is_makefile(file: &str) -> bool {
    ["Makefile", "makefile", "GNUmakefile"].contains(&path::name(file)) || file.ends_with(".mk")
}

pub fn is_pipeline(file: &str) -> bool {
    let Some(stem) = file.strip_suffix(".yml").or(file.strip_suffix(".yaml")) else { return false };
    let in_forge_dir =
        [".github/", ".gitea/", ".forgejo/", ".circleci/", ".buildkite/"].iter().any(|dir| file.starts_with(dir));
    let names = [
        ".gitlab-ci",
        "azure-pipelines",
        "bitbucket-pipelines",
        "buildspec",
        "Taskfile",
        "atlantis",
        "docker-compose",
        "compose",
    ];
    in_forge_dir || names.iter().any(|name| path::name(stem).starts_with(name))
}
