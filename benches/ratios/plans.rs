//! `render` of large plans.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{plangate, race, shell, tell};

const JQ: &str = r#"jq -r '.resource_changes[] | select(.change.actions | index("delete")) | .address' 20000.json"#;

fn big_plan(dir: &Path, resources: usize) {
    shell(dir, &format!("python3 {}/scripts/bigplan.py {resources} >{resources}.json", env!("CARGO_MANIFEST_DIR")));
}

pub fn render(dir: &Path) {
    big_plan(dir, 20_000);
    let ours = format!("{} render 20000.json", plangate());
    let skip = format!("{} skip 20000.json", std::env::current_exe().unwrap().display());
    let [render, jq, skipping] = race(dir, 7, "", [&ours, JQ, &skip]);
    tell("jq listing the deletes / render, s", (jq.wall, render.wall), AtLeast(6.0));
    tell("render / serde_json skipping, s", (render.wall, skipping.wall), AtMost(2.5));
    let size = fs::metadata(dir.join("20000.json")).unwrap().len() as f64 / 1e6;
    tell("peak memory of render / file size, MB", (render.megabytes, size), AtMost(2.5));
}

pub fn scale(dir: &Path) {
    let plangate = plangate();
    [2_000, 20_000].into_iter().for_each(|resources| big_plan(dir, resources));
    for pairs in [500, 5_000] {
        let entry = |n: usize, action: &str| {
            let object = json!({ "bucket": format!("bucket-{n}"), "region": "eu-west-1", "tags": { "team": format!("team-{}", n % 7) } });
            let (before, after) = if action == "delete" { (object, json!(null)) } else { (json!(null), object) };
            json!({ "address": format!("aws_s3_bucket.{action}_{n}"), "type": "aws_s3_bucket", "change": { "actions": [action], "before": before, "after": after } })
        };
        let changes: Vec<_> = (0..pairs).flat_map(|n| [entry(n, "delete"), entry(n, "create")]).collect();
        write_plan(dir, &format!("moves{pairs}"), changes);
    }
    shell(dir, &format!("{plangate} render moves5000.json | grep -q 'keep 5000 resources'"));
    let scripts = ["2000", "20000", "moves500", "moves5000"].map(|name| format!("{plangate} render {name}.json"));
    let [small, large, few, many] = race(dir, 11, "", scripts.each_ref().map(String::as_str));
    tell("20,000 / 2,000 resources, s", (large.wall, small.wall), AtMost(12.0));
    tell("5,000 / 500 deletes and creates to pair, s", (many.wall, few.wall), AtMost(12.0));
}

pub fn secrets(dir: &Path) {
    let mut rng = fastrand::Rng::with_seed(1);
    for count in [200, 2_000] {
        let changes = Vec::from_iter((0..count).map(|n| update(n, [key(&mut rng), key(&mut rng)], true)));
        write_plan(dir, &format!("keys{count}"), changes);
    }
    for (name, bytes) in [("little", 1_600_000), ("much", 16_000_000)] {
        let headers = |end: &str| "-----BEGIN RSA PRIVATE KEY-----\n".repeat(bytes / 4 / 33) + end;
        let mut yaml = || {
            let mut entry = |n: usize| format!("db{n:07}:\n  password: Zq{:016x}\n", rng.u64(..));
            (0..bytes / 4 / 44).map(&mut entry).collect::<String>()
        };
        let changes = vec![update(0, [headers("a"), headers("b")], false), update(1, [yaml(), yaml()], false)];
        write_plan(dir, name, changes);
    }
    big_plan(dir, 20_000);
    let [few, many, little, much] =
        ["keys200", "keys2000", "little", "much"].map(|name| format!("{} render {name}.json", plangate()));
    let [few, many, little, much, jq] = race(dir, 3, "", [&few, &many, &little, &much, JQ]);
    tell("200 rotated keys of 3 kB / 60, MB", (few.megabytes, 60.0), AtMost(1.0));
    tell("2,000 / 200 rotated keys, s", (many.wall, few.wall), AtMost(12.0));
    tell("2,000 / 200 rotated keys, MB", (many.megabytes, few.megabytes), AtMost(12.0));
    tell("16 / 1.6 MB of PEM headers and YAML secrets, s", (much.wall, little.wall), AtMost(12.0));
    tell("those 16 MB / jq on the large plan, s", (much.wall, jq.wall), AtMost(2.0 / 3.0));
}

/// Each of its lines is a secret too, which makes it the dearest kind.
fn key(rng: &mut fastrand::Rng) -> String {
    let mut line = || BASE64_STANDARD.encode(Vec::from_iter((0..48).map(|_| rng.u8(..)))) + "\n";
    let body: String = (0..46).map(|_| line()).collect();
    format!("-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n")
}

fn update(n: usize, [before, after]: [String; 2], is_marked: bool) -> Value {
    let mask = json!({ "content": is_marked });
    json!({
        "address": format!("example_file.f{n}"),
        "type": "example_file",
        "change": {
            "actions": ["update"],
            "before": { "content": before },
            "after": { "content": after },
            "before_sensitive": mask,
            "after_sensitive": mask,
        },
    })
}

fn write_plan(dir: &Path, name: &str, changes: Vec<Value>) {
    let plan = json!({ "format_version": "1.2", "resource_changes": changes });
    fs::write(dir.join(format!("{name}.json")), plan.to_string()).unwrap();
}
