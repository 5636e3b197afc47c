//! Requests through octocrab, with timeouts, paging, and retries of what is safe to repeat.

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, Method};
use jiff::Timestamp;
use octocrab::Octocrab;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::host::{actions, interrupt, log};
use crate::text::clip;

pub(super) const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const MOST_PAGES: usize = 1_000;
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug)]
pub struct ApiError {
    /// `None` where no answer came.
    status: Option<u16>,
    message: String,
    /// How long a rate limit asks to wait.
    wait: Option<Duration>,
}

impl std::error::Error for ApiError {}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl ApiError {
    /// The status of a refusal that trying again will not change.
    pub fn status_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Self>().filter(|error| !error.is_passing())?.status
    }

    pub(super) fn is_passing(&self) -> bool {
        self.wait.is_some() || self.status.is_none_or(|status| status >= 500)
    }

    /// Waits before another try; false where there is no point in one.
    pub(super) fn pause(&self, pause: Duration) -> bool {
        let wait = self.wait.unwrap_or(pause);
        let worthwhile = self.is_passing() && wait <= LONGEST_WAIT;
        if worthwhile {
            log::say(&format!("{self}; trying again in {:.1} s", wait.as_secs_f64()));
            std::thread::sleep(wait);
        }
        worthwhile
    }
}

pub struct Forge {
    runtime: tokio::runtime::Runtime,
    client: Octocrab,
    token: String,
    pub(super) api: String,
    /// `/repos/OWNER/NAME`.
    pub(super) repo: String,
    pub(super) login: OnceCell<String>,
    /// The forge's clock at its last answer.
    clock: Cell<Option<Timestamp>>,
}

pub(super) fn segment(text: &str) -> String {
    utf8_percent_encode(text, IN_SEGMENT).to_string()
}

/// `None` where the forge answers with one of `statuses`.
pub(super) fn unless<T>(statuses: &[u16], result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if ApiError::status_of(&error).is_some_and(|status| statuses.contains(&status)) => Ok(None),
        result => result.map(Some),
    }
}

impl Forge {
    pub fn connect(token: Option<&str>) -> Result<Self> {
        let token = token.context("there is no token: set GITHUB_TOKEN")?;
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token holds a space, a line break or another character that no token has"
        );
        let repository =
            actions::variable("GITHUB_REPOSITORY").context("GITHUB_REPOSITORY is not set: it takes OWNER/NAME")?;
        let api = actions::variable("GITHUB_API_URL")
            .unwrap_or_else(|| "https://api.github.com".into())
            .trim_end_matches('/')
            .to_owned();
        let seconds = actions::variable("PLANGATE_HTTP_TIMEOUT")
            .map_or(Ok(30), |seconds| seconds.parse())
            .context("PLANGATE_HTTP_TIMEOUT takes whole seconds")?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let entered = runtime.enter();
        let http = reqwest::Client::builder().timeout(Duration::from_secs(seconds)).build()?;
        // The origin alone, so that GraphQL, which is beside the REST path on Enterprise Server, is in reach.
        let url = reqwest::Url::parse(&api).ok().filter(|url| url.has_host()).context("GITHUB_API_URL is not a URL")?;
        let client = Octocrab::builder()
            .base_uri(url.origin().ascii_serialization())?
            .personal_token(token)
            .build_with_reqwest(http)?;
        drop(entered);
        let api = url.path().trim_end_matches('/').to_owned();
        Ok(Self {
            runtime,
            client,
            token: token.to_owned(),
            api,
            repo: format!("/repos/{repository}"),
            login: OnceCell::new(),
            clock: Cell::new(None),
        })
    }

    /// Or Forgejo.
    pub fn is_gitea(&self) -> bool {
        self.api.ends_with("/api/v1")
    }

    pub fn clock(&self) -> Option<Timestamp> {
        self.clock.get()
    }

    /// One try. `path` is from the origin.
    pub(super) fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(HeaderMap, Value), ApiError> {
        interrupt::checkpoint();
        let what = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let exchange = async {
            let builder =
                http::Request::builder().method(method).uri(path).header("accept", "application/vnd.github+json");
            let response = self.client.execute(self.client.build_request(builder, body)?).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            Ok::<_, octocrab::Error>((status, headers, self.client.body_to_string(response).await?))
        };
        let unanswered = |error: octocrab::Error| {
            let cause = anyhow::Chain::new(&error).last().map(ToString::to_string).unwrap_or_default();
            ApiError {
                status: None,
                message: format!("{what} got no answer: {}", cause.lines().next().unwrap_or_default()),
                wait: None,
            }
        };
        let (status, headers, text) = self.runtime.block_on(exchange).map_err(unanswered)?;
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let now = header("date").and_then(|date| jiff::fmt::rfc2822::parse(date).ok()).map(|date| date.timestamp());
        self.clock.set(now.or(self.clock.get()));
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        if status.is_success() {
            return Ok((headers, json));
        }
        let said = [&json["message"], &json["errors"][0]["message"]]
            .iter()
            .filter_map(|part| part.as_str())
            .collect::<Vec<_>>()
            .join(": ")
            .replace(&self.token, "(token)");
        let spent = header("x-ratelimit-remaining") == Some("0");
        let limited = status == 429
            || (status == 403 && (spent || header("retry-after").is_some() || said.contains("rate limit")));
        let reset = header("x-ratelimit-reset").filter(|_| spent).and_then(|at| at.parse::<i64>().ok());
        let until_reset =
            reset.map(|at| at.saturating_sub(now.unwrap_or_else(Timestamp::now).as_second()).max(0).unsigned_abs() + 1);
        let wait = limited.then(|| {
            Duration::from_secs(
                header("retry-after").and_then(|seconds| seconds.parse().ok()).or(until_reset).unwrap_or(60),
            )
        });
        Err(ApiError {
            status: Some(status.as_u16()),
            message: format!("{what} answered {} {}", status.as_u16(), clip(&said, 200)),
            wait,
        })
    }

    /// For a request that does no harm when it is repeated.
    pub(super) fn persist(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<(HeaderMap, Value)> {
        let mut pauses = PAUSES.into_iter();
        loop {
            match self.send(method, path, body) {
                Err(error) if pauses.next().is_some_and(|pause| error.pause(pause)) => {}
                result => return Ok(result?),
            }
        }
    }

    pub(super) fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        Ok(self.persist(&method, &format!("{}{path}", self.api), body)?.1)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_value(self.call(Method::GET, path, None)?)
            .with_context(|| format!("the answer to GET {path} is not understood"))
    }

    /// Every page. Gitea ignores paging on some lists and sends no links on others.
    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        // Gitea takes review comments out of a timeline after paging it, which can leave pages empty.
        let mut empty_pages_left = if path.ends_with("/timeline") { 20 } else { 1 };
        let size = if self.is_gitea() { "limit=50" } else { "per_page=100" };
        for page in 1..=MOST_PAGES {
            let joint = if path.contains('?') { '&' } else { '?' };
            let (headers, answer) =
                self.persist(&Method::GET, &format!("{}{path}{joint}{size}&page={page}", self.api), None)?;
            let known = items.len();
            let listed: Option<Vec<Value>> =
                serde_json::from_value(answer).with_context(|| format!("the answer to GET {path} is not a list"))?;
            ensure!(listed.is_some() || self.is_gitea(), "the answer to GET {path} is empty");
            for item in
                listed.into_iter().flatten().filter(|item| item["id"].is_null() || seen.insert(item["id"].to_string()))
            {
                items.push(
                    serde_json::from_value(item)
                        .with_context(|| format!("the answer to GET {path} is not understood"))?,
                );
            }
            let linked = headers
                .get("link")
                .and_then(|links| links.to_str().ok())
                .is_some_and(|links| links.contains("rel=\"next\""));
            empty_pages_left -= usize::from(items.len() == known);
            if empty_pages_left == 0 || !(linked || self.is_gitea()) {
                return Ok(items);
            }
        }
        anyhow::bail!("GET {path} has more than {MOST_PAGES} pages")
    }

    /// `None` on a forge without GraphQL.
    pub(super) fn graphql(&self, query: &str, variables: Value) -> Result<Option<Value>> {
        if self.is_gitea() {
            return Ok(None);
        }
        let path = format!("{}/graphql", self.api.strip_suffix("/v3").unwrap_or(&self.api));
        let body = serde_json::json!({ "query": query, "variables": variables });
        let Some((_, mut answer)) = unless(&[404], self.persist(&Method::POST, &path, Some(&body)))? else {
            return Ok(None);
        };
        ensure!(
            answer["errors"].is_null(),
            "GraphQL answered: {}",
            answer["errors"][0]["message"].as_str().unwrap_or("an error")
        );
        Ok(Some(answer["data"].take()))
    }

    /// Creates something once. A try that got no answer may still have worked, so `exists` is asked
    /// before the next.
    pub(super) fn create(&self, path: &str, body: &Value, exists: impl Fn() -> Result<bool>) -> Result<()> {
        let mut pauses = PAUSES.into_iter();
        loop {
            match self.send(&Method::POST, &format!("{}{path}", self.api), Some(body)) {
                Err(error) if pauses.next().is_some_and(|pause| error.pause(pause)) => {
                    if exists()? {
                        return Ok(());
                    }
                }
                result => return Ok(result.map(drop)?),
            }
        }
    }
}
