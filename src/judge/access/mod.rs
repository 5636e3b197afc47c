//! Whom an object lets in, by its values.

mod opening;
mod policies;
mod ports;
mod tables;

pub use self::opening::{Opening, Openings};
pub use self::policies::account;
pub use self::tables::ACCESS;
use self::tables::texts;
use crate::plan::Value;
use crate::text::code;

pub fn openings(kind: &str, object: &Value) -> Openings {
    let ports = ports::open_ports(kind, object).into_iter();
    let mut found: Openings = ports.map(Opening::Ports).collect();
    for (name, value) in object.entries() {
        add_public(name, name, value, &mut found);
        let inline = value.items().iter().map(|block| block.get("policy"));
        for policy in std::iter::once(value).chain(inline).filter(|value| matches!(value, Value::Json(_))) {
            policies::add_openings(policy, &mut found);
            for binding in policy.get("bindings").items() {
                add_public(name, "members", binding.get("members"), &mut found);
                add_grants(binding, &mut found);
            }
        }
    }
    // Elsewhere `role` is a name that its owner chose.
    if ["iam", "role_", "policy", "_role"].iter().any(|part| kind.contains(part)) {
        add_grants(object, &mut found);
    }
    if kind == "aws_lambda_permission" {
        found.extend(texts(object.get("principal")).filter_map(account).map(|id| Opening::TrustsAccount(id.into())));
    }
    found
}

/// `value` is the member `name` of `attribute`, or that itself.
fn add_public(attribute: &str, name: &str, value: &Value, found: &mut Openings) {
    let public = match name {
        "acl" | "predefined_acl" => texts(value).find(|acl| acl.starts_with("public")),
        "member" | "members" | "entity" => texts(value).find(|who| ACCESS.has("public-member", who)),
        "container_access_type" => texts(value).find(|level| matches!(*level, "blob" | "container")),
        "publicly_accessible" if value.is_true() => Some("true"),
        _ => None,
    };
    found.extend(
        public.map(|setting| Opening::Said(format!("It is made public: `{attribute}` has {}.", code(setting)))),
    );
}

fn add_grants(grant: &Value, found: &mut Openings) {
    let mut roles = Vec::new();
    for attribute in ACCESS.get("granting") {
        let value = grant.get(attribute);
        let named = texts(value).chain(value.items().iter().filter_map(|block| block.get("name").as_str()));
        roles.extend(named.filter(|role| *attribute != "role" || role.starts_with("roles/")).filter_map(powerful));
    }
    let subjects = grant.get("subject").items().iter().filter_map(|subject| subject.get("name").as_str());
    let members = ["member", "members", "principal_id", "roles", "users", "groups"]
        .iter()
        .flat_map(|name| texts(grant.get(name)));
    let members = Vec::from_iter(members.chain(subjects).map(|member| format!(" to {}", code(member))));
    // Azure's has both a name and an id.
    for role in roles.iter().take(if grant.get("role_definition_name").is_blank() { usize::MAX } else { 1 }) {
        for to in members.iter().map(String::as_str).chain(members.is_empty().then_some("")) {
            found.insert(Opening::Said(format!("It grants {}{to}, which allows nearly everything.", code(role))));
        }
    }
}

fn powerful(role: &str) -> Option<String> {
    let mut known = ACCESS.get("powerful").iter().map(|name| name.replace('_', " "));
    known.find(|name| {
        role.eq_ignore_ascii_case(name) || role.strip_suffix(name.as_str()).is_some_and(|start| start.ends_with('/'))
    })
}
