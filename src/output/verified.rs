//! What `verify` says.

use crate::approval::Objection;
use crate::names::RootName;
use crate::text::code;

const MOST_LISTED: usize = 1_000;

/// `requests` are the numbers of the pull requests whose reviews the plan was held against.
pub fn verified(root: &RootName, requests: &[u64], objections: &[Objection]) -> String {
    let review = match requests {
        [] => "the review".to_owned(),
        [number] => format!("the review of pull request {number}"),
        _ => format!("the reviews of pull requests {}", Vec::from_iter(requests.iter().map(u64::to_string)).join(", ")),
    };
    let root = code(root);
    if objections.is_empty() {
        return format!("### ✅ Verified: the plan for {root} does nothing that {review} did not show\n");
    }
    let list: String =
        objections.iter().take(MOST_LISTED).map(|objection| format!("- {}\n", objection.sentence())).collect();
    format!(
        "### 🛑 Not verified: the plan for {root} differs from {review}\n\n{list}\nDo not apply it before a new pull request has shown it.\n"
    )
}
