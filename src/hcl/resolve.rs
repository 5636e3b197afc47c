//! Says what a reference refers to. `db.id` is an attribute of a loop's variable inside `[for db in … : db.id]`, and
//! `local.db.id` is a member of a local, so the answer depends on the reference and on the scope around it.

use std::ops::Range;

use super::syntax::{Accessor, Block, Expr, For, Reference};
use crate::plan::StateReaderKind;

/// The thing that a reference starts from.
#[derive(Clone, Copy)]
pub enum Referent<'a> {
    /// `local.NAME`
    Local(&'a str),
    /// `var.NAME`
    Variable(&'a str),
    /// `module.NAME`
    ModuleCall(&'a str),
    /// `TYPE.NAME`, as the two labels of the `resource` block.
    Resource([&'a str; 2]),
    /// `data.TYPE.NAME`, as the two labels of the `data` block, unless the data source reads a state.
    DataSource([&'a str; 2]),
    /// A data source that reads another root's outputs, such as `data.terraform_remote_state.NAME`.
    StateReader(StateReaderKind, &'a str),
    /// `each`, which has the key and the value of the block's `for_each`.
    Each,
    /// `count.index`
    CountIndex,
    /// A variable of a `for` expression, or the iterator of a `dynamic` block.
    Loop(LoopVariable<'a>),
    /// `path.module`
    ModulePath,
    /// `path.root`
    RootPath,
    /// `path.cwd`
    WorkingDir,
    /// `terraform.workspace` or `tofu.workspace`
    Workspace,
    /// Terragrunt's `dependency.NAME`
    Dependency(&'a str),
    /// Terragrunt's `include`. The next step is the block's label, if the block has one.
    Include,
    /// Terragrunt's `values`, which a stack gives to a unit that it generates.
    StackValues,
    /// Anything else, such as `self`, a keyword in a type, or `local[…]` with a computed name.
    Unknown,
}

/// A name that a `for` expression or a `dynamic` block defines.
#[derive(Clone, Copy)]
pub struct LoopVariable<'a> {
    name: &'a str,
    pub role: LoopRole,
    /// What the loop runs over. `None` for a `dynamic` block that lacks its `for_each`.
    pub collection: Option<&'a Expr>,
    /// How many other loops enclose this variable's loop.
    pub depth: usize,
}

/// The part of a collection's member that a loop variable stands for.
#[derive(Clone, Copy)]
pub enum LoopRole {
    Key,
    Value,
    /// An object that has both as `key` and `value`, like `each`.
    Iterator,
}

/// A reference, split into what it refers to and the steps that lead on from there.
#[derive(Clone, Copy)]
pub struct ResolvedReference<'a> {
    pub reference: &'a Reference,
    pub referent: Referent<'a>,
    /// The steps into the referent's value: `[0].id` for `aws_instance.web[0].id`.
    pub rest: &'a [Accessor],
}

impl ResolvedReference<'_> {
    /// The byte range of the part that names the referent: `aws_instance.web` in `aws_instance.web[0].id`.
    pub fn referent_span(&self) -> Range<usize> {
        self.reference.span(self.reference.steps.len() - self.rest.len())
    }

    /// Whether any step into the referent's value selects the member `name`.
    pub fn selects(&self, name: &str) -> bool {
        self.rest.iter().any(|step| step.name() == Some(name))
    }

    /// Whether the reference is `path.module`, `path.root` or `path.cwd`.
    pub fn is_directory(&self) -> bool {
        matches!(self.referent, Referent::ModulePath | Referent::RootPath | Referent::WorkingDir)
    }

    /// Whether the reference reads the outputs of another root.
    pub fn reads_another_root(&self) -> bool {
        matches!(self.referent, Referent::StateReader(..) | Referent::Dependency(_))
    }
}

/// The loop variables that are defined at one place in a file. The default scope is that of a top-level block.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// The innermost variable is last, and hides any other with its name.
    variables: Vec<LoopVariable<'a>>,
}

impl<'a> Scope<'a> {
    /// Says what `reference` refers to in this scope.
    pub fn resolve(&self, reference: &'a Reference) -> ResolvedReference<'a> {
        let name = |step: usize| reference.steps.get(step).and_then(Accessor::name);
        let loop_variable = self.variables.iter().rfind(|variable| variable.name == reference.root);
        let (referent, naming_steps) = match (reference.root.as_str(), name(0), name(1), loop_variable) {
            (.., Some(variable)) => (Referent::Loop(*variable), 0),
            ("each", ..) => (Referent::Each, 0),
            ("include", ..) => (Referent::Include, 0),
            ("values", ..) => (Referent::StackValues, 0),
            ("local", Some(name), ..) => (Referent::Local(name), 1),
            ("var", Some(name), ..) => (Referent::Variable(name), 1),
            ("module", Some(name), ..) => (Referent::ModuleCall(name), 1),
            ("dependency", Some(name), ..) => (Referent::Dependency(name), 1),
            ("count", Some("index"), ..) => (Referent::CountIndex, 1),
            ("path", Some("module"), ..) => (Referent::ModulePath, 1),
            ("path", Some("root"), ..) => (Referent::RootPath, 1),
            ("path", Some("cwd"), ..) => (Referent::WorkingDir, 1),
            ("terraform" | "tofu", Some("workspace"), ..) => (Referent::Workspace, 1),
            ("data", Some(kind), Some(name), _) => match StateReaderKind::of(kind) {
                Some(reader) => (Referent::StateReader(reader, name), 2),
                None => (Referent::DataSource([kind, name]), 2),
            },
            ("data" | "ephemeral" | "self", ..) | (_, None, ..) => (Referent::Unknown, 0),
            (kind, Some(name), ..) => (Referent::Resource([kind, name]), 1),
        };
        ResolvedReference { reference, referent, rest: &reference.steps[naming_steps..] }
    }

    /// The scope of the key, the value and the condition of a `for` expression that stands in this scope.
    pub fn in_for(&self, each: &'a For) -> Self {
        let key = each.key_name.as_deref().map(|name| (name, LoopRole::Key));
        self.in_loop(Some(&each.collection), key.into_iter().chain([(each.value_name.as_str(), LoopRole::Value)]))
    }

    /// The scope of the blocks inside `block`. It differs from this scope only if `block` is `dynamic`.
    pub fn in_block(&self, block: &'a Block) -> Self {
        if block.kind != "dynamic" {
            return self.clone();
        }
        let iterator = block.value("iterator").and_then(Expr::as_reference);
        let name = iterator.map_or(block.label(), |iterator| &iterator.root);
        self.in_loop(block.value("for_each"), [(name, LoopRole::Iterator)])
    }

    /// The scope in which the collection of `variable` is written.
    pub fn outside(&self, variable: &LoopVariable<'a>) -> Self {
        Self { variables: self.variables.iter().copied().filter(|outer| outer.depth < variable.depth).collect() }
    }

    fn in_loop(&self, collection: Option<&'a Expr>, names: impl IntoIterator<Item = (&'a str, LoopRole)>) -> Self {
        let depth = self.variables.last().map_or(0, |innermost| innermost.depth + 1);
        let added = names.into_iter().map(|(name, role)| LoopVariable { name, role, collection, depth });
        Self { variables: self.variables.iter().copied().chain(added).collect() }
    }

    /// Visits `expr` and its subexpressions, each with its scope. When `visit` returns false, that expression's parts
    /// are skipped.
    pub fn walk(&self, expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr, &Self) -> bool) {
        expr.walk(&mut |part| match part {
            _ if !visit(part, self) => false,
            Expr::For(each) => {
                self.walk(&each.collection, visit);
                let inner = self.in_for(each);
                each.body().for_each(|body| inner.walk(body, visit));
                false
            }
            _ => true,
        });
    }

    fn references_in_expr(&self, expr: &'a Expr) -> Vec<ResolvedReference<'a>> {
        let mut found = Vec::new();
        self.walk(expr, &mut |part, scope| {
            found.extend(part.as_reference().map(|reference| scope.resolve(reference)));
            true
        });
        found
    }

    fn references_in_block(&self, block: &'a Block) -> Vec<ResolvedReference<'a>> {
        let inner = self.in_block(block);
        let own = block.attributes.iter().flat_map(|attribute| self.references_in_expr(&attribute.value));
        own.chain(block.blocks.iter().flat_map(|nested| inner.references_in_block(nested))).collect()
    }
}

impl Expr {
    /// Every reference in this expression, which must be an attribute's whole value or lie outside any loop.
    pub fn references(&self) -> Vec<ResolvedReference<'_>> {
        Scope::default().references_in_expr(self)
    }

    /// Whether the expression may take the member `name` from a value without spelling it in a reference to that value:
    /// after a call, through a loop variable, or as a string, as in `lookup(module.db, "arn")`.
    pub fn selects_indirectly(&self, name: &str) -> bool {
        let through_loop =
            |resolved: &ResolvedReference<'_>| matches!(resolved.referent, Referent::Loop(_)) && resolved.selects(name);
        self.any(|part| part.as_text() == Some(name) || part.accesses(name))
            || self.references().iter().any(through_loop)
    }

    /// Whether this expression itself takes the member `name` from a computed value, as `one(x).name` does.
    pub fn accesses(&self, name: &str) -> bool {
        matches!(self, Expr::Access(_, steps) if steps.iter().any(|step| step.name() == Some(name)))
    }
}

impl Block {
    /// Every reference in this top-level block or file, at any depth.
    pub fn references(&self) -> Vec<ResolvedReference<'_>> {
        Scope::default().references_in_block(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hcl::parse;

    /// A word or two for each reference in `text`, with the number of steps that lead into its value.
    fn referents(text: &str) -> Vec<String> {
        let describe = |resolved: ResolvedReference<'_>| {
            let referent = match resolved.referent {
                Referent::Local(name) => format!("local {name}"),
                Referent::Variable(name) => format!("variable {name}"),
                Referent::Resource(labels) => format!("resource {}", labels.join(" ")),
                Referent::DataSource(labels) => format!("data source {}", labels.join(" ")),
                Referent::StateReader(_, name) => format!("state {name}"),
                Referent::Loop(variable) => format!("loop {}", variable.depth),
                Referent::Each => "each".to_owned(),
                _ => "other".to_owned(),
            };
            format!("{referent} +{}", resolved.rest.len())
        };
        parse(text).unwrap().references().into_iter().map(describe).collect()
    }

    #[test]
    fn a_name_is_the_same_as_an_attribute_and_as_an_index() {
        let text = r#"a = [data.terraform_remote_state.net.outputs, data.terraform_remote_state["net"]["outputs"]]"#;
        assert_eq!(referents(text), ["state net +1", "state net +1"]);
    }

    #[test]
    fn a_reference_in_an_index_is_found() {
        let found = referents("a = aws_subnet.all[data.aws_zone.one.names[each.key]].id");
        assert_eq!(found, ["resource aws_subnet all +2", "data source aws_zone one +2", "each +1"]);
    }

    #[test]
    fn a_loop_variable_hides_a_name_only_inside_its_loop() {
        let found = referents("a = [[for local in local.all : [for x in local.b : x.c]], local.d]");
        assert_eq!(found, ["local all +0", "loop 0 +1", "loop 1 +1", "local d +0"]);
    }

    #[test]
    fn the_iterator_of_a_dynamic_block_is_a_loop_variable() {
        let text = "dynamic \"rule\" {\n  for_each = var.rules\n  content { port = rule.value.port }\n}\n";
        assert_eq!(referents(text), ["variable rules +0", "loop 0 +2"]);
    }
}
