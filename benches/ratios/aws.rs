//! `review` with the AWS provider, against moto on loopback.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::measure::Target::{self, AtMost};
use crate::measure::{plangate, race, shell, tell, write};
use crate::repositories::{APPLY, BY_HAND, CLEAN, EDIT, commit};

const ROOT: &str = r#"
provider "aws" {
  region                  = "us-east-1"
  skip_metadata_api_check = true
}
variable "team" {
  default = "t1"
}
data "aws_caller_identity" "own" {}
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Release = "v1", Team = var.team, Account = data.aws_caller_identity.own.account_id }
}
resource "aws_subnet" "zone" {
  count      = 10
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.${count.index}.0/24"
}
"#;

struct Moto(Child);

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn review(top: &Path) {
    let (dir, log) = (&top.join("repository"), top.join("requests"));
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = Command::new("moto_server");
    server.args(["-H", "127.0.0.1", "-p", &address.port().to_string()]);
    let mut moto = Moto(server.stdout(Stdio::null()).stderr(File::create(&log).unwrap()).spawn().unwrap());
    while TcpStream::connect(address).is_err() {
        assert!(moto.0.try_wait().unwrap().is_none(), "moto_server did not start");
        std::thread::sleep(Duration::from_millis(100));
    }
    let keys = "AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true";
    let on_moto = |script: &str| format!("export AWS_ENDPOINT_URL=http://{address} {keys}; {script}");
    let ours = on_moto(&format!("{} review --engine terraform", plangate()));
    let by_hand = on_moto(&format!("cd r0 && {BY_HAND}"));

    write(dir.join("r0/main.tf"), ROOT);
    shell(dir, &on_moto(APPLY));
    commit(dir);
    shell(dir, EDIT);
    let [review, hand] = race(dir, 5, CLEAN, [&ours, &by_hand]);
    tell("review with the AWS provider / by hand, s", (review.wall, hand.wall), AtMost(1.15));
    tell("the same, CPU s", (review.cpu, hand.cpu), AtMost(1.6));

    let requests = || fs::read_to_string(&log).unwrap().matches(" HTTP/1.1").count();
    let calls = |script: &str| {
        let before = requests();
        race(dir, 1, CLEAN, [script]);
        (requests() - before) as f64
    };
    tell("the same, calls to the cloud", (calls(&ours), calls(&by_hand)), Target::None);

    // Base's plan has to be shown for the variable's old value.
    shell(dir, &EDIT.replace("s/v1/v2/", "s/t1/t2/"));
    let [review, hand] = race(dir, 3, CLEAN, [&ours, &by_hand]);
    tell("the same with a variable edited, s", (review.wall, hand.wall), AtMost(1.15));
    tell("the same with a variable edited, CPU s", (review.cpu, hand.cpu), AtMost(1.6));
}
