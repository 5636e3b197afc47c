//! The shapes that all endpoints share: queries, ids, documents, pages and errors.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::support::server::Reply;

pub type Query = HashMap<String, String>;

pub fn parse_query(text: &str) -> Query {
    let decode = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    let mut query = Query::new();
    for pair in text.split('&') {
        if let Some((name, value)) = pair.split_once('=') {
            query.insert(decode(name), decode(value));
        }
    }
    query
}

pub fn number(query: &Query, name: &str) -> Option<usize> {
    query.get(name)?.parse().ok()
}

/// An id as long as a real one, which holds the object's place in its list.
pub fn id(kind: &str, index: usize) -> String {
    format!("{kind}-Mock{index:012}")
}

pub fn index(kind: &str, id: &str) -> Option<usize> {
    id.strip_prefix(kind)?.strip_prefix("-Mock")?.parse().ok()
}

pub fn relationship(kind: &str, id: &str) -> Value {
    json!({"data": {"type": kind, "id": id}})
}

pub fn document(status: u16, body: &Value) -> Reply {
    Reply::Answer(status, vec![("content-type", "application/vnd.api+json".into())], body.to_string().into())
}

pub fn one(status: u16, data: Value) -> Reply {
    document(status, &json!({"data": data}))
}

pub fn page(items: Vec<Value>, query: &Query) -> Reply {
    let size = number(query, "page[size]").unwrap_or(20).clamp(1, 100);
    let current = number(query, "page[number]").unwrap_or(1).max(1);
    let pages = items.len().div_ceil(size).max(1);
    let next = if current < pages { Some(current + 1) } else { None };
    let pagination = json!({
        "current-page": current, "page-size": size, "next-page": next, "total-pages": pages, "total-count": items.len(),
    });
    let data: Vec<Value> = items.into_iter().skip((current - 1) * size).take(size).collect();
    document(200, &json!({"data": data, "meta": {"pagination": pagination}}))
}

pub fn error(status: u16, title: &str) -> Reply {
    document(status, &json!({"errors": [{"status": status.to_string(), "title": title}]}))
}

pub fn bytes(body: &[u8]) -> Reply {
    Reply::Answer(200, Vec::new(), body.to_vec())
}
