//! Reads the config file. Nothing in it is guessed at: what is not understood is an error.

use std::time::Duration;

use anyhow::anyhow;
use regex::Regex;

use super::fields::{Fields, Mistake, Result, choose, mistake};
use super::policy::{Approvers, Effect, Match, Policy, Rule, Severity};
use crate::plan::{Action, Masking};
use crate::source::{Block, Contents, Root, Selection, path};
use crate::text::visible;

pub const FILE_NAME: &str = ".plangate.hcl";

const ROOT_SETTINGS: [&str; 4] = ["workspace", "var_files", "backend_config", "engine"];
/// GitHub's limit.
const LONGEST_LABEL: usize = 50;

#[derive(Debug, Default)]
pub struct Config {
    pub policy: Policy,
    pub masking: Masking,
    pub selection: Selection,
    pub timeout: Option<Duration>,
}

impl Config {
    /// `name` is what errors call the file.
    pub fn read(name: &str, contents: &Contents) -> anyhow::Result<Self> {
        let read = match &contents.syntax {
            Ok(file) => config(file),
            Err(error) => mistake(error.line, format!("invalid HCL: {}", error.message)),
        };
        read.map_err(|Mistake { line, message }| anyhow!("{}:{line}: {message}", visible(name)))
    }
}

fn config(file: &Block) -> Result<Config> {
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
    ];
    let top = Fields::of(file, &keys, &[("approval", 0), ("rule", 0), ("secrets", 0), ("root", 1)])?;
    let minutes = top.number("timeout_minutes")?;
    if minutes.is_some_and(|minutes| !(1..=10_000).contains(&minutes)) {
        return mistake(top.line("timeout_minutes"), "`timeout_minutes` must be from 1 to 10000");
    }
    Ok(Config {
        policy: policy(&top)?,
        masking: top
            .block("secrets", &["patterns", "attributes", "exempt", "hide_all"])?
            .map_or(Ok(Masking::default()), masking)?,
        selection: Selection {
            include: top.path_globs("include")?,
            exclude: top.path_globs("exclude")?,
            configured: roots(file)?,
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

fn policy(top: &Fields<'_>) -> Result<Policy> {
    let default = Policy::default();
    let default_label = label(top)?.unwrap_or(default.label);
    let rules: Vec<_> =
        Rule::ALL.iter().filter(|(rule, ..)| *rule != Rule::Policy).map(|(rule, id, _)| (*id, *rule)).collect();
    let levels =
        [("deny", Severity::Deny), ("block", Severity::Block), ("warn", Severity::Warn), ("off", Severity::Off)];
    let line = top.line("severity");
    let severity = |(id, level): &(String, String)| {
        Ok((choose("rule", id, &rules, line)?, choose("severity", level, &levels, line)?))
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
    })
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
    let fields = Fields::of(block, &["root", "address", "type", "action", "effect", "label", "reason"], &[])?;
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
    let actions = Action::ALL.map(|action| (action.name(), action));
    Ok(Match {
        roots: fields.name_globs("root")?,
        addresses: fields.name_globs("address")?,
        kinds: fields.name_globs("type")?,
        actions: fields
            .texts("action")?
            .iter()
            .map(|name| choose("action", name, &actions, fields.line("action")))
            .collect::<Result<_>>()?,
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

fn roots(file: &Block) -> Result<Vec<Root>> {
    let mut roots: Vec<Root> = Vec::new();
    for block in file.blocks("root") {
        let dir = path::join(".", block.label());
        let shared = settings(&Fields::of(block, &ROOT_SETTINGS, &[("environment", 1)])?, Root::plain(&dir))?;
        let mut found = Vec::new();
        for environment in block.blocks("environment") {
            let named = Root { name: format!("{dir}:{}", environment.label()), ..shared.clone() };
            found.push((environment.line, settings(&Fields::of(environment, &ROOT_SETTINGS, &[])?, named)?));
        }
        if found.is_empty() {
            found.push((block.line, shared));
        }
        for (line, root) in found {
            if roots.iter().any(|other| other.name == root.name) {
                return mistake(line, format!("{} is configured twice", crate::text::code(&root.name)));
            }
            roots.push(root);
        }
    }
    Ok(roots)
}

fn settings(fields: &Fields<'_>, inherited: Root) -> Result<Root> {
    let engines = ["terraform", "tofu", "terragrunt"].map(|name| (name, name.to_owned()));
    let engine =
        fields.text("engine")?.map(|name| choose("engine", &name, &engines, fields.line("engine"))).transpose()?;
    Ok(Root {
        workspace: fields.text("workspace")?.or(inherited.workspace),
        var_files: [inherited.var_files, fields.texts("var_files")?].concat(),
        backend_config: [inherited.backend_config, fields.texts("backend_config")?].concat(),
        engine: engine.or(inherited.engine),
        ..inherited
    })
}
