//! Writes the messages that say what an apply is doing and has done. An instance key that holds a secret is hidden.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::fixes::import_block;
use super::names::is_secret_name;
use super::scrubber::Scrubber;
use crate::plan::{
    Address, ApplyEvent, ApplyTally, Change, DiagnosticAuthor, HIDDEN, Operation, OperationStage, Plan,
    PlannedOperation, RawDiagnostic, StateObject, Value,
};
use crate::report::{Diagnostic, FixKind, SuggestedFix};
use crate::text::{code, escape_unprintable};

/// The most operations that one sentence names. The log has them all.
const MAX_NAMED: usize = 20;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S+").expect("a valid pattern"));
/// A word of a sentence, a small number, or an error code such as `DBInstanceAlreadyExists`, with its punctuation.
static PLAIN_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"[A-Za-z][a-z]{0,13}(?:[-'][a-z]{1,13})?|[A-Z]{2,5}|[0-9]{1,4}|[A-Z]{0,3}(?:[A-Z][a-z]{2,13}){2,}";
    Regex::new(&format!(r#"^[("'\[]?(?:{word})[)"'\]]?[.,:;]?$"#)).expect("a valid pattern")
});

/// Whether applying `plan` can make a secret that the plan does not hold, such as a generated password.
pub fn can_make_secrets(plan: &Plan) -> bool {
    let can_make_one = |change: &Change| {
        let is_marked = change.marks.as_ref().is_some_and(|marks| marks.after.any(&Value::is_true));
        let is_named =
            |part: &Value| part.entries().iter().any(|(name, value)| value.has_unknown() && is_secret_name(name));
        change.after.has_unknown() && (is_marked || change.after.any(&is_named))
    };
    plan.changes.iter().any(can_make_one)
}

impl Scrubber<'_> {
    /// The log's line for `event`, such as `still creating aws_instance.web, after 20 s`.
    pub fn apply_event(&self, event: &ApplyEvent) -> String {
        let (ongoing, past) = match event.operation {
            Operation::Create => ("creating", "created"),
            Operation::Update => ("updating", "updated"),
            Operation::Delete => ("destroying", "destroyed"),
        };
        let (address, seconds) = (self.address(&event.address), event.seconds);
        match event.stage {
            OperationStage::Started => format!("{ongoing} {address}"),
            OperationStage::Running => format!("still {ongoing} {address}, after {seconds} s"),
            OperationStage::Done => format!("{past} {address} in {seconds} s"),
            OperationStage::Failed => format!("could not {} {address}", verb(event.operation)),
        }
    }

    /// The sentences that say what a failed apply did and did not do.
    pub fn partial_apply(&self, tally: &ApplyTally) -> String {
        let sentence = |start: &str, operations: Vec<&PlannedOperation>| {
            let name = |planned: &&PlannedOperation| {
                format!("{} {}", verb(planned.operation), code(&self.address(&planned.address)))
            };
            let mut named = Vec::from_iter(operations.iter().take(MAX_NAMED).map(name));
            named.extend((operations.len() > MAX_NAMED).then(|| format!("and {} more", operations.len() - MAX_NAMED)));
            format!("{start}: {}.", if named.is_empty() { "nothing".to_owned() } else { named.join(", ") })
        };
        let mut sentences =
            vec![sentence("Completed", tally.done().collect()), sentence("Not completed", tally.not_done().collect())];
        if tally.has_state_edits {
            sentences.push("This list leaves out `import`, `moved` and `removed` blocks, which may already have changed the state.".into());
        }
        sentences.join(" ")
    }

    /// The `import` blocks that put the objects which an apply has created into a state that lacks them. `unsaved` are
    /// the objects in the state that was not saved, or none if that state could not be read.
    pub fn imports_of_created(&self, tally: &ApplyTally, unsaved: &[StateObject]) -> Option<SuggestedFix> {
        let block = |created: &PlannedOperation| {
            let object = unsaved.iter().find(|object| object.address == created.address);
            let may_exist = object.is_some() || unsaved.is_empty();
            may_exist.then(|| {
                import_block(&self.address(&created.address), object.and_then(|object| object.id.as_deref()), self)
            })
        };
        let blocks =
            Vec::from_iter(tally.started().filter(|planned| planned.operation == Operation::Create).filter_map(block));
        let message = "The apply created these objects, and the saved state may lack them. Check each one, and import it so that it is not created twice. If the state still lists an old object at the same address, run `terraform state rm` before the import. Some types are imported by another id than the one given here.".into();
        (!blocks.is_empty()).then_some(SuggestedFix { kind: FixKind::Import, message, blocks, proven: false })
    }

    /// Makes an error printable that may quote a secret which nothing has marked. Only plain words stay.
    pub fn diagnostic_in_plain_words(&self, raw: &RawDiagnostic) -> Diagnostic {
        let mut shown = self.diagnostic(raw);
        if raw.author == DiagnosticAuthor::Other {
            let keep_if_plain =
                |word: &Captures<'_>| if PLAIN_WORD.is_match(&word[0]) { &word[0] } else { HIDDEN }.to_owned();
            for text in [&mut shown.summary, &mut shown.detail] {
                *text = WORD.replace_all(text, keep_if_plain).into_owned();
            }
        }
        shown
    }

    /// `address` with each key that holds a secret hidden whole. Unlike a report, the log does not number hidden keys.
    fn address(&self, address: &Address) -> String {
        self.address_with(address, |_| format!("[{HIDDEN}]"))
    }

    /// `address` with each key that holds a secret replaced by what `placeholder` gives for that key.
    pub(super) fn address_with(&self, address: &Address, mut placeholder: impl FnMut(&str) -> String) -> String {
        let shown = address.parts().into_iter().map(|part| match self.text(part.key) == part.key {
            true => format!("{}{}", part.name, part.key),
            false => format!("{}{}", part.name, placeholder(part.key)),
        });
        escape_unprintable(&Vec::from_iter(shown).join(".")).into_owned()
    }
}

fn verb(operation: Operation) -> &'static str {
    match operation {
        Operation::Create => "create",
        Operation::Update => "update",
        Operation::Delete => "destroy",
    }
}
