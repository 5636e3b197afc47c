//! Builds the request for the key in which Consul keeps a workspace's state.

use anyhow::Result;
use reqwest::Url;
use reqwest::blocking::RequestBuilder;

use super::{StateQuery, client};

pub fn request_for(query: &StateQuery<'_>, workspace: &str) -> Result<RequestBuilder> {
    let address = query.setting("address", "CONSUL_HTTP_ADDR").unwrap_or("127.0.0.1:8500".into());
    let uses_tls = matches!(query.setting("scheme", "CONSUL_HTTP_SSL").as_deref(), Some("https" | "true" | "1"));
    let scheme = if address.contains("://") {
        ""
    } else if uses_tls {
        "https://"
    } else {
        "http://"
    };
    let mut url = Url::parse(&format!("{scheme}{address}"))?;
    url.set_path(&format!("v1/kv/{}-env:{workspace}", query.required("path")?.trim_start_matches('/')));
    url.query_pairs_mut().extend_pairs(query.settings["datacenter"].as_str().map(|name| ("dc", name)));

    let mut request = client()?.get(url);
    if let Some(token) = query.setting("access_token", "CONSUL_HTTP_TOKEN") {
        request = request.header("x-consul-token", token);
    }
    if let Some(login) = query.setting("http_auth", "CONSUL_HTTP_AUTH") {
        let (user, password) = login.split_once(':').unwrap_or((&login, ""));
        request = request.basic_auth(user, Some(password));
    }
    Ok(request)
}
