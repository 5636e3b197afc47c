//! Skips `show` for an empty base plan. Base is usually applied, and then head's plan holds all that base's JSON would.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver, Sender};

use crate::host::engine::{ShowTiming, Workdir};
use crate::plan::{DataReads, PlanEvents, SecretSink};
use crate::sides::Sides;
use crate::source::allows;

/// The engine versions whose `plan -json` is known to report every data source that it reads.
const REPORTS_READS: &str = ">= 1.5";

/// One side's end of the channel by which head tells base which data sources it has read.
pub enum ShowRole {
    /// The sides are not alike, so each runs `show` at once.
    Independent,
    Head(Sender<DataReads>),
    Base(Receiver<DataReads>),
}

/// Connects the two sides if they are set up alike. Head's plan must start first, since base's can wait for it.
pub fn roles(
    workdirs: Sides<Option<&Workdir<'_>>>,
    changed: &BTreeSet<&str>,
    secrets: &dyn SecretSink,
) -> Sides<ShowRole> {
    let are_alike = workdirs.base.zip(workdirs.head).is_some_and(|(base, head)| {
        [base, head].iter().all(|side| !side.source.kind.uses_terragrunt() && !side.keeps_json())
            && base.source.has_same_setup_as(&head.source, changed, &|name| secrets.may_want(name))
    });
    if !are_alike {
        return Sides { base: ShowRole::Independent, head: ShowRole::Independent };
    }
    let (sender, receiver) = mpsc::channel();
    Sides { base: ShowRole::Base(receiver), head: ShowRole::Head(sender) }
}

impl ShowRole {
    /// Decides from a plan's events whether to run `show` now.
    pub fn decide(&self, events: PlanEvents) -> ShowTiming {
        match self {
            Self::Independent => {}
            Self::Head(base) => _ = base.send(events.reads),
            Self::Base(head) => {
                // A data source that only base reads can hold a secret of which state has a copy.
                let is_read_by_head = || head.recv().is_ok_and(|reads| events.reads.is_subset(&reads));
                let is_empty = events.is_empty() && allows(REPORTS_READS, &events.version);
                if is_empty && (events.reads.is_empty() || is_read_by_head()) {
                    return ShowTiming::Later;
                }
            }
        }
        ShowTiming::Now
    }
}
