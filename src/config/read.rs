//! Reads the config file. Nothing in it is guessed at: what is not understood is an error.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::anyhow;
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::fields::{Fields, Mistake, Result, choose, mistake, variants};
use super::masking::Masking;
use super::policy::{Approvers, Effect, Match, Policy};
use super::scanner::{self, Scanner};
use super::{cost, env};
use crate::names::RuleId;
use crate::source::{Block, Contents, Root, RootBlock, RootSettings, path};
use crate::text::{code, visible};

const ROOT_SETTINGS: [&str; 9] =
    ["workspace", "var_files", "backend_config", "engine", "reads", "prepare", "env", "env_from", "depends_on"];
/// GitHub's limit.
const LONGEST_LABEL: usize = 50;

#[derive(Default)]
pub struct Config {
    pub policy: Policy,
    pub masking: Masking,
    pub roots: RootSettings,
    pub timeout: Option<Duration>,
}

impl Config {
    /// `name` is what errors call the file. `rules` are those whose severity it may set.
    pub fn read(name: &str, contents: &Contents, rules: &[RuleId]) -> anyhow::Result<Self> {
        let read = match &contents.syntax {
            Ok(file) => config(file, rules),
            Err(error) => mistake(error.line, format!("invalid HCL: {}", error.message)),
        };
        read.map_err(|Mistake { line, message }| anyhow!("{}:{line}: {message}", visible(name)))
    }
}

fn config(file: &Block, rules: &[RuleId]) -> Result<Config> {
    let keys = [
        "label",
        "max_destroys",
        "gate_pre_existing",
        "result_labels",
        "severity",
        "data_types",
        "include",
        "exclude",
        "timeout_minutes",
        "downstream",
        "volatile",
    ];
    let top = Fields::of(
        file,
        &keys,
        &[("approval", 0), ("rule", 0), ("secrets", 0), ("root", 1), ("scanner", 1), ("cost", 0)],
    )?;
    let minutes = top.number("timeout_minutes")?;
    if minutes.is_some_and(|minutes| !(1..=10_000).contains(&minutes)) {
        return mistake(top.line("timeout_minutes"), "`timeout_minutes` must be from 1 to 10000");
    }
    Ok(Config {
        policy: policy(&top, rules)?,
        masking: top
            .block("secrets", &["patterns", "attributes", "exempt", "hide_all"])?
            .map_or(Ok(Masking::default()), masking)?,
        roots: RootSettings {
            include: top.path_globs("include")?,
            exclude: top.path_globs("exclude")?,
            blocks: root_blocks(file)?,
        },
        timeout: minutes.map(|minutes| Duration::from_secs(60 * minutes as u64)),
    })
}

fn label(fields: &Fields<'_>) -> Result<Option<String>> {
    match fields.text("label")? {
        Some(label) if label.chars().count() > LONGEST_LABEL => {
            mistake(fields.line("label"), format!("a label has at most {LONGEST_LABEL} characters"))
        }
        label => Ok(label),
    }
}

fn policy(top: &Fields<'_>, rules: &[RuleId]) -> Result<Policy> {
    let default = Policy::default();
    let default_label = label(top)?.unwrap_or(default.label);
    let scanners = scanner::read(top.0)?;
    let levels = variants();
    let line = top.line("severity");
    let severity = |(id, level): &(String, String)| {
        Ok((rule_called(id, rules, &scanners, line)?, choose("severity", level, &levels, line)?))
    };
    Ok(Policy {
        approvers: top
            .block("approval", &["users", "teams", "allow_author", "bare_label"])?
            .map_or(Ok(default.approvers), approvers)?,
        matches: top.0.blocks("rule").map(|block| rule(block, &default_label)).collect::<Result<_>>()?,
        label: default_label,
        severities: top.pairs("severity")?.iter().map(severity).collect::<Result<_>>()?,
        max_destroys: top.number("max_destroys")?,
        gate_pre_existing: top.flag("gate_pre_existing", default.gate_pre_existing)?,
        result_labels: top.flag("result_labels", default.result_labels)?,
        data_types: top.name_globs("data_types")?,
        downstream: top.flag("downstream", default.downstream)?,
        volatile: top.name_globs("volatile")?,
        scanners,
        cost: cost::read(top)?,
    })
}

/// Only a scanner knows its own rules, so any name after its own is taken.
fn rule_called(id: &str, rules: &[RuleId], scanners: &[Scanner], line: usize) -> Result<RuleId> {
    if let Some((name, rule)) = id.split_once('/') {
        let scanners: Vec<_> = scanners.iter().map(|scanner| (scanner.name.as_str(), scanner)).collect();
        return Ok(choose("scanner", name, &scanners, line)?.rule(rule));
    }
    let rules: Vec<_> = rules.iter().map(|rule| (rule.as_ref(), rule.clone())).collect();
    choose("rule", id, &rules, line)
}

fn approvers(fields: Fields<'_>) -> Result<Approvers> {
    let names =
        |key| Ok(fields.texts(key)?.iter().map(|name| name.trim_start_matches('@').to_owned()).collect::<Vec<_>>());
    let teams = names("teams")?;
    if teams.iter().any(|team| team.split('/').count() != 2) {
        return mistake(fields.line("teams"), "write each team as `org/team`");
    }
    Ok(Approvers {
        users: names("users")?,
        teams,
        allow_author: fields.flag("allow_author", true)?,
        bare_label: fields.flag("bare_label", false)?,
    })
}

fn rule(block: &Block, default_label: &str) -> Result<Match> {
    let fields =
        Fields::of(block, &["root", "address", "type", "action", "attribute", "effect", "label", "reason"], &[])?;
    if let Some(empty) =
        block.attributes.iter().find(|attribute| attribute.value == crate::source::Expr::List(Vec::new()))
    {
        return mistake(
            empty.line,
            format!("`{}` is empty: name something, or leave it out to match everything", empty.name),
        );
    }
    let Some(effect) = fields.text("effect")? else {
        return mistake(block.line, "a rule needs an `effect`: \"allow\", \"warn\", \"require\" or \"deny\"");
    };
    let named = label(&fields)?;
    let required = Effect::Require(named.clone().unwrap_or_else(|| default_label.to_owned()));
    let effects = [("allow", Effect::Allow), ("warn", Effect::Warn), ("require", required), ("deny", Effect::Deny)];
    let effect = choose("effect", &effect, &effects, fields.line("effect"))?;
    if named.is_some() && !matches!(effect, Effect::Require(_)) {
        return mistake(fields.line("label"), "`label` goes with `effect = \"require\"`");
    }
    let actions = variants();
    Ok(Match {
        roots: fields.root_globs("root")?,
        addresses: fields.name_globs("address")?,
        kinds: fields.name_globs("type")?,
        actions: fields
            .texts("action")?
            .iter()
            .map(|name| choose("action", name, &actions, fields.line("action")))
            .collect::<Result<_>>()?,
        attributes: fields.attributes("attribute")?,
        effect,
        reason: fields.text("reason")?,
    })
}

fn masking(fields: Fields<'_>) -> Result<Masking> {
    // The pattern is not quoted: it may be the secret itself.
    let compile = |(at, pattern): (usize, &String)| {
        Regex::new(pattern).or_else(|_| {
            mistake(fields.line("patterns"), format!("pattern {} is not a valid regular expression", at + 1))
        })
    };
    Ok(Masking {
        patterns: fields.texts("patterns")?.iter().enumerate().map(compile).collect::<Result<_>>()?,
        attributes: vec![fields.name_globs("attributes")?],
        exempt: fields.name_globs("exempt")?,
        hide_all: fields.flag("hide_all", false)?,
    })
}

fn root_blocks(file: &Block) -> Result<Vec<RootBlock>> {
    let mut blocks = Vec::new();
    let mut names = BTreeSet::new();
    for block in file.blocks("root") {
        let label = path::join(".", block.label());
        let mut claim = |name: String, line| {
            if names.insert(name.clone()) {
                Ok(())
            } else {
                mistake(line, format!("{} is configured twice", code(&name)))
            }
        };
        let shared = settings(&Fields::of(block, &ROOT_SETTINGS, &[("environment", 1)])?)?;
        let mut environments = Vec::new();
        for environment in block.blocks("environment") {
            environments
                .push((environment.label().to_owned(), settings(&Fields::of(environment, &ROOT_SETTINGS, &[])?)?));
            claim(format!("{label}:{}", environment.label()), environment.line)?;
        }
        if environments.is_empty() {
            claim(label.clone(), block.line)?;
        }
        blocks.push(RootBlock { pattern: pattern(&label), label, line: block.line, shared, environments });
    }
    Ok(blocks)
}

/// One that is not valid can still be a directory's name.
fn pattern(label: &str) -> Option<GlobMatcher> {
    if !label.contains(['*', '?', '[', '{']) {
        return None;
    }
    Some(GlobBuilder::new(label).literal_separator(true).backslash_escape(false).build().ok()?.compile_matcher())
}

fn settings(fields: &Fields<'_>) -> Result<Root> {
    let engines = ["terraform", "tofu", "terragrunt"].map(|name| (name, name.to_owned()));
    let engine =
        fields.text("engine")?.map(|name| choose("engine", &name, &engines, fields.line("engine"))).transpose()?;
    let reads = fields.texts("reads")?;
    if reads.iter().any(|glob| glob.starts_with(['/', '~'])) {
        return mistake(fields.line("reads"), "`reads` takes paths that are relative to the root");
    }
    Ok(Root {
        workspace: fields.text("workspace")?,
        var_files: fields.texts("var_files")?,
        backend_config: fields.texts("backend_config")?,
        engine,
        reads: fields.0.attribute("reads").map(|_| reads),
        prepare: fields.texts("prepare")?,
        env: env::read(fields)?,
        depends_on: fields.texts("depends_on")?,
        ..Root::default()
    })
}
