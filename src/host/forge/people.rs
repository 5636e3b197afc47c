//! Who the token is, and what a person may do.

use anyhow::{Context, Result};
use http::Method;
use serde_json::{Value, json};

use super::http::{Forge, segment, unless};
use crate::host::actions::User;

impl Forge {
    pub(super) fn whoami(&self) -> Result<&str> {
        if self.login.get().is_none() {
            let _ = self.login.set(self.ask_login()?);
        }
        Ok(self.login.get().map_or("", String::as_str))
    }

    fn ask_login(&self) -> Result<String> {
        if self.is_gitea() {
            return Ok(self.get::<User>("/user").context("the token needs the scope read:user")?.login);
        }
        // `/user` refuses the token of a workflow or an app.
        if let Some(user) = unless(&[403, 404], self.get::<User>("/user"))? {
            return Ok(user.login);
        }
        let viewer =
            unless(&[403], self.graphql("query { viewer { login } }", json!({})))?.flatten().unwrap_or_default();
        Ok(viewer["viewer"]["login"].as_str().unwrap_or("github-actions[bot]").to_owned())
    }

    /// GraphQL leaves `[bot]` off an app's name in some places. No person can have an app's name
    /// with it, so only that direction is forgiven.
    pub(super) fn is_me(&self, user: Option<&User>) -> Result<bool> {
        let me = self.whoami()?;
        Ok(user.is_some_and(|user| {
            user.login.eq_ignore_ascii_case(me) || user.login.eq_ignore_ascii_case(&format!("{me}[bot]"))
        }))
    }

    pub fn can_write(&self, login: &str) -> Result<bool> {
        let asked =
            unless(&[404], self.get::<Value>(&format!("{}/collaborators/{}/permission", self.repo, segment(login))));
        // Gitea tells only an administrator, but lists as assignees those who can write.
        let Some(answer) = (if self.is_gitea() { unless(&[403], asked)? } else { Some(asked?) }) else {
            return Ok(self
                .get::<Vec<User>>(&format!("{}/assignees", self.repo))?
                .iter()
                .any(|user| user.login == login));
        };
        Ok(answer.is_some_and(|answer| {
            matches!(answer["permission"].as_str(), Some("admin" | "owner" | "maintain" | "write"))
        }))
    }

    /// `team` is `org/name`.
    pub fn is_in_team(&self, login: &str, team: &str) -> Result<bool> {
        let (org, name) = team.split_once('/').unwrap_or_default();
        let (org, user) = (segment(org), segment(login));
        let needs = || format!("cannot see the team {team}: the token must be able to read the organisation's members");
        if self.is_gitea() {
            let teams: Vec<Value> = self.list(&format!("/orgs/{org}/teams")).with_context(needs)?;
            let found = teams
                .iter()
                .find(|found| found["name"].as_str().is_some_and(|found| found.eq_ignore_ascii_case(name)))
                .with_context(needs)?;
            return Ok(unless(
                &[404],
                self.call(Method::GET, &format!("/teams/{}/members/{user}", found["id"]), None),
            )?
            .is_some());
        }
        let team_path = format!("/orgs/{org}/teams/{}", segment(name));
        match unless(&[404], self.get::<Value>(&format!("{team_path}/memberships/{user}"))).with_context(needs)? {
            Some(membership) => Ok(membership["state"] == "active"),
            // The answer is the same for a team that the token cannot see.
            None => self.get::<Value>(&team_path).map(|_| false).with_context(needs),
        }
    }
}
