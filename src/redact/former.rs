//! A secret that another root has since replaced. No state marks it any longer, but its reader still has it.

use super::known::Secrets;
use super::scrubber::Scrubber;
use crate::plan::{Plan, Value};

/// Learns what stood, before the change, in the place of a known secret.
pub fn learn(plan: &Plan, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    let of_changes = plan.changes.iter().map(|change| (&change.before, &change.after));
    for (before, after) in of_changes.chain(plan.outputs.iter().map(|output| (&output.before, &output.after))) {
        compare(before, after, scrubber, secrets);
    }
}

fn compare(before: &Value, after: &Value, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    match (before, after) {
        _ if before == after => {}
        (Value::Text(old), Value::Text(new)) => {
            let old_lines: Vec<&str> = old.lines().collect();
            for (at, line) in new.lines().enumerate() {
                let Some(secret) = scrubber.known_span(line) else { continue };
                let (start, end) = (&line[..secret.start], &line[secret.end..]);
                // With nothing around it, only its place says which line it was.
                let candidates =
                    if start.trim().is_empty() { old_lines.get(at..=at).unwrap_or_default() } else { &old_lines };
                for former in candidates.iter().filter_map(|old| old.strip_prefix(start)?.strip_suffix(end)) {
                    secrets.learn_likely(&Value::Text(former.into()));
                }
            }
        }
        _ => {
            after.entries().iter().for_each(|(key, new)| compare(before.get(key), new, scrubber, secrets));
            before.items().iter().zip(after.items()).for_each(|(old, new)| compare(old, new, scrubber, secrets));
        }
    }
}
