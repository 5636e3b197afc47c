//! Who calls a local module, on each side.

use std::collections::BTreeSet;

use super::locate::Source;
use super::syntax::Block;
use crate::plan::Digest;

struct Call<'a> {
    /// The directory that it is written in, and its label.
    name: (&'a str, &'a str),
    arguments: Digest,
}

impl Source<'_> {
    /// Those that have gained a call, while one of base's calls was edited or removed. A mere rename is neither.
    pub fn modules_with_exchanged_calls(&self, base: &Source<'_>) -> BTreeSet<String> {
        let mut dirs = BTreeSet::new();
        for module in &self.modules {
            let (before, after) = (base.calls_leading_to(&module.dir), self.calls_leading_to(&module.dir));
            let is_added = |call: &Call<'_>| before.iter().all(|old| old.name != call.name);
            let is_lost = |old: &Call<'_>| match after.iter().find(|call| call.name == old.name) {
                Some(call) => call.arguments != old.arguments,
                None => !after.iter().any(|call| is_added(call) && call.arguments == old.arguments),
            };
            if after.iter().any(is_added) && before.iter().any(is_lost) {
                dirs.insert(module.dir.clone());
            }
        }
        dirs
    }

    /// Directly, or through other modules.
    fn calls_leading_to<'s>(&'s self, dir: &'s str) -> Vec<Call<'s>> {
        let (mut calls, mut queue, mut seen) = (Vec::new(), vec![dir], BTreeSet::from([dir]));
        while let Some(called) = queue.pop() {
            for (caller, call) in self.calls() {
                let target = caller.local_source(call).and_then(|dir| self.module(&dir));
                if target.is_some_and(|target| target.dir == called) {
                    calls.push(Call { name: (&caller.dir, call.label()), arguments: arguments(call) });
                    if seen.insert(&caller.dir) {
                        queue.push(&caller.dir);
                    }
                }
            }
        }
        calls
    }
}

fn arguments(call: &Block) -> Digest {
    let mut arguments: Vec<_> = call.attributes.iter().map(|attribute| (&attribute.name, &attribute.value)).collect();
    arguments.sort_by_key(|(name, _)| *name);
    Digest::of(&arguments)
}
