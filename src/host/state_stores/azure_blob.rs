//! Builds the requests about the blobs in which Azure keeps states. It chooses credentials in the backend's own order.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use reqwest::blocking::RequestBuilder;
use reqwest::{Method, Url};
use sha2::Sha256;

use super::azure_login::AzureCloud;
use super::{StateQuery, client};

const API_VERSION: &str = "2019-12-12";

pub fn request_for(query: &StateQuery<'_>) -> Result<RequestBuilder> {
    let suffix = query.workspace.map_or(String::new(), |name| format!("env:{name}"));
    signed_request(query, Method::HEAD, &format!("/{}{suffix}", query.required("key")?), &[])
}

/// The first workspace that has a state, apart from the default one.
pub fn first_named_workspace(query: &StateQuery<'_>) -> Result<Option<String>> {
    let prefix = format!("{}env:", query.required("key")?);
    let parameters = [("comp", "list"), ("prefix", &prefix), ("restype", "container")];
    let listing = signed_request(query, Method::GET, "", &parameters)?.send()?.error_for_status()?.text()?;
    let blob = listing.split_once("<Name>").and_then(|(_, rest)| rest.split_once("</Name>"));
    Ok(blob.and_then(|(name, _)| name.rsplit_once("env:")).map(|(_, workspace)| workspace.to_owned()))
}

/// A request for `path` in the backend's container. `parameters` have to be in the order of their names.
fn signed_request(
    query: &StateQuery<'_>,
    method: Method,
    path: &str,
    parameters: &[(&str, &str)],
) -> Result<RequestBuilder> {
    let (cloud, account) = (AzureCloud::of(query)?, query.required("storage_account_name")?);
    let mut url = Url::parse(&format!("https://{account}.blob.{}", cloud.storage))?;
    url.set_path(&format!("{}{path}", query.required("container_name")?));
    let (key, sas_token) = (query.setting("access_key", "ARM_ACCESS_KEY"), query.setting("sas_token", "ARM_SAS_TOKEN"));
    url.set_query(sas_token.as_deref().filter(|_| key.is_none()).map(|token| token.trim_start_matches('?')));
    if !parameters.is_empty() {
        url.query_pairs_mut().extend_pairs(parameters);
    }
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::now())?;
    let request =
        client()?.request(method.clone(), url.clone()).header("x-ms-date", &date).header("x-ms-version", API_VERSION);

    let key = match key {
        Some(key) => key,
        None if sas_token.is_some() => return Ok(request),
        None if query.setting("use_azuread_auth", "ARM_USE_AZUREAD").is_some_and(|flag| flag == "true") => {
            return Ok(request.bearer_auth(cloud.token_for("https://storage.azure.com", query)?));
        }
        None => cloud.access_key_of(account, query)?,
    };
    // Azure's Shared Key scheme signs eleven standard headers, all empty here, then its own headers and the address.
    let headers = format!("{}x-ms-date:{date}\nx-ms-version:{API_VERSION}", "\n".repeat(12));
    let parameters = String::from_iter(parameters.iter().map(|(name, value)| format!("\n{name}:{value}")));
    let mut mac = Hmac::<Sha256>::new_from_slice(&BASE64_STANDARD.decode(key)?).context("the key has an odd length")?;
    mac.update(format!("{method}{headers}\n/{account}{}{parameters}", url.path()).as_bytes());
    let signature = BASE64_STANDARD.encode(mac.finalize().into_bytes());
    Ok(request.header("authorization", format!("SharedKey {account}:{signature}")))
}
