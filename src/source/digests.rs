//! Tells when two sides, or two roots, ask the same of `init`.

use super::locate::Source;
use super::module::Module;
use super::root::Root;
use super::syntax::Block;
use crate::plan::Digest;

impl<'a> Source<'a> {
    /// Equal for two sides that are known to use one state.
    pub fn backend_digest(&self) -> Digest {
        let entries: Vec<_> = self
            .root
            .backend_files()
            .map(|file| self.tree.entry(&self.tree.real(&file)).map(|entry| &entry.id))
            .collect();
        let units = self.unit_files.iter().flat_map(|(_, syntax)| &syntax.blocks);
        let generated: Vec<_> = units
            .filter(|block| matches!(block.kind.as_str(), "remote_state" | "generate" | "locals" | "include"))
            .collect();
        let backend = self.backend().map(|(_, block)| block);
        // Any file may set what it is computed from.
        let everything =
            (self.has_computed_backend() || self.unreadable().next().is_some()).then(|| self.files_digest());
        let Root { workspace, backend_config, env, .. } = &self.root;
        Digest::of(&(backend, entries, generated, everything, workspace, backend_config, env))
    }

    fn files_digest(&self) -> Digest {
        let files = self.tree.files_under(&self.root.dir).map(str::to_owned).chain(self.root.files());
        Digest::of(&files.map(|file| self.tree.entry(&file).map(|entry| &entry.id)).collect::<Vec<_>>())
    }

    /// Equal for two roots that `init` gives the same providers.
    pub fn providers_digest(&self) -> Digest {
        let required: Vec<_> =
            self.providers().into_iter().map(|(source, needs)| (source, needs.constraints)).collect();
        let calls = self.calls().filter(|(module, call)| module.local_source(call).is_none());
        let remote: Vec<_> = calls.map(|(_, call)| (call.value("source"), call.value("version"))).collect();
        let lock = self.tree.contents(&self.lock_file()).map(|contents| &contents.text);
        let unreadable = self.unreadable().next().map(|_| (&self.root.name, self.files_digest()));
        Digest::of(&(required, remote, lock, unreadable))
    }

    /// Equal for two sides that can share what `init` wrote.
    pub fn init_digest(&self) -> Digest {
        let call = |(module, call): (&Module<'_>, &Block)| {
            Digest::of(&(&module.dir, &call.labels, call.value("source"), call.value("version")))
        };
        let computed = self.calls().any(|(_, call)| call.text("source").is_none()).then(|| self.files_digest());
        let calls: Vec<_> = self.calls().map(call).collect();
        Digest::of(&(self.backend_digest(), self.providers_digest(), calls, computed, &self.root.engine))
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = (&Module<'a>, &'a Block)> {
        self.modules.iter().flat_map(|module| module.blocks("module").map(move |(_, call)| (module, call)))
    }
}
