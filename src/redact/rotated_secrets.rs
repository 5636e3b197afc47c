//! Learns the old value of a secret that has been rotated. Nothing marks the old value as sensitive any longer, but it
//! may still be live, and an object that got it through another root or a data source still holds a copy.

use std::collections::HashSet;

use super::appearance::generated_words;
use super::known_secrets::Secrets;
use super::scrubber::Scrubber;
use crate::plan::{Digest, Plan, Value, decoded_document};

/// Learns each text that a known secret replaces in `plan`, or that replaces one.
pub fn learn(plan: &Plan, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    let resource_values = plan.changes.iter().chain(&plan.drift).map(|change| (&change.before, &change.after));
    for (before, after) in resource_values.chain(plan.outputs.iter().map(|output| (&output.before, &output.after))) {
        learn_replaced(before, after, scrubber, secrets);
    }
}

/// Walks both values together.
fn learn_replaced(before: &Value, after: &Value, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    match (before, after) {
        _ if before == after => {}
        (Value::Text(old), Value::Text(new)) => {
            let decoded = decoded_document(old).zip(decoded_document(new));
            let (old, new) = decoded.as_ref().map_or((&old[..], &new[..]), |(old, new)| (&old[..], &new[..]));
            learn_in_place_of_secrets(old, new, scrubber, secrets);
            learn_replaced_words(old, new, scrubber, secrets);
            learn_replaced_words(new, old, scrubber, secrets);
        }
        (Value::Text(shown), Value::Hidden(_)) | (Value::Hidden(_), Value::Text(shown)) => {
            secrets.learn_generated_words(shown);
        }
        (Value::Json(old), Value::Json(new)) => learn_replaced(&old.value, &new.value, scrubber, secrets),
        (Value::List(old), Value::List(new)) => {
            // The order of a set depends on its values, so the elements that both sides have are left out first.
            let only_in = |own: &'_ [Value], other: &[Value]| {
                let other: HashSet<Digest> = other.iter().map(Digest::of).collect();
                Vec::from_iter((0..own.len()).filter(|at| !other.contains(&Digest::of(&own[*at]))))
            };
            for (in_old, in_new) in only_in(old, new).into_iter().zip(only_in(new, old)) {
                learn_replaced(&old[in_old], &new[in_new], scrubber, secrets);
            }
        }
        _ => after.entries().iter().for_each(|(key, new)| learn_replaced(before.get(key), new, scrubber, secrets)),
    }
}

/// Where a new line holds a known secret, this looks for old lines with the same text around the secret, and learns
/// what those lines had in the secret's place.
fn learn_in_place_of_secrets(old: &str, new: &str, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    let old_lines: Vec<&str> = old.lines().collect();
    for (index, line) in new.lines().enumerate() {
        let Some(secret) = scrubber.known_span(line) else { continue };
        let (prefix, suffix) = (&line[..secret.start], &line[secret.end..]);
        // If no text precedes the secret, only the line number says which old line it replaces.
        let candidates =
            if prefix.trim().is_empty() { old_lines.get(index..=index).unwrap_or_default() } else { &old_lines };
        for old_secret in candidates.iter().filter_map(|old| old.strip_prefix(prefix)?.strip_suffix(suffix)) {
            secrets.learn_likely_text(old_secret);
            secrets.learn_generated_words(old_secret);
        }
    }
}

/// If `other` has a known secret that `text` lacks, this learns the generated-looking words that only `text` has. It
/// covers a rotation in which the text around the secret changes too.
fn learn_replaced_words(text: &str, other: &str, scrubber: &Scrubber<'_>, secrets: &mut Secrets) {
    let has_own_secret = |line: &str| scrubber.known_span(line).is_some_and(|secret| !text.contains(&line[secret]));
    if other.lines().any(has_own_secret) {
        let others: HashSet<&str> = generated_words(other).collect();
        for word in generated_words(text).filter(|word| !others.contains(word)) {
            secrets.learn_likely_text(word);
        }
    }
}
