//! Parses the word lists in `data/`. A word that ends in a colon names a new list, and `#` starts a comment line.

/// The named lists of one data file.
pub struct WordLists(Vec<(&'static str, Vec<&'static str>)>);

impl WordLists {
    pub fn parse(text: &'static str) -> Self {
        let mut lists: Vec<(&str, Vec<&str>)> = Vec::new();
        for word in text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
            match (word.strip_suffix(':'), lists.last_mut()) {
                (Some(name), _) => lists.push((name, Vec::new())),
                (None, Some((_, words))) => words.push(word),
                (None, None) => {}
            }
        }
        Self(lists)
    }

    /// The words of each list, in the order of the file.
    pub fn all(&self) -> impl Iterator<Item = &[&'static str]> {
        self.0.iter().map(|(_, words)| &words[..])
    }

    /// The list called `name`. Panics if there is no such list: callers pass literals, so tests catch a wrong name.
    pub fn get(&self, name: &str) -> &[&'static str] {
        &self.0.iter().find(|(known, _)| *known == name).expect("a list of that name").1
    }

    /// Whether the list called `name` contains `word`.
    pub fn contains(&self, name: &str, word: &str) -> bool {
        self.get(name).contains(&word)
    }
}
