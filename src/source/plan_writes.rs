//! Finds what a module writes while it is planned. Two plans that write the same file get each other's contents.

use super::module::Module;
use super::reads::runs_a_program;
use crate::hcl::{Block, Expr, Referent, Scope};

/// What the plan of one module may write.
#[derive(Clone, Copy, Default)]
pub struct PlanWrites {
    /// An `archive_file` is written.
    pub archive: bool,
    /// An archive's path may lead out of the module's and the root's directory, as `/tmp/fn.zip` does.
    pub archive_elsewhere: bool,
    /// A program runs, which can write anything.
    pub program: bool,
}

impl PlanWrites {
    pub fn of<'m, 'a: 'm>(modules: impl IntoIterator<Item = &'m Module<'a>>) -> Self {
        let mut writes = Self::default();
        for block in modules.into_iter().flat_map(Module::syntax).flat_map(|file| &file.blocks) {
            writes.program |= runs_a_program(&block.kind, block.label());
            if is_archive(block) {
                writes.archive = true;
                writes.archive_elsewhere |= !block.value("output_path").is_some_and(stays_in_its_directory);
            }
        }
        writes
    }
}

pub fn is_archive(block: &Block) -> bool {
    matches!(block.kind.as_str(), "data" | "resource") && block.label() == "archive_file"
}

/// Whether a path starts in the module's or the root's directory, and is not written to leave it.
fn stays_in_its_directory(path: &Expr) -> bool {
    let parts = if let Expr::Template(parts) = path { &parts[..] } else { std::slice::from_ref(path) };
    let starts_inside = match parts.first() {
        Some(Expr::Text(text)) => !text.starts_with(['/', '~']),
        Some(Expr::Reference(reference)) => {
            matches!(Scope::default().resolve(reference).referent, Referent::ModulePath | Referent::RootPath)
        }
        _ => false,
    };
    starts_inside && !parts.iter().filter_map(Expr::as_text).any(|text| text.contains(".."))
}
