//! Sends HTTP requests to the forge through octocrab, with timeouts, and retries the requests that are safe to repeat.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};
use http::{HeaderMap, Method, StatusCode};
use jiff::Timestamp;
use octocrab::Octocrab;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{ForgeError, ForgeResult};
use crate::host::{interrupt, log};
use crate::text::clip;

const RETRY_BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_factor(4.0).with_max_times(3);
/// A request fails instead of waiting if a rate limit asks for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// The characters that are percent-encoded in a URL path segment.
const ENCODED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The address and the credentials with which to reach one repository on a forge.
pub struct ForgeConnection {
    pub api_url: String,
    /// The repository's name, as `OWNER/NAME`.
    pub repository: String,
    pub token: String,
    /// The time limit for one request, as the user wrote it.
    pub timeout_seconds: Option<String>,
}

/// Percent-encodes `text` as one segment of a URL path.
pub fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, ENCODED_IN_SEGMENT).to_string()
}

/// Percent-encodes each segment of `path`, and keeps the slashes.
pub fn encode_path(path: &str) -> String {
    path.split('/').map(encode_segment).collect::<Vec<_>>().join("/")
}

fn with_retries<T>(attempt: impl FnMut() -> ForgeResult<T>) -> ForgeResult<T> {
    let is_worthwhile = |error: &ForgeError| matches!(error, ForgeError::Transient { wait, .. } if wait.is_none_or(|wait| wait <= LONGEST_WAIT));
    // This closure sleeps in place of `backon`, because a rate limit can ask for a longer wait.
    let wait = |error: &ForgeError, pause: Duration| {
        let wait = if let ForgeError::Transient { wait: Some(asked), .. } = error { *asked } else { pause };
        log::say(&format!("{error}; trying again in {:.1} s", wait.as_secs_f64()));
        std::thread::sleep(wait);
    };
    attempt.retry(RETRY_BACKOFF).sleep(|_| {}).when(is_worthwhile).notify(wait).call()
}

/// A successful response.
pub struct ApiResponse {
    pub json: Value,
    pub has_next_page: bool,
}

/// A blocking client for the API of one repository.
pub struct ForgeClient {
    runtime: tokio::runtime::Runtime,
    client: Octocrab,
    token: String,
    /// The API's path on its host, such as `/api/v3`.
    pub api: String,
    pub repository: String,
    /// The repository's path in the API: `/repos/OWNER/NAME`.
    pub repo: String,
    /// The time in the latest `Date` header.
    clock: Cell<Option<Timestamp>>,
}

impl ForgeClient {
    pub fn new(ForgeConnection { api_url, repository, token, timeout_seconds }: &ForgeConnection) -> Result<Self> {
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token holds a space, a line break or another character that no token has. Copy it into the secret again"
        );
        let seconds = timeout_seconds.as_ref().map_or(Ok(30), |seconds| seconds.parse());
        let timeout = Duration::from_secs(seconds.context("PLANGATE_HTTP_TIMEOUT takes whole seconds")?);
        let url = reqwest::Url::parse(api_url).ok().filter(|url| url.has_host());
        let url = url.context("GITHUB_API_URL is not a URL")?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let entered = runtime.enter();
        // The base is the origin alone, because on Enterprise Server GraphQL is outside the REST API's path.
        let client = Octocrab::builder()
            .base_uri(url.origin().ascii_serialization())?
            .personal_token(token.as_str())
            .build_with_reqwest(reqwest::Client::builder().timeout(timeout).build()?)?;
        drop(entered);
        Ok(Self {
            runtime,
            client,
            token: token.clone(),
            api: url.path().trim_end_matches('/').to_owned(),
            repository: repository.clone(),
            repo: format!("/repos/{repository}"),
            clock: Cell::new(None),
        })
    }

    pub fn clock(&self) -> Option<Timestamp> {
        self.clock.get()
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<T> {
        let answer = self.call(Method::GET, path, None)?;
        Ok(serde_json::from_value(answer)
            .with_context(|| format!("plangate cannot read the server's answer to GET {path}. Check GITHUB_API_URL"))?)
    }

    /// Sends a request that is safe to repeat. `path` is relative to the API's path.
    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> ForgeResult<Value> {
        Ok(self.send_with_retries(&method, &format!("{}{path}", self.api), body)?.json)
    }

    /// Sends a request that is safe to repeat. `address` is relative to the origin, so it includes the API's path.
    pub fn send_with_retries(&self, method: &Method, address: &str, body: Option<&Value>) -> ForgeResult<ApiResponse> {
        with_retries(|| self.send(method, address, body))
    }

    /// Creates something exactly once. An attempt that got no answer may still have worked, so `exists` is asked before
    /// each retry.
    pub fn create(&self, path: &str, body: &Value, exists: impl Fn() -> ForgeResult<bool>) -> ForgeResult<()> {
        let mut has_tried = false;
        with_retries(|| {
            if has_tried && exists()? {
                return Ok(());
            }
            has_tried = true;
            self.send(&Method::POST, &format!("{}{path}", self.api), Some(body)).map(drop)
        })
    }

    /// Makes one attempt at a request. The token is removed from the forge's error message.
    fn send(&self, method: &Method, address: &str, body: Option<&Value>) -> ForgeResult<ApiResponse> {
        interrupt::halt_if_interrupted();
        let what = format!("{method} {}", address.split('?').next().unwrap_or(address));
        let (status, headers, text) = self.runtime.block_on(self.exchange(method, address, body)).map_err(|error| {
            let cause = anyhow::Chain::new(&error).last().map(ToString::to_string).unwrap_or_default();
            let message = format!("{what} got no answer: {}", cause.lines().next().unwrap_or_default());
            ForgeError::Transient { message, wait: None }
        })?;
        if let Some(Ok(date)) = header(&headers, "date").map(jiff::fmt::rfc2822::parse) {
            self.clock.set(Some(date.timestamp()));
        }
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        if status.is_success() {
            let has_next_page = header(&headers, "link").is_some_and(|links| links.contains("rel=\"next\""));
            return Ok(ApiResponse { json, has_next_page });
        }
        let explanation: Vec<&str> =
            [&json["message"], &json["errors"][0]["message"]].into_iter().filter_map(Value::as_str).collect();
        let explanation = explanation.join(": ").replace(&self.token, "(token)");
        let advice = match status {
            StatusCode::UNAUTHORIZED => ". Check that the token is right, and has not expired",
            // The API itself always answers with JSON.
            StatusCode::NOT_FOUND if json.is_null() => ". Check GITHUB_API_URL. For Gitea, it ends in /api/v1",
            _ => "",
        };
        let answer = format!("{} {}", status.as_u16(), clip(&explanation, 200));
        let message = format!("{what} answered {}{advice}", answer.trim_end());
        Err(match self.rate_limit(status, &headers, &explanation) {
            None if status.as_u16() < 500 => ForgeError::Refused { status: status.as_u16(), message },
            wait => ForgeError::Transient { message, wait },
        })
    }

    async fn exchange(
        &self,
        method: &Method,
        address: &str,
        body: Option<&Value>,
    ) -> octocrab::Result<(StatusCode, HeaderMap, String)> {
        let builder =
            http::Request::builder().method(method).uri(address).header("accept", "application/vnd.github+json");
        let response = self.client.execute(self.client.build_request(builder, body)?).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok((status, headers, self.client.body_to_string(response).await?))
    }

    /// How long to wait, if the response reports a rate limit.
    fn rate_limit(&self, status: StatusCode, headers: &HeaderMap, explanation: &str) -> Option<Duration> {
        let number = |name| header(headers, name)?.parse::<i64>().ok();
        let is_quota_spent = number("x-ratelimit-remaining") == Some(0);
        let speaks_of_limit =
            is_quota_spent || headers.contains_key("retry-after") || explanation.contains("rate limit");
        if status != 429 && !(status == 403 && speaks_of_limit) {
            return None;
        }
        let now = self.clock().unwrap_or_else(Timestamp::now).as_second();
        let seconds = match (number("retry-after"), number("x-ratelimit-reset")) {
            (Some(seconds), _) => seconds.max(0).unsigned_abs(),
            (None, Some(reset)) if is_quota_spent => reset.saturating_sub(now).max(0).unsigned_abs() + 1,
            _ => 60,
        };
        Some(Duration::from_secs(seconds))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
