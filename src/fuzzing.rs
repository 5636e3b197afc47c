//! What `scripts/fuzz.sh` runs. No part of the program.

use serde_json::json;

use crate::config::Config;
use crate::coverage::Coverage;
use crate::judge::{self, BasePlan, HeadPlan, PlannedRoot};
use crate::names::RootName;
use crate::output::{self, Format, ReportKind, SMALLEST_BUDGET, View};
use crate::plan::{Inventory, Plan, read_plans};
use crate::redact::{self, SecretCollector};
use crate::report::Report;
use crate::scan::{Baseline, ProgramRun, ScannerResults, SourceFile, infracost, sarif};
use crate::source::FileContents;
use crate::verdict::{Gate, Verdict};

const CONFIG: &str = "scanner \"s\" {\n  command = [\"s\"]\n}\n";
const SCANNED: &str = "resource \"a\" \"b\" {\n  c = 1\n}\n";

/// Takes `bytes` for a plan, for SARIF, for costs, and for a text in a plan, such as YAML.
pub fn read_and_render(bytes: &[u8]) {
    let config = Config::read("config", &FileContents::read("config", CONFIG.as_bytes()), &[]).expect("a valid config");
    let collector = SecretCollector::new(&config.masking);
    as_plan(bytes, &collector, &config);
    as_sarif(bytes, &collector, &config);
    let _ = infracost::read(bytes);
    if !bytes.starts_with(b"{\"") {
        as_text(&String::from_utf8_lossy(bytes), &config);
    }
}

fn as_plan(bytes: &[u8], collector: &SecretCollector<'_>, config: &Config) {
    for (plan, ()) in read_plans(bytes, collector, Inventory::List, |_| Ok(())).into_iter().flatten() {
        render(root_of(plan), collector, config);
    }
}

fn as_sarif(bytes: &[u8], collector: &SecretCollector<'_>, config: &Config) {
    let file = SourceFile::new("main.tf", &FileContents::read("main.tf", SCANNED.as_bytes()));
    let results = || match sarif::read(bytes, &mut |_, line| Some(file.site(line))) {
        Ok(sarif::SarifOutcome::Results(results)) => Some(results),
        _ => None,
    };
    let (Some(head), Some(mut base)): (Option<ScannerResults>, _) = (results(), results()) else { return };
    base.hits.truncate(head.hits.len() / 2);
    let mut root = root_of(Plan::default());
    root.scans.scanners.push(ProgramRun { head: Ok(head), base: Baseline::Known(Ok(base)) });
    render(root, collector, config);
}

/// The text is edited in one resource, and a part of it is a secret in another.
fn as_text(text: &str, config: &Config) {
    let (first, second) = text.split_once("\n---\n").unwrap_or((text, ""));
    let update = |name: &str, before: &str, after: &str, is_marked: bool| {
        let change = json!({ "actions": ["update"], "before": { "v": before }, "after": { "v": after }, "after_sensitive": is_marked });
        json!({ "address": format!("a.{name}"), "type": "a", "change": change })
    };
    let changes = [update("plain", second, text, false), update("marked", "", first, true)];
    let plan = json!({ "format_version": "1.2", "resource_changes": changes });
    as_plan(plan.to_string().as_bytes(), &SecretCollector::new(&config.masking), config);
}

fn root_of(plan: Plan) -> PlannedRoot<'static> {
    PlannedRoot::new(RootName::new("root"), HeadPlan::of(plan), BasePlan::Absent)
}

fn render(root: PlannedRoot<'_>, collector: &SecretCollector<'_>, config: &Config) {
    let mut judged = judge::judge_roots(vec![root], &config.policy);
    let scrubber = collector.learn_from_plans(&mut judged);
    let report = Report { roots: redact::report_roots(&mut judged, &scrubber, None), ..Report::default() };
    let verdict = Verdict::new(&Coverage::default(), &report, Gate::Labels(&[]));
    let view = View { report_kind: ReportKind::Gate, budget: Some(SMALLEST_BUDGET), ..View::default() };
    let texts = [Format::Markdown, Format::Terminal, Format::Html, Format::Json, Format::Sarif]
        .map(|format| output::render(&report, verdict, format, &view));
    assert!(texts[0].chars().count() <= SMALLEST_BUDGET && output::json::read(texts[3].as_bytes()).is_ok());
    assert!(output::annotations(&report).lines().all(|line| line.starts_with("::")));
}
