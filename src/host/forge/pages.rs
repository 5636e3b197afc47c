//! Reads a list to its end.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::http::Http;

const MOST_PAGES: usize = 1_000;

pub struct Paging {
    /// The query that asks for the largest page.
    pub size: &'static str,
    pub end: End,
}

pub enum End {
    /// The last page has no link to a next one.
    NoLink,
    /// This many pages bring nothing new. An empty one can be `null`.
    EmptyPages(usize),
}

pub fn list<T: DeserializeOwned>(http: &Http, path: &str, paging: &Paging) -> Result<Vec<T>> {
    let (mut items, mut seen) = (Vec::new(), HashSet::new());
    let mut empty_pages = 0;
    let joint = if path.contains('?') { '&' } else { '?' };
    for page in 1..=MOST_PAGES {
        let address = format!("{}{path}{joint}{}&page={page}", http.api, paging.size);
        let answer = http.persist(&Method::GET, &address, None)?;
        let listed = match (answer.json, &paging.end) {
            (Value::Array(listed), _) => listed,
            (Value::Null, End::EmptyPages(_)) => Vec::new(),
            _ => bail!("the answer to GET {path} is not a list"),
        };
        let known = items.len();
        for item in listed.into_iter().filter(|item| item["id"].is_null() || seen.insert(item["id"].to_string())) {
            let item = serde_json::from_value(item);
            items.push(item.with_context(|| format!("the answer to GET {path} is not understood"))?);
        }
        empty_pages += usize::from(items.len() == known);
        let is_last = match paging.end {
            End::NoLink => !answer.has_next_page || empty_pages > 0,
            End::EmptyPages(most) => empty_pages == most,
        };
        if is_last {
            return Ok(items);
        }
    }
    bail!("GET {path} has more than {MOST_PAGES} pages")
}
