//! The sentences on approvals: who has approved, who is still needed, and why an approval did not count. Their length is
//! bounded, because the header that holds them is never cut.

use std::collections::BTreeSet;

use crate::report::{Approval, ReviewProgress};
use crate::requirement::{RequiredReviews, Requirement, Statement, is_for_reviews};
use crate::text::{capitalised, clip, code, code_list, count};

/// The most requirements for reviews that get a paragraph each.
pub const MAX_REVIEW_PARAGRAPHS: usize = 3;
/// The most approvals for which one paragraph says why they do not count.
const MAX_EXPLAINED_REVIEWS: usize = 4;

const NO_OWNER: &str = "CODEOWNERS names no user or team for this root, so nobody can approve yet. Merge a pull request \
    that gives the root an owner there, and run this job again. On Gitea, put the file under `.gitea`, because Gitea does not read it under `.github`.";

fn logins(people: &[String]) -> String {
    code_list(people.iter().map(|login| clip(login, 50)), 4)
}

/// A sentence on the first label that was added but did not count as an approval.
pub fn why_label_did_not_count(approvals: &[Approval]) -> Option<String> {
    let mut waiting = approvals.iter().filter(|approval| !approval.approved && !is_for_reviews(&approval.label));
    let (label, refusal) = waiting.find_map(|approval| Some((&approval.label, approval.refusal.as_ref()?)))?;
    Some(format!("The label {} did not count: {refusal}", code(label)))
}

/// One paragraph for the labels that are missing, and one for each requirement for reviews that is not met.
pub fn still_needed(approvals: &[Approval]) -> Vec<String> {
    let (mut labels, mut reviews) = (Vec::new(), Vec::new());
    for approval in approvals.iter().filter(|approval| !approval.approved) {
        match RequiredReviews::from_key(&approval.label) {
            None => labels.push(&approval.label),
            Some(required) => reviews.push((approval, required)),
        }
    }
    let mut paragraphs = Vec::new();
    if !labels.is_empty() {
        let noun = if labels.len() == 1 { "label" } else { "labels" };
        paragraphs.push(format!("If this is intended, add the {noun} {}.", code_list(&labels, 3)));
    }
    let subject = if approvals.len() == 1 { "If this is intended, it needs" } else { "Some of the findings need" };
    for (approval, required) in reviews.iter().take(MAX_REVIEW_PARAGRAPHS) {
        let need = format!("{subject} {}{}.", count(required.count, "approving review"), required.owner_clause());
        paragraphs.push([vec![need], state_of_reviews(approval, required)].concat().join(" "));
    }
    if let Some(more @ 1..) = reviews.len().checked_sub(MAX_REVIEW_PARAGRAPHS) {
        let groups = count(more, "more group");
        paragraphs.push(format!("The table below names the reviews that are needed for {groups} of findings."));
    }
    paragraphs
}

/// The sentences on who has approved so far, who is still needed, and whose approval does not count.
fn state_of_reviews(approval: &Approval, required: &RequiredReviews) -> Vec<String> {
    if required.has_no_owner() {
        return vec![NO_OWNER.into()];
    }
    let Some(progress) = &approval.reviews else { return Vec::from_iter(approval.refusal.as_deref().map(capitalised)) };
    let mut sentences = vec![who_is_missing(progress)];
    if !progress.allowed.is_empty() {
        sentences.push(format!("Only approvals by {} count.", logins(&progress.allowed)));
    }
    let (explained, others) = progress.ignored.split_at(progress.ignored.len().min(MAX_EXPLAINED_REVIEWS));
    sentences.extend(
        explained.iter().map(|ignored| {
            format!("The review by {} does not count: {}", code(&clip(&ignored.by, 50)), ignored.reason)
        }),
    );
    let others = logins(&Vec::from_iter(others.iter().map(|ignored| ignored.by.clone())));
    sentences.extend((!others.is_empty()).then(|| format!("The approval of {others} does not count either.")));
    sentences.extend(approval.refusal.as_deref().map(capitalised));
    if let Some(team) = progress.unreadable_teams.first() {
        sentences.push(format!(
            "plangate could not find out who is in the team {}. Check the team's name, and that plangate's token can read the organisation's members.",
            code(&clip(team, 60))
        ));
    }
    sentences
}

fn who_is_missing(ReviewProgress { required, approved_by, lacks_owner, ignored, .. }: &ReviewProgress) -> String {
    let who = format!("{} {} approved", logins(approved_by), if approved_by.len() == 1 { "has" } else { "have" });
    match (required.saturating_sub(approved_by.len()), lacks_owner) {
        _ if approved_by.is_empty() && ignored.is_empty() => "Nobody has approved yet.".into(),
        _ if approved_by.is_empty() => "No approval counts yet.".into(),
        (0 | 1, true) => format!("{who}, and a code owner still has to."),
        (missing, true) => format!("{who}, and {missing} more people have to, one of them a code owner."),
        (1, false) => format!("{who}, and 1 more person has to."),
        (missing, false) => format!("{who}, and {missing} more people have to."),
    }
}

/// One short sentence on what the `waiting` approvals lack. It has none of the users' text.
pub fn missing_in_short(waiting: &[&Approval]) -> String {
    let [approval] = waiting else { return "Several approvals are needed.".into() };
    match &approval.reviews {
        None if is_for_reviews(&approval.label) => "Reviews are needed.".into(),
        None => "A label is needed.".into(),
        Some(progress) if progress.approved_by.len() >= progress.required => "A code owner has to approve.".into(),
        Some(progress) => format!("Approving reviews: {} of {}.", progress.approved_by.len(), progress.required),
    }
}

/// The sentences on the requirements that are met.
pub fn who_approved(approvals: &[Approval]) -> Vec<String> {
    let (reviews, labels): (Vec<&Approval>, Vec<&Approval>) =
        approvals.iter().filter(|approval| approval.approved).partition(|approval| is_for_reviews(&approval.label));
    let what = if approvals.iter().all(|approval| approval.approved) { "what is listed" } else { "the other findings" };
    let by_label = |approval: &&Approval| match (&approval.by, approval.at) {
        (Some(by), Some(at)) => format!(
            "{} approved {what} by adding the label {} at {}.",
            code(&clip(by, 50)),
            code(&approval.label),
            at.strftime("%Y-%m-%d %H:%M:%S UTC")
        ),
        _ => format!("The label {} approves {what}.", code(&approval.label)),
    };
    let mut sentences = Vec::from_iter(labels.iter().take(2).map(by_label));
    sentences.extend((labels.len() > 2).then(|| format!("So did {}.", count(labels.len() - 2, "other label"))));

    let mut reviewers = Vec::from_iter(
        reviews.iter().flat_map(|approval| &approval.reviews).flat_map(|progress| progress.approved_by.clone()),
    );
    reviewers.sort();
    reviewers.dedup();
    sentences.extend((!reviews.is_empty()).then(|| match reviewers.is_empty() {
        true => format!("The reviews of the pull request approve {what}."),
        false => format!("{} reviewed and approved {what}.", logins(&reviewers)),
    }));
    sentences
}

/// What the first requirement for reviews that is not met has got so far, if anyone has tried to approve.
pub fn reviews_so_far(approvals: &[Approval]) -> Option<String> {
    approvals.iter().filter(|approval| !approval.approved).find_map(|approval| {
        let required = RequiredReviews::from_key(&approval.label)?;
        let has_any = |progress: &ReviewProgress| !progress.approved_by.is_empty() || !progress.ignored.is_empty();
        let has_news = required.has_no_owner() || approval.reviews.as_ref().is_some_and(has_any);
        has_news.then(|| state_of_reviews(approval, &required).join(" "))
    })
}

/// What to do on a merged pull request or an issue to meet the requirements with these `keys`, as the words before and
/// after the name of that place.
pub fn how_to_approve_after_merge<'a>(keys: impl IntoIterator<Item = &'a String>) -> (String, String) {
    let (reviews, labels): (Vec<&String>, Vec<&String>) = keys.into_iter().partition(|key| is_for_reviews(key));
    let reviews = Vec::from_iter(reviews.into_iter().filter_map(|key| RequiredReviews::from_key(key)));
    // One person's comment counts towards every requirement that takes that comment.
    let step = |statement: Statement| {
        let alike = || reviews.iter().filter(|required| required.statement == statement);
        let people = alike().map(|required| required.count).max()?;
        let owners = BTreeSet::from_iter(alike().filter_map(|required| required.owner_in_words()));
        let owners = Vec::from_iter(owners.into_iter().take(MAX_REVIEW_PARAGRAPHS)).join(" and ");
        let among = if owners.is_empty() { owners } else { format!(", including {owners},") };
        let who = if people == 1 { "someone".into() } else { format!("{people} people") };
        Some(format!("have {who} other than the author{among} comment {}", code(statement.command())))
    };
    let mut steps = Vec::from_iter([Statement::Approve, Statement::StateChecked].into_iter().filter_map(step));
    let before = match labels.len() {
        0 if !steps.is_empty() => format!("{} on ", steps.remove(0)),
        n => format!("add the {} {} to ", if n == 1 { "label" } else { "labels" }, code_list(labels, 3)),
    };
    (before, steps.iter().map(|step| format!(", {step} there")).collect())
}

/// What follows "needs" in a table's row, for the requirements with these `keys`.
pub fn needs<'a>(keys: impl IntoIterator<Item = &'a String>) -> String {
    let (reviews, labels): (Vec<&String>, Vec<&String>) = keys.into_iter().partition(|key| is_for_reviews(key));
    let reviews = reviews.into_iter().take(MAX_REVIEW_PARAGRAPHS).map(|key| Requirement::from_key(key).in_short());
    let labels = (!labels.is_empty()).then(|| code_list(labels, 3));
    format!("needs {}", Vec::from_iter(labels.into_iter().chain(reviews)).join("; "))
}
