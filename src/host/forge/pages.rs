//! Reads every page of a list in the forge's API.

use std::collections::HashSet;

use anyhow::Context;
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{ForgeError, ForgeResult};
use super::http::ForgeClient;

const MAX_PAGES: usize = 1_000;

/// How a forge splits a list into pages.
pub struct Paging {
    /// The query that asks for the largest page.
    pub size: &'static str,
    pub end: ListEnd,
}

/// How to tell that a list has ended.
pub enum ListEnd {
    /// The last page has no link to a next one.
    NoLink,
    /// The list ends once this many pages have brought nothing new. An empty page can be `null`.
    EmptyPages(usize),
}

/// The first items of a list.
pub struct Listed<T> {
    pub items: Vec<T>,
    /// Whether the list has no more items.
    pub is_whole: bool,
}

/// Every item of the list at `path`. An item whose id was already seen is skipped.
pub fn list<T: DeserializeOwned>(http: &ForgeClient, path: &str, paging: &Paging) -> ForgeResult<Vec<T>> {
    Ok(list_until(http, path, paging, |_| false)?.items)
}

/// Like `list`, but reads no further page once `is_enough` accepts the items so far.
pub fn list_until<T: DeserializeOwned>(
    http: &ForgeClient,
    path: &str,
    paging: &Paging,
    is_enough: impl Fn(&[T]) -> bool,
) -> ForgeResult<Listed<T>> {
    let (mut items, mut seen) = (Vec::new(), HashSet::new());
    let mut empty_pages = 0;
    let separator = if path.contains('?') { '&' } else { '?' };
    for page in 1..=MAX_PAGES {
        let address = format!("{}{path}{separator}{}&page={page}", http.api, paging.size);
        let answer = http.send_with_retries(&Method::GET, &address, None)?;
        let listed = match (answer.json, &paging.end) {
            (Value::Array(listed), _) => listed,
            (Value::Null, ListEnd::EmptyPages(_)) => Vec::new(),
            _ => {
                return Err(ForgeError::other(format!(
                    "the server's answer to GET {path} is not a list. Check GITHUB_API_URL"
                )));
            }
        };
        let known = items.len();
        for item in listed.into_iter().filter(|item| item["id"].is_null() || seen.insert(item["id"].to_string())) {
            let item = serde_json::from_value(item);
            items.push(item.with_context(|| {
                format!("plangate cannot read the server's answer to GET {path}. Check GITHUB_API_URL")
            })?);
        }
        empty_pages += usize::from(items.len() == known);
        let is_last = match paging.end {
            ListEnd::NoLink => !answer.has_next_page || empty_pages > 0,
            ListEnd::EmptyPages(most) => empty_pages == most,
        };
        if is_last || is_enough(&items) {
            return Ok(Listed { items, is_whole: is_last });
        }
    }
    Err(ForgeError::other(format!(
        "the server's answer to GET {path} has more than {MAX_PAGES} pages, which is the most that plangate reads"
    )))
}
