//! Offers proven `moved` blocks as suggestions on the pull request's diff, and takes back those that no longer apply.
//! The comment has the same blocks, so a suggestion that cannot be posted is only logged.

use crate::approval::{id_in, marker};
use crate::flow::job::Job;
use crate::flow::proven_moves::{self, MoveTarget};
use crate::host::forge::{ChangedFile, ForgeResult, NewLineComment, SuggestionApi};
use crate::host::log;
use crate::names::{Fingerprint, PullRequestNumber};
use crate::report::Report;
use crate::source::path;
use crate::text::{code, longest_backtick_run};

/// Each suggestion is a notification, and a write that counts against the forge's limit. `plangate fix` writes any number.
const MAX_SUGGESTIONS: usize = 10;

struct Suggestion<'a> {
    file: &'a str,
    line: usize,
    /// The comment, whose first line is a marker that differs for each suggestion.
    body: String,
}

/// `was_reviewed` says whether an earlier run may have posted suggestions.
pub fn keep(job: &Job<'_>, number: PullRequestNumber, report: &Report, was_reviewed: bool) {
    // A failed plan does not show that a suggestion no longer applies.
    let Some(api) = job.forge.suggestions().filter(|_| report.summary().complete) else { return };
    if let Err(error) = update(api, job, number, report, was_reviewed) {
        log::say(&format!("the suggestions of `moved` blocks were not updated: {error:#}"));
    }
}

fn update(
    api: &dyn SuggestionApi,
    job: &Job<'_>,
    number: PullRequestNumber,
    report: &Report,
    was_reviewed: bool,
) -> ForgeResult<()> {
    let moves = proven_moves::by_target(report);
    if moves.is_empty() && !was_reviewed {
        return Ok(());
    }
    let files = if moves.is_empty() { Vec::new() } else { api.changed_files(number)? };
    let prefix = format!("suggestion:{}:", job.id());
    let wanted = moves.iter().filter_map(|(target, blocks)| suggest(target, blocks, &files, &prefix));
    let mut missing = Vec::from_iter(wanted.take(MAX_SUGGESTIONS));
    for posted in api.own_line_comments(number)? {
        let posted_marker = posted.body.lines().next().unwrap_or_default();
        let is_same = |wanted: &Suggestion<'_>| wanted.body.lines().next() == Some(posted_marker);
        match missing.iter().position(is_same).filter(|_| posted.line.is_some()) {
            Some(index) => _ = missing.remove(index),
            None if id_in(posted_marker).is_some_and(|id| id.starts_with(&prefix)) => {
                api.delete_line_comment(&posted)?
            }
            None => {}
        }
    }
    let commit = job.commits_of_event().head;
    for Suggestion { file, line, body } in &missing {
        if let Err(error) =
            api.add_line_comment(number, &NewLineComment { commit: &commit, path: file, line: *line, body })
        {
            log::say(&format!("the `moved` block could not be suggested in {file}: {error:#}"));
        }
    }
    Ok(())
}

/// The suggestion that puts `blocks` before their target, if the diff shows the target's first line.
fn suggest<'a>(
    target: &MoveTarget,
    blocks: &[String],
    files: &'a [ChangedFile],
    prefix: &str,
) -> Option<Suggestion<'a>> {
    let is_source = |file: &&ChangedFile| {
        path::parent(&file.path) == target.dir && [".tf", ".tofu"].iter().any(|ending| file.path.ends_with(ending))
    };
    let header_in = |file: &'a ChangedFile| {
        let (line, text) = file.shown_lines().into_iter().find(|(_, text)| opens_block(text, &target.name))?;
        Some((&*file.path, line, text))
    };
    let (file, line, header) = files.iter().filter(is_source).find_map(header_in)?;
    let text = format!("{}\n\n{header}", blocks.join("\n\n"));
    let fence = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    let body = format!(
        "{}\nIf {} is an existing resource or module under a new name, commit this suggestion. The existing resources are then kept instead of destroyed. A second plan confirmed that.\n\n{fence}suggestion\n{text}\n{fence}",
        marker(&format!("{prefix}{}", Fingerprint::of([file, &text]))),
        code(&target.name)
    );
    Some(Suggestion { file, line, body })
}

/// Whether `line` opens the block called `name`, and has nothing else. A suggestion has to repeat its line, and a comment
/// or an argument there could hold a secret.
fn opens_block(line: &str, name: &str) -> bool {
    let kind = (!name.starts_with("module.")).then_some("resource");
    let Some(header) = line.trim_end().trim_end_matches('}').trim_end().strip_suffix('{') else { return false };
    header.split_whitespace().map(|word| word.trim_matches('"')).eq(kind.into_iter().chain(name.split('.')))
}

#[cfg(test)]
mod tests {
    use super::opens_block;

    #[test]
    fn only_a_line_with_nothing_but_the_header_is_repeated() {
        for line in ["resource \"a_b\" \"c\" {", "  resource a_b c{\r", "resource \"a_b\" \"c\" {}"] {
            assert!(opens_block(line, "a_b.c"), "{line}");
        }
        let others = ["data \"a_b\" \"c\" {", "# resource \"a_b\" \"c\" {", "resource \"a_b\" \"c\" { key = \"x\" }"];
        for line in others.into_iter().chain(["resource \"a_b\" \"c\" { # hunter2 {", "resource \"a_b\" \"cd\" {"]) {
            assert!(!opens_block(line, "a_b.c"), "{line}");
        }
        assert!(opens_block("module \"db\" {", "module.db"));
    }
}
