//! Prints code, for messages and for keys.

use quote::ToTokens;

use crate::names::FieldMark;

/// The start of some code, for a message.
pub(crate) fn quoted(tokens: &impl ToTokens) -> String {
    const LONGEST: usize = 40;
    let printed = tokens.to_token_stream().to_string();
    let words = Vec::from_iter(printed.split_whitespace().take(2 * LONGEST));
    let is_callee = |before: &str| {
        let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        !matches!(word, Some("" | "as" | "if" | "in" | "let" | "match" | "mut" | "for"))
    };
    // Tokens print with a space between any two. Those that nobody writes are left out.
    let (mut text, mut is_joined) = (String::new(), true);
    for (position, &word) in words.iter().enumerate() {
        let next = words.get(position + 1).filter(|_| position > 0);
        let joins = next.is_some_and(|next| {
            matches!(word, "::" | ".." | ".") || word == "!" && next.starts_with('(')
        });
        let is_tight = match word.as_bytes() {
            [b'[' | b',', ..] | [b'(', b')', ..] => true,
            [b'(', ..] => is_callee(&text),
            _ => word == "mut" && text.ends_with('&'),
        };
        if !(is_joined || joins || is_tight) {
            text.push(' ');
        }
        text.push_str(word);
        is_joined = joins;
    }
    while let Some(start) = text.find("__self_") {
        let end = text[start..]
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .map_or(text.len(), |length| start + length);
        text.replace_range(start..end, "self");
    }
    text = text.replace(".__exported_as_columns", "").replace(".__exported_as_rows", "");
    text = text.replace("__exported_row_", "").replace("__exported_", "").replace("__row_", "");
    if text.starts_with("* ") || text.starts_with("& ") {
        text.remove(1);
    }
    if let Some((cut, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(cut.., "...");
    }
    text
}

/// Unlike [`quoted`], this is never cut short, and so can serve as a name.
pub(crate) fn quoted_whole(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}

/// Without any `r#`, or any mark.
pub(crate) fn field_name(member: &syn::Member) -> String {
    FieldMark::of(quoted_whole(member).trim_start_matches("r#")).1.to_owned()
}
