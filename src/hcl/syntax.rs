//! Defines a syntax tree for HCL without its layout. Two blocks that differ only in spacing or comments have the same
//! hash.

use std::hash::{Hash, Hasher};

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
    /// A name and the attribute names that follow it, such as `var.name` or `aws_instance.web.id`.
    Reference(Vec<CompactString>),
    /// A function's name, without any provider namespace, and its arguments.
    Call(CompactString, Vec<Expr>),
    For(Box<For>),
    /// Any other form, as a name and operands. The name is an operator, `?` for a conditional, `...` for an expanded
    /// argument, or `.` for a traversal. Within a traversal, the name is an attribute's, or `*` for a splat.
    Other(CompactString, Vec<Expr>),
    /// The raw text of a string with `${` or `%{` that did not parse as a template. It counts as a literal.
    Unparsed(String),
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

    /// Visits this expression and its subexpressions. When `visit` returns false, that expression's parts are skipped.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr) -> bool) {
        match self {
            _ if !visit(self) => {}
            Expr::Template(parts) | Expr::List(parts) | Expr::Call(_, parts) | Expr::Other(_, parts) => {
                parts.iter().for_each(|part| part.walk(visit));
            }
            Expr::Object(members) => {
                members.iter().flat_map(|(key, value)| [key, value]).for_each(|part| part.walk(visit))
            }
            Expr::For(each) => [&each.collection].into_iter().chain(each.body()).for_each(|part| part.walk(visit)),
            _ => {}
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

    pub fn references(&self) -> Vec<&[CompactString]> {
        let mut references = Vec::new();
        self.walk(&mut |expr| {
            if let Expr::Reference(names) = expr {
                references.push(names.as_slice());
            }
            true
        });
        references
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
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn of(text: &str) -> Self {
        Self(memchr::memchr_iter(b'\n', text.as_bytes()).collect())
    }

    pub fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|end| *end < offset) + 1
    }
}
