//! A measurement file's keys, with the line of each.

use crate::error::{Error, Result, respell_settings, suggestion};
use crate::io::memory::SharedColumns;
use crate::io::toml_text;
use crate::physics::Model;
use crate::settings::Settings;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::de::DeValue;
use toml::{Spanned, Table, Value};

/// The keys whose texts are paths, wherever they stand.
const PATHS: [&str; 9] = [
    "data",
    "files",
    "friends",
    "covariance",
    "generated_from",
    "model",
    "reference",
    "blind_from",
    "calibration_checkpoints",
];

/// What a program gives in place of files, by the names that stand in place of their paths.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct InMemory {
    /// Each with the model that generated it, if that is known.
    pub frames: BTreeMap<String, (SharedColumns, Option<Model>)>,
    pub models: BTreeMap<String, Model>,
}

impl InMemory {
    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty() && self.models.is_empty()
    }
}

#[derive(Clone, Default)]
pub(super) struct Document {
    /// `None` for keys that a program gave.
    pub(super) path: Option<PathBuf>,
    /// With paths as they are seen from the working directory.
    pub(super) root: Table,
    /// By the keys and indices that lead to a value, each followed by a dot.
    lines: BTreeMap<String, usize>,
    pub(super) in_memory: InMemory,
}

fn note_lines(
    value: &Spanned<DeValue<'_>>,
    place: String,
    starts: &[usize],
    lines: &mut BTreeMap<String, usize>,
) {
    let mut inner = |name: &dyn std::fmt::Display, start: usize, value| {
        let place = format!("{place}{name}.");
        lines.insert(
            place.clone(),
            starts.partition_point(|newline| *newline < start) + 1,
        );
        note_lines(value, place, starts, lines);
    };
    match value.get_ref() {
        DeValue::Table(table) => table
            .iter()
            .for_each(|(key, value)| inner(key.get_ref(), key.span().start, value)),
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, value)| inner(&index, value.span().start, value)),
        _ => {}
    }
}

/// Applies `change` to every text in `table` that is a path.
pub(super) fn change_paths(table: &mut Table, change: &dyn Fn(&str) -> String) {
    fn visit(parent: &str, key: &str, value: &mut Value, change: &dyn Fn(&str) -> String) {
        match value {
            Value::Table(table) if !["columns", "truth", "reference"].contains(&key) => table
                .iter_mut()
                .for_each(|(inner, value)| visit(key, inner, value, change)),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| visit(parent, key, item, change)),
            Value::String(text) if PATHS.contains(&key) || (parent, key) == ("s_wave", "table") => {
                let is_pole = key == "reference"
                    && text
                        .split(',')
                        .all(|part| part.trim().parse::<f64>().is_ok());
                let is_density = key == "generated_from"
                    && (text == "phase-space" || text.starts_with("column:"));
                if !(is_pole || is_density) {
                    *text = change(text);
                }
            }
            _ => {}
        }
    }
    table
        .iter_mut()
        .for_each(|(key, value)| visit("", key, value, change));
}

/// `text` as seen from outside `folder`, whose own name is no pattern.
pub(super) fn within(folder: &Path, text: &str) -> String {
    let is_pattern = text.contains(['*', '?', '[']) && !folder.join(text).exists();
    let folder = if is_pattern {
        glob::Pattern::escape(&folder.to_string_lossy()).into()
    } else {
        folder.to_owned()
    };
    folder.join(text).display().to_string()
}

/// A library's message with its settings spelt as a measurement file's keys.
fn with_keys(message: &str) -> String {
    respell_settings(message, |name, value| {
        let key = match name {
            "accepted" => "[sample.simulation]",
            "accepted_from" => "generated_from",
            "accepted_truth" => "truth",
            other => other,
        };
        match value.map(|value| (value, value.split_once('='))) {
            Some((_, Some(("weight", yours)))) => format!("`weight = \"{yours}\"`"),
            Some((_, Some((ours, yours)))) => format!("`{key}.{ours} = \"{yours}\"`"),
            Some((value, None)) if value.parse::<f64>().is_err() => {
                format!("`{key} = \"{value}\"`")
            }
            Some((value, None)) => format!("`{key} = {value}`"),
            None => format!("`{key}`"),
        }
    })
}

/// Spells as keys the settings of samples, for which a run of a measurement has no flags or keywords.
#[doc(hidden)]
pub fn with_sample_keys(message: &str) -> String {
    const OF_COMMANDS: [&str; 5] = [
        "overwrite",
        "luminosities",
        "events_per_fb",
        "plain_toys",
        "exact",
    ];
    respell_settings(message, |name, value| {
        let setting =
            value.map_or_else(|| format!("‹{name}›"), |value| format!("‹{name}={value}›"));
        if OF_COMMANDS.contains(&name) || Settings::names().iter().any(|own| own == name) {
            return setting;
        }
        // The text may be JSON, which double quotes would break.
        with_keys(&setting).replace('"', "'")
    })
}

impl Document {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = crate::io::read_settings(path)?;
        let refuse = |cause: String| Error::in_file(path, cause);
        let (mut root, spanned): (Table, _) = (
            toml_text::deserialize(&text).map_err(refuse)?,
            toml_text::parse(&text).map_err(refuse)?,
        );
        let (newlines, mut lines) = (
            Vec::from_iter(text.match_indices('\n').map(|(at, _)| at)),
            BTreeMap::new(),
        );
        note_lines(
            &Spanned::new(0..0, DeValue::Table(spanned.into_inner())),
            String::new(),
            &newlines,
            &mut lines,
        );
        change_paths(&mut root, &|text| {
            within(path.parent().unwrap_or(Path::new("")), text)
        });
        Ok(Self {
            path: Some(path.to_owned()),
            root,
            lines,
            in_memory: InMemory::default(),
        })
    }

    pub(super) fn of_keys(root: Table, in_memory: InMemory) -> Self {
        Self {
            root,
            in_memory,
            ..Self::default()
        }
    }

    pub(super) fn top(&self) -> Section<'_> {
        Section {
            document: self,
            table: &self.root,
            place: String::new(),
            stands_for: None,
        }
    }
}

/// A table of the document.
#[derive(Clone)]
pub(super) struct Section<'a> {
    pub(super) document: &'a Document,
    pub(super) table: &'a Table,
    place: String,
    /// The place that is named for any mistake, if the table is not in the file as it stands.
    stands_for: Option<String>,
}

impl<'a> Section<'a> {
    /// The document as `table` has it, which follows from this section's `key`.
    pub(super) fn changed_to<'b>(&self, key: &str, table: &'b Table) -> Section<'b>
    where
        'a: 'b,
    {
        Section {
            document: self.document,
            table,
            place: String::new(),
            stands_for: Some(format!("{}{key}.", self.place)),
        }
    }

    /// Names the line of `key`, or else of the nearest table around it.
    pub(super) fn error(&self, key: &str, cause: impl std::fmt::Display) -> Error {
        let (place, cause) = (
            self.stands_for
                .clone()
                .unwrap_or_else(|| format!("{}{key}.", self.place)),
            with_keys(&cause.to_string()),
        );
        let line = place
            .rmatch_indices('.')
            .find_map(|(end, _)| self.document.lines.get(&place[..=end]));
        Error::Input(match (&self.document.path, line) {
            (Some(path), Some(line)) => format!("{}, line {line}: {cause}", path.display()),
            (Some(path), None) => format!("{}: {cause}", path.display()),
            (None, _) if place == "." => cause,
            (None, _) => format!("{}: {cause}", place.trim_matches('.')),
        })
    }

    /// Gives an error of input the place of `key`.
    pub(super) fn at<T>(&self, key: &str, result: Result<T>) -> Result<T> {
        result.map_err(|error| match error {
            Error::Input(cause) => self.error(key, cause),
            other => other,
        })
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let read = |value: &Value| {
            value.clone().try_into().map_err(|cause: toml::de::Error| {
                self.error(key, format!("`{key}`: {}", cause.message()))
            })
        };
        self.table.get(key).map(read).transpose()
    }

    pub(super) fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?
            .ok_or_else(|| self.error(key, format!("this table needs the key `{key}`")))
    }

    /// A finite number above zero, or also zero itself if that is `allowed`.
    pub(super) fn size(&self, key: &str, zero_allowed: bool) -> Result<Option<f64>> {
        match self.get::<f64>(key)? {
            Some(value)
                if !(value.is_finite() && (value > 0.0 || zero_allowed && value == 0.0)) =>
            {
                Err(self.error(
                    key,
                    format!("`{key}` must be a positive number, not {value}"),
                ))
            }
            value => Ok(value),
        }
    }

    /// One path, or a list of them.
    pub(super) fn paths(&self, key: &str) -> Result<Option<Vec<PathBuf>>> {
        match self.table.get(key) {
            Some(Value::String(path)) => Ok(Some(vec![path.into()])),
            _ => self.get(key),
        }
    }

    fn inner(&self, place: String, table: &'a Table) -> Self {
        Self {
            table,
            place,
            ..self.clone()
        }
    }

    pub(super) fn section(&self, key: &str) -> Result<Option<Self>> {
        let inner = |value: &'a Value| {
            let table = value.as_table().ok_or_else(|| {
                self.error(
                    key,
                    format!("`{key}` must be one table, not {}", value.type_str()),
                )
            })?;
            Ok(self.inner(format!("{}{key}.", self.place), table))
        };
        self.table.get(key).map(inner).transpose()
    }

    /// The tables of a list, of which there can be `most`.
    pub(super) fn sections(&self, key: &str, most: usize) -> Result<Vec<Self>> {
        let refuse = || {
            self.error(
                key,
                format!(
                    "`{key}` is a list of tables, so its header has two brackets on either side"
                ),
            )
        };
        let items = self.table.get(key).map_or(Ok(&[][..]), |value| {
            value.as_array().map(Vec::as_slice).ok_or_else(refuse)
        })?;
        if items.len() > most {
            return Err(self.error(
                &format!("{key}.{most}"),
                format!("there can be {most} of `{key}` at most"),
            ));
        }
        let inner = |(index, item): (usize, &'a Value)| {
            Ok(self.inner(
                format!("{}{key}.{index}.", self.place),
                item.as_table().ok_or_else(refuse)?,
            ))
        };
        items.iter().enumerate().map(inner).collect()
    }

    /// Refuses any key but the `known` ones. One of those `elsewhere` gets the `advice`.
    pub(super) fn allow(&self, known: &[&str], (elsewhere, advice): (&[&str], &str)) -> Result<()> {
        let Some(key) = self.table.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        let hint = if elsewhere.contains(&key.as_str()) {
            format!("; {advice}")
        } else {
            suggestion(key, known.iter().copied())
        };
        Err(self.error(key, format!("unknown key `{key}`{hint}")))
    }
}

/// Refuses a `name` that is empty, or that one of the tables `before` has too.
pub(super) fn check_name<'a>(
    section: &Section<'_>,
    name: &str,
    mut before: impl Iterator<Item = &'a str>,
) -> Result<()> {
    match name.trim() {
        "" => Err(section.error("name", "a name cannot be empty")),
        _ if before.any(|other| other == name) => {
            Err(section.error("name", format!("the name `{name}` is given twice")))
        }
        _ => Ok(()),
    }
}
