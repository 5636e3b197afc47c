//! Recognises a module that is called by this repository's own git address, on the branch that is merged into. Such a
//! call gets the pull request's code as soon as it is merged, just as a local path does.

use std::collections::BTreeSet;

use super::path;

/// The hosts whose addresses the engines take for git's without a `git::` before them.
const SHORTHAND_HOSTS: [&str; 2] = ["github.com/", "bitbucket.org/"];

/// The addresses of the repository under review, and the branch that the change goes into.
#[derive(Clone, Default)]
pub struct OwnRepository {
    /// The addresses, without the differences between https and ssh.
    addresses: BTreeSet<String>,
    /// The target branch. If base was given as a commit, these are the usual names of a default branch.
    pub branches: Vec<String>,
}

/// A module's `source` that names a git repository.
pub struct GitSource<'a> {
    /// The repository's address, as it is written.
    pub url: &'a str,
    /// The module's directory in that repository.
    pub dir: &'a str,
    /// The branch, tag or commit after `ref=`.
    pub reference: Option<&'a str>,
}

impl OwnRepository {
    /// `base_name` is the name by which base was given, such as `origin/main`.
    pub fn new(urls: &[String], base_name: &str) -> Self {
        let name = ["refs/heads/", "refs/remotes/", "origin/", "upstream/"]
            .iter()
            .fold(base_name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
        let is_id = name.len() >= 7 && name.chars().all(|letter| letter.is_ascii_hexdigit());
        let is_commit = is_id || name.starts_with("HEAD") || name.contains(['^', '~', '@']);
        let branches = if is_commit { vec!["main".into(), "master".into()] } else { vec![name.to_owned()] };
        Self { addresses: urls.iter().map(|url| comparable(url)).collect(), branches }
    }

    /// `source` in its parts, if it names this repository at any branch or tag.
    pub fn parse<'s>(&self, source: &'s str) -> Option<GitSource<'s>> {
        GitSource::parse(source).filter(|source| self.addresses.contains(&comparable(source.url)))
    }

    /// The directory that `source` calls, if it names this repository and moves with the target branch.
    pub fn dir_on_target_branch(&self, source: &str) -> Option<String> {
        let GitSource { dir, reference, .. } = self.parse(source)?;
        let moves = |name: &str| name == "HEAD" || self.branches.iter().any(|branch| branch == name);
        reference.is_none_or(|name| moves(name.trim_start_matches("refs/heads/"))).then(|| path::join(".", dir))
    }
}

impl<'a> GitSource<'a> {
    pub fn parse(source: &'a str) -> Option<Self> {
        let is_shorthand = SHORTHAND_HOSTS.iter().any(|host| source.starts_with(host));
        let rest = source.strip_prefix("git::").or((is_shorthand || source.starts_with("git@")).then_some(source))?;
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let host_starts = address.find("://").map_or(0, |at| at + "://".len());
        let url_ends = match address[host_starts..].find("//") {
            Some(at) => Some(host_starts + at),
            None if is_shorthand => address.match_indices('/').nth(2).map(|(at, _)| at),
            None => None,
        };
        let (url, dir) = address.split_at(url_ends.unwrap_or(address.len()));
        Some(Self { url, dir, reference: query.split('&').find_map(|pair| pair.strip_prefix("ref=")) })
    }

    /// Whether the text of a file may have such a source. This is quicker than parsing each one.
    pub fn may_be_in(text: &str) -> bool {
        ["git::", "git@"].iter().chain(&SHORTHAND_HOSTS).any(|start| text.contains(start))
    }

    /// Every address that the engine may hand to git for this source.
    pub fn urls_for_git(&self) -> Vec<String> {
        let bare = self.url.trim_end_matches('/').trim_end_matches(".git");
        let expanded = match bare.split_once(':') {
            _ if bare.contains("://") => bare.to_owned(),
            Some((login, repository)) => format!("ssh://{login}/{repository}"),
            None if bare.starts_with('/') => format!("file://{bare}"),
            None => format!("https://{bare}"),
        };
        let urls = [bare, &expanded].into_iter().flat_map(|url| [url.to_owned(), format!("{url}.git")]);
        BTreeSet::from_iter(urls).into_iter().collect()
    }
}

/// The host and path of a repository's address, without the scheme, the login, the port and `.git`.
fn comparable(url: &str) -> String {
    let (has_scheme, rest) = url.split_once("://").map_or((false, url), |(_, rest)| (true, rest));
    let (host, repository) =
        rest.split_once(|letter| letter == '/' || (letter == ':' && !has_scheme)).unwrap_or((rest, ""));
    let host = host.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    format!("{host}/{}", repository.trim_matches('/').trim_end_matches(".git").trim_end_matches('/')).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_own_address_leads_to_the_directory() {
        let own = OwnRepository::new(&["https://x-access-token:abc@github.com/Acme/infra".into()], "origin/main");
        let moving = [
            "git::https://github.com/acme/infra.git//modules/db?ref=main",
            "git::ssh://git@github.com:22/acme/infra//modules/db?depth=1&ref=main",
            "git@github.com:acme/infra.git//modules/db",
            "github.com/acme/infra/modules/db?ref=main",
        ];
        for source in moving {
            assert_eq!(own.dir_on_target_branch(source).as_deref(), Some("modules/db"), "{source}");
        }
        let others = [
            "git::https://github.com/acme/infra.git//modules/db?ref=v1",
            "git::https://github.com/acme/infra-modules.git//modules/db?ref=main",
            "acme/infra/aws//modules/db",
        ];
        for source in others {
            assert_eq!(own.dir_on_target_branch(source), None, "{source}");
        }
    }
}
