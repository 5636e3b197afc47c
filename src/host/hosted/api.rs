//! Sends GET requests to the API of HCP Terraform, and retries them while the server is busy.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{BlockingRetryable, ExponentialBuilder};
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url};
use serde_json::Value;

const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_factor(3.0).with_max_times(4);
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MOST_PAGES: usize = 100;

/// An authenticated client for one host.
pub struct HcpApi {
    pub hostname: String,
    client: Client,
    base: Url,
    token: String,
}

impl HcpApi {
    /// Finds the API's URL through the host's service discovery document.
    pub fn discover(hostname: &str, token: String) -> Result<Self> {
        let base = Url::parse(&format!("https://{hostname}/.well-known/terraform.json"));
        let base = base.with_context(|| format!("\"{hostname}\" is not a host name"))?;
        let api =
            Self { hostname: hostname.to_owned(), client: Client::builder().timeout(TIME_LIMIT).build()?, base, token };
        let services = api.json(api.base.clone())?.unwrap_or_default();
        let path = services["tfe.v2"].as_str().or(services["tfe.v2.1"].as_str());
        let path = path.with_context(|| {
            format!("{hostname} does not offer the API of HCP Terraform. Check the backend's `hostname`")
        })?;
        Ok(Self { base: api.base.join(path)?, ..api })
    }

    /// The JSON at `path`, or `None` if it does not exist or the token may not see it.
    pub fn get(&self, path: &[&str]) -> Result<Option<Value>> {
        self.json(self.url(path))
    }

    /// Like [`Self::get`], but the body is not parsed.
    pub fn bytes(&self, path: &[&str]) -> Result<Option<Vec<u8>>> {
        self.fetch(self.url(path))
    }

    /// The entries of every page of the list at `path`. `None` means the same as for [`Self::get`].
    pub fn list(&self, path: &[&str], filters: &[(String, String)]) -> Result<Option<Vec<Value>>> {
        let mut entries = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut url = self.url(path);
            url.query_pairs_mut()
                .extend_pairs(filters)
                .append_pair("page[size]", "100")
                .append_pair("page[number]", &page.to_string());
            let Some(mut response) = self.json(url)? else { return Ok(None) };
            let Value::Array(data) = response["data"].take() else {
                bail!("{} did not answer with a list", self.hostname)
            };
            entries.extend(data);
            let pages = &response["meta"]["pagination"];
            if pages["next-page"].is_null() && pages["total-pages"].as_u64().is_none_or(|total| page as u64 >= total) {
                return Ok(Some(entries));
            }
        }
        bail!("{} lists more than {MOST_PAGES} pages, which is the limit", self.hostname)
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    fn json(&self, url: Url) -> Result<Option<Value>> {
        let Some(bytes) = self.fetch(url)? else { return Ok(None) };
        serde_json::from_slice(&bytes).ok().with_context(|| format!("{} did not answer with JSON", self.hostname))
    }

    fn fetch(&self, url: Url) -> Result<Option<Vec<u8>>> {
        let attempt = || {
            let response = self.client.get(url.clone()).bearer_auth(&self.token).send();
            // Errors omit the URL, because the URL that a plan's download is redirected to is a secret.
            let response = response.map_err(reqwest::Error::without_url)?;
            if should_retry(&response) {
                bail!("it answered {}", response.status());
            }
            Ok((response.status(), response.bytes().map_err(reqwest::Error::without_url)?))
        };
        let failed = || format!("cannot read {} from {}", url.path(), self.hostname);
        match attempt.retry(BACKOFF).call().with_context(failed)? {
            (StatusCode::OK, body) => Ok(Some(body.to_vec())),
            (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN, _) => Ok(None),
            (StatusCode::UNAUTHORIZED, _) => {
                bail!("{} refuses the token. Check that it has not expired", self.hostname)
            }
            (status, _) => bail!("{}: it answered {status}", failed()),
        }
    }
}

/// Whether to retry. "No content" counts, because a plan's JSON is empty until a moment after the plan has finished.
fn should_retry(response: &Response) -> bool {
    response.status().is_server_error()
        || matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::NO_CONTENT)
}
