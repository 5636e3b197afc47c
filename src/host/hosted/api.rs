//! GET requests to the API, repeated while the host is busy.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{BlockingRetryable, ExponentialBuilder};
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url};
use serde_json::Value;

const PAUSES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_factor(3.0).with_max_times(4);
const TIME_LIMIT: Duration = Duration::from_secs(120);
const MOST_PAGES: usize = 100;

pub struct Api {
    pub hostname: String,
    client: Client,
    base: Url,
    token: String,
}

impl Api {
    pub fn discover(hostname: &str, token: String) -> Result<Self> {
        let base = Url::parse(&format!("https://{hostname}/.well-known/terraform.json"));
        let base = base.with_context(|| format!("\"{hostname}\" is no host name"))?;
        let api =
            Self { hostname: hostname.to_owned(), client: Client::builder().timeout(TIME_LIMIT).build()?, base, token };
        let services = api.json(api.base.clone())?.unwrap_or_default();
        let path = services["tfe.v2"].as_str().or(services["tfe.v2.1"].as_str());
        let path = path.with_context(|| format!("{hostname} does not offer the API of HCP Terraform"))?;
        Ok(Self { base: api.base.join(path)?, ..api })
    }

    /// `None` for what does not exist, which is also the answer for what the token may not see.
    pub fn get(&self, path: &[&str]) -> Result<Option<Value>> {
        self.json(self.url(path))
    }

    pub fn bytes(&self, path: &[&str]) -> Result<Option<Vec<u8>>> {
        self.fetch(self.url(path))
    }

    /// The entries of every page.
    pub fn list(&self, path: &[&str], filters: &[(String, String)]) -> Result<Option<Vec<Value>>> {
        let mut entries = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut url = self.url(path);
            url.query_pairs_mut()
                .extend_pairs(filters)
                .append_pair("page[size]", "100")
                .append_pair("page[number]", &page.to_string());
            let Some(mut answer) = self.json(url)? else { return Ok(None) };
            let Value::Array(data) = answer["data"].take() else {
                bail!("{} did not answer with a list", self.hostname)
            };
            entries.extend(data);
            let pages = &answer["meta"]["pagination"];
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
            let answer = self.client.get(url.clone()).bearer_auth(&self.token).send();
            // The URL that a plan is redirected to is a secret.
            let answer = answer.map_err(reqwest::Error::without_url)?;
            if is_busy(&answer) {
                bail!("it answered {}", answer.status());
            }
            Ok((answer.status(), answer.bytes().map_err(reqwest::Error::without_url)?))
        };
        let failed = || format!("cannot read {} from {}", url.path(), self.hostname);
        match attempt.retry(PAUSES).call().with_context(failed)? {
            (StatusCode::OK, body) => Ok(Some(body.to_vec())),
            (StatusCode::NOT_FOUND | StatusCode::FORBIDDEN, _) => Ok(None),
            (StatusCode::UNAUTHORIZED, _) => {
                bail!("{} refuses the token. Check that it has not expired", self.hostname)
            }
            (status, _) => bail!("{}: it answered {status}", failed()),
        }
    }
}

/// A plan's JSON has no content until a moment after the plan has finished.
fn is_busy(answer: &Response) -> bool {
    answer.status().is_server_error()
        || matches!(answer.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::NO_CONTENT)
}
