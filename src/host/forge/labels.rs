//! Labels, and who added them when.

use anyhow::Result;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::http::{Forge, PAUSES, segment, unless};
use crate::host::actions::{Label, User};

/// GitHub's event, or an entry of Gitea's timeline.
#[derive(Deserialize)]
struct Happening {
    event: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    body: Option<String>,
    label: Option<Label>,
    actor: Option<User>,
    user: Option<User>,
    created_at: Timestamp,
}

impl Happening {
    fn is_addition(&self) -> bool {
        self.event.as_deref() == Some("labeled")
            || (self.kind.as_deref() == Some("label") && self.body.as_deref() == Some("1"))
    }
}

impl Forge {
    /// Who last added a label that is on the pull request, and when.
    pub fn addition_of(&self, pull: u64, name: &str) -> Result<Option<(String, Timestamp)>> {
        let path = format!("{}/issues/{pull}/{}", self.repo, if self.is_gitea() { "timeline" } else { "events" });
        // The history can lag behind the label itself.
        for pause in [std::time::Duration::ZERO, PAUSES[0], PAUSES[1]] {
            std::thread::sleep(pause);
            let history = self.list::<Happening>(&path)?.into_iter();
            let last = history
                .filter(|entry| entry.label.as_ref().is_some_and(|label| label.name.eq_ignore_ascii_case(name)))
                .max_by_key(|entry| entry.created_at);
            if let Some(added) = last.filter(Happening::is_addition) {
                return Ok(added.actor.or(added.user).map(|who| (who.login, added.created_at)));
            }
        }
        Ok(None)
    }

    pub fn remove_label(&self, pull: u64, label: &Label) -> Result<()> {
        let which = label.id.filter(|_| self.is_gitea()).map_or_else(|| segment(&label.name), |id| id.to_string());
        unless(&[404], self.call(Method::DELETE, &format!("{}/issues/{pull}/labels/{which}", self.repo), None))
            .map(drop)
    }

    pub fn add_label(&self, pull: u64, name: &str) -> Result<()> {
        // GitHub makes a label that is missing; Gitea answers 200 and does nothing.
        let all = format!("{}/labels", self.repo);
        let exists = || Ok(self.list::<Label>(&all)?.iter().any(|label| label.name == name));
        if self.is_gitea() && !exists()? {
            self.create(&all, &json!({ "name": name, "color": "#ededed" }), exists)?;
        }
        self.call(Method::POST, &format!("{}/issues/{pull}/labels", self.repo), Some(&json!({ "labels": [name] })))
            .map(drop)
    }
}
