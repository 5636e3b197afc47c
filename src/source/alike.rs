//! Whether two sides of a root differ only where an empty plan of base would have nothing to add to head's.

use std::collections::BTreeSet;

use super::kinds::{is_configuration, is_inert, is_read, is_state};
use super::locate::Source;
use super::module::Module;
use super::syntax::{Attribute, Block};
use crate::plan::Digest;

/// They choose no state, and no secret is learnt from what a plan's JSON repeats of them.
const FREE_BLOCKS: [&str; 6] = ["resource", "locals", "output", "moved", "removed", "import"];

impl Source<'_> {
    /// `changed` are the files in which the sides differ. `may_be_secret` goes by an argument's name.
    pub fn is_set_up_like(&self, head: &Self, changed: &BTreeSet<&str>, may_be_secret: &dyn Fn(&str) -> bool) -> bool {
        let is_harmless = |file: &str| {
            let is_data = self.inputs.opens(file) || head.inputs.opens(file) || is_inert(file);
            is_configuration(file) || (is_data && !is_read(file) && !is_state(file))
        };
        let is_named = |file: &str| [self, head].iter().any(|side| side.inputs.reach(file));
        self.root == head.root
            && self.root.prepare.is_empty()
            && self.unreadable().chain(head.unreadable()).next().is_none()
            && self.root.loaded_files(self.tree).iter().all(|file| !changed.contains(file.as_str()))
            && changed.iter().all(|file| is_harmless(file) || !is_named(file))
            && self.setup(may_be_secret) == head.setup(may_be_secret)
    }

    fn setup(&self, may_be_secret: &dyn Fn(&str) -> bool) -> Vec<Digest> {
        let mut digests = Vec::new();
        for module in &self.modules {
            let blocks = module.syntax().flat_map(|file| &file.blocks);
            for block in blocks.filter(|block| !FREE_BLOCKS.contains(&block.kind.as_str())) {
                let own = self.of_local_call(module, block, may_be_secret).unwrap_or_else(|| Digest::of(block));
                digests.push(Digest::of(&(&module.dir, own)));
            }
        }
        digests
    }

    /// Without the arguments that give a plain variable its value.
    fn of_local_call(&self, module: &Module<'_>, call: &Block, may_be_secret: &dyn Fn(&str) -> bool) -> Option<Digest> {
        if call.kind != "module" {
            return None;
        }
        let called = self.module(&module.local_source(call)?)?;
        let matters = |argument: &&Attribute| {
            let name = argument.name.as_str();
            may_be_secret(name)
                || called.named("variable", &[name]).is_empty()
                || called.sensitive_variables().any(|variable| variable.label() == name)
        };
        let kept = call.attributes.iter().filter(matters).map(|argument| (&argument.name, &argument.value));
        Some(Digest::of(&(&call.labels, Vec::from_iter(kept))))
    }
}
