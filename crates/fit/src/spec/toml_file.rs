//! A description from TOML, and back.

use super::description::{BackgroundSpec, MeasurementSpec, Phrase, SampleSpec};
use super::inputs::InMemory;
use super::keys::{Mistake, keys_of, read_table};
use super::migration::migrate;
use super::origin::{Lines, Origin, Place};
use super::paths::{change_paths, within};
use super::simulation::SimulationSpec;
use semilep_core::error::{Error, Result, suggestion};
use semilep_core::files::text::read_settings;
use semilep_core::files::toml_text;
use semilep_data::ntuple::InputOptions;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};
use toml::de::DeValue;
use toml::{Spanned, Table, Value};

fn note_lines(value: &DeValue<'_>, place: &str, newlines: &[usize], lines: &mut Lines) {
    let mut inner = |name: &dyn std::fmt::Display, start: usize, value: &Spanned<DeValue<'_>>| {
        let place = format!("{place}{name}.");
        note_lines(value.get_ref(), &place, newlines, lines);
        let line = newlines.partition_point(|newline| *newline < start) + 1;
        lines.insert(place, line);
    };
    match value {
        DeValue::Table(table) => table
            .iter()
            .for_each(|(key, value)| inner(key.get_ref(), key.span().start, value)),
        // A mistake in a list of values is named with the line of its key.
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.get_ref().is_table())
            .for_each(|(index, item)| inner(&index, item.span().start, item)),
        _ => {}
    }
}

/// The keys of a file's `text`, and the line of each.
fn parse(text: &str) -> std::result::Result<(Table, Lines), String> {
    let newlines = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let (spanned, mut lines) = (toml_text::parse(text)?.into_inner(), Lines::new());
    note_lines(&DeValue::Table(spanned), "", &newlines, &mut lines);
    Ok((toml_text::deserialize(text)?, lines))
}

/// What to write in place of an unknown `key` of the table under `parent`. serde `expected` some others.
fn advice(key: &str, parent: Option<&str>, expected: &str) -> String {
    let (of_file, of_sample) = (keys_of::<MeasurementSpec>(), keys_of::<SampleSpec>());
    let is_in = |keys: &[String]| keys.iter().any(|known| known == key);
    let is_reading_key = || {
        let alone = read_table::<InputOptions>(Table::from_iter([(key.to_owned(), 0.into())]));
        !alone.is_err_and(|mistake| mistake.message.starts_with("unknown field"))
    };
    let known = match parent {
        None if is_in(&of_sample) || is_reading_key() => {
            return "; it belongs in a [[sample]]".to_owned();
        }
        Some(_) if is_in(&of_file) => return "; it belongs above the first [table]".to_owned(),
        None => of_file,
        Some("sample") => of_sample,
        Some("simulation") => keys_of::<SimulationSpec>(),
        Some("background") => keys_of::<BackgroundSpec>(),
        Some(_) => Vec::new(),
    };
    let quoted = expected.split('`').skip(1).step_by(2);
    suggestion(key, known.iter().map(String::as_str).chain(quoted))
}

/// serde's `message`, without the names of Rust's types.
fn in_plain_words(message: &str) -> String {
    let plain = match message.rsplit_once(", expected ") {
        Some((found, "f64")) => (found, "a number without quotes"),
        Some((found, "i8" | "i64")) => (found, "a whole number without quotes"),
        Some((found, "a boolean")) => (found, "true or false without quotes"),
        Some((found, "a string" | "path string")) => (found, "text in quotes"),
        _ => return message.to_owned(),
    };
    format!("{}, expected {}", plain.0, plain.1)
}

/// Reads a `table` that stands at `place`, under the key `parent` unless it is the whole file.
pub(super) fn read_at<T: DeserializeOwned>(
    table: Table,
    place: &Place,
    parent: Option<&str>,
) -> Result<T> {
    read_table(table).map_err(|mistake| {
        let Mistake {
            parents,
            key,
            message,
        } = mistake;
        let is_key = |step: &&String| step.parse::<usize>().is_err();
        let parent = parents.iter().rfind(is_key).map(String::as_str).or(parent);
        let cause = match message.strip_prefix(&format!("unknown field `{key}`")) {
            Some(expected) => format!("unknown key `{key}`{}", advice(&key, parent, expected)),
            None if message == "invalid type: map, expected a sequence" => format!(
                "`{key}` is a list of tables, so its header has two brackets on either side"
            ),
            None => {
                let name = Some(&key).filter(is_key).map(String::as_str).or(parent);
                format!("`{}`: {}", name.unwrap_or(&key), in_plain_words(&message))
            }
        };
        let within = parents.iter().fold(place.clone(), |at, step| at.key(step));
        within.key(&key).error(cause)
    })
}

impl MeasurementSpec {
    /// Its paths are then as they are seen from the working directory.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_settings(path)?;
        let (mut table, lines) = parse(&text).map_err(|cause| Error::in_file(path, cause))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        change_paths(&mut table, &mut |text| within(folder, text));
        Self::of_table(table, Origin::File(path.to_owned(), lines.into()))
    }

    /// The `blind` of another measurement file, whose other keys play no part.
    pub fn phrase_in(path: &Path) -> Result<Option<Phrase>> {
        #[derive(serde::Deserialize)]
        struct Blinding {
            blind: Option<Phrase>,
        }
        let keys = toml_text::deserialize::<Blinding>(&read_settings(path)?);
        Ok(keys.map_err(|cause| Error::in_file(path, cause))?.blind)
    }

    /// The keys of a file as a JSON object.
    pub fn of_json(keys: &str, in_memory: InMemory) -> Result<Self> {
        let table = serde_json::from_str(keys).map_err(|cause| {
            Error::input(format!("the measurement is no table of keys: {cause}"))
        })?;
        Ok(Self {
            in_memory,
            ..Self::of_table(table, Origin::Keys)?
        })
    }

    fn of_table(mut table: Table, origin: Origin) -> Result<Self> {
        migrate(&mut table, &origin.top())?;
        let spec = read_at(table, &origin.top(), None)?;
        Ok(Self { origin, ..spec })
    }

    /// With `change` applied to each path. It fails only for a path that is no Unicode text.
    pub(super) fn to_table(&self, change: &mut dyn FnMut(&str) -> String) -> Option<Table> {
        fn without_empty_lists(table: &mut Table) {
            table.retain(|_, value| value.as_array().is_none_or(|items| !items.is_empty()));
        }
        let mut table = Table::try_from(self).ok()?;
        without_empty_lists(&mut table);
        let samples = table.get_mut("sample").and_then(Value::as_array_mut);
        let samples = samples.into_iter().flatten();
        samples
            .filter_map(Value::as_table_mut)
            .for_each(without_empty_lists);
        change_paths(&mut table, change);
        Some(table)
    }

    /// The model files that the keys name.
    pub(super) fn model_files(&self) -> std::collections::BTreeSet<PathBuf> {
        let mut named = std::collections::BTreeSet::new();
        self.to_table(&mut |text| {
            named.extend(text.ends_with(".toml").then(|| PathBuf::from(text)));
            text.to_owned()
        });
        named.retain(|path| Some(path) != self.blind_from.as_ref());
        named
    }
}
