//! Looks up the workspaces that a `cloud` block or a `remote` backend refers to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::api::HcpApi;
use super::credentials;
use crate::plan::SecretSink;
use crate::source::path;
use crate::text::{code, code_list};

const DEFAULT_HOST: &str = "app.terraform.io";

/// What a root says about its workspaces, from which they are looked up.
pub struct WorkspaceQuery<'a> {
    pub is_cloud_block: bool,
    /// The backend's settings, as a JSON object.
    pub settings: &'a Value,
    /// The workspace that the config or the job asks for.
    pub workspace: Option<String>,
    /// The root's environment variables.
    pub variables: &'a BTreeMap<String, String>,
    /// Tells whether a workspace with the given working directory belongs to another root.
    pub belongs_to_another_root: &'a dyn Fn(&str) -> bool,
}

/// A root's workspaces on HCP Terraform or Terraform Enterprise, with a client for their host.
pub struct HostedWorkspaces {
    pub(super) api: HcpApi,
    workspaces: Vec<HostedWorkspace>,
    /// Whether the backend refers to one workspace by name, rather than to several by tags or a prefix.
    is_single: bool,
}

/// One workspace on HCP Terraform.
pub struct HostedWorkspace {
    /// The name that the engine uses, which lacks the backend's `prefix`.
    pub name: String,
    pub(super) id: String,
    /// Whether its plans run on HCP Terraform or an agent, rather than on this machine.
    pub runs_remotely: bool,
    working_directory: String,
}

impl WorkspaceQuery<'_> {
    /// The string `value`, or else the environment variable `variable`. Only a `cloud` block reads the environment.
    fn setting(&self, value: &Value, variable: &str) -> Option<String> {
        let from_environment = if self.is_cloud_block { self.variables.get(variable).cloned() } else { None };
        non_empty_text(value).map(str::to_owned).or(from_environment)
    }

    /// The nested `workspaces` block. In JSON it can be a list with one element.
    fn workspaces_block(&self) -> &Value {
        let block = &self.settings["workspaces"];
        block.get(0).unwrap_or(block)
    }
}

/// Why a root's workspaces could not be looked up.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    /// The host says that the workspace does not exist.
    #[error(
        "the workspace {} does not exist in {}, or the token cannot read it. Check the name and the token. If the workspace is new, create it first, because plangate does not create workspaces",
        code(.name),
        code(.organization)
    )]
    MissingWorkspace { name: String, organization: String },
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

fn non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl HostedWorkspaces {
    /// Finds a token, and asks the host for the root's workspaces. The token is collected as a secret.
    pub fn find(query: &WorkspaceQuery<'_>, secrets: &dyn SecretSink) -> Result<Self, LookupError> {
        let hostname = query.setting(&query.settings["hostname"], "TF_CLOUD_HOSTNAME").unwrap_or(DEFAULT_HOST.into());
        let organization = query.setting(&query.settings["organization"], "TF_CLOUD_ORGANIZATION");
        let organization = organization.context("the backend has no `organization`")?;
        let token = non_empty_text(&query.settings["token"])
            .map(str::to_owned)
            .or_else(|| credentials::find(&hostname, query.variables));
        let token = token.with_context(|| {
            let variable = format!("TF_TOKEN_{}", hostname.replace('-', "__").replace('.', "_"));
            format!("there is no token for {hostname}. Set {variable}, or run `terraform login`. plangate does not use credentials helpers")
        })?;
        secrets.take_text(&token);
        let api = HcpApi::discover(&hostname, token.trim().to_owned())?;

        let block = query.workspaces_block();
        let is_single = non_empty_text(&block["prefix"]).is_none() && tag_filters(&block["tags"]).is_empty();
        let workspaces = if is_single {
            vec![fetch_named(&api, &organization, query)?]
        } else {
            list_matching(&api, &organization, query)?
        };
        let hosted = Self { api, workspaces, is_single };
        if let Some(asked) = &query.workspace {
            hosted.workspace_to_plan(Some(asked))?;
        }
        Ok(hosted)
    }

    /// The names of the workspaces to select from. The list is empty if the backend names a single workspace.
    pub fn selectable_names(&self) -> Vec<String> {
        if self.is_single { Vec::new() } else { self.workspaces.iter().map(|remote| remote.name.clone()).collect() }
    }

    /// The workspace that a plan runs in, given the name that is `selected`, if any.
    pub fn workspace_to_plan(&self, selected: Option<&str>) -> Result<&HostedWorkspace> {
        let names = code_list(self.selectable_names(), 10);
        match (selected, &self.workspaces[..]) {
            (_, [only]) if self.is_single || selected.is_none() => Ok(only),
            (None, _) => bail!("the root has the workspaces {names}. Name one, with `--workspace` or in the config"),
            (Some(name), all) => all.iter().find(|remote| remote.name == name).with_context(|| {
                format!("the workspace {} does not exist, or is not one of this root's, which are {names}", code(name))
            }),
        }
    }
}

impl HostedWorkspace {
    fn read(name: &str, entry: &Value) -> Result<Self> {
        let attributes = &entry["attributes"];
        // Older releases of Terraform Enterprise have only `operations`.
        let is_local =
            attributes["execution-mode"].as_str().map_or(attributes["operations"] == false, |mode| mode == "local");
        Ok(Self {
            name: name.to_owned(),
            id: entry["id"]
                .as_str()
                .context("HCP Terraform described a workspace without its id. Run the review again")?
                .to_owned(),
            runs_remotely: !is_local,
            working_directory: non_empty_text(&attributes["working-directory"]).unwrap_or_default().to_owned(),
        })
    }
}

/// Fetches the one workspace that the backend, the config or the job names.
fn fetch_named(api: &HcpApi, organization: &str, query: &WorkspaceQuery<'_>) -> Result<HostedWorkspace, LookupError> {
    let name = non_empty_text(&query.workspaces_block()["name"]).or(query.workspace.as_deref());
    let name = name.context("the backend names no workspace. Name one with `--workspace`, or with `workspace` in a `root` block of .plangate.hcl")?;
    let found = api.get(&["organizations", organization, "workspaces", name])?;
    let found =
        found.ok_or_else(|| LookupError::MissingWorkspace { name: name.into(), organization: organization.into() })?;
    Ok(HostedWorkspace::read(name, &found["data"])?)
}

/// Lists the workspaces that have the backend's tags or prefix. A workspace whose working directory is another root is
/// left out, unless it was asked for by name.
fn list_matching(api: &HcpApi, organization: &str, query: &WorkspaceQuery<'_>) -> Result<Vec<HostedWorkspace>> {
    let block = query.workspaces_block();
    let prefix = non_empty_text(&block["prefix"]).unwrap_or_default();
    let mut filters = tag_filters(&block["tags"]);
    if !prefix.is_empty() {
        filters.push(("search[name]".into(), prefix.into()));
    }
    if let Some(project) = query.setting(&block["project"], "TF_CLOUD_PROJECT") {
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
        let remote = HostedWorkspace::read(name, &entry)?;
        let dir = remote.working_directory.trim_start_matches('/');
        let is_asked_for = query.workspace.as_deref() == Some(name);
        if is_asked_for || dir.is_empty() || !(query.belongs_to_another_root)(&path::join(".", dir)) {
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

/// The query parameters that select workspaces by `tags`. They have to be the same as the engine's, because the engine
/// adds any missing tag to a workspace that it opens.
fn tag_filters(tags: &Value) -> Vec<(String, String)> {
    let mut filters = Vec::new();
    let mut names: Vec<&str> = tags.as_array().into_iter().flatten().filter_map(non_empty_text).collect();
    for (index, (key, value)) in tags.as_object().into_iter().flatten().enumerate() {
        names.push(key);
        filters.push((format!("filter[tagged][{index}][key]"), key.clone()));
        filters.push((format!("filter[tagged][{index}][value]"), non_empty_text(value).unwrap_or_default().into()));
    }
    if !names.is_empty() {
        filters.push(("search[tags]".into(), names.join(",")));
    }
    filters
}
