//! The `root` block that would have a root's files planned. It is a guess for a person to check, and never acted on.

use std::collections::BTreeSet;

use super::environments::Environments;
use super::path;
use super::root::DEFAULT_WORKSPACE;
use crate::text::quoted;

pub struct Proposal {
    dir: String,
    shared: Settings,
    environments: Vec<(String, Settings)>,
}

#[derive(Default)]
struct Settings {
    workspace: Option<String>,
    backend_config: Vec<String>,
    var_files: Vec<String>,
}

impl Proposal {
    /// For a root whose workspaces are not known. `more` are files outside it that are taken for its own.
    pub fn by_files(dir: &str, files: &Environments<'_>, more: &[&str], has_workspaces: bool) -> Self {
        let candidates = [&files.own, &files.backends, &files.outside_backends, &files.outside_files(), more].concat();
        let names: BTreeSet<String> = candidates.iter().filter_map(|file| files.name_of(file)).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut proposal = Self::for_states(dir, files, &names, more);
        if !has_workspaces && let [(_, only)] = &mut proposal.environments[..] {
            proposal.shared.var_files.append(&mut only.var_files);
            proposal.shared.backend_config.append(&mut only.backend_config);
            proposal.environments.clear();
        }
        // Once it has the files that they share, a review finds such workspaces by itself.
        let is_found = |settings: &Settings| {
            settings.backend_config.is_empty() && matches!(&settings.var_files[..], [only] if !only.starts_with("../"))
        };
        let shares_files = !proposal.shared.var_files.is_empty() || !proposal.shared.backend_config.is_empty();
        if shares_files && proposal.environments.iter().all(|(_, settings)| is_found(settings)) {
            proposal.environments.clear();
        }
        proposal
    }

    /// An environment for each of `names`: a workspace, unless a backend file bears that name.
    pub fn for_states(dir: &str, files: &Environments<'_>, names: &[&str], more: &[&str]) -> Self {
        let spell = |files: Vec<&str>| files.into_iter().map(|file| path::relative(dir, file)).collect::<Vec<_>>();
        let (more_backends, more_values): (Vec<&str>, Vec<&str>) = more.iter().partition(|file| files.is_backend(file));
        let backends: BTreeSet<&str> =
            files.backends.iter().chain(&files.outside_backends).copied().chain(more_backends).collect();
        let values: BTreeSet<&str> =
            files.own.iter().copied().chain(files.outside_files()).chain(more_values).collect();
        let is_for_all =
            |file: &&str| files.name_of(file).is_none() && !names.iter().any(|name| files.bears(file, name));
        let shared = Settings {
            workspace: None,
            backend_config: spell(backends.iter().copied().filter(is_for_all).collect()),
            var_files: spell(values.iter().copied().filter(is_for_all).collect()),
        };
        let mut environments = Vec::new();
        for name in names {
            let mut own: Vec<&str> = values.iter().copied().filter(|file| files.bears(file, name)).collect();
            own.extend(files.outside_files_of(name).into_iter().filter(|file| !values.contains(file)));
            if own.is_empty() {
                own.extend(values.iter().copied().filter(|file| {
                    files.name_of(file).is_some_and(|other| !names.contains(&other.as_str()) && are_alike(name, &other))
                }));
            }
            own.sort_by_key(|file| !files.is_shared(file));
            let backend_config = spell(backends.iter().copied().filter(|file| files.bears(file, name)).collect());
            let workspace = backend_config.is_empty().then(|| (*name).to_owned());
            environments.push(((*name).to_owned(), Settings { workspace, backend_config, var_files: spell(own) }));
        }
        Self { dir: dir.to_owned(), shared, environments }
    }

    /// For a root with only its default workspace, and one of `candidates` to load.
    pub fn for_default(dir: &str, files: &Environments<'_>, candidates: &[&str]) -> Self {
        let mut chosen: Vec<&str> = candidates.iter().copied().filter(|file| files.is_shared(file)).collect();
        chosen.extend(candidates.iter().find(|file| !files.is_shared(file)));
        let var_files = chosen.into_iter().map(|file| path::relative(dir, file)).collect();
        let shared = Settings { workspace: Some(DEFAULT_WORKSPACE.into()), var_files, ..Settings::default() };
        Self { dir: dir.to_owned(), shared, environments: Vec::new() }
    }

    pub fn workspaces(&self) -> impl Iterator<Item = &str> {
        self.environments.iter().filter_map(|(_, settings)| settings.workspace.as_deref())
    }

    pub fn names(&self, file: &str) -> bool {
        let settings = [&self.shared].into_iter().chain(self.environments.iter().map(|(_, settings)| settings));
        let mut named = settings.flat_map(|settings| settings.var_files.iter().chain(&settings.backend_config));
        named.any(|named| path::join(&self.dir, named) == file)
    }

    pub fn text(&self) -> String {
        let mut lines = vec![format!("root {} {{", literal(&self.dir))];
        lines.extend(self.shared.lines("  "));
        for (name, settings) in &self.environments {
            lines.push(format!("  environment {} {{", literal(name)));
            lines.extend(settings.lines("    "));
            if settings.var_files.is_empty() {
                lines.push("    # Name its variable files here, if it has any: var_files = [\"…\"]".into());
            }
            lines.push("  }".into());
        }
        lines.join("\n") + "\n}"
    }
}

impl Settings {
    fn lines(&self, indent: &str) -> Vec<String> {
        let lists = [("backend_config", &self.backend_config), ("var_files", &self.var_files)];
        let lists = lists.into_iter().filter(|(_, files)| !files.is_empty()).map(|(key, files)| setting(key, files));
        let workspace = self.workspace.iter().map(|name| format!("workspace = {}", literal(name)));
        workspace.chain(lists).map(|line| format!("{indent}{line}")).collect()
    }
}

/// `key = ["a", "b"]`.
pub fn setting(key: &str, files: &[String]) -> String {
    format!("{key} = [{}]", files.iter().map(|file| literal(file)).collect::<Vec<_>>().join(", "))
}

fn literal(text: &str) -> String {
    quoted(text).replace("${", "$${").replace("%{", "%%{")
}

/// `prod` and `production`, or `app-prod` and `prod`.
fn are_alike(one: &str, other: &str) -> bool {
    let has =
        |long: &str, short: &str| long.starts_with(short) || long.split(['-', '_', '.']).any(|word| word == short);
    has(one, other) || has(other, one)
}
