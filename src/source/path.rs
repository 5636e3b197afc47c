//! Works with paths inside a repository. They are relative to the top of the repository, which is `.`, and have `/`
//! between names.

/// Resolves `relative` from `dir`. The result starts with `..` if it leaves the repository.
pub fn join(dir: &str, relative: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for name in dir.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            name => names.push(name),
        }
    }
    if names.is_empty() { ".".to_owned() } else { names.join("/") }
}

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
    let common = ancestors(dir).find(|above| is_within(path, above)).unwrap_or(".");
    let up = "../".repeat(ancestors(dir).take_while(|above| *above != common).count());
    join(&up, if common == "." { path } else { &path[common.len()..] })
}
