//! Defines a syntax tree for HCL. Lines and spans take no part in a hash or a comparison, so two blocks that differ
//! only in spacing or comments count as equal.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use compact_str::CompactString;

/// A block, or a whole file.
#[derive(Default)]
pub struct Block {
    /// The block's type, such as `resource`. It is empty for a whole file.
    pub kind: CompactString,
    pub labels: Vec<CompactString>,
    pub line: usize,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

/// One `name = value` in a block.
pub struct Attribute {
    pub name: CompactString,
    pub line: usize,
    pub value: Expr,
    /// Where the attribute stands in its file, or `None` in a JSON file.
    pub span: Option<AttributeSpan>,
}

/// The position of an attribute in its file.
pub struct AttributeSpan {
    /// The byte offset of the attribute's name.
    pub start: usize,
    pub value: ValueSpan,
}

/// The position of an expression in its file.
pub struct ValueSpan {
    /// The line on which the expression starts.
    pub line: usize,
    pub bytes: Range<usize>,
    /// The spans of a list's elements, an object's values or a call's arguments, in order.
    pub parts: Vec<ValueSpan>,
}

/// An HCL expression that has not been evaluated.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    Null,
    Bool(bool),
    Number(CompactString),
    Text(String),
    /// A string with interpolations, as a list of its parts.
    Template(Vec<Expr>),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Reference(Box<Reference>),
    /// Attributes or indexes taken from an expression that is not a name, as in `values(x)[0].id`.
    Access(Box<Expr>, Vec<Accessor>),
    /// A function's name, without any provider namespace, and its arguments.
    Call(CompactString, Vec<Expr>),
    For(Box<For>),
    /// The last argument of a call, if `...` follows it. Its elements become the arguments.
    ExpandedArgument(Box<Expr>),
    Conditional(Box<Conditional>),
    /// `-` or `!`, and its operand.
    Unary(&'static str, Box<Expr>),
    /// An arithmetic, comparing or logical operator, and its two operands.
    Binary(&'static str, Box<[Expr; 2]>),
    /// The raw text of a string with `${` or `%{` that did not parse as a template. It counts as a literal.
    Unparsed(String),
}

/// A name and all the attributes and indexes that follow it, such as `var.name` or `aws_instance.web[0].id`.
#[derive(Clone, Eq)]
pub struct Reference {
    /// The name that the reference starts with, such as `var`.
    pub root: CompactString,
    pub steps: Vec<Accessor>,
    /// `spans[n]` is the text of the root and the first `n` steps. In a JSON file, the offsets count from the start of
    /// the string's contents instead of the start of the file.
    pub(super) spans: Vec<Range<usize>>,
}

/// One step from a value to a part of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Accessor {
    /// `.name`
    Attribute(CompactString),
    /// `[index]`, or the older `.0`
    Index(Expr),
    /// `[*]` or `.*`
    Splat,
}

/// `condition ? when_true : when_false`
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Conditional {
    pub condition: Expr,
    pub when_true: Expr,
    pub when_false: Expr,
}

/// A `for` expression: `[for key_name, value_name in collection : value]`. With a `key`, it makes an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct For {
    pub key_name: Option<CompactString>,
    pub value_name: CompactString,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    /// Whether `...` follows the value, which collects the values of each key into a list.
    pub is_grouped: bool,
}

impl PartialEq for Reference {
    fn eq(&self, other: &Self) -> bool {
        (&self.root, &self.steps) == (&other.root, &other.steps)
    }
}

impl Hash for Reference {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.root, &self.steps).hash(state);
    }
}

impl Reference {
    /// Whether any step is an index or a splat.
    pub fn has_index(&self) -> bool {
        self.leading_attributes().count() < self.steps.len()
    }

    /// The reference up to its first index or splat: `a.b` for `a.b[0].c`.
    pub fn before_first_index(&self) -> Self {
        let count = self.leading_attributes().count();
        Self { root: self.root.clone(), steps: self.steps[..count].to_vec(), spans: self.spans[..=count].to_vec() }
    }

    /// The text of the reference up to its first index. An index is left out because it can be a secret.
    pub fn dotted_name(&self) -> String {
        Vec::from_iter([self.root.as_str()].into_iter().chain(self.leading_attributes())).join(".")
    }

    /// The byte range of the root and the first `step_count` steps.
    pub fn span(&self, step_count: usize) -> Range<usize> {
        self.spans[step_count].clone()
    }

    fn leading_attributes(&self) -> impl Iterator<Item = &str> {
        self.steps
            .iter()
            .map_while(|step| if let Accessor::Attribute(name) = step { Some(name.as_str()) } else { None })
    }
}

impl Accessor {
    /// The member that this step selects, if it is spelled out as `.name` or `["name"]`.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attribute(name) => Some(name),
            Self::Index(index) => index.as_text(),
            Self::Splat => None,
        }
    }

    pub fn index(&self) -> Option<&Expr> {
        if let Self::Index(index) = self { Some(index) } else { None }
    }
}

impl For {
    /// The expressions in which the loop's variables are in scope.
    pub fn body(&self) -> impl Iterator<Item = &Expr> {
        [&self.value].into_iter().chain(&self.key).chain(&self.condition)
    }
}

impl Hash for Block {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut attributes: Vec<_> =
            self.attributes.iter().map(|attribute| (&attribute.name, &attribute.value)).collect();
        attributes.sort_by_key(|(name, _)| *name);
        (&self.kind, &self.labels, attributes, &self.blocks).hash(state);
    }
}

impl Block {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    /// The value of the attribute `name`, if that value is a plain string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name)?.as_text()
    }

    /// The first label, or `""` if there is none.
    pub fn label(&self) -> &str {
        self.labels.first().map_or("", CompactString::as_str)
    }

    /// Whether the block has `count` or `for_each`, so that an instance key follows its name in a reference.
    pub fn is_repeated(&self) -> bool {
        self.attribute("count").or(self.attribute("for_each")).is_some()
    }

    /// Whether the block has OpenTofu's `lifecycle { enabled = ... }`.
    pub fn can_be_disabled(&self) -> bool {
        self.blocks("lifecycle").any(|rules| rules.attribute("enabled").is_some())
    }

    /// Whether the argument `flag`, such as `sensitive`, is set to anything but a literal `false`.
    pub fn may_be_true(&self, flag: &str) -> bool {
        self.value(flag).is_some_and(|value| *value != Expr::Bool(false))
    }

    /// The blocks of type `kind` directly inside this block.
    pub fn blocks<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// The nested blocks called `name`, whether they are written out or `dynamic`.
    pub fn nested<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == name || (block.kind == "dynamic" && block.label() == name))
    }

    /// The names of the block's attributes and nested blocks.
    pub fn argument_names(&self) -> Vec<&str> {
        let nested = self.blocks.iter().map(|block| if block.kind == "dynamic" { block.label() } else { &block.kind });
        self.attributes.iter().map(|attribute| attribute.name.as_str()).chain(nested).collect()
    }

    /// Every attribute, at any depth.
    pub fn all_attributes(&self) -> Vec<&Attribute> {
        self.attributes.iter().chain(self.blocks.iter().flat_map(Self::all_attributes)).collect()
    }

    /// The expressions that set the argument or nested block `name`.
    pub fn expressions(&self, name: &str) -> Vec<&Expr> {
        let nested = self.nested(name).flat_map(Self::all_attributes);
        self.attribute(name).into_iter().chain(nested).map(|attribute| &attribute.value).collect()
    }
}

impl Expr {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Expr::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value of the key `name`, if this expression is an object. The last of a repeated key wins.
    pub fn member(&self, name: &str) -> Option<&Expr> {
        let Expr::Object(members) = self else { return None };
        members.iter().rfind(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
    }

    pub fn as_reference(&self) -> Option<&Reference> {
        if let Expr::Reference(reference) = self { Some(reference) } else { None }
    }

    /// The expressions directly inside this one, in the order in which they are written.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Expr::Null | Expr::Bool(_) | Expr::Number(_) | Expr::Text(_) | Expr::Unparsed(_) => Vec::new(),
            Expr::Template(parts) | Expr::List(parts) | Expr::Call(_, parts) => parts.iter().collect(),
            Expr::Object(members) => members.iter().flat_map(|(key, value)| [key, value]).collect(),
            Expr::Reference(reference) => reference.steps.iter().filter_map(Accessor::index).collect(),
            Expr::Access(start, steps) => {
                [&**start].into_iter().chain(steps.iter().filter_map(Accessor::index)).collect()
            }
            Expr::For(each) => [&each.collection].into_iter().chain(each.body()).collect(),
            Expr::Conditional(choice) => vec![&choice.condition, &choice.when_true, &choice.when_false],
            Expr::ExpandedArgument(operand) | Expr::Unary(_, operand) => vec![operand],
            Expr::Binary(_, operands) => operands.iter().collect(),
        }
    }

    /// Visits this expression and its subexpressions. When `visit` returns false, that expression's parts are skipped.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr) -> bool) {
        if visit(self) {
            self.operands().into_iter().for_each(|operand| operand.walk(visit));
        }
    }

    /// Whether this expression or any expression inside it passes `test`.
    pub fn any(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| {
            found |= test(expr);
            !found
        });
        found
    }

    /// The strings and numbers in the expression, through lists, objects and calls. An object's keys are left out.
    pub fn literals(&self) -> Vec<&str> {
        match self {
            Expr::Text(text) | Expr::Unparsed(text) => vec![text],
            Expr::Number(digits) => vec![digits],
            Expr::List(parts) | Expr::Call(_, parts) => parts.iter().flat_map(Self::literals).collect(),
            Expr::Object(members) => members.iter().flat_map(|(_, value)| value.literals()).collect(),
            _ => Vec::new(),
        }
    }
}

/// The offsets of a text's newlines, for turning byte offsets into line numbers.
pub(super) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    pub fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|end| *end < offset) + 1
    }
}
