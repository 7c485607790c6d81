//! Splits source text into tokens.
//!
//! rustc's own lexer would report what the macro's edition reserves as errors in the user's crate.
//! Text and tokens are never freed: they are read once, and used until the process ends.

/// A flat list in which each bracket has its partner.
pub(crate) type Tokens = &'static [Token];

#[derive(Clone, Copy)]
pub(crate) struct Token {
    /// A part of the file's text, so its address says where the token is.
    pub(crate) text: &'static str,
    pub(crate) kind: Kind,
    /// The number of tokens in the tree that it begins.
    pub(super) width: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Lifetime,
    Literal,
    Symbol,
    /// The invisible brackets around a macro's argument have no text.
    Open,
    Close,
}

impl Token {
    pub(super) fn new(text: &'static str, kind: Kind) -> Self {
        Self { text, kind, width: 1 }
    }
}

/// `None` if a bracket, a comment or a literal is not closed.
pub(super) fn lex(text: &'static str) -> Option<Tokens> {
    let mut text = text.trim_start_matches('\u{feff}');
    if text.starts_with("#!/") {
        text = &text[text.find('\n')?..];
    }
    let (bytes, mut tokens, mut start) = (text.as_bytes(), Vec::new(), 0);
    while start < bytes.len() {
        if bytes[start] <= b' ' {
            start += 1;
            continue;
        }
        let (length, kind) = first_token(&bytes[start..])?;
        if let Some(kind) = kind {
            let mut own = text.get(start..start + length)?;
            if bytes[start] == b'r' && kind == Kind::Word {
                own = own.strip_prefix("r#").filter(|name| !is_keyword(name)).unwrap_or(own);
            }
            tokens.push(Token::new(own, kind));
        }
        start += length;
    }
    paired(tokens)
}

/// Sets the widths. `None` if a bracket has no partner.
pub(super) fn paired(mut tokens: Vec<Token>) -> Option<Tokens> {
    let (mut open, mut place, all) = (Vec::new(), 0, &mut tokens[..]);
    while place < all.len() {
        match all[place].kind {
            Kind::Open => open.push(place),
            Kind::Close => {
                let start = open.pop()?;
                all[start].width = (place - start + 1) as u32;
            }
            _ => {}
        }
        place += 1;
    }
    open.is_empty().then(|| &*tokens.leak())
}

pub(super) fn is_keyword(word: &str) -> bool {
    const KEYWORDS: [&str; 33] = [
        "as", "async", "await", "break", "const", "continue", "dyn", "else", "enum", "extern",
        "false", "fn", "for", "if", "impl", "in", "let", "loop", "match", "mod", "move", "mut",
        "pub", "ref", "return", "static", "struct", "trait", "true", "type", "unsafe", "use",
        "while",
    ];
    word == "where" || KEYWORDS.contains(&word)
}

/// Its length, and its kind unless it is a comment.
fn first_token(bytes: &[u8]) -> Option<(usize, Option<Kind>)> {
    let (length, kind) = match bytes {
        [b'(' | b'[' | b'{', ..] => (1, Kind::Open),
        [b')' | b']' | b'}', ..] => (1, Kind::Close),
        [b'/', b'/', ..] => return Some((past(bytes, 0, b"\n").unwrap_or(bytes.len()), None)),
        [b'/', b'*', ..] => return Some((block_comment(bytes)?, None)),
        [b'0'..=b'9', ..] => (number(bytes), Kind::Literal),
        [b'"', ..] => (quoted(bytes, 0)?, Kind::Literal),
        [b'b' | b'c', b'"', ..] | [b'b', b'\'', ..] => (quoted(bytes, 1)?, Kind::Literal),
        [b'r', b'#', next, ..] if is_in_word(*next) => (word(bytes, 2), Kind::Word),
        [b'r', b'"' | b'#', ..] => (raw_string(bytes, 1)?, Kind::Literal),
        [b'b' | b'c', b'r', b'"' | b'#', ..] => (raw_string(bytes, 2)?, Kind::Literal),
        [b'\'', ..] => match word(bytes, 1) {
            end if end > 1 && bytes.get(end) != Some(&b'\'') => (end, Kind::Lifetime),
            _ => (quoted(bytes, 0)?, Kind::Literal),
        },
        _ if is_in_word(bytes[0]) => (word(bytes, 0), Kind::Word),
        [b'.', b'.', b'.' | b'=', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => {
            (3, Kind::Symbol)
        }
        [b'-' | b'=', b'>', ..]
        | [
            b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'&' | b'|',
            b'=',
            ..,
        ] => (2, Kind::Symbol),
        [first @ (b':' | b'.' | b'&' | b'|' | b'<' | b'>'), second, ..] if *first == *second => {
            (2, Kind::Symbol)
        }
        _ => (1, Kind::Symbol),
    };
    Some((length, Some(kind)))
}

#[inline(always)]
fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
}

// The loops below index bytes, since an optimised build does not optimise its macros.

fn word(bytes: &[u8], mut end: usize) -> usize {
    while end < bytes.len() && is_in_word(bytes[end]) {
        end += 1;
    }
    end
}

fn past(bytes: &[u8], mut start: usize, ending: &[u8]) -> Option<usize> {
    while start < bytes.len() {
        if bytes[start] == ending[0] && bytes[start..].starts_with(ending) {
            return Some(start + ending.len());
        }
        start += 1;
    }
    None
}

fn number(bytes: &[u8]) -> usize {
    let mut end = word(bytes, 0);
    match bytes[end..] {
        [b'.', b'0'..=b'9', ..] => end = word(bytes, end + 1),
        [b'.', next, ..] if next == b'.' || is_in_word(next) => {}
        [b'.', ..] => end += 1,
        _ => {}
    }
    match bytes[end - 1..] {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !bytes.starts_with(b"0x") => {
            word(bytes, end + 1)
        }
        _ => end,
    }
}

fn quoted(bytes: &[u8], quote: usize) -> Option<usize> {
    let mut end = quote + 1;
    while *bytes.get(end)? != bytes[quote] {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    Some(end + 1)
}

fn raw_string(bytes: &[u8], prefix: usize) -> Option<usize> {
    let quote = past(bytes, prefix, b"\"")?;
    past(bytes, quote, &[b"\"", &bytes[prefix..quote - 1]].concat())
}

fn block_comment(bytes: &[u8]) -> Option<usize> {
    let (mut end, mut depth) = (2, 1);
    while depth > 0 {
        match bytes.get(end..end + 2)? {
            [b'/', b'*'] => (end, depth) = (end + 2, depth + 1),
            [b'*', b'/'] => (end, depth) = (end + 2, depth - 1),
            _ => end += 1,
        }
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &'static str) -> Option<String> {
        Some(Vec::from_iter(lex(text)?.iter().map(|token| token.text)).join(" "))
    }

    #[test]
    fn comments_and_literals_are_not_code() {
        let text = r###"a /* é /* " */ */ "\" }" br#"" }"# '"' '\'' 'é' &'e r#f r#type // g"###;
        let tokens = r###"a "\" }" br#"" }"# '"' '\'' 'é' & 'e f r#type"###;
        assert_eq!(texts(text).unwrap(), tokens);
    }

    #[test]
    fn numbers_end_where_rustc_ends_them() {
        let tokens = "1.5e-3 1. 0 ..= 2 1 . max 0xe - 1 >>= ::";
        assert_eq!(texts("\u{feff}1.5e-3 1. 0..=2 1.max 0xe-1>>=::").unwrap(), tokens);
    }

    #[test]
    fn what_is_left_open_is_refused() {
        for text in ["f(", ")", "\"a", "/* a", "r#\"a\"", "'"] {
            assert_eq!(texts(text), None, "{text}");
        }
    }
}
