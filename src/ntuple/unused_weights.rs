//! Columns that look like weights, and that nothing reads.

use super::convert::Ntuple;
use super::names::WEIGHT;

/// basf2 writes this into every ntuple, and it is one unless the generator weights its events.
const BASF2_WEIGHT: &str = "__weight__";
const NAMED_IN_WARNING: usize = 5;

fn has_word(name: &str, words: &[&str]) -> bool {
    let mut parts = name.split(|letter: char| !letter.is_ascii_alphabetic());
    parts.any(|part| words.contains(&part))
}

fn is_sweight(name: &str) -> bool {
    let name = name.to_lowercase();
    has_word(&name, &["sw", "sweight", "sweights"])
}

/// `w` counts alone or at an end in lower case, since `W_px` is a component of the W boson.
fn is_weight(name: &str) -> bool {
    let lower = name.to_lowercase();
    let short = lower == "w" || name.starts_with("w_") || name.ends_with("_w");
    short || is_sweight(name) || lower.contains("weight") || has_word(&lower, &["wgt", "wt"])
}

/// The position of basf2's weight if nothing reads it. It matters only if it varies.
pub(super) fn unused_basf2_weight(ntuple: &Ntuple<'_>) -> Option<usize> {
    let unchosen = ntuple.options.columns.get(WEIGHT).is_none();
    let at = ntuple.table.find(BASF2_WEIGHT).ok()??;
    (unchosen && !ntuple.layout.columns.contains(&at)).then_some(at)
}

/// The names of the other unused weights. A user who has named the weight has chosen among them,
/// and is only reminded of a missing sWeight, without which the background stays in.
pub(super) fn unused_weights<'a>(ntuple: &'a Ntuple<'_>) -> Vec<&'a str> {
    let Ntuple {
        table,
        layout,
        options,
    } = ntuple;
    let has_sweight = || {
        layout
            .columns
            .iter()
            .any(|&at| is_sweight(&table.fields()[at].name))
    };
    let suspect: fn(&str) -> bool = match options.columns.get(WEIGHT) {
        // `reweight` keeps the weights that went into its own, and writes variations of it.
        _ if table.attributes().contains_key("reweighted_from") => return Vec::new(),
        None => is_weight,
        Some(source) if source.is_empty() || has_sweight() => return Vec::new(),
        Some(_) => is_sweight,
    };
    let unused = |at: &usize| !layout.columns.contains(at) && table.fields()[*at].kind.is_ok();
    (0..table.fields().len())
        .filter(unused)
        .map(|at| table.fields()[at].name.as_str())
        .filter(|name| *name != BASF2_WEIGHT && suspect(name))
        .collect()
}

/// For the unused weights `names` of a table, if there are any.
pub(super) fn warning(ntuple: &Ntuple<'_>, names: &[&str]) -> Option<String> {
    let (first, others) = names.split_first()?;
    let mut list = names[..names.len().min(NAMED_IN_WARNING)].join("`, `");
    list += if names.len() > NAMED_IN_WARNING {
        "` and more"
    } else {
        "`"
    };
    let looks = if others.is_empty() {
        "looks like a weight but is"
    } else {
        "look like weights but are"
    };
    let (state, advice) = match ntuple.layout.weight() {
        None => (
            "the events are unweighted".to_owned(),
            format!(
                "‹columns=weight={first}› applies it, and ‹columns=weight=› confirms that there is none"
            ),
        ),
        Some(weight) => (
            format!("the events are weighted by `{}` alone", weight.text),
            format!("‹columns=weight={}*{first}› applies both", weight.text),
        ),
    };
    let path = ntuple.table.path().display();
    Some(format!(
        "{path}: `{list} {looks} not used, so {state}; {advice}"
    ))
}
