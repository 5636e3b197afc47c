//! As much of Cloud Storage as Go's client asks of it for the gcs backend, with one bucket named `state`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::log::{WriteLog, is_write};
use super::{Access, Backend, block};
use crate::support::server::{Reply, Request, serve};

const READER: &str = "gcs-reader-token";
const WRITER: &str = "gcs-writer-token";

pub struct Gcs {
    url: String,
    log: WriteLog,
}

impl Gcs {
    pub fn start() -> Self {
        let (log, bucket) = (WriteLog::default(), Mutex::new(Bucket::default()));
        let server_log = log.clone();
        let url = serve(move |request| {
            server_log.record(&request);
            bucket.lock().unwrap().answer(&request)
        });
        Self { url, log }
    }

    pub fn endpoint(&self) -> String {
        format!("{}/storage/v1/", self.url)
    }

    pub fn block_without_endpoint() -> String {
        block("gcs", &[("bucket", "state"), ("prefix", "app")])
    }
}

impl Backend for Gcs {
    fn block(&self) -> String {
        block("gcs", &[("bucket", "state"), ("prefix", "app"), ("storage_custom_endpoint", &self.endpoint())])
    }

    fn environment(&self, access: Access) -> Vec<(&'static str, String)> {
        let token = if access == Access::Write { WRITER } else { READER };
        vec![
            ("GOOGLE_OAUTH_ACCESS_TOKEN", token.into()),
            // An engine that loses the endpoint or the token is refused here, and never asks Google.
            ("HTTPS_PROXY", self.url.clone()),
            ("GCE_METADATA_HOST", self.url.replace("http://", "")),
        ]
    }

    fn take_writes(&self) -> Vec<String> {
        self.log.take()
    }
}

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Object>,
    last_generation: u64,
}

struct Object {
    generation: u64,
    content: String,
}

impl Bucket {
    fn answer(&mut self, request: &Request) -> Reply {
        match request.headers.get("authorization").and_then(|value| value.strip_prefix("Bearer ")) {
            Some(READER) if is_write(&request.method) => return error(403, "The caller may only read."),
            Some(READER | WRITER) => {}
            _ => return error(401, "Invalid Credentials"),
        }
        let path = decode(request.target.split('?').next().unwrap());
        let in_json_api = path.strip_prefix("/storage/v1/b/state/o/");
        match (request.method.as_str(), in_json_api, path.strip_prefix("/state/")) {
            ("GET", ..) if path == "/storage/v1/b/state/o" => self.list(request),
            ("POST", ..) if path == "/upload/storage/v1/b/state/o" => self.upload(request),
            ("GET", Some(name), _) => self.describe(name),
            ("DELETE", Some(name), _) => self.delete(name, request),
            ("GET", _, Some(name)) => self.read(name),
            // Not 404, which would pass for a missing state.
            _ => error(400, "The test's server does not know this request."),
        }
    }

    fn list(&self, request: &Request) -> Reply {
        let prefix = parameter(request, "prefix").unwrap_or_default();
        let delimiter = parameter(request, "delimiter").unwrap_or_default();
        let mut items = Vec::new();
        for (name, object) in &self.objects {
            let Some(rest) = name.strip_prefix(&prefix) else { continue };
            if delimiter.is_empty() || !rest.contains(&delimiter) {
                items.push(object.metadata(name));
            }
        }
        // Google leaves an empty list out.
        if items.is_empty() {
            return json_reply(200, &json!({ "kind": "storage#objects" }));
        }
        json_reply(200, &json!({ "kind": "storage#objects", "items": items }))
    }

    fn describe(&self, name: &str) -> Reply {
        match self.objects.get(name) {
            Some(object) => json_reply(200, &object.metadata(name)),
            None => error(404, "No such object"),
        }
    }

    /// The content comes from the XML API.
    fn read(&self, name: &str) -> Reply {
        let Some(object) = self.objects.get(name) else {
            return Reply::Answer(404, Vec::new(), b"<Error><Code>NoSuchKey</Code></Error>".to_vec());
        };
        Reply::Answer(200, vec![("x-goog-generation", object.generation.to_string())], object.content.clone().into())
    }

    fn upload(&mut self, request: &Request) -> Reply {
        let [metadata, content] = parts(request);
        let metadata: Value = serde_json::from_str(&metadata).unwrap();
        let name = metadata["name"].as_str().unwrap();
        if !self.meets_condition(name, request) {
            return error(412, "Precondition Failed");
        }
        self.last_generation += 1;
        self.objects.insert(name.to_owned(), Object { generation: self.last_generation, content });
        self.describe(name)
    }

    fn delete(&mut self, name: &str, request: &Request) -> Reply {
        if !self.objects.contains_key(name) {
            return error(404, "No such object");
        }
        if !self.meets_condition(name, request) {
            return error(412, "Precondition Failed");
        }
        self.objects.remove(name);
        Reply::Answer(204, Vec::new(), Vec::new())
    }

    /// The lock rests on this: generation 0 stands for an object that does not exist.
    fn meets_condition(&self, name: &str, request: &Request) -> bool {
        let generation = self.objects.get(name).map_or(0, |object| object.generation);
        parameter(request, "ifGenerationMatch").is_none_or(|wanted| wanted == generation.to_string())
    }
}

impl Object {
    fn metadata(&self, name: &str) -> Value {
        let (generation, size) = (self.generation.to_string(), self.content.len().to_string());
        json!({ "kind": "storage#object", "bucket": "state", "name": name, "generation": generation, "size": size })
    }
}

/// A multipart upload holds the object's metadata, then its content.
fn parts(request: &Request) -> [String; 2] {
    let (_, boundary) = request.headers["content-type"].split_once("boundary=").unwrap();
    let body = format!("\r\n{}", str::from_utf8(&request.body).unwrap());
    let parts: Vec<&str> = body.split(&format!("\r\n--{boundary}")).collect();
    [parts[1], parts[2]].map(|part| part.split_once("\r\n\r\n").unwrap().1.to_owned())
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let (_, query) = request.target.split_once('?')?;
    query.split('&').find_map(|pair| pair.strip_prefix(&format!("{name}="))).map(decode)
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap().into_owned()
}

fn error(status: u16, message: &str) -> Reply {
    json_reply(status, &json!({ "error": { "code": status, "message": message } }))
}

fn json_reply(status: u16, body: &Value) -> Reply {
    Reply::Answer(status, vec![("content-type", "application/json".into())], body.to_string().into())
}
