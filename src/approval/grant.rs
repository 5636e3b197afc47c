//! The rule by which one person's approval counts. A label, a review and a comment are all grants, and only this module
//! says which grants count.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::shown::DatedFingerprint;
use crate::config::Approvers;
use crate::requirement::Statement;

/// One person's approval: the addition of a label, an approving review, or a comment that stands for a review.
#[derive(Clone, Debug)]
pub struct Grant {
    pub by: Person,
    /// The time by the forge's clock.
    pub at: Timestamp,
}

/// An account, with what the forge has been asked about it.
#[derive(Clone, Debug, Default)]
pub struct Person {
    pub login: String,
    pub write_access: WriteAccess,
    pub is_bot: bool,
    /// The answer for each team that the forge was asked about, by `org/team`.
    pub teams: BTreeMap<String, Membership>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WriteAccess {
    Yes,
    #[default]
    No,
    /// The person can write, or is in a team that can only read. Gitea does not tell most tokens which.
    Unconfirmed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Membership {
    Member,
    NoMember,
    /// The token may not see the team.
    Unknown,
}

/// A review of a pull request that is more than a remark, or a comment that stands for such a review.
#[derive(Clone, Debug)]
pub struct Review {
    pub grant: Grant,
    /// This is `None` for a review that asks for changes or was dismissed. It takes back the person's earlier reviews.
    pub statement: Option<Statement>,
}

/// Who may give the grants for one requirement.
pub struct Eligibility<'a> {
    pub approvers: &'a Approvers,
    /// The people who may not approve, because they ask for the change.
    pub authors: &'a [String],
    pub admits_bots: bool,
}

/// Why a person's grant counts for nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disqualification {
    Author,
    Bot,
    NoWriteAccess,
    UnconfirmedAccess,
    NotNamed,
}

impl Grant {
    /// Whether the person could see `finding` when they approved. The forge's clock counts whole seconds, so a grant
    /// from the same second as a finding does not approve that finding.
    pub fn follows(&self, finding: &DatedFingerprint) -> bool {
        finding.shown_at.is_some_and(|shown_at| shown_at < self.at)
    }
}

impl Person {
    fn is_in(&self, team: &str) -> bool {
        self.teams.get(team) == Some(&Membership::Member)
    }

    /// Whether `owners`, each as `@user` or `@org/team`, include this person.
    pub fn is_among(&self, owners: &[String]) -> bool {
        let mut names = owners.iter().map(|owner| owner.trim_start_matches('@'));
        names.any(|name| name.eq_ignore_ascii_case(&self.login) || self.is_in(name))
    }
}

impl Eligibility<'_> {
    /// Why `person` may not approve, or `None` if they may.
    pub fn objection(&self, person: &Person) -> Option<Disqualification> {
        let is_named =
            self.approvers.admit_by_name(&person.login) || self.approvers.teams.iter().any(|team| person.is_in(team));
        if self.authors.iter().any(|author| author.eq_ignore_ascii_case(&person.login)) {
            Some(Disqualification::Author)
        } else if person.is_bot && !self.admits_bots {
            Some(Disqualification::Bot)
        } else if person.write_access == WriteAccess::No {
            Some(Disqualification::NoWriteAccess)
        } else if person.write_access == WriteAccess::Unconfirmed && self.approvers.names_nobody() {
            Some(Disqualification::UnconfirmedAccess)
        } else {
            (!is_named).then_some(Disqualification::NotNamed)
        }
    }
}

impl Disqualification {
    /// The rest of a sentence that starts with the person's login.
    pub fn predicate(self) -> &'static str {
        match self {
            Self::Author => "is the author, who may not approve their own change",
            Self::Bot => "is a bot, or the account that plangate itself uses",
            Self::NoWriteAccess => "has no write access",
            Self::UnconfirmedAccess => {
                "might have only read access, and Gitea does not let plangate's token check that. List the approvers under `users` in the config's `approval` block"
            }
            Self::NotNamed => "is not one of the approvers that the config names",
        }
    }
}

/// Each person's latest grant of `statement` among `reviews`, unless it was taken back. The oldest comes first.
pub fn standing(reviews: &[Review], statement: Statement) -> Vec<&Grant> {
    let mut in_order = Vec::from_iter(reviews);
    // Within one second the order is not known, so what takes an approval back is counted last.
    in_order.sort_by_key(|review| (review.grant.at, review.statement.is_none()));
    let mut grants: Vec<&Grant> = Vec::new();
    for review in in_order.into_iter().filter(|review| review.statement.is_none_or(|own| own == statement)) {
        grants.retain(|grant| !grant.by.login.eq_ignore_ascii_case(&review.grant.by.login));
        grants.extend(review.statement.map(|_| &review.grant));
    }
    grants
}
