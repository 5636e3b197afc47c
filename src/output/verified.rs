//! Writes the result of `verify`, which checks a root's plan against what was reviewed.

use crate::names::{RootName, ThreadId};
use crate::text::code;

const MAX_LISTED_OBJECTIONS: usize = 1_000;

/// The verdict and its objections, as Markdown. `pull_requests` are those whose reviews the plan was checked against.
pub fn verification_markdown(root: &RootName, pull_requests: &[ThreadId], objections: &[String]) -> String {
    let review = match pull_requests {
        [] => "the review".to_owned(),
        [only] => format!("the review of {only}"),
        _ => format!(
            "the reviews of pull requests {}",
            Vec::from_iter(pull_requests.iter().map(|pull_request| pull_request.number().to_string())).join(", ")
        ),
    };
    let root = code(root);
    if objections.is_empty() {
        return format!("### ✅ Verified: the plan for {root} does only what {review} listed\n");
    }
    let list: String =
        objections.iter().take(MAX_LISTED_OBJECTIONS).map(|objection| format!("- {objection}\n")).collect();
    format!(
        "### 🛑 Not verified: the plan for {root} is not covered by {review}\n\n{list}\nDo not apply this plan. If a line above says that something was not approved, approve it on the merged pull request, and run this job again. If a change was in no review, open a pull request that edits this root, so that its review lists the change.\n"
    )
}
