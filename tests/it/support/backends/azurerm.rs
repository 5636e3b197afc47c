//! Azurite, Microsoft's emulator of Azure Storage. The azurerm backend has no setting for its address, so Azurite
//! answers under the real host name, through a proxy and with a certificate that only the test trusts.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use super::log::{LogFile, is_write};
use super::{Access, Backend, block, tunnel};
use crate::support::run::{Run, program};
use crate::support::server::{Daemon, free_port};

const ACCOUNT: &str = "plangate";
const KEY: &str = "azurite-test-key";

pub struct Azurerm {
    port: u16,
    proxy: String,
    log: LogFile,
    _daemon: Daemon,
    home: TempDir,
}

impl Azurerm {
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        make_certificate(home.path());
        let (port, log) = (free_port(), LogFile::new(home.path().join("log")));
        let mut azurite = program("azurite-blob");
        azurite.args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string()]);
        azurite.args(["--cert", "cert.pem", "--key", "key.pem"]);
        azurite.args(["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck"]);
        azurite.env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{}", BASE64_STANDARD.encode(KEY)));
        let mut daemon = Daemon(azurite.current_dir(&home).stdout(log.writer()).spawn().unwrap());
        daemon.wait_until("azurite", || log.unread().contains("successfully listens"));

        let azurerm = Self { port, proxy: tunnel::proxy_to(port), log, _daemon: daemon, home };
        assert_eq!(azurerm.request("PUT", &format!("state?restype=container&{}", sas_token("wc"))), "201");
        azurerm
    }

    /// Returns the status.
    fn request(&self, method: &str, target: &str) -> String {
        let mut curl = program("curl");
        curl.args(["--silent", "--show-error", "--cacert", "cert.pem", "--output", "/dev/null"]);
        curl.args(["--write-out", "%{http_code}", "--request", method]);
        curl.arg(format!("https://127.0.0.1:{}/{ACCOUNT}/{target}", self.port));
        curl.current_dir(&self.home).run().exits(0).out
    }

    /// Azurite logs a request after its answer. Once a later one is in the log, the earlier ones are too.
    fn wait_for_log(&self) {
        self.request("GET", "end-of-log");
        for _ in 0..1_000 {
            if self.log.unread().contains("end-of-log") {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        panic!("azurite logs no requests");
    }
}

/// It is signed by itself.
fn make_certificate(dir: &Path) {
    let names = format!("subjectAltName=DNS:{ACCOUNT}.blob.core.windows.net,IP:127.0.0.1");
    let mut openssl = program("openssl");
    openssl.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=azurite", "-addext", &names]);
    // rustls refuses a server whose certificate says that it is an authority's.
    openssl.args(["-addext", "basicConstraints=critical,CA:FALSE"]);
    openssl.args(["-keyout", "key.pem", "-out", "cert.pem"]).current_dir(dir).run().exits(0);
}

/// A shared access signature for all the account's blobs. `permissions` has a letter for each, such as `r` to read.
fn sas_token(permissions: &str) -> String {
    let (expiry, version) = ("2099-01-01T00:00:00Z", "2019-12-12");
    let signed = format!("{ACCOUNT}\n{permissions}\nb\nsco\n\n{expiry}\n\n\n{version}\n");
    let sign = "openssl dgst -sha256 -hmac \"$0\" -binary | openssl base64";
    let signature = program("sh").args(["-c", sign, KEY]).feed(signed.as_bytes()).exits(0).out;
    let signature = utf8_percent_encode(signature.trim(), NON_ALPHANUMERIC);
    format!("sv={version}&ss=b&srt=sco&sp={permissions}&se={expiry}&sig={signature}")
}

impl Backend for Azurerm {
    fn block(&self) -> String {
        block("azurerm", &[("storage_account_name", ACCOUNT), ("container_name", "state"), ("key", "app")])
    }

    fn environment(&self, access: Access) -> Vec<(&'static str, String)> {
        let credentials = match access {
            Access::Read => ("ARM_SAS_TOKEN", sas_token("rl")),
            Access::Write => ("ARM_ACCESS_KEY", BASE64_STANDARD.encode(KEY)),
        };
        let certificate = self.home.path().join("cert.pem").display().to_string();
        vec![credentials, ("HTTPS_PROXY", self.proxy.clone()), ("SSL_CERT_FILE", certificate)]
    }

    /// The refused ones count too.
    fn take_writes(&self) -> Vec<String> {
        self.wait_for_log();
        let mut writes = Vec::new();
        // 127.0.0.1 - - [time] "PUT /state/app?comp=lease HTTP/1.1" 201 -
        for line in self.log.take().lines() {
            let Some((_, entry)) = line.split_once("] \"") else { continue };
            let words: Vec<&str> = entry.split(' ').collect();
            let [method, target, ..] = words[..] else { panic!("an odd line in azurite's log: {line}") };
            if is_write(method) {
                writes.push(format!("{method} {target}"));
            }
        }
        writes
    }
}
