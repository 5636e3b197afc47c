//! The workspaces that a `cloud` or `remote` block stands for.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::api::Api;
use super::credentials;
use crate::plan::SecretSink;
use crate::source::path;
use crate::text::{code, code_list};

const DEFAULT_HOST: &str = "app.terraform.io";

/// What a root says of its workspaces.
pub struct Wish<'a> {
    pub is_cloud_block: bool,
    pub settings: &'a Value,
    /// The one that the config or the job asks for.
    pub workspace: Option<String>,
    pub variables: &'a BTreeMap<String, String>,
    /// Whether a workspace with this working directory is another root's.
    pub is_another_roots: &'a dyn Fn(&str) -> bool,
}

pub struct Hosted {
    pub(super) api: Api,
    workspaces: Vec<Remote>,
    /// The block names it, and there is nothing to select.
    is_single: bool,
}

pub struct Remote {
    /// As the engine calls it, without the block's prefix.
    pub name: String,
    pub(super) id: String,
    pub runs_remotely: bool,
    working_directory: String,
}

impl Wish<'_> {
    /// Only a `cloud` block looks in the environment.
    fn setting(&self, value: &Value, variable: &str) -> Option<String> {
        let from_environment = if self.is_cloud_block { self.variables.get(variable).cloned() } else { None };
        text(value).map(str::to_owned).or(from_environment)
    }

    /// The `workspaces` block, which JSON can have as a list of one.
    fn mapping(&self) -> &Value {
        let mapping = &self.settings["workspaces"];
        mapping.get(0).unwrap_or(mapping)
    }
}

/// The host has answered that it has no such workspace.
#[derive(Debug)]
pub struct MissingWorkspace {
    name: String,
    organization: String,
}

impl fmt::Display for MissingWorkspace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "the workspace {} does not exist in {}, or the token cannot read it. The engine would create it, which a review may not: create it first",
            code(&self.name),
            code(&self.organization)
        )
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Hosted {
    pub fn find(wish: &Wish<'_>, secrets: &dyn SecretSink) -> Result<Self> {
        let hostname = wish.setting(&wish.settings["hostname"], "TF_CLOUD_HOSTNAME").unwrap_or(DEFAULT_HOST.into());
        let organization = wish.setting(&wish.settings["organization"], "TF_CLOUD_ORGANIZATION");
        let organization = organization.context("the backend has no `organization`")?;
        let token =
            text(&wish.settings["token"]).map(str::to_owned).or_else(|| credentials::find(&hostname, wish.variables));
        let token = token.with_context(|| {
            let variable = format!("TF_TOKEN_{}", hostname.replace('-', "__").replace('.', "_"));
            format!("there is no token for {hostname}. Set {variable}, or run `terraform login`; a credentials helper is not asked")
        })?;
        secrets.take_text(&token);
        let api = Api::discover(&hostname, token.trim().to_owned())?;

        let mapping = wish.mapping();
        let is_single = text(&mapping["prefix"]).is_none() && tag_filters(&mapping["tags"]).is_empty();
        let workspaces =
            if is_single { vec![named(&api, &organization, wish)?] } else { listed(&api, &organization, wish)? };
        let hosted = Self { api, workspaces, is_single };
        if let Some(asked) = &wish.workspace {
            hosted.remote(Some(asked))?;
        }
        Ok(hosted)
    }

    /// The names to select from. Empty where the block names one workspace.
    pub fn several(&self) -> Vec<String> {
        if self.is_single { Vec::new() } else { self.workspaces.iter().map(|remote| remote.name.clone()).collect() }
    }

    /// The one that a plan runs in.
    pub fn remote(&self, selected: Option<&str>) -> Result<&Remote> {
        let names = code_list(self.several(), 10);
        match (selected, &self.workspaces[..]) {
            (_, [only]) if self.is_single || selected.is_none() => Ok(only),
            (None, _) => bail!("it has the workspaces {names}. Name one, with `--workspace` or in the config"),
            (Some(name), all) => all.iter().find(|remote| remote.name == name).with_context(|| {
                format!("the workspace {} does not exist, or is not one of this root's, which are {names}", code(name))
            }),
        }
    }
}

impl Remote {
    fn read(name: &str, entry: &Value) -> Result<Self> {
        let attributes = &entry["attributes"];
        // Older releases of Terraform Enterprise have only `operations`.
        let is_local =
            attributes["execution-mode"].as_str().map_or(attributes["operations"] == false, |mode| mode == "local");
        Ok(Self {
            name: name.to_owned(),
            id: entry["id"].as_str().context("the API's workspace has no id")?.to_owned(),
            runs_remotely: !is_local,
            working_directory: text(&attributes["working-directory"]).unwrap_or_default().to_owned(),
        })
    }
}

fn named(api: &Api, organization: &str, wish: &Wish<'_>) -> Result<Remote> {
    let name = text(&wish.mapping()["name"]).or(wish.workspace.as_deref());
    let name = name.context("the backend names no workspace. Name one, with `--workspace` or in the config")?;
    let found = api.get(&["organizations", organization, "workspaces", name])?;
    let found = found.with_context(|| MissingWorkspace { name: name.into(), organization: organization.into() })?;
    Remote::read(name, &found["data"])
}

fn listed(api: &Api, organization: &str, wish: &Wish<'_>) -> Result<Vec<Remote>> {
    let mapping = wish.mapping();
    let prefix = text(&mapping["prefix"]).unwrap_or_default();
    let mut filters = tag_filters(&mapping["tags"]);
    if !prefix.is_empty() {
        filters.push(("search[name]".into(), prefix.into()));
    }
    if let Some(project) = wish.setting(&mapping["project"], "TF_CLOUD_PROJECT") {
        let projects =
            api.list(&["organizations", organization, "projects"], &[("filter[names]".into(), project.clone())])?;
        let found = projects.iter().flatten().find(|entry| entry["attributes"]["name"] == *project);
        filters
            .extend(found.and_then(|entry| entry["id"].as_str()).map(|id| ("filter[project][id]".into(), id.into())));
    }
    let mut workspaces = Vec::new();
    for entry in api.list(&["organizations", organization, "workspaces"], &filters)?.unwrap_or_default() {
        let Some(name) = entry["attributes"]["name"].as_str().and_then(|name| name.strip_prefix(prefix)) else {
            continue;
        };
        let remote = Remote::read(name, &entry)?;
        let dir = remote.working_directory.trim_start_matches('/');
        let is_asked_for = wish.workspace.as_deref() == Some(name);
        if is_asked_for || dir.is_empty() || !(wish.is_another_roots)(&path::join(".", dir)) {
            workspaces.push(remote);
        }
    }
    ensure!(
        !workspaces.is_empty(),
        "no workspace that the token can read in {} has this root's tags or prefix. Create one first",
        code(organization)
    );
    workspaces.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(workspaces)
}

/// The same as the engine's, which adds a missing tag to a workspace that it opens.
fn tag_filters(tags: &Value) -> Vec<(String, String)> {
    let mut filters = Vec::new();
    let mut names: Vec<&str> = tags.as_array().into_iter().flatten().filter_map(text).collect();
    for (at, (key, value)) in tags.as_object().into_iter().flatten().enumerate() {
        names.push(key);
        filters.push((format!("filter[tagged][{at}][key]"), key.clone()));
        filters.push((format!("filter[tagged][{at}][value]"), text(value).unwrap_or_default().into()));
    }
    if !names.is_empty() {
        filters.push(("search[tags]".into(), names.join(",")));
    }
    filters
}
