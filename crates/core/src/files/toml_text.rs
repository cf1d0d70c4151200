//! Parses TOML within limits of memory, and with messages that cannot give a blinding phrase away.

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

/// The parser's memory grows with the spaces and punctuation. A covariance of 500 values fits.
const MAX_SEPARATORS: usize = 1_000_000;
/// A key or a table takes some ten times the memory of a value in a list.
const MAX_KEYS: usize = 50_000;
/// For a key together with those of the tables around it, which a reader may copy for each value.
const MAX_KEY_BYTES: usize = 256;
const PHRASE_KEY: &str = "blind";

/// The keys of `text` with the place of each, or else the line and the cause of its first mistake.
pub fn parse(text: &str) -> Result<Spanned<DeTable<'_>>, String> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b",.=[]{}\"'#".contains(byte);
    if text.bytes().filter(is_separator).count() > MAX_SEPARATORS {
        return Err(format!(
            "has more than {MAX_SEPARATORS} spaces and punctuation marks, the limit for a file of settings"
        ));
    }
    let begins_key = |pair: &&[u8]| match pair {
        [b'.', next] => !next.is_ascii_digit(),
        [first, _] => b"={".contains(first),
        _ => false,
    };
    if text.as_bytes().windows(2).filter(begins_key).count() > MAX_KEYS {
        return Err(format!(
            "has more than {MAX_KEYS} keys and file names, the limit for a file of settings"
        ));
    }
    let root = DeTable::parse(text).map_err(|cause| describe(text, &cause))?;
    check_table(text, root.get_ref(), 0)?;
    Ok(root)
}

/// As [`parse`], into a type such as `toml::Table`.
pub fn deserialize<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    T::deserialize(Deserializer::from(parse(text)?)).map_err(|cause| describe(text, &cause))
}

/// The library's own text quotes the line. None is quoted here, since a mistyped key or an
/// unclosed quote hides which one holds the phrase.
pub(crate) fn describe(text: &str, cause: &toml::de::Error) -> String {
    let message = cause.message().trim_end();
    match cause.span() {
        Some(span) => located(text, span.start, message) + invisible_cause(text, span.start),
        None => message.to_owned(),
    }
}

/// Text that is pasted from a page or a PDF can hold what looks like TOML, and is not.
fn invisible_cause(text: &str, offset: usize) -> &'static str {
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end, line))
    });
    let (_, line) = lines.find(|(end, _)| offset < *end).unwrap_or_default();
    if line.contains(|letter: char| letter.is_whitespace() && !letter.is_ascii()) {
        "; the line has a no-break space or the like, so type its spaces again"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; the line has curly quotation marks, and TOML takes only straight ones"
    } else {
        ""
    }
}

fn located(text: &str, offset: usize, cause: &str) -> String {
    let before = &text.as_bytes()[..offset.min(text.len())];
    let mut lines = before.rsplit(|&byte| byte == b'\n');
    let column = String::from_utf8_lossy(lines.next().unwrap_or_default())
        .chars()
        .count()
        + 1;
    format!("line {}, column {column}: {cause}", lines.count() + 1)
}

/// `outer_bytes` is the length of the keys that lead to `table`.
fn check_table(text: &str, table: &DeTable<'_>, outer_bytes: usize) -> Result<(), String> {
    for (key, value) in table {
        let refuse = |cause: &str| Err(located(text, key.span().start, cause));
        let bytes = outer_bytes + key.get_ref().len() + 1;
        if bytes > MAX_KEY_BYTES {
            return refuse(&format!(
                "the key is longer than {MAX_KEY_BYTES} bytes, with those of its tables"
            ));
        }
        // A complaint about the type would quote the value.
        if outer_bytes == 0 && key.get_ref() == PHRASE_KEY && !value.get_ref().is_str() {
            return refuse("`blind` must be a phrase in quotes");
        }
        check_value(text, value.get_ref(), bytes)?;
    }
    Ok(())
}

fn check_value(text: &str, value: &DeValue<'_>, outer_bytes: usize) -> Result<(), String> {
    match value {
        DeValue::Table(table) => check_table(text, table, outer_bytes),
        DeValue::Array(items) => items
            .iter()
            .try_for_each(|item| check_value(text, item.get_ref(), outer_bytes)),
        _ => Ok(()),
    }
}

/// Whether the beginning of a file shows it to be a measurement file, whose lines a reader of
/// tables would quote as the names of columns.
pub(crate) fn is_measurement(head: &str) -> bool {
    has_phrase(head)
        || head
            .lines()
            .any(|line| line.trim().starts_with("[[sample]]"))
}

/// Whether a line sets the phrase, even if the rest is no valid TOML.
pub fn has_phrase(text: &str) -> bool {
    let mut keys = text.lines().filter_map(|line| line.split_once('='));
    keys.any(|(key, _)| key.trim().trim_matches(['"', '\'']) == PHRASE_KEY)
}
