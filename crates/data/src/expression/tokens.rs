//! Cuts an expression's text into numbers, names and symbols.

/// Longer ones first, so that `<=` is never read as `<`.
const SYMBOLS: [&str; 26] = [
    "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "**", "<", ">", "+", "-", "*", "/", "%", "^",
    "&", "|", "!", "~", "?", ":", "(", ")", ",",
];
const WORDS: [&str; 3] = ["and", "or", "not"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    Name(&'a str),
    /// A name between backticks, which can only be a column's.
    Quoted(&'a str),
    Symbol(&'static str),
    End,
}

/// The first token of `text`, which does not begin with a space, and the text after it.
pub(super) fn first_token(text: &str) -> Result<(Token<'_>, &str), &'static str> {
    let Some(first) = text.chars().next() else {
        return Ok((Token::End, text));
    };
    if first.is_ascii_digit() || first == '.' {
        return number(text);
    }
    if first.is_alphabetic() || first == '_' {
        let (name, rest) = text.split_at(name_length(text));
        let word = WORDS.into_iter().find(|word| *word == name);
        return Ok((word.map_or(Token::Name(name), Token::Symbol), rest));
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Ok((Token::Symbol(symbol), &text[symbol.len()..]));
    }
    match first {
        '`' => match text[1..].split_once('`') {
            Some((name, rest)) => Ok((Token::Quoted(name), rest)),
            None => Err("a backtick is not closed"),
        },
        '=' => Err("a comparison for equality is written `==`"),
        '"' | '\'' => Err("text cannot be compared, and a column's name is quoted with backticks"),
        '[' => Err(
            "an array's element is written `x[0]`, with a fixed number, and groups take round parentheses",
        ),
        _ => Err("this character has no meaning; put a name that holds it between backticks"),
    }
}

/// An element of an array, such as `x[0][1]`, is a name to the table.
fn name_length(text: &str) -> usize {
    let mut rest = &text[word_length(text)..];
    while let Some(inside) = rest.strip_prefix('[')
        && let digits = inside.trim_start_matches(|letter: char| letter.is_ascii_digit())
        && let Some(after) = digits.strip_prefix(']')
        && digits.len() < inside.len()
    {
        rest = after;
    }
    text.len() - rest.len()
}

/// A word may hold dots, as split branches do, and `::`.
fn word_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|letter: char| {
            letter.is_alphanumeric() || letter == '_' || letter == '.'
        });
        match rest.strip_prefix("::") {
            Some(after) => rest = after,
            None => return text.len() - rest.len(),
        }
    }
}

fn number(text: &str) -> Result<(Token<'_>, &str), &'static str> {
    let hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let mut length = word_length(text);
    if !hexadecimal
        && text[..length].ends_with(['e', 'E'])
        && text[length..].starts_with(['+', '-'])
    {
        length += 1 + word_length(&text[length + 1..]);
    }
    let (digits, rest) = text.split_at(length);
    let value = if hexadecimal {
        // Larger ones would be rounded, and lose the bits that a mask is about.
        let bits = u64::from_str_radix(&digits[2..], 16).ok();
        bits.filter(|bits| *bits <= 1 << 53).map(|bits| bits as f64)
    } else if let Some(single) = digits.strip_suffix(['f', 'F']) {
        single.parse::<f32>().ok().map(f64::from)
    } else {
        digits.parse().ok()
    };
    let value = value.ok_or("this is not a valid number")?;
    Ok((Token::Number(value), rest))
}
