//! Learns the old value of a secret that an upstream root has since rotated. No state marks the old value as sensitive
//! any longer, but a downstream root still holds a copy, which its diff would show.

use super::known_secrets::Secrets;
use super::scrubber::Scrubber;
use crate::plan::{Plan, Value};

/// Learns each text that a known secret replaces in `plan`.
pub fn learn(plan: &Plan, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    let resource_values = plan.changes.iter().map(|change| (&change.before, &change.after));
    for (before, after) in resource_values.chain(plan.outputs.iter().map(|output| (&output.before, &output.after))) {
        learn_replaced(before, after, scrubber, secrets);
    }
}

/// Walks both values together. Where a new line holds a known secret, the function looks for old lines with the same
/// text around the secret, and learns what those lines had in the secret's place.
fn learn_replaced(before: &Value, after: &Value, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    match (before, after) {
        _ if before == after => {}
        (Value::Text(old), Value::Text(new)) => {
            let old_lines: Vec<&str> = old.lines().collect();
            for (index, line) in new.lines().enumerate() {
                let Some(secret) = scrubber.known_span(line) else { continue };
                let (prefix, suffix) = (&line[..secret.start], &line[secret.end..]);
                // If no text precedes the secret, only the line number says which old line it replaces.
                let candidates = if prefix.trim().is_empty() {
                    old_lines.get(index..=index).unwrap_or_default()
                } else {
                    &old_lines
                };
                for old_secret in candidates.iter().filter_map(|old| old.strip_prefix(prefix)?.strip_suffix(suffix)) {
                    secrets.learn_likely(&Value::Text(old_secret.into()));
                }
            }
        }
        _ => {
            after.entries().iter().for_each(|(key, new)| learn_replaced(before.get(key), new, scrubber, secrets));
            before.items().iter().zip(after.items()).for_each(|(old, new)| learn_replaced(old, new, scrubber, secrets));
        }
    }
}
