//! Writes GitHub Actions workflow commands that put findings on their lines in the pull request's Files tab.

use std::fmt::Write;

use super::findings::edited_places;
use crate::report::{Origin, Report};
use crate::text::{clip, escape_unprintable};

/// GitHub drops a step's annotations of one level beyond this many.
const MAX_PER_LEVEL: usize = 10;
/// GitHub drops the rest of a longer message.
const MAX_MESSAGE_LENGTH: usize = 4_000;

/// One command, such as `::error file=main.tf,line=3,title=...::message`. `place` is a file and a line.
pub fn annotation(level: &str, title: &str, place: Option<(&str, usize)>, message: &str) -> String {
    let escape_message = |text: &str| {
        text.split('\n').map(|line| escape_unprintable(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A")
    };
    let escape_property = |text: &str| escape_message(text).replace(':', "%3A").replace(',', "%2C");
    let mut command = format!("::{level} ");
    if let Some((file, line)) = place {
        let _ = write!(command, "file={},line={line},", escape_property(file));
    }
    format!(
        "{command}title={}::{}\n",
        escape_property(&clip(title, 200)),
        escape_message(&clip(message, MAX_MESSAGE_LENGTH))
    )
}

/// The commands for a report's errors and findings. A finding is an error while it blocks, and otherwise a warning.
pub fn annotations(report: &Report) -> String {
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    errors.extend(report.errors.iter().map(|error| annotation("error", "plangate", None, error)));
    for root in &report.roots {
        for error in root.errors() {
            let message = format!("{}\n{}", error.summary, error.detail);
            errors.push(annotation(
                "error",
                &format!("{} failed", root.name),
                error.file.as_deref().zip(error.line),
                message.trim_end(),
            ));
        }
    }
    let mut findings: Vec<_> =
        report.all_findings().filter(|finding| finding.blocking || finding.origin != Origin::PreExisting).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.blocking, finding.harm)));
    let edited = edited_places(report);
    for finding in findings {
        let approved = report
            .approvals
            .iter()
            .any(|approval| approval.approved && Some(&approval.label) == finding.label.as_ref());
        let (level, list) =
            if finding.blocking && !approved { ("error", &mut errors) } else { ("warning", &mut warnings) };
        let title = format!("{} {}", &*finding.rule, finding.address.as_deref().unwrap_or_default());
        let place = edited.get(&std::ptr::from_ref(finding)).copied().unwrap_or(&finding.place);
        let place = place.location.as_ref().map(|location| (location.file.as_str(), location.line));
        let message = std::iter::once(&finding.message).chain(&finding.details).cloned().collect::<Vec<_>>().join("\n");
        list.push(annotation(level, title.trim_end(), place, &message));
    }
    let capped = |(level, mut list): (&str, Vec<String>)| {
        if list.len() > MAX_PER_LEVEL {
            let more = list.split_off(MAX_PER_LEVEL - 1).len();
            list.push(annotation(level, "plangate", None, &format!("{more} more are in the job summary.")));
        }
        list.concat()
    };
    [("error", errors), ("warning", warnings)].map(capped).concat()
}
