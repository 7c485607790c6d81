//! Decides whether the parallel runs have put out what the original ones did.
//!
//! Programs print their own timings and dates. So a word counts only if all the original runs agree on
//! it, and if it is not a timing so coarse that they might do so by chance.

use std::sync::LazyLock;

use regex_lite::Regex;

/// What a run has written to one place.
#[derive(PartialEq)]
pub enum Content {
    Text(String),
    /// Of what is not text, or is very long.
    Hash(u64),
    /// The run has not written that file.
    Missing,
}

/// The different contents that one output has had.
#[derive(Default)]
pub struct Samples {
    original: Vec<Content>,
    parallel: Vec<Content>,
}

#[derive(Debug, PartialEq)]
pub enum Agreement {
    Same,
    /// But for the order of the lines, which the original runs vary too.
    Reordered,
    /// But for some words. It has how many lines have those, and the first such line.
    Except(usize, String),
    /// The original runs differ too much among themselves.
    Unknown,
    /// If it is text: the number of the first line that does, and its two forms.
    Differs(Option<(usize, [String; 2])>),
}

/// A line has one of these if a duration in it is how long the program took.
const TIMING_WORDS: [&str; 9] =
    ["time", "timing", "took", "taken", "elapsed", "duration", "wall", "cpu", " in "];

impl Samples {
    pub fn add(&mut self, is_original: bool, content: Content) {
        let known = if is_original { &mut self.original } else { &mut self.parallel };
        if !known.contains(&content) {
            known.push(content);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.original
            .iter()
            .chain(&self.parallel)
            .all(|own| matches!(own, Content::Text(text) if text.is_empty()))
    }

    pub fn agreement(&self) -> Agreement {
        if self.original.len() == 1 && self.original == self.parallel {
            return Agreement::Same;
        }
        let (Some(original), Some(parallel)) = (lines(&self.original), lines(&self.parallel))
        else {
            // A file that only some parallel runs write may have the time in its name.
            let has_varying_name =
                self.original[0] == Content::Missing && self.parallel.contains(&Content::Missing);
            return if self.original.len() == 1 && !has_varying_name {
                Agreement::Differs(None)
            } else {
                Agreement::Unknown
            };
        };
        if original.iter().any(|run| run.len() != original[0].len()) {
            return Agreement::Unknown;
        }
        let sorted = |run: &Vec<&str>| {
            let mut lines = Vec::from_iter(run.iter().map(|own| own.to_string()));
            lines.sort_unstable();
            lines
        };
        let expected = sorted(&original[0]);
        if original.len() > 1 && original.iter().all(|run| sorted(run) == expected) {
            return match parallel.iter().all(|run| sorted(run) == expected) {
                true => Agreement::Reordered,
                false => Agreement::Differs(None),
            };
        }
        let mut excepted = Vec::new();
        for place in 0..original.iter().chain(&parallel).map(Vec::len).max().unwrap_or(0) {
            let at = |run: &Vec<_>| run.get(place).copied();
            let (first, known) = (at(&original[0]), Vec::from_iter(original.iter().filter_map(at)));
            let is_wrong =
                |line: &Option<&str>| line.zip(first).is_none_or(|(line, _)| !fits(line, &known));
            if let Some(wrong) = parallel.iter().map(at).filter(|own| *own != first).find(is_wrong)
            {
                let forms = [first, wrong].map(|own| own.unwrap_or("(no such line)").to_owned());
                return Agreement::Differs(Some((place + 1, forms)));
            }
            excepted.extend(
                original.iter().chain(&parallel).any(|run| at(run) != first).then_some(place),
            );
        }
        // Such as when both the order and the timings vary.
        let is_unlike = |place: &usize| {
            let own = words(original[0][*place]);
            original.iter().any(|run| words(run[*place]).first() != own.first())
        };
        match excepted.iter().filter(|own| is_unlike(own)).count() * 2 >= original[0].len() {
            true => Agreement::Unknown,
            false => Agreement::Except(excepted.len(), original[0][excepted[0]].to_owned()),
        }
    }
}

/// `None` unless all are text.
fn lines(runs: &[Content]) -> Option<Vec<Vec<&str>>> {
    runs.iter()
        .map(
            |run| {
                if let Content::Text(text) = run { Some(text.split('\n').collect()) } else { None }
            },
        )
        .collect()
}

/// Whether a line has each word that is the same in all its `known` forms.
fn fits(line: &str, known: &[&str]) -> bool {
    let (own, known) = (words(line), Vec::from_iter(known.iter().map(|line| words(line))));
    let is_fixed = |place: usize| known.iter().all(|words| words[place] == known[0][place]);
    if known.iter().all(|words| words.len() == known[0].len()) {
        return own.len() == known[0].len()
            && (0..own.len()).all(|place| own[place] == known[0][place] || !is_fixed(place));
    }
    // Only what comes before the words that vary, and after them, can be matched up.
    let shortest = known.iter().map(Vec::len).min().unwrap_or(0);
    let start = (0..shortest).take_while(|&place| is_fixed(place)).count();
    let end = (1..=shortest - start)
        .take_while(|back| {
            known.iter().all(|words| words[words.len() - back] == known[0][known[0].len() - back])
        })
        .count();
    own.starts_with(&known[0][..start]) && own.ends_with(&known[0][known[0].len() - end..])
}

/// Each bracket and mark counts as a word. The durations that the program seems to have measured are blank.
fn words(line: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"(\d+(?:\.\d+)?)";
        let unit = "(?:[nuµμm]?s|m?secs?|(?:nano|micro|milli)?seconds?)";
        // As in `1.5 s`, `(s): 1.5` and `in seconds = 1.5`.
        let duration = format!(r"(?:{number} ?{unit}|(?:[(\[]|in ){unit}[)\]]?[ :=]+{number})\b");
        Regex::new(&format!(r#"{duration}|[^\s,;:=()\[\]{{}}"'|]+|\S"#)).expect("it is valid")
    });
    let lower = line.to_lowercase();
    let is_timed = TIMING_WORDS.iter().any(|own| lower.contains(own));
    let is_coarse = |number: &str| number.replace('.', "").trim_start_matches('0').len() <= 3;
    let mut all = Vec::new();
    for found in WORD.captures_iter(line) {
        let word = found.get(0).map_or("", |own| own.as_str());
        all.push(
            if is_timed && found.get(1).or(found.get(2)).is_some_and(|own| is_coarse(own.as_str()))
            {
                ""
            } else {
                word
            },
        );
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agreement(original: &[&str], parallel: &[&str]) -> Agreement {
        let mut samples = Samples::default();
        original.iter().for_each(|text| samples.add(true, Content::Text(text.to_string())));
        parallel.iter().for_each(|text| samples.add(false, Content::Text(text.to_string())));
        samples.agreement()
    }

    fn differs(line: usize, original: &str, parallel: &str) -> Agreement {
        Agreement::Differs(Some((line, [original.to_owned(), parallel.to_owned()])))
    }

    #[test]
    fn timings_are_left_out_and_the_words_beside_them_are_not() {
        assert_eq!(agreement(&["a\n1"], &["a\n1"]), Agreement::Same);
        assert_eq!(
            agreement(&["a\ntook 2 s"], &["a\ntook 980ms"]),
            Agreement::Except(1, "took 2 s".to_owned())
        );
        for [original, parallel] in [
            ["mean time (s):   0.028", "mean time (s): 0.003"],
            ["Time in seconds = 12.5", "Time in seconds =  6.1"],
        ] {
            let [first, second] = [original, parallel].map(|line| format!("a\n{line}"));
            assert_eq!(agreement(&[&first], &[&second]), Agreement::Except(1, original.to_owned()));
        }
        for [original, parallel] in [
            ["took 111.5 s", "took 111.6 s"],
            ["time (s): 111.5", "time (s): 111.6"],
            ["time (s): 1.5e-3", "time (s): 1.5e-4"],
            ["impact after 0.52 s", "impact after 9.99 s"],
            ["[[1, 2], [3]]", "[[1], [2, 3]]"],
        ] {
            assert_eq!(agreement(&[original], &[parallel]), differs(1, original, parallel));
        }
        assert_eq!(
            agreement(&["e 1 in 1m", "e 1 in 1m 2s"], &["e 2 in 1m"]),
            differs(1, "e 1 in 1m", "e 2 in 1m")
        );
        let original = ["e=1.5,rate=70", "e=1.5,rate=71"];
        assert_eq!(
            agreement(&original, &["e=1.5,rate=140"]),
            Agreement::Except(1, original[0].to_owned())
        );
        assert_eq!(
            agreement(&original, &["e=1.6,rate=140"]),
            differs(1, original[0], "e=1.6,rate=140")
        );
        assert_eq!(
            agreement(&["r = 1 s = 2"], &["r = 3 s = 2"]),
            differs(1, "r = 1 s = 2", "r = 3 s = 2")
        );
    }

    #[test]
    fn one_wrong_run_or_one_missing_line_is_a_difference() {
        assert_eq!(agreement(&["1"], &["1", "2"]), differs(1, "1", "2"));
        assert_eq!(agreement(&["1\n2"], &["1"]), differs(2, "2", "(no such line)"));
        assert_eq!(agreement(&["1"], &["1\n2"]), differs(2, "(no such line)", "2"));
        assert_eq!(agreement(&["1", "1\n2"], &["3"]), Agreement::Unknown);
    }

    #[test]
    fn lines_in_any_order_are_still_compared() {
        let original = ["a 1\nb 2", "b 2\na 1"];
        assert_eq!(agreement(&original, &["b 2\na 1"]), Agreement::Reordered);
        assert_eq!(agreement(&original, &["b 3\na 1"]), Agreement::Differs(None));
    }
}
