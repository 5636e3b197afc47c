//! A Terragrunt unit: what it includes, reads and depends on, and where its module is.

use std::collections::BTreeSet;

use super::path;
use super::pattern::{Pattern, Scope};
use super::syntax::{Block, Expr};
use super::tree::{Tree, UNIT_FILE};

#[derive(Default)]
pub struct Unit<'a> {
    /// Its own file, those it includes, and the `.hcl` files that they read.
    pub files: Vec<(String, &'a Block)>,
    pub includes: Vec<String>,
    pub reads: Vec<Pattern>,
    /// The directory of its module, if that is in the repository.
    pub module: Option<String>,
    pub has_source: bool,
    pub dependencies: BTreeSet<String>,
    /// A file could not be parsed, or a path in it is computed.
    pub is_opaque: bool,
}

impl<'a> Unit<'a> {
    pub fn read(tree: &'a Tree, dir: &str) -> Self {
        let mut unit = Self::default();
        let mut queue = vec![path::join(dir, UNIT_FILE)];
        while let Some(file) = queue.pop() {
            if unit.files.iter().any(|(seen, _)| *seen == file) {
                continue;
            }
            unit.reads.push(Pattern::Exact(file.clone()));
            match tree.contents(&file).map(|contents| &contents.syntax) {
                Some(Ok(syntax)) => {
                    let known = unit.reads.len();
                    let scope =
                        Scope { tree, dir: path::parent(&file), unit: dir, locals: syntax.blocks("locals").collect() };
                    unit.read_file(syntax, &scope);
                    queue.extend(unit.reads[known..].iter().filter_map(|read| match read {
                        Pattern::Exact(file) if file.ends_with(".hcl") => Some(file.clone()),
                        _ => None,
                    }));
                    unit.files.push((file, syntax));
                }
                Some(Err(_)) => unit.is_opaque = true,
                None => {}
            }
        }
        unit
    }

    fn read_file(&mut self, syntax: &Block, scope: &Scope<'_>) {
        let mut named = Vec::new();
        syntax.attributes.iter().for_each(|attribute| scope.collect(&attribute.value, &mut named));
        for block in &syntax.blocks {
            for attribute in block.all_attributes() {
                match (block.kind.as_str(), attribute.name.as_str()) {
                    ("include", "path") => {
                        let included = self.exact(&attribute.value, scope);
                        self.reads.extend(included.clone().map(Pattern::Exact));
                        self.includes.extend(included);
                    }
                    ("terraform", "source") if !self.has_source => {
                        self.has_source = true;
                        if scope.evaluate(&attribute.value).is_local_source() {
                            self.module = self.exact(&attribute.value, scope);
                        }
                    }
                    ("dependency", "config_path") => self.depend_on(std::slice::from_ref(&attribute.value), scope),
                    ("dependencies", "paths") => self.depend_on(attribute.value.items(), scope),
                    ("terraform", "source") => {}
                    // A bare directory here is a value to compute with, and no file that is read.
                    ("locals", _) | ("remote_state", _) => {
                        attribute.value.walk(&mut |expr| {
                            let reads = matches!(expr, Expr::Call(name, _) if name.contains("file") || name.starts_with("read_") || name == "run_cmd");
                            if reads {
                                scope.collect(expr, &mut named);
                            }
                            !reads
                        });
                    }
                    _ => scope.collect(&attribute.value, &mut named),
                }
            }
        }
        // In an included file, a relative path starts from either directory, depending on the function.
        self.reads.extend(named.iter().flat_map(|named| [named.seen_from(scope.unit), named.seen_from(scope.dir)]));
    }

    fn depend_on(&mut self, paths: &[Expr], scope: &Scope<'_>) {
        for expr in paths {
            let dir = self.exact(expr, scope);
            self.dependencies.extend(dir);
        }
    }

    fn exact(&mut self, expr: &Expr, scope: &Scope<'_>) -> Option<String> {
        match scope.evaluate(expr).seen_from(scope.unit) {
            Pattern::Exact(path) => Some(path),
            _ => {
                self.is_opaque = true;
                None
            }
        }
    }
}
