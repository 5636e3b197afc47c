//! A read-only endpoint for the `gcs` backend, whose `init` locks and writes any state that it does not find.
//!
//! The engine is given a port on loopback in place of Cloud Storage. A read is redirected to the real endpoint, so the
//! engine makes the read itself, with its own credentials and proxy. A write is answered as a success and discarded.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use reqwest::Url;
use tiny_http::{Header, Method, Request, Response, Server};

/// The URL to give the engine in place of the endpoint `real`. One server is started for each origin.
pub fn read_only_endpoint(real: &str) -> Result<String> {
    static SERVERS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let real =
        Url::parse(real).ok().filter(Url::has_host).context("the custom endpoint of the `gcs` backend is not a URL")?;
    let origin = real.origin().ascii_serialization();
    let mut servers = SERVERS.lock().unwrap_or_else(PoisonError::into_inner);
    if !servers.contains_key(&origin) {
        servers.insert(origin.clone(), start_server(origin.clone())?);
    }
    Ok(format!("http://{}{}", servers[&origin], real.path()))
}

/// Starts a server that stands in for `origin` until plangate exits, and returns the server's address.
fn start_server(origin: String) -> Result<String> {
    let server = Server::http("127.0.0.1:0").map_err(|error| {
        anyhow!("cannot start the local proxy that keeps a review from writing to the `gcs` backend: {error}")
    })?;
    let address = server.server_addr().to_string();
    std::thread::spawn(move || server.incoming_requests().for_each(|request| _ = answer(request, &origin)));
    Ok(address)
}

fn answer(mut request: Request, origin: &str) -> std::io::Result<()> {
    std::io::copy(request.as_reader(), &mut std::io::sink())?;
    let location = Header::from_bytes("Location", format!("{origin}{}", request.url()));
    match (request.method(), location) {
        (Method::Get | Method::Head, Ok(location)) => request.respond(Response::empty(307).with_header(location)),
        (Method::Post, _) => request.respond(Response::from_string(r#"{"generation":"1"}"#)),
        (Method::Delete, _) => request.respond(Response::empty(204)),
        _ => request.respond(Response::empty(405)),
    }
}
