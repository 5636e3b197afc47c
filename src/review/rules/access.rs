//! `access-widened`: the change lets in someone who was kept out.

use std::collections::BTreeSet;

use crate::config::Rule;
use crate::plan::{Change, Value};
use crate::review::subject::{Observation, Seen};
use crate::text::code;

const WORLD: [&str; 5] = ["0.0.0.0/0", "::/0", "*", "Internet", "Any"];
const PUBLIC_ACCESS_BLOCKS: [&str; 4] =
    ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"];

/// Each is a sentence.
type Openings = BTreeSet<String>;

pub fn widened(seen: Seen<'_>, pending: Option<&Change>) -> Vec<Observation> {
    let Change { kind, before, after, .. } = seen.change;
    let mut new = openings(kind, after);
    if kind.ends_with("public_access_block") {
        let lifted =
            |flag: &&&str| before.get(flag).is_true() && matches!(after.get(flag), Value::Null | Value::Bool(false));
        new.extend(
            PUBLIC_ACCESS_BLOCKS
                .iter()
                .find(lifted)
                .map(|flag| format!("The bucket can be made public: `{flag}` is lifted.")),
        );
    }
    if !new.is_empty() {
        new = &(&new - &openings(kind, before))
            - &pending.map(|pending| openings(kind, &pending.after)).unwrap_or_default();
    }
    new.into_iter().map(|opening| seen.observe(Rule::AccessWidened, &opening, &opening)).collect()
}

/// One string, or a list of them.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    std::iter::once(value).chain(value.items()).filter_map(Value::as_str)
}

fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word))
}

fn openings(kind: &str, object: &Value) -> Openings {
    let mut found = Openings::new();
    let mut open =
        |ports: Vec<String>| found.extend(ports.into_iter().map(|ports| format!("{ports} opened to the world.")));
    match kind {
        "aws_security_group" | "aws_default_security_group" => {
            object.get("ingress").items().iter().for_each(|rule| open(aws_ports(rule)))
        }
        "aws_security_group_rule" if is(object.get("type"), "ingress") => open(aws_ports(object)),
        "aws_vpc_security_group_ingress_rule" => open(aws_ports(object)),
        "google_compute_firewall" => open(google_ports(object)),
        "azurerm_network_security_rule" => open(azure_ports(object)),
        "azurerm_network_security_group" => {
            object.get("security_rule").items().iter().for_each(|rule| open(azure_ports(rule)))
        }
        _ => {}
    }
    for (name, value) in object.entries() {
        let public = match name.as_str() {
            "acl" | "predefined_acl" => texts(value).find(|acl| acl.starts_with("public")),
            "member" | "members" | "entity" => {
                texts(value).find(|who| matches!(*who, "allUsers" | "allAuthenticatedUsers"))
            }
            "container_access_type" => texts(value).find(|level| matches!(*level, "blob" | "container")),
            "publicly_accessible" if value.is_true() => Some("true"),
            _ => None,
        };
        found.extend(public.map(|setting| format!("It is made public: `{name}` has {}.", code(setting))));
        let inline = value.items().iter().map(|block| block.get("policy"));
        std::iter::once(value)
            .chain(inline)
            .filter(|value| matches!(value, Value::Json(_)))
            .for_each(|policy| wildcards(policy, &mut found));
    }
    found
}

fn from_world(rule: &Value, sources: &[&str]) -> bool {
    sources.iter().flat_map(|name| texts(rule.get(name))).any(|source| WORLD.contains(&source))
}

fn ports(range: &str) -> String {
    match range {
        "*" | "0-65535" => "All ports".into(),
        _ if range.bytes().all(|byte| byte.is_ascii_digit()) => format!("Port {range}"),
        _ => format!("Ports {}", code(range)),
    }
}

fn aws_ports(rule: &Value) -> Vec<String> {
    let protocol = rule.get("protocol").as_str().or(rule.get("ip_protocol").as_str()).unwrap_or_default();
    match (rule.get("from_port").as_str(), rule.get("to_port").as_str()) {
        _ if !from_world(rule, &["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"])
            || protocol.starts_with("icmp") =>
        {
            Vec::new()
        }
        (Some(from), Some(to)) if !matches!(protocol, "-1" | "all") => {
            vec![ports(&if from == to { from.to_owned() } else { format!("{from}-{to}") })]
        }
        _ => vec![ports("*")],
    }
}

fn google_ports(firewall: &Value) -> Vec<String> {
    let live = from_world(firewall, &["source_ranges"])
        && !is(firewall.get("direction"), "egress")
        && !firewall.get("disabled").is_true();
    let allowed = firewall.get("allow").items().iter().filter(|allow| live && !is(allow.get("protocol"), "icmp"));
    allowed
        .flat_map(|allow| texts(allow.get("ports")).chain(allow.get("ports").is_blank().then_some("*")))
        .map(ports)
        .collect()
}

fn azure_ports(rule: &Value) -> Vec<String> {
    let live = is(rule.get("direction"), "inbound")
        && is(rule.get("access"), "allow")
        && from_world(rule, &["source_address_prefix", "source_address_prefixes"]);
    let ranges = texts(rule.get("destination_port_range")).chain(texts(rule.get("destination_port_ranges")));
    ranges.filter(|range| live && !range.is_empty()).map(ports).collect()
}

fn wildcards(policy: &Value, found: &mut Openings) {
    let statements = policy.get("Statement");
    for statement in
        std::iter::once(statements).chain(statements.items()).filter(|statement| is(statement.get("Effect"), "allow"))
    {
        found.extend(
            texts(statement.get("Action"))
                .filter(|action| action.contains('*'))
                .map(|action| format!("Its policy allows the wildcard action {}.", code(action))),
        );
        found.extend(
            (*statement.get("NotAction") != Value::Null)
                .then(|| "Its policy allows every action but those in `NotAction`.".to_owned()),
        );
        let principal = statement.get("Principal");
        if texts(principal).chain(principal.entries().iter().flat_map(|(_, who)| texts(who))).any(|who| who == "*") {
            let limit = if statement.get("Condition").is_blank() { "" } else { ", under a condition" };
            found.insert(format!("Its policy allows any principal (`*`){limit}."));
        }
    }
}
