//! What `scripts/fuzz.sh` runs. No part of the program.

use crate::account::Account;
use crate::config::Config;
use crate::judge::{self, BasePlan, HeadPlan, PlannedRoot};
use crate::names::RootName;
use crate::output::{self, Format, SMALLEST_BUDGET, View, Voice};
use crate::plan::{Inventory, read_plans};
use crate::redact::{self, Learner};
use crate::report::Report;
use crate::verdict::{Gate, Verdict};

pub fn read_and_render(bytes: &[u8]) {
    let config = Config::default();
    let learner = Learner::new(&config.masking);
    for (plan, ()) in read_plans(bytes, &learner, Inventory::List, |_| Ok(())).into_iter().flatten() {
        let root = PlannedRoot::new(RootName::new("root"), HeadPlan::of(plan), BasePlan::Absent);
        let mut judged = judge::judge_roots(vec![root], &config.policy);
        let scrubber = learner.learn_from(&mut judged);
        let report = Report { roots: redact::report_roots(&mut judged, &scrubber, None), ..Report::default() };
        let verdict = Verdict::new(&Account::default(), &report, Gate::Labels(&[]));
        let view = View { voice: Voice::Gate, budget: Some(SMALLEST_BUDGET), ..View::default() };
        let texts = [Format::Markdown, Format::Terminal, Format::Html, Format::Json, Format::Sarif]
            .map(|format| output::render(&report, verdict, format, &view));
        assert!(texts[0].chars().count() <= SMALLEST_BUDGET && output::json::read(texts[3].as_bytes()).is_ok());
        assert!(output::annotations(&report).lines().all(|line| line.starts_with("::")));
    }
}
