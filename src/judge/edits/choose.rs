//! Of the edits that can reach a change, those that its values bear out.

use super::flow::{Flow, Item, Node, Step};
use super::site::Site;
use crate::judge::cause::arguments;
use crate::plan::{Action, Change, DEFAULTS, Defaults, Value};
use crate::source::Expr;

/// `pending` is what base would do to the same object.
pub fn behind<'a>(flow: &Flow<'a>, root: usize, change: &'a Change, pending: Option<&Change>) -> Vec<Site<'a>> {
    let parts = change.address.parts();
    let Some((resource, modules)) = parts.split_last().filter(|_| change.deposed.is_none()) else { return Vec::new() };
    let calls = modules.iter().filter_map(|part| part.module_name()).collect();
    let labels: Vec<&str> = resource.name.split('.').collect();
    let presence = Node { root, calls, item: Item::Presence { kind: "resource", labels: labels.clone() } };
    let keys =
        Vec::from_iter(parts.iter().map(|part| part.key.trim_matches(['[', ']', '"'])).filter(|key| !key.is_empty()));
    let argument = |name| presence.beside(Item::Argument { kind: "resource", labels: labels.clone(), name });

    let mut sites = Vec::new();
    match (change.action, change.reason.as_deref()) {
        (Action::Create | Action::Delete | Action::Forget, _)
            if pending.is_none_or(|pending| pending.action != change.action) =>
        {
            sites = flow.sites_behind(presence.clone()).to_vec();
            narrow(&mut sites, |site| names_key(site, &keys));
            narrow(&mut sites, |site| !only_rewords(site));
        }
        (Action::Replace, Some("replace_by_triggers")) => sites = flow.sites_behind(argument("lifecycle")).to_vec(),
        (Action::Replace, Some("replace_because_tainted" | "replace_by_request")) => return sites,
        (Action::Replace | Action::Update, _) => {
            let is_pending =
                |name: &&str| pending.is_some_and(|pending| pending.after.get(name) == change.after.get(name));
            for name in arguments(change).into_iter().filter(|name| !is_pending(name)) {
                let mut found = flow.sites_behind(argument(name)).to_vec();
                if let Some(Defaults { own, setting, .. }) = DEFAULTS.into_iter().find(|defaults| defaults.all == name)
                {
                    let defaults = Item::Argument { kind: "provider", labels: vec![&change.provider], name: setting };
                    found.extend_from_slice(&flow.sites_behind(Node { root, calls: Vec::new(), item: defaults }));
                    found.extend_from_slice(&flow.sites_behind(argument(own)));
                }
                narrow(&mut found, |site| shows_in(site, change.before.get(name), change.after.get(name)));
                narrow(&mut found, |site| names_key(site, &keys));
                sites.append(&mut found);
            }
        }
        _ => return sites,
    }
    if sites.is_empty() {
        let mut step = Step::default();
        flow.upgrade(&presence, &mut step);
        sites = step.sites;
        step.next.into_iter().for_each(|node| sites.extend_from_slice(&flow.sites_behind(node)));
    }
    sites
}

/// Keeps those that pass, unless none does.
fn narrow(sites: &mut Vec<Site<'_>>, test: impl Fn(&Site<'_>) -> bool) {
    if sites.len() > 1 && sites.iter().any(&test) {
        sites.retain(test);
    }
}

fn literals<'a>(site: &Site<'a>) -> [Vec<&'a str>; 2] {
    if let Site::Text { lines, .. } = site {
        let words = |line: &'a str| {
            line.split(|c: char| c.is_whitespace() || "\"':=,[]{}".contains(c)).filter(|word| !word.is_empty())
        };
        return [lines.base, lines.head].map(|line| words(line).collect());
    }
    let sides = site.difference().map(|difference| [&difference.sides.base, &difference.sides.head]);
    sides
        .unwrap_or([&None, &None])
        .map(|part| part.as_ref().and_then(|part| part.expr()).map(Expr::literals).unwrap_or_default())
}

fn names_key(site: &Site<'_>, keys: &[&str]) -> bool {
    let names = site.difference().into_iter().flat_map(|difference| difference.names.iter().copied());
    names.chain(literals(site).concat()).any(|name| keys.contains(&name) && name.parse::<usize>().is_err())
}

/// One text for another, which seldom changes how many objects there are.
fn only_rewords(site: &Site<'_>) -> bool {
    let Some(difference) = site.difference() else { return false };
    [&difference.sides.base, &difference.sides.head]
        .iter()
        .all(|part| matches!(part.as_ref().and_then(|part| part.expr()), Some(Expr::Text(_))))
}

/// Its new text comes into the value, or its old one leaves.
fn shows_in(site: &Site<'_>, before: &Value, after: &Value) -> bool {
    let has = |value: &Value, literal: &str| {
        value.any(&|part| match part {
            Value::Text(text) => text.contains(literal),
            other => other.as_str() == Some(literal),
        })
    };
    let [old, new] = literals(site);
    new.iter().any(|literal| has(after, literal) && !has(before, literal))
        || old.iter().any(|literal| has(before, literal) && !has(after, literal))
}
