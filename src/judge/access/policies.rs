//! What a policy document of AWS allows.

use super::opening::{Opening, Openings};
use super::tables::{ACCESS, is, texts};
use crate::plan::Value;

pub fn add_openings(policy: &Value, found: &mut Openings) {
    let statements = policy.get("Statement");
    for statement in
        std::iter::once(statements).chain(statements.items()).filter(|statement| is(statement.get("Effect"), "allow"))
    {
        let (actions, principal) = (|| texts(statement.get("Action")), statement.get("Principal"));
        found.extend(
            actions().filter(|action| action.contains('*')).map(|action| Opening::WildcardAction(action.into())),
        );
        if *statement.get("NotAction") != Value::Null {
            found.insert(Opening::Said("Its policy allows every action but those in `NotAction`.".into()));
        }
        // In a resource's own policy, `*` is that resource.
        let is_anywhere = texts(statement.get("Resource")).any(|resource| resource == "*")
            || !statement.get("NotResource").is_blank();
        if is_anywhere && *principal == Value::Null {
            found
                .extend(actions().filter(|action| writes(action)).map(|action| Opening::WritesAnywhere(action.into())));
        }
        if texts(principal).chain(principal.entries().iter().flat_map(|(_, who)| texts(who))).any(|who| who == "*") {
            found.insert(Opening::AnyPrincipal { has_condition: !statement.get("Condition").is_blank() });
        }
        found.extend(
            texts(principal.get("AWS")).filter_map(account).map(|account| Opening::TrustsAccount(account.into())),
        );
    }
}

fn writes(action: &str) -> bool {
    let verb = action.split_once(':').map_or(action, |(_, verb)| verb).to_lowercase();
    !ACCESS.get("reading-verb").iter().any(|reading| verb.starts_with(&reading.to_lowercase()))
        && !ACCESS.has("routine-action", action)
}

/// Of an ARN, or an account's id by itself.
pub fn account(principal: &str) -> Option<&str> {
    let id = principal.split(':').nth(4).unwrap_or(principal);
    (id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit())).then_some(id)
}
