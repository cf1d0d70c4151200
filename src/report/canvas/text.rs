//! Labels: `$…$` sets letters in italics, `_{…}` and `^{…}` lower and raise, `\` quotes a character.

use super::Point;

const SCRIPT_SIZE: f64 = 0.72;

/// Text that is safe in XML and HTML, in content and in attributes.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\n' | '\t' => escaped.push(c),
            // XML has no way to write these.
            c if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => escaped.push(' '),
            c => escaped.push(c),
        }
    }
    escaped
}

/// A label that shows `text` as it is.
pub(crate) fn literal(text: &str) -> String {
    let quoted = |c: char| "\\$_^{}".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(quoted).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Base,
    Sub,
    Super,
}

/// Characters set in one style.
struct Run {
    text: String,
    level: Level,
    italic: bool,
}

impl Run {
    /// In units of the font size. The viewer chooses the font, so this is an estimate for Times.
    fn width(&self) -> f64 {
        let advance = |c: char| match c {
            ' ' | '.' | ',' | '|' | ':' | '/' | 'i' | 'j' | 'l' | 't' => 0.28,
            '(' | ')' | '[' | ']' | '-' | 'f' | 'r' | 's' => 0.37,
            '%' | 'm' | 'M' | 'W' | '→' => 0.88,
            '+' | '−' | '=' | '±' | '<' | '>' => 0.58,
            c if c.is_uppercase() => 0.69,
            _ => 0.5,
        };
        let scale = if self.level == Level::Base {
            1.0
        } else {
            SCRIPT_SIZE
        };
        scale * self.text.chars().map(advance).sum::<f64>()
    }
}

fn runs(label: &str) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let (mut level, mut math) = (Level::Base, false);
    let mut chars = label.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '$' => math = !math,
            '_' if chars.next_if_eq(&'{').is_some() => level = Level::Sub,
            '^' if chars.next_if_eq(&'{').is_some() => level = Level::Super,
            '}' if level != Level::Base => level = Level::Base,
            _ => {
                let c = if c == '\\' {
                    chars.next().unwrap_or(c)
                } else {
                    c
                };
                let italic = math && (c.is_ascii_alphabetic() || ('α'..='ω').contains(&c));
                match runs.last_mut() {
                    Some(run) if run.level == level && run.italic == italic => run.text.push(c),
                    _ => runs.push(Run {
                        text: c.into(),
                        level,
                        italic,
                    }),
                }
            }
        }
    }
    runs
}

/// With room for a font that is wider than Times, as that of a PDF is.
pub(super) fn width(label: &str, size: f64) -> f64 {
    1.12 * size * runs(label).iter().map(Run::width).sum::<f64>()
}

/// A label as HTML.
pub(crate) fn to_html(label: &str) -> String {
    let html = |run: &Run| {
        let text = escape(&run.text);
        let text = if run.italic {
            format!("<i>{text}</i>")
        } else {
            text
        };
        match run.level {
            Level::Base => text,
            Level::Sub => format!("<sub>{text}</sub>"),
            Level::Super => format!("<sup>{text}</sup>"),
        }
    };
    runs(label).iter().map(html).collect()
}

/// A label as plain text, with `_` or `^` before a script.
pub(crate) fn to_plain(label: &str) -> String {
    let (mut plain, mut level) = (String::new(), Level::Base);
    for run in runs(label) {
        plain += match run.level {
            Level::Sub if level != Level::Sub => "_",
            Level::Super if level != Level::Super => "^",
            _ => "",
        };
        plain += &run.text;
        level = run.level;
    }
    plain
}

/// Which part of a label lies at its position.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, with the text running upwards.
    Upright,
}

/// A label as an SVG element, with its baseline through `(x, y)`.
pub(super) fn to_svg(label: &str, (x, y): Point, size: f64, anchor: Anchor) -> String {
    let placement = match anchor {
        Anchor::Start => String::new(),
        Anchor::Middle => r#" text-anchor="middle""#.to_owned(),
        Anchor::End => r#" text-anchor="end""#.to_owned(),
        Anchor::Upright => {
            format!(r#" text-anchor="middle" transform="rotate(-90 {x:.1} {y:.1})""#)
        }
    };
    let mut svg = format!(
        r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" xml:space="preserve"{placement}>"#
    );
    // Viewers disagree on `baseline-shift`, but all follow `dy`.
    let mut shift = 0.0;
    let mut previous: Option<&Run> = None;
    for run in &runs(label) {
        let wanted = match run.level {
            Level::Base => 0.0,
            Level::Sub => 0.24 * size,
            Level::Super => -0.36 * size,
        };
        svg.push_str("<tspan");
        if wanted != shift {
            svg.push_str(&format!(r#" dy="{:.2}""#, wanted - shift));
        }
        if let Some(sub) =
            previous.filter(|sub| sub.level == Level::Sub && run.level == Level::Super)
        {
            svg.push_str(&format!(
                r#" dx="{:.2}""#,
                -size * sub.width().min(run.width())
            ));
        }
        if run.level != Level::Base {
            svg.push_str(&format!(r#" font-size="{:.1}""#, SCRIPT_SIZE * size));
        }
        if run.italic {
            svg.push_str(r#" font-style="italic""#);
        }
        svg.push_str(&format!(">{}</tspan>", escape(&run.text)));
        (shift, previous) = (wanted, Some(run));
    }
    svg + "</text>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_gives_italics_and_scripts() {
        assert_eq!(
            to_html("$q^{2}$ (GeV^{2})"),
            "<i>q</i><sup>2</sup> (GeV<sup>2</sup>)"
        );
    }

    #[test]
    fn literal_text_stays_text() {
        assert_eq!(
            to_html(&literal("<b>$a_{1}\\&\0")),
            "&lt;b&gt;$a_{1}\\&amp; "
        );
    }
}
