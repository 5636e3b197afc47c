//! An S3 backend on loopback.

use std::process::Stdio;

use super::run::program;
use super::server::{Daemon, client, free_port};

pub struct Moto {
    url: String,
    _daemon: Daemon,
}

impl Moto {
    pub fn start() -> Self {
        let port = free_port().to_string();
        let url = format!("http://127.0.0.1:{port}");
        let mut daemon = Daemon(
            program("moto_server")
                .args(["-H", "127.0.0.1", "-p", &port])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        daemon.wait_for(&format!("{url}/moto-api/"));
        assert_eq!(
            client().put(format!("{url}/state")).header("authorization", SIGNED).send_empty().unwrap().status(),
            200
        );
        Self { url, _daemon: daemon }
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", self.url.clone()),
            ("AWS_ACCESS_KEY_ID", "test".into()),
            ("AWS_SECRET_ACCESS_KEY", "test".into()),
        ]
    }

    /// `setting` is its key, or whatever else it should say.
    pub fn backend(setting: &str) -> String {
        let flags = [
            "use_path_style",
            "use_lockfile",
            "skip_credentials_validation",
            "skip_requesting_account_id",
            "skip_metadata_api_check",
        ];
        let flags: String = flags.iter().map(|flag| format!("    {flag} = true\n")).collect();
        format!(
            "terraform {{\n  backend \"s3\" {{\n    bucket = \"state\"\n    region = \"us-east-1\"\n    {setting}\n{flags}  }}\n}}\n"
        )
    }

    /// A data source called `key`, on the state there. `argument` is one more of its own.
    pub fn reading(key: &str, argument: &str) -> String {
        let backend = Self::backend(&format!("key = \"{key}\""));
        let settings = backend.split_once("\"s3\" ").unwrap().1;
        format!("data \"terraform_remote_state\" \"{key}\" {{\n  {argument}\n  backend = \"s3\"\n  config = {settings}")
    }

    /// An object, or for "" the bucket's listing, with each object's time and checksum.
    pub fn get(&self, key: &str) -> String {
        let mut answer =
            client().get(format!("{}/state/{key}", self.url)).header("authorization", SIGNED).call().unwrap();
        assert_eq!(answer.status(), 200);
        answer.body_mut().read_to_string().unwrap()
    }

    pub fn delete(&self, key: &str) {
        let request = client().delete(format!("{}/state/{key}", self.url)).header("authorization", SIGNED);
        assert_eq!(request.call().unwrap().status(), 204);
    }

    pub fn put(&self, key: &str, body: &str) {
        let request = client()
            .put(format!("{}/state/{key}", self.url))
            .header("authorization", SIGNED)
            .content_type("application/json");
        assert_eq!(request.send(body).unwrap().status(), 200);
    }
}

/// moto reads the service from a signature, and checks nothing else in it.
const SIGNED: &str =
    "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0";
