//! Reads version constraints, and the files that pin an engine's version.

use super::kinds::VERSION_FILES;
use super::path;
use super::tree::Tree;

/// An engine version that a version manager's file, such as `.terraform-version`, asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionPin {
    pub is_tofu: bool,
    pub version: String,
    pub file: String,
}

impl VersionPin {
    /// The pins that apply in `dir`, nearest first.
    pub fn applying_in(tree: &Tree, dir: &str) -> Vec<VersionPin> {
        let mut pins = Vec::new();
        for file in path::ancestors(dir).flat_map(|dir| VERSION_FILES.iter().map(move |name| path::join(dir, name))) {
            for line in tree.contents(&file).iter().flat_map(|contents| contents.text.lines()) {
                let mut words = line.split([' ', '\t', '=', '"', '\'']).filter(|word| !word.is_empty());
                let (is_tofu, version) = match (path::name(&file), words.next()) {
                    (_, Some(comment)) if comment.starts_with('#') => continue,
                    (".terraform-version", version) => (false, version),
                    (".opentofu-version", version) => (true, version),
                    (_, Some("terraform")) => (false, words.next()),
                    (_, Some("opentofu" | "tofu")) => (true, words.next()),
                    _ => continue,
                };
                pins.extend(version.map(|version| VersionPin {
                    is_tofu,
                    version: version.to_owned(),
                    file: file.clone(),
                }));
            }
        }
        pins
    }

    /// Whether `version` satisfies the pin. Any 1.9.x satisfies `1.9`, and anything satisfies a word such as `latest`.
    pub fn is_met_by(&self, version: &str) -> bool {
        numbers(&self.version).zip(numbers(version)).is_none_or(|(pinned, actual)| actual.starts_with(&pinned))
    }
}

/// The files that a version manager reads for `dir`: the version files, and the files that mise takes environment
/// variables from.
pub fn files_read(tree: &Tree, dir: &str) -> Vec<String> {
    let mut files = Vec::new();
    for above in path::ancestors(dir) {
        for file in VERSION_FILES.map(|name| path::join(above, name)) {
            let Some(contents) = tree.contents(&file) else { continue };
            let quoted = contents.text.lines().flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
            let named = quoted.map(|word| path::join(above, word.trim_start_matches("{{config_root}}/")));
            files.extend(named.filter(|file| path::name(file).contains("env") && tree.entry(file).is_some()));
            files.push(file);
        }
    }
    files
}

/// The numbers of a version, such as `[1, 9, 0]` for `v1.9.0-rc1`.
fn numbers(version: &str) -> Option<Vec<u64>> {
    let release = version.trim().trim_start_matches('v').split(['-', '+']).next()?;
    release.split('.').map(|number| number.parse().ok()).collect()
}

/// The operator and version of each comma-separated term of a constraint. Terms that cannot be read are skipped.
fn terms(constraint: &str) -> impl Iterator<Item = (&str, Vec<u64>)> {
    constraint.split(',').filter_map(|term| {
        let (operator, version) = term.split_at(term.find(|c: char| c.is_ascii_alphanumeric())?);
        Some((operator.trim(), numbers(version)?))
    })
}

/// Whether `version` meets a constraint in the engines' notation.
pub fn allows(constraint: &str, version: &str) -> bool {
    let Some(version) = numbers(version) else { return true };
    let padded = |numbers: &[u64]| [0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or(0));
    terms(constraint).all(|(operator, bound)| {
        let order = padded(&version).cmp(&padded(&bound));
        match operator {
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            "!=" => order.is_ne(),
            "~>" => order.is_ge() && version.starts_with(&bound[..bound.len() - 1]),
            _ => order.is_eq(),
        }
    })
}

/// The lowest major version that a constraint, or a plain version, allows.
pub fn lowest_major(constraint: &str) -> Option<u64> {
    terms(constraint).filter(|(operator, _)| !operator.starts_with(['<', '!'])).map(|(_, bound)| bound[0]).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pessimistic_constraint_lets_only_its_last_number_grow() {
        assert!(allows("~> 1.9", "1.15.5") && !allows("~> 1.9.0", "1.15.5") && !allows("~> 1.9", "2.0.0"));
        assert!(
            allows(">= 1.5, < 1.12", "1.11.5") && !allows(">= 1.5, < 1.12", "1.15.5") && allows("1.11.5", "1.11.5")
        );
    }
}
