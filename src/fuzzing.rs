//! What `scripts/fuzz.sh` runs. No part of the program.

use crate::config::Config;
use crate::output::{self, Format, SMALLEST_BUDGET, View, Voice};
use crate::plan::{Inventory, Scrubber, read_plans};
use crate::report::Report;
use crate::review::{self, Base, Head, Subject};

pub fn read_and_render(bytes: &[u8]) {
    let config = Config::default();
    for plan in read_plans(bytes, &config.masking, Inventory::List).into_iter().flatten() {
        let Ok(scrubber) = Scrubber::new(plan.secrets(), &config.masking) else { return };
        let subject = Subject::new("root", Head::Planned(plan.mask(&scrubber)), Base::Absent);
        let mut report = Report { roots: vec![review::review(&subject, &config.policy)], ..Report::default() };
        review::finish(&mut report, &config.policy);
        let view = View { voice: Voice::Gate, budget: Some(SMALLEST_BUDGET), ..View::default() };
        let texts = [Format::Markdown, Format::Terminal, Format::Html, Format::Json]
            .map(|format| output::render(&report, format, &view));
        assert!(texts[0].chars().count() <= SMALLEST_BUDGET && output::json::read(texts[3].as_bytes()).is_ok());
        assert!(output::annotations(&report).lines().all(|line| line.starts_with("::")));
    }
}
