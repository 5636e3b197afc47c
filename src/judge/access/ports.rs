//! The ports that a firewall's rules open to the world.

use super::opening::ALL_PORTS;
use super::tables::{ACCESS, is, texts};
use crate::plan::Value;
use crate::text::code;

/// Each is the start of a sentence.
pub fn open_ports(kind: &str, object: &Value) -> Vec<String> {
    match kind {
        "aws_security_group" | "aws_default_security_group" => {
            object.get("ingress").items().iter().flat_map(aws_ports).collect()
        }
        "aws_security_group_rule" if is(object.get("type"), "ingress") => aws_ports(object),
        "aws_vpc_security_group_ingress_rule" => aws_ports(object),
        "google_compute_firewall" => google_ports(object),
        "azurerm_network_security_rule" => azure_ports(object),
        "azurerm_network_security_group" => object.get("security_rule").items().iter().flat_map(azure_ports).collect(),
        _ => Vec::new(),
    }
}

fn from_world(rule: &Value, sources: &[&str]) -> bool {
    sources.iter().flat_map(|name| texts(rule.get(name))).any(|source| ACCESS.has("world", source))
}

fn ports(range: &str) -> String {
    match range {
        "*" | "0-65535" => ALL_PORTS.into(),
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
    if !live {
        return Vec::new();
    }
    let allowed = firewall.get("allow").items().iter().filter(|allow| !is(allow.get("protocol"), "icmp"));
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
