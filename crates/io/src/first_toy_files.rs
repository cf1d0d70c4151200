//! Migrates the attributes of the first toy files.

use semilep_core::input::column::Attributes;

/// A file that names no form or no reference has those of Du et al.
const UNLESS_STORED: [(&str, &str); 2] = [("form", "k-matrix:2"), ("reference", "[2.343,0.229]")];

pub(super) fn migrate(attributes: &mut Attributes) {
    for (name, value) in UNLESS_STORED {
        attributes.entry(name.to_owned()).or_insert(value.into());
    }
    split_likelihood(attributes);
}

/// Replaces the attribute `likelihood`, a sentence such as "form factors Constrained(0.1), S-wave slope Free, D wave Some(true),
/// detector ignored false, 0 accepted events" by one attribute for each setting that is not at its default.
fn split_likelihood(attributes: &mut Attributes) {
    let Some(sentence) = attributes
        .remove("likelihood")
        .map(|value| value.to_string())
    else {
        return;
    };
    let names = [
        "form_factors",
        "s_wave_slope",
        "d_wave",
        "ignore_detector",
        "accepted_events",
    ];
    for (name, clause) in names.into_iter().zip(sentence.to_lowercase().split(", ")) {
        let word = clause
            .trim_end_matches(" accepted events")
            .trim_end_matches(')')
            .rsplit([' ', '('])
            .next()
            .unwrap_or_default();
        let is_default =
            ["free", "none", "0"].contains(&word) || (name, word) == ("ignore_detector", "false");
        if !is_default {
            let value = word
                .parse::<f64>()
                .map_or_else(|_| word.to_owned(), |number| number.to_string());
            attributes.insert(name.to_owned(), value.into());
        }
    }
}
