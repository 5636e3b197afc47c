//! The settings that say what approves a finding, and who may give it.

use super::code_owners::CodeOwners;
use super::fields::{ConfigBlock, ConfigResult, error_at};
use crate::requirement::{self, Requirement};

/// GitHub's limit on the length of a label, in characters.
const MAX_LABEL_LENGTH: usize = 50;
const MAX_REVIEWS: usize = 10;

/// The settings of the `approval` block.
#[derive(Clone)]
pub struct Approvers {
    pub users: Vec<String>,
    /// The teams whose members may approve, each as `org/team`.
    pub teams: Vec<String>,
    /// The author of the pull request may approve with a label. An author's review never counts.
    pub allow_author: bool,
    /// The label approves whatever is planned while it is on, even changes that no comment has shown.
    pub bare_label: bool,
    /// The number of approving reviews that a finding needs in place of the label, or 0 if the label approves.
    pub reviews: usize,
    /// Set if one of the reviews must be by a code owner. Nobody owns anything until the select step has read the file.
    pub code_owners: Option<CodeOwners>,
}

impl Default for Approvers {
    fn default() -> Self {
        Self {
            users: Vec::new(),
            teams: Vec::new(),
            allow_author: true,
            bare_label: false,
            reviews: 0,
            code_owners: None,
        }
    }
}

impl Approvers {
    /// Reads the `approval` block of the config file `top`.
    pub(super) fn read(top: &ConfigBlock<'_>) -> ConfigResult<Self> {
        let keys = ["users", "teams", "allow_author", "bare_label", "reviews", "code_owners"];
        let Some(fields) = top.block("approval", &keys)? else { return Ok(Self::default()) };
        let names =
            |key| Ok(fields.texts(key)?.iter().map(|name| name.trim_start_matches('@').to_owned()).collect::<Vec<_>>());
        let teams = names("teams")?;
        if teams.iter().any(|team| team.split('/').count() != 2) {
            return error_at(fields.line("teams"), "write each team as `org/team`");
        }
        let reviews = read_reviews(&fields)?.unwrap_or_default();
        let code_owners = fields.flag("code_owners", false)?;
        if code_owners && reviews == 0 && top.0.blocks("rule").all(|rule| rule.attribute("reviews").is_none()) {
            return error_at(
                fields.line("code_owners"),
                "`code_owners` asks for a review by an owner, so set `reviews` too, here or in a `rule` block",
            );
        }
        let approvers = Self {
            users: names("users")?,
            teams,
            allow_author: fields.flag("allow_author", true)?,
            bare_label: fields.flag("bare_label", false)?,
            reviews,
            code_owners: code_owners.then(CodeOwners::default),
        };
        approvers.check_enough_people(reviews, &fields)?;
        Ok(approvers)
    }

    /// Fails if the block `fields` asks for more `reviews` than there are people who may approve.
    fn check_enough_people(&self, reviews: usize, fields: &ConfigBlock<'_>) -> ConfigResult<()> {
        if self.teams.is_empty() && (1..reviews).contains(&self.users.len()) {
            let message = format!("{reviews} reviews can never be given, because `users` lists fewer people");
            return error_at(fields.line("reviews"), message);
        }
        Ok(())
    }

    /// What a finding needs, unless a `rule` block says otherwise. `label` is the config's own label.
    pub(super) fn requirement(&self, label: &str) -> Requirement {
        if self.reviews == 0 { Requirement::Label(label.to_owned()) } else { Requirement::reviews(self.reviews) }
    }

    /// What the `rule` block `fields` asks for, if its effect is `require`.
    pub(super) fn requirement_of_rule(
        &self,
        fields: &ConfigBlock<'_>,
        default_label: &str,
    ) -> ConfigResult<Requirement> {
        match (read_label(fields)?, read_reviews(fields)?) {
            (None, None) => Ok(self.requirement(default_label)),
            (Some(_), None) if self.reviews > 0 => error_at(
                fields.line("label"),
                "this `rule` block sets `label`, but the `approval` block asks for approving reviews, so the label would have no effect. Remove `label`, or add `reviews = 0` to this block if the label alone should approve",
            ),
            (label, None | Some(0)) => Ok(Requirement::Label(label.unwrap_or_else(|| default_label.to_owned()))),
            (None, Some(reviews)) => self.check_enough_people(reviews, fields).map(|()| Requirement::reviews(reviews)),
            (Some(_), Some(_)) => error_at(
                fields.line("label"),
                "approving reviews take the place of a label, so set `label` or `reviews`, not both",
            ),
        }
    }

    /// These approvers with `bare_label` turned off. This is used after an apply was refused, because a label that is
    /// still on from the review was added before anyone saw the refused plan.
    pub fn without_bare_label(&self) -> Self {
        Self { bare_label: false, ..self.clone() }
    }

    /// Whether `login` may approve without a lookup of teams: either `users` lists it, or the policy names nobody.
    pub fn admit_by_name(&self, login: &str) -> bool {
        self.names_nobody() || self.users.iter().any(|user| user.eq_ignore_ascii_case(login))
    }

    pub fn names_nobody(&self) -> bool {
        self.users.is_empty() && self.teams.is_empty()
    }
}

pub(super) fn read_label(fields: &ConfigBlock<'_>) -> ConfigResult<Option<String>> {
    match fields.text("label")? {
        Some(label) if label.chars().count() > MAX_LABEL_LENGTH => {
            error_at(fields.line("label"), format!("a label has at most {MAX_LABEL_LENGTH} characters"))
        }
        Some(label) if requirement::is_for_reviews(&label) => error_at(
            fields.line("label"),
            "plangate reserves label names that start with `reviews:`. Choose another label, or set `reviews` to ask for approving reviews",
        ),
        label => Ok(label),
    }
}

fn read_reviews(fields: &ConfigBlock<'_>) -> ConfigResult<Option<usize>> {
    match fields.number("reviews")? {
        Some(reviews) if reviews > MAX_REVIEWS => {
            error_at(fields.line("reviews"), format!("`reviews` must be from 0 to {MAX_REVIEWS}"))
        }
        reviews => Ok(reviews),
    }
}
