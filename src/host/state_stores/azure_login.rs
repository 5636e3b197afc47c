//! Signs in to Microsoft Entra ID as the `azurerm` backend does: with OpenID Connect, a client secret or the Azure CLI.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail};
use reqwest::Url;

use super::{StateQuery, TIME_LIMIT, client, text_in_answer};
use crate::host::process;

/// The hosts of one of Azure's clouds.
pub struct AzureCloud {
    pub storage: &'static str,
    login: &'static str,
    management: &'static str,
}

impl AzureCloud {
    pub fn of(query: &StateQuery<'_>) -> Result<Self> {
        if query.setting("metadata_host", "ARM_METADATA_HOSTNAME").is_some() {
            bail!("the hosts of a private cloud are not known");
        }
        let [storage, login, management] = match query.setting("environment", "ARM_ENVIRONMENT").as_deref() {
            None | Some("public") => ["core.windows.net", "login.microsoftonline.com", "management.azure.com"],
            Some("usgovernment") => {
                ["core.usgovcloudapi.net", "login.microsoftonline.us", "management.usgovcloudapi.net"]
            }
            Some("china") => ["core.chinacloudapi.cn", "login.chinacloudapi.cn", "management.chinacloudapi.cn"],
            Some(_) => bail!("the hosts of this cloud are not known"),
        };
        Ok(Self { storage, login, management })
    }

    /// An access token for the service at the address `resource`.
    pub fn token_for(&self, resource: &str, query: &StateQuery<'_>) -> Result<String> {
        let mut form = match (query.setting("client_secret", "ARM_CLIENT_SECRET"), oidc_token(query)?) {
            (Some(secret), _) => vec![("client_secret", secret)],
            (None, Some(token)) => {
                let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
                vec![("client_assertion_type", kind.to_owned()), ("client_assertion", token)]
            }
            (None, None) => {
                return ask_cli(query, &["account", "get-access-token", "--resource", resource], "accessToken");
            }
        };
        let tenant = query.setting("tenant_id", "ARM_TENANT_ID").context("no tenant is named")?;
        form.push(("client_id", query.setting("client_id", "ARM_CLIENT_ID").context("no client is named")?));
        form.extend([("grant_type", "client_credentials".to_owned()), ("scope", format!("{resource}/.default"))]);
        let url = format!("https://{}/{tenant}/oauth2/v2.0/token", self.login);
        text_in_answer(client()?.post(url).form(&form), "/access_token")
    }

    /// Looks up the key of a storage account, as the backend does if it is given none.
    pub fn access_key_of(&self, account: &str, query: &StateQuery<'_>) -> Result<String> {
        let (management, group) = (format!("https://{}", self.management), query.required("resource_group_name")?);
        let named = query.setting("subscription_id", "ARM_SUBSCRIPTION_ID");
        let subscription = named.map_or_else(|| ask_cli(query, &["account", "show"], "id"), Ok)?;
        let url = format!(
            "{management}/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{account}/listKeys?api-version=2023-01-01"
        );
        let request = client()?.post(url).header("content-length", 0).bearer_auth(self.token_for(&management, query)?);
        text_in_answer(request, "/keys/0/value")
    }
}

/// The job's own identity token, if the backend uses OpenID Connect.
fn oidc_token(query: &StateQuery<'_>) -> Result<Option<String>> {
    if query.setting("use_oidc", "ARM_USE_OIDC").is_none_or(|flag| flag != "true") {
        return Ok(None);
    }
    if let Some(token) = query.setting("oidc_token", "ARM_OIDC_TOKEN") {
        return Ok(Some(token));
    }
    if let Some(file) = query.setting("oidc_token_file_path", "ARM_OIDC_TOKEN_FILE_PATH") {
        return Ok(Some(fs::read_to_string(file)?.trim().to_owned()));
    }
    let of_request = |part: &str| {
        let own = query.setting(&format!("oidc_request_{}", part.to_lowercase()), &format!("ARM_OIDC_REQUEST_{part}"));
        own.or_else(|| (query.variable)(&format!("ACTIONS_ID_TOKEN_REQUEST_{part}")))
    };
    let Some((url, token)) = of_request("URL").zip(of_request("TOKEN")) else { return Ok(None) };
    let url = Url::parse_with_params(&url, [("audience", "api://AzureADTokenExchange")])?;
    text_in_answer(client()?.get(url).bearer_auth(token), "/value").map(Some)
}

/// The field `name` in the answer of the Azure CLI.
fn ask_cli(query: &StateQuery<'_>, arguments: &[&str], name: &str) -> Result<String> {
    let mut command: Command = (query.command)("az");
    let output =
        process::run(command.args(arguments).args(["--query", name, "--output", "tsv"]), Vec::new(), TIME_LIMIT)?;
    if !output.status.success() {
        bail!("the Azure CLI is not signed in");
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
