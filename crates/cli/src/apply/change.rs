//! A change to one file, which keeps every other byte as it is.

use std::path::{Path, PathBuf};

use anyhow::Context;
use similar::{ChangeTag, DiffableStr, TextDiff};

pub struct Change {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

impl Change {
    /// `edit` is given the text with `\n` for each line ending, and without a byte order mark.
    pub fn new(
        path: &Path,
        edit: impl FnOnce(&str) -> anyhow::Result<String>,
    ) -> anyhow::Result<Self> {
        let change = || {
            let before = std::fs::read_to_string(path)?;
            let text = before.trim_start_matches('\u{feff}');
            let plain = text.replace("\r\n", "\n").replace('\r', "\n");
            let mut edited = edit(&plain)?;
            if !plain.ends_with('\n') {
                edited.truncate(edited.trim_end_matches('\n').len());
            }
            let after = before[..before.len() - text.len()].to_owned()
                + &with_endings(text, &plain, &edited);
            anyhow::Ok(Self { path: path.to_owned(), before, after })
        };
        change().with_context(|| format!("cannot change `{}`", path.display()))
    }

    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// As `git apply` would take it in `root`.
    pub fn diff(&self, root: &Path) -> String {
        let [old, new] = ["a", "b"].map(|side| match self.path.strip_prefix(root) {
            Ok(inside) => format!("{side}/{}", inside.display()),
            Err(_) => self.path.display().to_string(),
        });
        let diff = TextDiff::from_lines(&self.before, &self.after);
        diff.unified_diff().header(&old, &new).to_string()
    }
}

/// Gives each line of `edited` the ending that it has in `original`, or else that of the nearest old line.
fn with_endings(original: &str, plain: &str, edited: &str) -> String {
    let lines = original.tokenize_lines();
    let ending = |place: usize| {
        let mut near = lines
            .iter()
            .take(place + 1)
            .rev()
            .map(|line| &line[line.trim_end_matches(['\r', '\n']).len()..]);
        near.find(|own| !own.is_empty()).unwrap_or("\n")
    };
    let (mut text, mut place) = (String::new(), 0);
    for change in TextDiff::from_lines(plain, edited).iter_all_changes() {
        match (change.tag(), change.old_index()) {
            (ChangeTag::Equal, Some(index)) => (place, text) = (index + 1, text + lines[index]),
            (ChangeTag::Insert, _) => text += &change.value().replace('\n', ending(place)),
            _ => {}
        }
    }
    text
}

/// Puts an attribute before the token at a line, from 1, and a character, from 0. It gets a line of its
/// own if that token begins one.
pub fn insert(text: &mut String, (line, column): (usize, usize), attribute: &str) {
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let before = String::from_iter(text[start..].chars().take(column));
    let separator = if before.trim().is_empty() { format!("\n{before}") } else { " ".to_owned() };
    text.insert_str(start + before.len(), &format!("{attribute}{separator}"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_lines_keep_their_endings_and_new_ones_follow_them() {
        let original = "a\n\tfn b\r\nä; fn c\r\nfn d";
        let plain = original.replace("\r\n", "\n");
        let mut edited = plain.clone();
        [(4, 0), (3, 3), (2, 1)].into_iter().for_each(|place| insert(&mut edited, place, "#"));
        assert_eq!(
            with_endings(original, &plain, &edited),
            "a\n\t#\r\n\tfn b\r\nä; # fn c\r\n#\r\nfn d"
        );
    }
}
