//! The speed targets of docs/performance.md, each a ratio measured in one run. `scripts/bench.sh`
//! installs what this compares with, and runs it. Arguments pick parts: render, scale, review, roots.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

const PLANGATE: &str = env!("CARGO_BIN_EXE_plangate");
const BY_HAND: &str = "terraform init -input=false && terraform plan -out=tfplan && terraform show -json tfplan";
const CLEAN: &str = "rm -rf r*/.terraform r*/tfplan";

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [skip, file] = &arguments[..]
        && skip == "skip"
    {
        serde_json::from_slice::<serde::de::IgnoredAny>(&fs::read(file).unwrap()).unwrap();
        return;
    }
    let parts = [("render", render as fn(&Path)), ("scale", scale), ("review", review), ("roots", roots)];
    for (_, part) in
        parts.iter().filter(|(name, _)| arguments.is_empty() || arguments.iter().any(|argument| argument == name))
    {
        part(tempfile::tempdir().unwrap().path());
    }
}

fn shell(dir: &Path, script: &str) -> f64 {
    let start = Instant::now();
    let output = Command::new("sh").args(["-ec", script]).current_dir(dir).stdout(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    start.elapsed().as_secs_f64()
}

/// The median of each. They take turns, so that a busy moment costs them alike.
fn race<const N: usize>(dir: &Path, rounds: usize, before_each: &str, scripts: [&str; N]) -> [f64; N] {
    let round = |_| scripts.map(|script| (shell(dir, before_each), shell(dir, script)).1);
    let rounds: Vec<[f64; N]> = (0..rounds).map(round).collect();
    std::array::from_fn(|at| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[at]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

fn tell(what: &str, (over, under): (f64, f64), target: std::ops::RangeInclusive<f64>) {
    let bound = if *target.start() > 0.0 { format!(">= {}", target.start()) } else { format!("<= {}", target.end()) };
    let verdict = if target.contains(&(over / under)) { "met" } else { "MISSED" };
    println!("{what:<52} {over:>7.3} / {under:>7.3} = {:>6.2}  (target {bound}: {verdict})", over / under);
}

fn big_plan(dir: &Path, resources: usize) {
    shell(dir, &format!("python3 {}/scripts/bigplan.py {resources} >{resources}.json", env!("CARGO_MANIFEST_DIR")));
}

fn render(dir: &Path) {
    big_plan(dir, 20_000);
    let ours = format!("{PLANGATE} render 20000.json");
    let skip = format!("{} skip 20000.json", std::env::current_exe().unwrap().display());
    let jq = r#"jq -r '.resource_changes[] | select(.change.actions | index("delete")) | .address' 20000.json"#;
    let [render, skipping] = race(dir, 15, "", [&ours, &skip]);
    let [beside_them, peek, jq] = race(dir, 3, "", [&ours, "tf-peek 20000.json", jq]);
    tell("tf-peek / render, s", (peek, beside_them), 20.0..=f64::MAX);
    tell("jq listing the deletes / render, s", (jq, beside_them), 10.0..=f64::MAX);
    tell("render / serde_json skipping, s", (render, skipping), 0.0..=2.5);
    shell(dir, &format!("/usr/bin/time -f %M -o peak {ours}"));
    let peak: f64 = fs::read_to_string(dir.join("peak")).unwrap().trim().parse().unwrap();
    tell(
        "peak memory / file size, MB",
        (peak * 1024.0 / 1e6, fs::metadata(dir.join("20000.json")).unwrap().len() as f64 / 1e6),
        0.0..=2.0,
    );
}

fn scale(dir: &Path) {
    [2_000, 20_000].into_iter().for_each(|resources| big_plan(dir, resources));
    for pairs in [500, 5_000] {
        let entry = |n: usize, action: &str| {
            let object = json!({ "bucket": format!("bucket-{n}"), "region": "eu-west-1", "tags": { "team": format!("team-{}", n % 7) } });
            let (before, after) = if action == "delete" { (object, json!(null)) } else { (json!(null), object) };
            json!({ "address": format!("aws_s3_bucket.{action}_{n}"), "type": "aws_s3_bucket", "change": { "actions": [action], "before": before, "after": after } })
        };
        let changes: Vec<_> = (0..pairs).flat_map(|n| [entry(n, "delete"), entry(n, "create")]).collect();
        fs::write(
            dir.join(format!("moves{pairs}.json")),
            json!({ "format_version": "1.2", "resource_changes": changes }).to_string(),
        )
        .unwrap();
    }
    shell(dir, &format!("{PLANGATE} render moves5000.json | grep -q 'keep 5000 resources'"));
    let scripts = ["2000", "20000", "moves500", "moves5000"].map(|name| format!("{PLANGATE} render {name}.json"));
    let [small, large, few, many] = race(dir, 11, "", scripts.each_ref().map(String::as_str));
    tell("20,000 / 2,000 resources, s", (large, small), 0.0..=12.0);
    tell("5,000 / 500 deletes and creates to pair, s", (many, few), 0.0..=12.0);
}

fn write(file: PathBuf, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

fn commit(dir: &Path) {
    write(dir.join(".gitignore"), ".terraform/\n*.tfstate*\ntfplan\n");
    shell(
        dir,
        "git init -q -b main && git add . && git -c user.name=b -c user.email=b@example.invalid commit -qm main && git switch -qc change",
    );
}

/// Each root has one provider, a lock file, ten applied resources, and one edit.
fn review(dir: &Path) {
    let root = "resource \"random_id\" \"a\" {\n  count = 10\n  byte_length = 4\n}\nresource \"terraform_data\" \"b\" {\n  input = \"v1\"\n}\n";
    write(dir.join("r0/main.tf"), root);
    shell(
        dir,
        "(cd r0 && terraform init && terraform apply -auto-approve && rm -r .terraform) && for n in $(seq 19); do cp -R r0 r$n; done",
    );
    commit(dir);
    let ours = format!("{PLANGATE} review --engine terraform");
    shell(dir, "sed -i.old s/v1/v2/ r0/main.tf && rm r0/*.old");
    let [one, by_hand] = race(dir, 15, CLEAN, [&ours, &format!("cd r0 && {BY_HAND}")]);
    tell("review of 1 root / init, plan and show, s", (one, by_hand), 0.0..=1.4);
    shell(dir, "sed -i.old s/v1/v2/ r*/main.tf && rm r*/*.old");
    let [twenty, looped] = race(dir, 5, CLEAN, [&ours, &format!("for root in r*; do (cd $root && {BY_HAND}); done")]);
    tell("review of 20 roots / a loop over the heads, s", (twenty, looped), 0.0..=1.2);
}

/// Each root calls three modules, and each module but the first ten calls another.
fn roots(dir: &Path) {
    let call = |module: usize| format!("module \"m{module}\" {{\n  source = \"../../modules/m{module}\"\n}}\n");
    let body = |n: usize| {
        format!(
            "variable \"name\" {{\n  default = \"n{n}\"\n}}\nresource \"terraform_data\" \"a\" {{\n  input = {{ name = \"${{var.name}}-a\", tags = [\"x\", \"y\"] }}\n}}\n"
        )
    };
    for n in 0..300 {
        write(
            dir.join(format!("modules/m{n}/main.tf")),
            &(body(n) + &if n >= 10 { call(n / 10) } else { String::new() }),
        );
    }
    for n in 0..1_000 {
        write(
            dir.join(format!("envs/e{n}/main.tf")),
            &(body(n) + &[0, 100, 200].map(|offset| call((n + offset) % 300)).concat()),
        );
    }
    write(dir.join("r/main.tf"), "resource \"terraform_data\" \"a\" {}\n");
    commit(dir);
    shell(dir, &format!("echo '# edit' >>modules/m25/main.tf && test $({PLANGATE} roots | wc -l) -gt 100"));
    let [listing, by_hand] = race(dir, 15, CLEAN, [&format!("{PLANGATE} roots"), &format!("cd r && {BY_HAND}")]);
    tell("roots of 1,000 / init, plan and show of a trivial root, s", (listing, by_hand), 0.0..=2.0);
}
