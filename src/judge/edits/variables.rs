//! Traces a variable to where it gets its value: its module's call, a variable file, a Terragrunt unit's `inputs`, or
//! its default.

use super::site::EditSite;
use super::tracer::{EditTracer, NodeInputs, ValueKind, ValueNode, only_in_member, syntax_sites};
use crate::hcl::{Accessor, Attribute, Block, Expr, Referent};
use crate::sides::Sides;
use crate::source::differences::{self, SyntaxDifference, SyntaxPart};
use crate::source::{Source, VALUES_FILE, path};

/// The file and the attribute that assign a value to a variable, if any do.
type VariableAssignment<'a> = Option<(&'a str, &'a Attribute)>;

impl<'a> EditTracer<'a> {
    /// Adds the edits of the variable `name`, and the nodes that its value comes from.
    pub fn expand_variable(
        &self,
        node: &ValueNode<'a>,
        name: &'a str,
        member: Option<&'a str>,
        expansion: &mut NodeInputs<'a>,
    ) {
        let (modules, Some(sources)) = (self.modules_of(node), self.sources_of(node)) else { return };
        let declared = modules.map(|module| module?.named("variable", &[name]).first().copied());
        let first_new_site = expansion.sites.len();

        let call = node.in_caller(|labels| ValueKind::Argument { kind: "module", labels, name });
        let assigned: Sides<VariableAssignment<'a>> = match &call {
            Some(call) => self.modules_of(call).map(|module| {
                let mut blocks = module?.named("module", &node.calls[call.calls.len()..]).iter();
                blocks.find_map(|(file, block)| Some((*file, block.attribute(name)?)))
            }),
            None => sources.map(|source| assignment_in_files(source, name)),
        };
        // A new variable file can override an unchanged one. The edit is then the new assignment alone.
        let is_overridden = assigned.base.zip(assigned.head).is_some_and(|((old_file, old), (new_file, new))| {
            old_file != new_file
                && call.is_none()
                && old.value != new.value
                && sources.base.tree.entry(old_file) == sources.head.tree.entry(old_file)
        });
        let assigned = if is_overridden { Sides { base: None, ..assigned } } else { assigned };
        let found = only_in_member(differences::of_attribute(assigned.map(|assigned| Some(assigned?.1))), member);
        let files = assigned.map(|assigned| assigned.map_or("", |(file, _)| file));
        match &call {
            Some(call) => {
                self.record(call, found, files, expansion);
                if let Some((_, attribute)) = assigned.head {
                    self.follow_member(call, &attribute.value, member, expansion);
                }
            }
            None => expansion.sites.extend(syntax_sites(found, files, sources.map(|source| source.tree))),
        }
        let is_unit_input =
            call.is_none() && assigned.head.is_none() && trace_unit_input(self, node, sources, name, expansion);

        if assigned.head.is_none() && assigned.base.is_none() && !is_unit_input {
            let mut found =
                only_in_member(differences::of_argument(declared.map(|block| Some(block?.1)), "default"), member);
            found.iter_mut().for_each(|difference| difference.names[0] = name);
            self.record(node, found, declared.map(|block| block.map_or("", |(file, _)| file)), expansion);
        }
        // An `optional()` in the variable's type can have a default of its own.
        let mut in_type =
            only_in_member(differences::of_argument(declared.map(|block| Some(block?.1)), "type"), member);
        let has_literal = |expr: &Expr| !expr.literals().is_empty() || matches!(expr, Expr::Bool(_));
        in_type.retain(|difference| difference.sides.head.as_ref().and_then(SyntaxPart::expr).is_some_and(has_literal));
        in_type.iter_mut().for_each(|difference| difference.names[0] = name);
        self.record(node, in_type, declared.map(|block| block.map_or("", |(file, _)| file)), expansion);

        let is_declared_sensitive = |(_, block): (&str, &Block)| block.may_be_true("sensitive");
        for site in &mut expansion.sites[first_new_site..] {
            if let EditSite::Syntax { is_sensitive, .. } = site {
                *is_sensitive = declared.base.is_some_and(is_declared_sensitive)
                    || declared.head.is_some_and(is_declared_sensitive);
            }
        }
    }

    /// The edits of `terraform.source` in a Terragrunt unit's files.
    pub fn unit_source_edits(sources: Sides<&'a Source<'a>>) -> Vec<EditSite<'a>> {
        let mut found = Vec::new();
        for (file, syntax) in unit_files(sources) {
            let mut edits = differences::of_argument(syntax, "terraform");
            edits.retain(|SyntaxDifference { names, .. }| names.get(1) == Some(&"source"));
            found.extend(syntax_sites(edits, Sides { base: file, head: file }, sources.map(|source| source.tree)));
        }
        found
    }
}

/// The assignment to `name` in the root's variable files. The last file that sets the variable wins.
fn assignment_in_files<'a>(source: &'a Source<'_>, name: &str) -> VariableAssignment<'a> {
    let files = source.root.loaded_var_files(source.tree);
    files.iter().rev().find_map(|file| {
        let real = source.tree.real_path(file);
        let file = source.tree.files_under(path::parent(&real)).find(|known| **known == real)?;
        Some((file, source.tree.syntax(file)?.attribute(name)?))
    })
}

/// Each of head's Terragrunt files, parsed on both sides.
fn unit_files<'a>(sources: Sides<&'a Source<'a>>) -> impl Iterator<Item = (&'a str, Sides<Option<&'a Block>>)> {
    let with_base = move |(file, head): &'a (String, &'a Block)| {
        (file.as_str(), Sides { base: sources.base.tree.syntax(file), head: Some(*head) })
    };
    sources.head.unit_files.iter().map(with_base)
}

/// The edits of the value `name` that a stack gives its unit.
fn stack_value_edits<'a>(sources: Sides<&'a Source<'a>>, name: &str) -> Vec<EditSite<'a>> {
    let (trees, wanted) = (sources.map(|source| source.tree), path::join(sources.head.root.dir(), VALUES_FILE));
    let Some(file) = trees.head.files_under(path::parent(&wanted)).find(|file| *file == wanted) else {
        return Vec::new();
    };
    let given = trees.map(|tree| tree.syntax(file)?.attribute(name));
    syntax_sites(differences::of_attribute(given), Sides { base: file, head: file }, trees).collect()
}

/// Adds the edits of the input `name` in a unit's `inputs`, and of the locals that feed it. Locals are matched by name
/// alone, in whichever file they are. Returns whether any file's `inputs` has the name.
fn trace_unit_input<'a>(
    tracer: &EditTracer<'a>,
    node: &ValueNode<'a>,
    sources: Sides<&'a Source<'a>>,
    name: &'a str,
    expansion: &mut NodeInputs<'a>,
) -> bool {
    let trees = sources.map(|source| source.tree);
    let (mut values, mut locals) = (Vec::<&Expr>::new(), vec![name]);
    for (file, syntax) in unit_files(sources) {
        let mut found = differences::of_argument(syntax, "inputs");
        found.retain(|difference| difference.names.get(1) == Some(&name));
        found.iter_mut().for_each(|difference| _ = difference.names.remove(0));
        expansion.sites.extend(syntax_sites(found, Sides { base: file, head: file }, trees));
        syntax.head.iter().filter_map(|head| head.value("inputs")).for_each(|inputs| {
            inputs.walk(&mut |part| {
                values.extend(part.member(name));
                !matches!(part, Expr::Object(_))
            })
        });
    }
    let is_named = !values.is_empty();
    // If `inputs` has no member of that name, it may merge all locals of a file, so a local of that name is followed.
    let mut next_local = if is_named { locals.len() } else { 0 };
    while next_local < locals.len() || !values.is_empty() {
        for value in std::mem::take(&mut values) {
            for used in value.references() {
                if used.reads_another_root() {
                    tracer.follow(node, value, expansion);
                    continue;
                }
                if let (Referent::StackValues, Some(name)) = (used.referent, used.rest.first().and_then(Accessor::name))
                {
                    expansion.sites.extend(stack_value_edits(sources, name));
                    continue;
                }
                // In `local.common.locals.size` or `include.root.locals.size`, any step may be a local of another file.
                let own = if let Referent::Local(name) = used.referent { Some(name) } else { None };
                for name in own.into_iter().chain(used.rest.iter().filter_map(Accessor::name)) {
                    if !locals[1..].contains(&name) {
                        locals.push(name);
                    }
                }
            }
        }
        for local in locals[next_local..].iter().copied() {
            for (file, syntax) in unit_files(sources) {
                let own = syntax.map(|syntax| syntax?.blocks("locals").find_map(|block| block.attribute(local)));
                expansion.sites.extend(syntax_sites(
                    differences::of_attribute(own),
                    Sides { base: file, head: file },
                    trees,
                ));
                values.extend(own.head.map(|own| &own.value));
            }
        }
        next_local = locals.len();
    }
    is_named
}
