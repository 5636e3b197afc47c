//! Works with paths inside a repository. They are relative to the top of the repository, which is `.`, and have `/`
//! between names.

use relative_path::RelativePath;

/// Resolves `relative` from `dir`. The result starts with `..` if it leaves the repository.
pub fn join(dir: &str, relative: &str) -> String {
    let joined = RelativePath::new(dir).join_normalized(relative).into_string();
    if joined.is_empty() { ".".to_owned() } else { joined }
}

/// The directory that holds `path`.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(parent, _)| parent)
}

/// The last component of `path`.
pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `dir`, then each directory above it, up to `.`.
pub fn ancestors(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (*dir != ".").then(|| parent(dir)))
}

/// Whether `path` is `dir` or lies under it.
pub fn is_within(path: &str, dir: &str) -> bool {
    dir == "." || path.strip_prefix(dir).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The relative path that leads from `dir` to `path`.
pub fn relative(dir: &str, path: &str) -> String {
    join(".", RelativePath::new(dir).relative(path).as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joined_path_has_no_detours() {
        let cases = [("a/b", "../c//./d/"), (".", "."), ("a", ".."), ("a", "../../../b"), ("a", "/b")];
        assert_eq!(cases.map(|(dir, relative)| join(dir, relative)), ["a/c/d", ".", ".", "../../b", "a/b"]);
    }

    #[test]
    fn a_relative_path_leads_from_the_directory_to_the_file() {
        let cases = [("a/b", "a/c/d"), ("a", "a"), (".", "a/b"), ("a/b", "."), ("a", "ab"), ("a", "../b")];
        assert_eq!(cases.map(|(dir, path)| relative(dir, path)), ["../c/d", ".", "a/b", "../..", "../ab", "../../b"]);
    }
}
