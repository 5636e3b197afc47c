//! Where a variable gets its value: its module's call, a variable file, a unit's inputs, or its default.

use super::flow::{Flow, Item, Node, Step, of_member, sites};
use super::site::Site;
use crate::sides::Sides;
use crate::source::differences::{self, Difference, Part};
use crate::source::{Attribute, Block, Expr, Source};

type Given<'a> = Option<(&'a str, &'a Attribute)>;

impl<'a> Flow<'a> {
    pub fn variable(&self, node: &Node<'a>, name: &'a str, member: Option<&'a str>, step: &mut Step<'a>) {
        let (modules, Some(sources)) = (self.modules_of(node), self.sources_of(node)) else { return };
        let declared = modules.map(|module| module?.named("variable", &[name]).first().copied());
        let first = step.sites.len();

        let call = node.in_call(|labels| Item::Argument { kind: "module", labels, name });
        let given: Sides<Given<'a>> = match &call {
            Some(call) => self.modules_of(call).map(|module| {
                let mut blocks = module?.named("module", &node.calls[call.calls.len()..]).iter();
                blocks.find_map(|(file, block)| Some((*file, block.attribute(name)?)))
            }),
            None => sources.map(|source| in_files(source, name)),
        };
        // A new file can take the last word from one that is as it was.
        let is_overridden = given.base.zip(given.head).is_some_and(|(old, new)| {
            old.0 != new.0
                && call.is_none()
                && old.1.value != new.1.value
                && sources.base.tree.entry(old.0) == sources.head.tree.entry(old.0)
        });
        let given = if is_overridden { Sides { base: None, ..given } } else { given };
        let found = of_member(differences::of_attribute(given.map(|given| Some(given?.1))), member);
        let files = given.map(|given| given.map_or("", |(file, _)| file));
        match &call {
            Some(call) => {
                self.record(call, found, files, step);
                given.head.iter().for_each(|(_, given)| self.follow_member(call, &given.value, member, step));
            }
            None => step.sites.extend(sites(found, files, sources.map(|source| source.tree))),
        }
        let is_an_input = call.is_none() && given.head.is_none() && unit_inputs(self, node, sources, name, step);

        if given.head.is_none() && given.base.is_none() && !is_an_input {
            let mut found =
                of_member(differences::of_argument(declared.map(|block| Some(block?.1)), "default"), member);
            found.iter_mut().for_each(|difference| difference.names[0] = name);
            self.record(node, found, declared.map(|block| block.map_or("", |(file, _)| file)), step);
        }
        // `optional()` has defaults of its own.
        let mut in_type = of_member(differences::of_argument(declared.map(|block| Some(block?.1)), "type"), member);
        in_type.retain(|difference| {
            difference
                .sides
                .head
                .as_ref()
                .and_then(Part::expr)
                .is_some_and(|expr| !expr.literals().is_empty() || matches!(expr, Expr::Bool(_)))
        });
        in_type.iter_mut().for_each(|difference| difference.names[0] = name);
        self.record(node, in_type, declared.map(|block| block.map_or("", |(file, _)| file)), step);

        let is_marked =
            |(_, block): (&str, &Block)| block.value("sensitive").is_some_and(|flag| *flag != Expr::Bool(false));
        for site in &mut step.sites[first..] {
            if let Site::Syntax { is_sensitive, .. } = site {
                *is_sensitive = declared.base.is_some_and(is_marked) || declared.head.is_some_and(is_marked);
            }
        }
    }

    /// An edit of the `source` of a unit's module.
    pub fn unit_source(sources: Sides<&'a Source<'a>>) -> Vec<Site<'a>> {
        let mut found = Vec::new();
        for (file, syntax) in unit_files(sources) {
            let mut edits = differences::of_argument(syntax, "terraform");
            edits.retain(|Difference { names, .. }| names.get(1) == Some(&"source"));
            found.extend(sites(edits, Sides { base: file, head: file }, sources.map(|source| source.tree)));
        }
        found
    }
}

/// The last file has the last word.
fn in_files<'a>(source: &'a Source<'_>, name: &str) -> Given<'a> {
    let files = source.root.value_files(source.tree);
    files.iter().rev().find_map(|file| {
        let real = source.tree.real(file);
        let file = source.tree.files_under(crate::source::path::parent(&real)).find(|known| **known == real)?;
        Some((file, source.tree.syntax(file)?.attribute(name)?))
    })
}

/// Each of head's Terragrunt files, and what base has under its name.
fn unit_files<'a>(sources: Sides<&'a Source<'a>>) -> impl Iterator<Item = (&'a str, Sides<Option<&'a Block>>)> {
    let with_base = move |(file, head): &'a (String, &'a Block)| {
        (file.as_str(), Sides { base: sources.base.tree.syntax(file), head: Some(*head) })
    };
    sources.head.unit_files.iter().map(with_base)
}

/// False where no file names it. Locals are matched by name alone, in whichever file they are.
fn unit_inputs<'a>(
    flow: &Flow<'a>,
    node: &Node<'a>,
    sources: Sides<&'a Source<'a>>,
    name: &'a str,
    step: &mut Step<'a>,
) -> bool {
    let trees = sources.map(|source| source.tree);
    let (mut values, mut locals) = (Vec::<&Expr>::new(), vec![name]);
    for (file, syntax) in unit_files(sources) {
        let mut found = differences::of_argument(syntax, "inputs");
        found.retain(|difference| difference.names.get(1) == Some(&name));
        found.iter_mut().for_each(|difference| _ = difference.names.remove(0));
        step.sites.extend(sites(found, Sides { base: file, head: file }, trees));
        syntax.head.iter().filter_map(|head| head.value("inputs")).for_each(|inputs| {
            inputs.walk(&mut |part| {
                values.extend(part.member(name));
                !matches!(part, Expr::Object(_))
            })
        });
    }
    let is_named = !values.is_empty();
    // With no member of that name, `inputs` may merge a file's locals in whole.
    let mut next = if is_named { locals.len() } else { 0 };
    while next < locals.len() || !values.is_empty() {
        for value in std::mem::take(&mut values) {
            for names in value.references() {
                match names[0].as_str() {
                    "dependency" => flow.follow(node, value, step),
                    _ => locals.extend(Vec::from_iter(
                        names[1..].iter().map(|name| name.as_str()).filter(|name| !locals[1..].contains(name)),
                    )),
                }
            }
        }
        for local in locals[next..].iter().copied() {
            for (file, syntax) in unit_files(sources) {
                let own = syntax.map(|syntax| syntax?.blocks("locals").find_map(|block| block.attribute(local)));
                step.sites.extend(sites(differences::of_attribute(own), Sides { base: file, head: file }, trees));
                values.extend(own.head.map(|own| &own.value));
            }
        }
        next = locals.len();
    }
    is_named
}
