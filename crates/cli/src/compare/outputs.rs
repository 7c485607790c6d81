//! Decides whether the parallel runs have put out what the original ones did.
//!
//! Programs print their own timings and dates. So a word counts only if all the original runs agree on
//! it, and if it is not a duration.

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
    /// But for words on these lines, from 1.
    Except(Vec<usize>),
    /// The original runs differ too much among themselves.
    Unknown,
    /// If it is text: the number of the first line that does, and its two forms.
    Differs(Option<(usize, [String; 2])>),
}

const UNITS: &str = "ns us µs μs ms s sec secs second seconds msec millis milliseconds microseconds nanoseconds min minutes";

impl Samples {
    pub fn add(&mut self, is_original: bool, content: Content) {
        let known = if is_original { &mut self.original } else { &mut self.parallel };
        if !known.contains(&content) {
            known.push(content);
        }
    }

    pub fn agreement(&self) -> Agreement {
        if self.original.len() == 1 && self.original == self.parallel {
            return Agreement::Same;
        }
        let (Some(original), Some(parallel)) = (lines(&self.original), lines(&self.parallel))
        else {
            // A file that only some parallel runs write may have the time in its name.
            let is_named_anew =
                self.original[0] == Content::Missing && self.parallel.contains(&Content::Missing);
            return if self.original.len() == 1 && !is_named_anew {
                Agreement::Differs(None)
            } else {
                Agreement::Unknown
            };
        };
        if original.iter().any(|run| run.len() != original[0].len()) {
            return Agreement::Unknown;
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
                original.iter().chain(&parallel).any(|run| at(run) != first).then_some(place + 1),
            );
        }
        Agreement::Except(excepted)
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
    known.iter().any(|words| words.len() != known[0].len())
        || own.len() == known[0].len()
            && (0..own.len()).all(|place| own[place] == known[0][place] || !is_fixed(place))
}

/// Without the durations, which a coarse clock may show alike in all the original runs.
fn words(line: &str) -> Vec<&str> {
    let is_separator = |own: char| own.is_whitespace() || ",;:=()[]{}\"'|".contains(own);
    let is_unit = |word: &str| UNITS.split(' ').any(|unit| unit == word.trim_end_matches('.'));
    let is_digit = |own: char| own.is_ascii_digit() || own == '.';
    let (mut all, mut kept) =
        (line.split(is_separator).filter(|own| !own.is_empty()).peekable(), Vec::new());
    while let Some(word) = all.next() {
        let rest = word.trim_start_matches(is_digit);
        // In `1.5 s = 2`, the `s` is a name.
        let is_name = |unit: &str| {
            line[unit.as_ptr().addr() - line.as_ptr().addr() + unit.len()..]
                .trim_start()
                .starts_with(['=', ':'])
        };
        let is_duration = rest != word
            && (is_unit(rest)
                || rest.is_empty() && all.next_if(|own| is_unit(own) && !is_name(own)).is_some());
        kept.extend((!is_duration).then_some(word));
    }
    kept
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
        assert_eq!(agreement(&["a\nin 2 s"], &["a\nin 980.5ms"]), Agreement::Except(vec![2]));
        let original = ["e=1.5,rate=70", "e=1.5,rate=71"];
        assert_eq!(agreement(&original, &["e=1.5,rate=140"]), Agreement::Except(vec![1]));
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
}
