//! Parses a shell script into commands, as far as is needed to follow it. Any text gives some result.

use std::collections::VecDeque;

/// Blocks that are nested more deeply than this are read as plain commands.
const MAX_DEPTH: usize = 40;
/// A `[[` that is not closed after this many words is not a test.
const MAX_TEST_WORDS: usize = 60;
/// The words that can stand before a command without changing what the command is.
const OPENERS: [&str; 5] = ["then", "else", "do", "{", "!"];

/// A word as it is written, with its quotes and `$` expressions.
pub type Word = String;

pub enum Statement {
    /// A command or a pipeline. `|`, `>`, `>>` and `<` are words of their own, and a here-document is the last word.
    Command(Vec<Word>),
    /// Each branch with the commands of its condition. An `else` has none.
    If(Vec<(Vec<Statement>, Vec<Statement>)>),
    /// The word that is matched, and each arm's patterns and body.
    Case(Word, Vec<(Vec<Word>, Vec<Statement>)>),
    For(String, Vec<Word>, Vec<Statement>),
    /// A loop with the words of its condition.
    While(Vec<Word>, Vec<Statement>),
    Function(String, Vec<Statement>),
    Subshell(Vec<Statement>),
}

impl Statement {
    /// The words of a plain command. Any other statement has none.
    pub fn words(&self) -> &[Word] {
        if let Self::Command(words) = self { words } else { &[] }
    }
}

pub fn parse(script: &str) -> Vec<Statement> {
    Parser { commands: split(script).into(), depth: 0 }.statements_until(&[]).0
}

/// The end of the quoted text or the `$` expression that starts at `start`. Any other character ends after itself.
pub fn end_of_piece(text: &[char], start: usize) -> usize {
    let (opening, closing, mut at) = match (text[start], text.get(start + 1)) {
        ('\\', Some(_)) => return start + 2,
        (quote @ ('\'' | '"' | '`'), _) => (None, quote, start + 1),
        ('$', Some('(')) => (Some('('), ')', start + 2),
        ('$', Some('{')) => (Some('{'), '}', start + 2),
        _ => return start + 1,
    };
    // Inside double quotes, `$(` starts a command that can have quotes of its own.
    let mut depth = 0;
    while let Some(&letter) = text.get(at) {
        match letter {
            '\\' if closing != '\'' => at += 1,
            '\'' if closing == ')' || (closing == '"' && depth > 0) => at = end_of_piece(text, at) - 1,
            '(' if closing == '"' && (depth > 0 || text[at - 1] == '$') => depth += 1,
            ')' if closing == '"' && depth > 0 => depth -= 1,
            _ if Some(letter) == opening => depth += 1,
            _ if letter == closing && depth == 0 => return at + 1,
            _ if letter == closing && opening.is_some() => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    start + 1
}

/// Splits a script into commands, and those into words. `(`, `)`, `;;`, `&&` and `||` are commands of their own.
fn split(script: &str) -> Vec<Vec<Word>> {
    let text = Vec::from_iter(script.replace("\r\n", "\n").replace("\\\n", "").chars());
    let (mut commands, mut word, mut at) = (vec![Vec::new()], String::new(), 0);
    while let Some(&letter) = text.get(at) {
        let is_doubled = text.get(at + 1) == Some(&letter);
        let mut next = at + 1;
        let rest_of_line = || text[at..].iter().position(|letter| *letter == '\n').map_or(text.len(), |end| at + end);
        match letter {
            '#' if word.is_empty() => next = rest_of_line(),
            '(' if word.ends_with('=') => {
                next = text[at..].iter().position(|letter| *letter == ')').map_or(text.len(), |end| at + end + 1);
                word.extend(&text[at..next]);
            }
            ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>' => {
                let mut words = commands.pop().unwrap_or_default();
                let is_descriptor =
                    letter == '>' && word.len() == 1 && word.starts_with(|digit: char| digit.is_ascii_digit());
                words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty() && !is_descriptor));
                next += usize::from(is_doubled && !letter.is_whitespace() && !"()".contains(letter));
                match letter {
                    '<' | '>' if is_doubled => words.push(format!("{letter}{letter}")),
                    '<' | '>' => words.push(letter.into()),
                    '|' if !is_doubled => words.push(letter.into()),
                    '\n' => next = take_here_document(&text, next, &mut words),
                    _ => {}
                }
                let continues = " \t<>".contains(letter)
                    || (letter == '|' && !is_doubled)
                    || (letter == '&' && at > 0 && text[at - 1] == '>');
                commands.push(words);
                if "()".contains(letter) || (";&|".contains(letter) && is_doubled) {
                    commands.push(vec![String::from_iter(&text[at..next])]);
                }
                commands.extend((!continues).then(Vec::new));
            }
            _ => {
                next = end_of_piece(&text, at);
                word.extend(&text[at..next]);
            }
        }
        at = next;
    }
    commands.last_mut().into_iter().filter(|_| !word.is_empty()).for_each(|words| words.push(word.clone()));
    commands.retain(|words| !words.is_empty());
    commands
}

/// Adds the here-document that starts at `start` to `words`, if they ask for one. Returns where the script goes on.
fn take_here_document(text: &[char], start: usize, words: &mut Vec<Word>) -> usize {
    let Some(marker) = words.iter().skip_while(|word| *word != "<<").nth(1).filter(|word| *word != "<") else {
        return start;
    };
    let marker = marker.trim_matches(['-', '\'', '"', '\\']).to_owned();
    let (mut body, mut at) = (String::new(), start);
    for line in text[start..].split_inclusive(|letter| *letter == '\n') {
        at += line.len();
        if String::from_iter(line).trim() == marker {
            words.push(format!("\"{}\"", body.replace('"', "\\\"")));
            return at;
        }
        body.extend(line);
    }
    start
}

struct Parser {
    commands: VecDeque<Vec<Word>>,
    depth: usize,
}

impl Parser {
    /// Reads statements up to a command that starts with one of `ends`, and returns that word too.
    fn statements_until(&mut self, ends: &[&str]) -> (Vec<Statement>, String) {
        let mut statements = Vec::new();
        self.depth += 1;
        let mut end = String::new();
        while let Some(words) = self.commands.pop_front() {
            if ends.contains(&words[0].as_str()) {
                end.clone_from(&words[0]);
                self.put_back(&words[1..]);
                break;
            }
            statements.extend(self.statement(words));
        }
        self.depth -= 1;
        (statements, end)
    }

    fn put_back(&mut self, words: &[Word]) {
        if !words.is_empty() {
            self.commands.push_front(words.to_vec());
        }
    }

    /// Consumes the next command if it is just `word`.
    fn take(&mut self, word: &str) -> bool {
        self.commands.front().is_some_and(|words| words[..] == [word]) && self.commands.pop_front().is_some()
    }

    fn statement(&mut self, words: Vec<Word>) -> Option<Statement> {
        let names = Vec::from_iter(words.iter().map(String::as_str));
        let has_parentheses = self.commands.iter().take(2).map(|words| &words[0]).eq(["(", ")"]);
        Some(match names[..] {
            _ if self.depth > MAX_DEPTH => Statement::Command(words),
            ["if", ..] => {
                self.put_back(&words[1..]);
                self.branches()
            }
            ["case", subject, "in", ..] => {
                self.put_back(&words[3..]);
                self.arms(subject)
            }
            ["for", name, "in", ..] => {
                Statement::For(name.into(), words[3..].to_vec(), self.statements_until(&["done"]).0)
            }
            ["while" | "until" | "for", ..] => {
                Statement::While(words[1..].to_vec(), self.statements_until(&["done"]).0)
            }
            ["&&" | "||"] => return None,
            ["[" | "[[" | "test", ..] => self.test(words),
            ["function", name, ..] => self.function(name, &words[2..]),
            [name] if has_parentheses => self.function(name, &[]),
            ["("] => Statement::Subshell(self.statements_until(&[")"]).0),
            ["{", ..] => {
                self.put_back(&words[1..]);
                let mut body = self.statements_until(&["}"]).0;
                self.redirect_group(&mut body);
                Statement::If(vec![(Vec::new(), body)])
            }
            [first, ..] if OPENERS.contains(&first) => {
                self.put_back(&words[1..]);
                return None;
            }
            _ => Statement::Command(words),
        })
    }

    /// Reads a test, and the commands after `&&` and `||` that depend on its result.
    fn test(&mut self, mut words: Vec<Word>) -> Statement {
        while words[0] == "[[" && !words.iter().any(|word| word == "]]") && words.len() < MAX_TEST_WORDS {
            let Some(more) = self.commands.pop_front() else { break };
            words.extend(more);
        }
        self.depth += 1;
        let [if_true, if_false] = ["&&", "||"].map(|operator| {
            let mut body = Vec::new();
            while self.take(operator) {
                body.extend(self.commands.pop_front().and_then(|words| self.statement(words)));
            }
            body
        });
        self.depth -= 1;
        if if_true.is_empty() && if_false.is_empty() {
            return Statement::Command(words);
        }
        Statement::If(vec![(vec![Statement::Command(words)], if_true), (Vec::new(), if_false)])
    }

    /// Gives each command of a group the redirection that follows the group.
    fn redirect_group(&mut self, body: &mut [Statement]) {
        let Some(redirection) = self.commands.front().filter(|words| words[0].starts_with('>')).cloned() else {
            return;
        };
        self.commands.pop_front();
        for statement in body {
            if let Statement::Command(words) = statement {
                words.extend(redirection.iter().cloned());
            }
        }
    }

    fn function(&mut self, name: &str, rest: &[Word]) -> Statement {
        self.put_back(rest);
        _ = self.take("(") && self.take(")");
        let body = self.commands.pop_front().and_then(|words| self.statement(words));
        Statement::Function(name.to_owned(), Vec::from_iter(body))
    }

    fn branches(&mut self) -> Statement {
        let (mut branches, mut next) = (Vec::new(), "elif".to_owned());
        while next == "elif" || next == "else" {
            let condition = if next == "elif" { self.statements_until(&["then"]).0 } else { Vec::new() };
            let body;
            (body, next) = self.statements_until(&["elif", "else", "fi"]);
            branches.push((condition, body));
        }
        Statement::If(branches)
    }

    fn arms(&mut self, subject: &str) -> Statement {
        let mut arms = Vec::new();
        while let Some(mut patterns) = self.commands.pop_front().filter(|words| words[0] != "esac") {
            if !self.take(")") {
                continue;
            }
            patterns.retain(|word| word != "|");
            let (body, end) = self.statements_until(&[";;", "esac"]);
            arms.push((patterns, body));
            if end != ";;" {
                break;
            }
        }
        Statement::Case(subject.to_owned(), arms)
    }
}
