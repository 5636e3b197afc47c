//! Moves each place in a root's report from a file that a stack has generated to the file that git has.

use crate::judge::PlannedRoot;
use crate::report::{Diagnostic, Location, Place, RootReport, RootStatus};
use crate::source::written_location;

pub fn point_at_written_files(report: &mut RootReport, root: &PlannedRoot<'_>) {
    if root.conditions.found_in.is_none() {
        return;
    }
    let locate = |in_base: bool, file: &str, line: usize| {
        let source = if in_base { root.base_source() } else { root.head_source() };
        source.map_or((file.to_owned(), line), |source| written_location(source.tree, file, line))
    };
    let findings = report.findings.iter_mut().map(|finding| &mut finding.place);
    let changes = report.changes.iter_mut().map(|change| &mut change.place);
    for Place { location, in_base } in
        findings.chain(changes).chain(report.edits.iter_mut().map(|edit| &mut edit.place))
    {
        if let Some(Location { file, line }) = location {
            (*file, *line) = locate(*in_base, file, *line);
        }
    }
    let errors = if let RootStatus::Failed { errors } = &mut report.status { &mut errors[..] } else { &mut [] };
    for Diagnostic { file, line, .. } in errors.iter_mut().chain(&mut report.warnings) {
        if let Some(named) = file {
            let (written, written_line) = locate(false, named, line.unwrap_or(1));
            (*named, *line) = (written, line.map(|_| written_line));
        }
    }
}
