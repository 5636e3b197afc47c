//! Asks the forge for the facts that an approval rests on. It writes nothing.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::approval::{self, Added, Decision, Groups, Label, Record, Trust};
use crate::config::Approvers;
use crate::host::actions::Pull;
use crate::host::forge::{Comment, Forge};
use crate::host::log;
use crate::report::Report;

/// The job's comments on a pull request, and the record in them if it can be trusted.
pub struct Thread {
    pub comments: Vec<Comment>,
    pub record: Option<Record>,
}

impl Thread {
    pub fn read(forge: &Forge, pull: u64, id: &str) -> Result<Self> {
        for _ in 0..3 {
            let comments = forge.own_comments(pull, &approval::marker(id))?;
            let record = comments.first().and_then(|comment| Record::read(&comment.body, comment.updated_at));
            match if record.is_some() { forge.was_edited_by_another(&comments[0])? } else { Some(false) } {
                Some(false) => return Ok(Self { comments, record }),
                Some(true) => {
                    log::say("someone else edited the review's comment, so its record does not count");
                    return Ok(Self { comments, record: None });
                }
                None => {}
            }
        }
        anyhow::bail!("the review's comment keeps changing while it is read. Run the job again")
    }
}

fn objection(forge: &Forge, pull: &Pull, login: &str, approvers: &Approvers) -> Result<Option<&'static str>> {
    if !approvers.allow_author && login.eq_ignore_ascii_case(pull.author()) {
        return Ok(Some("is the author, and the policy asks for someone else"));
    }
    if !forge.can_write(login)? {
        return Ok(Some("has no write access"));
    }
    let mut is_named = (approvers.users.is_empty() && approvers.teams.is_empty())
        || approvers.users.iter().any(|user| user.eq_ignore_ascii_case(login));
    for team in &approvers.teams {
        is_named = is_named || forge.is_in_team(login, team)?;
    }
    Ok((!is_named).then_some("is not one of the policy's approvers"))
}

pub fn label(forge: &Forge, pull: &Pull, name: &str, approvers: &Approvers) -> Result<Label> {
    if pull.label(name).is_none() {
        return Ok(Label::Absent);
    }
    let added = |(by, at): (String, _)| {
        Ok::<_, anyhow::Error>(Added { objection: objection(forge, pull, &by, approvers)?.map(str::to_owned), by, at })
    };
    Ok(Label::Present(forge.addition_of(pull.number, name)?.map(added).transpose()?))
}

pub fn trust(approvers: &Approvers) -> Trust {
    if approvers.bare_label { Trust::LabelAlone } else { Trust::Record }
}

pub fn decide(
    forge: &Forge,
    pull: &Pull,
    needs: &BTreeMap<String, Groups>,
    prior: Option<&Record>,
    approvers: &Approvers,
) -> Result<Vec<Decision>> {
    let decide = |(name, needs): (&String, &Groups)| {
        let gate = prior.and_then(|prior| prior.gates.get(name));
        Ok(approval::decide(name, needs, gate, &label(forge, pull, name, approvers)?, trust(approvers)))
    };
    needs.iter().map(decide).collect()
}

/// The label and fingerprint of each of `report`'s findings that was approved on a pull request,
/// for the commit that it ended on.
pub fn granted(
    forge: &Forge,
    pull: &Pull,
    record: Option<&Record>,
    report: &Report,
    approvers: &Approvers,
) -> Result<HashSet<(String, String)>> {
    let record = record.filter(|record| record.summary.complete && record.head == pull.head.sha);
    let mut granted = HashSet::new();
    for (name, needs) in Record::needs(report) {
        let gate = record.and_then(|record| record.gates.get(&name));
        let decision = approval::decide(&name, &needs, gate, &label(forge, pull, &name, approvers)?, trust(approvers));
        // Where nothing is unseen and nothing is approved, the label itself is missing or refused.
        if decision.approval.approved || !decision.unseen.is_empty() {
            let unseen: HashSet<String> = decision.unseen.into_iter().collect();
            granted.extend(
                needs.into_iter().flatten().filter(|mark| !unseen.contains(mark)).map(|mark| (name.clone(), mark)),
            );
        }
    }
    Ok(granted)
}
