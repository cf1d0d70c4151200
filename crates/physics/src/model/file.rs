//! Models as TOML files and as `key=value` settings.

use super::assembly::Model;
use super::config::Config;
use super::keys::{Choice, Key, Slot};
use crate::channel::Lepton;
use semilep_core::error::{Error, Result, suggestion};
use semilep_core::events::species::Species;
use semilep_core::files::text::read_settings;
use semilep_core::files::toml_text;
use semilep_core::input::small_table::SmallTable;
use std::fmt::Write;
use std::path::Path;
use toml::Value;

const FORMAT_VERSION: i64 = 1;

impl Model {
    /// Reads the text of a model file. Keys that it leaves out keep their defaults.
    pub fn from_toml(text: &str) -> Result<Self> {
        let mut config = Config::default();
        config.apply_toml(text, Path::new(""))?;
        config.into_model()
    }

    /// Reads a model file, then applies `settings` as [`Self::with`] does.
    ///
    /// A table that the file names is looked for relative to the file's folder.
    pub fn from_file(path: impl AsRef<Path>, settings: &[(&str, &str)]) -> Result<Self> {
        let path = path.as_ref();
        let mut config = Config::default();
        config.apply_file(path)?;
        config.apply_settings(settings)?;
        config
            .into_model()
            .map_err(|error| Error::in_file(path, error))
    }

    /// The model of one decay, from an optional file and `settings`.
    ///
    /// These may name another lepton. They must not name another channel, since the waves' branching
    /// fractions are each channel's own.
    #[doc(hidden)]
    pub fn of_decay(
        species: Species,
        file: Option<&Path>,
        settings: &[(&str, &str)],
    ) -> Result<Self> {
        let mut config = Config::default();
        config.apply_settings(&[("channel", species.channel_name())])?;
        file.map_or(Ok(()), |path| config.apply_file(path))?;
        config.apply_settings(settings)?;
        let named = config.channel.name();
        let model = if named == species.channel_name() {
            config.apply_settings(&[("lepton", species.lepton_name())])?;
            config.into_model()
        } else {
            Err(Error::input(format!(
                "`channel` is \"{named}\", but the decay is of the channel {}; give each channel its own model, or leave the key out",
                species.channel_name()
            )))
        };
        model.map_err(|error| match file {
            Some(path) => Error::in_file(path, error),
            None => error,
        })
    }

    /// This model with some keys changed. Values are written as in TOML; text needs no quotes.
    pub fn with(&self, settings: &[(&str, &str)]) -> Result<Self> {
        if settings.is_empty() {
            return Ok(self.clone());
        }
        let mut config = self.config().clone();
        // Equal models stay equal under a change of channel, whether or not they spell the default out.
        let default = config.channel.default_s_wave_fraction();
        config
            .s_wave
            .branching_fraction
            .take_if(|own| *own == default);
        config.apply_settings(settings)?;
        config.into_model()
    }

    /// A self-contained model file with every key that applies, and a comment on each.
    pub fn to_toml(&self) -> String {
        let mut text = format!("format_version = {FORMAT_VERSION}\n");
        let mut open_section = "";
        for (name, meaning, value) in self.entries() {
            let (section, key) = name.split_once('.').unwrap_or(("", name));
            if section != open_section {
                let _ = writeln!(text, "\n[{section}]");
                open_section = section;
            }
            let value = value.to_string().replace("], [", "],\n    [");
            let _ = writeln!(text, "{:<34}  # {meaning}", format!("{key} = {value}"));
        }
        text
    }

    /// The name, meaning and value of each key that applies.
    #[doc(hidden)]
    pub fn entries(&self) -> Vec<(&'static str, &'static str, Value)> {
        let mut config = self.config().clone();
        let replaced_by_pole = config.s_wave.pole[0].map_or(&[][..], |_| {
            &["s_wave.m_r", "s_wave.g0", "s_wave.g1", "s_wave.g2"]
        });
        let applies =
            |key: &Key| key.unmet_choice().is_none() && !replaced_by_pole.contains(&key.name);
        let keys = config.keys().into_iter().filter(applies);
        keys.filter_map(|key| Some((key.name, key.meaning, key.slot.get()?)))
            .collect()
    }

    /// Whether events of the two can stand in one fit: the channel agrees, and both or neither have a τ.
    #[doc(hidden)]
    pub fn is_same_decay(&self, other: &Self) -> bool {
        let decay = |model: &Self| (model.channel(), model.lepton() == Lepton::Tau);
        decay(self) == decay(other)
    }

    /// Whether the S waves depend on the Dπ mass in the same way, whatever their sizes and form factors.
    #[doc(hidden)]
    pub fn has_s_line_shape_of(&self, other: &Self) -> bool {
        const OTHERS: [&str; 7] = [
            "branching_fraction",
            "sign",
            "form_factor",
            "p1",
            "p2",
            "a",
            "b",
        ];
        let is_of_shape = |name: &str| {
            name.strip_prefix("s_wave.")
                .is_some_and(|key| !OTHERS.contains(&key))
        };
        let keys = |model: &Self| {
            Vec::from_iter(
                model
                    .entries()
                    .into_iter()
                    .filter(|entry| is_of_shape(entry.0)),
            )
        };
        keys(self) == keys(other)
    }

    /// For each key in which the models differ, a phrase such as "`q0` (0.25 and 0.3)".
    #[doc(hidden)]
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let (ours, theirs) = (self.entries(), other.entries());
        let value_in = |entries: &[(&str, &str, Value)], name: &str| {
            entries
                .iter()
                .find(|entry| entry.0 == name)
                .map(|entry| entry.2.clone())
        };
        let only_theirs = theirs
            .iter()
            .filter(|entry| value_in(&ours, entry.0).is_none());
        let describe = |&(name, ..): &(&str, &str, Value)| match (
            value_in(&ours, name),
            value_in(&theirs, name),
        ) {
            (a, b) if a == b => None,
            (Some(a), Some(b)) if !a.is_array() => Some(format!("`{name}` ({a} and {b})")),
            _ => Some(format!("`{name}`")),
        };
        ours.iter()
            .chain(only_theirs)
            .filter_map(describe)
            .collect()
    }
}

impl Config {
    fn apply_file(&mut self, path: &Path) -> Result<()> {
        self.apply_toml(
            &read_settings(path)?,
            path.parent().unwrap_or(Path::new("")),
        )
        .map_err(|error| Error::in_file(path, error))
    }

    fn apply_toml(&mut self, text: &str, folder: &Path) -> Result<()> {
        let mut table: toml::Table = toml_text::deserialize(text).map_err(Error::input)?;
        match table.remove("format_version") {
            None | Some(Value::Integer(FORMAT_VERSION)) => {}
            Some(version) => {
                return Err(Error::input(format!(
                    "`format_version` = {version} is unknown; this release reads version {FORMAT_VERSION}"
                )));
            }
        }
        table
            .iter()
            .try_for_each(|(name, value)| self.apply(name, value, folder))
    }

    fn apply_settings(&mut self, settings: &[(&str, &str)]) -> Result<()> {
        self.forget_values_of_set();
        settings.iter().try_for_each(|(name, text)| {
            let text = text.trim();
            // Rust reads ".5" and "2.", which TOML does not.
            let value = text
                .parse::<Value>()
                .or_else(|_| text.parse::<f64>().map(Value::from));
            self.apply(
                name.trim(),
                &value.unwrap_or_else(|_| text.into()),
                Path::new(""),
            )
        })
    }

    fn apply(&mut self, name: &str, value: &Value, folder: &Path) -> Result<()> {
        let mut keys = self.keys();
        if let Some(key) = keys.iter_mut().find(|key| key.name == name) {
            if let (Slot::Rows(rows), Some(file)) = (&mut key.slot, value.as_str()) {
                **rows = match name {
                    "s_wave.table" => read_phase_table(&folder.join(file)),
                    _ => read_matrix(&folder.join(file)),
                }?;
                return Ok(());
            }
            let shown = if value.is_array() {
                String::new()
            } else {
                format!(" = {value}")
            };
            return key
                .slot
                .set(value)
                .map_err(|cause| Error::input(format!("`{name}`{shown} {cause}")));
        }
        let is_section = keys.iter().any(|key| {
            key.name
                .split_once('.')
                .is_some_and(|(section, _)| section == name)
        });
        match value.as_table() {
            Some(section) if is_section || !section.is_empty() => section
                .iter()
                .try_for_each(|(key, value)| self.apply(&format!("{name}.{key}"), value, folder)),
            _ => {
                // A top-level key typed below a section header lands in that section.
                let bare = name.rsplit('.').next().unwrap_or(name);
                let hint = if keys.iter().any(|key| key.name == bare) {
                    format!("; `{bare}` belongs above the first [section]")
                } else {
                    suggestion(name, keys.iter().map(|key| key.name))
                };
                Err(Error::input(format!("unknown model key `{name}`{hint}")))
            }
        }
    }

    /// Refuses a changed key of another S-wave shape or form factor, which would silently do nothing.
    fn into_model(mut self) -> Result<Model> {
        for (key, default) in self.keys().iter().zip(Self::default().keys()) {
            if let Some(Choice {
                key: choice,
                value,
                chosen,
            }) = key.unmet_choice()
                && key.slot.get() != default.slot.get()
            {
                return Err(Error::input(format!(
                    "`{}` has no effect on the \"{chosen}\" S wave; did you mean to set `{choice}` = \"{value}\"?",
                    key.name
                )));
            }
        }
        Model::from_config(self)
    }
}

fn read_phase_table(path: &Path) -> Result<Vec<Vec<f64>>> {
    let table = SmallTable::read_text(path, &["m_dpi", "m", "mass", "delta0_deg"])?;
    // Only a name that says "deg" is taken, since radians would pass for small angles.
    let mut columns = vec![
        table.any_of(&["m_dpi", "m", "mass"])?,
        table.numbers("delta0_deg")?,
    ];
    columns.extend(table.optional("modulus")?);
    // A modulus under another name must not be dropped silently.
    if columns.len() == 2 && table.named_columns() > 2 {
        return Err(table.error("has more columns than m_dpi and delta0_deg; name that of |F_S| `modulus`, or remove them"));
    }
    Ok(rows_of(&columns))
}

/// A square matrix, with or without a header and a first column of labels.
fn read_matrix(path: &Path) -> Result<Vec<Vec<f64>>> {
    let table = SmallTable::read_text(path, &[])?;
    let (height, width) = table.shape();
    let columns = (usize::from(width == height + 1)..width).map(|at| table.numbers_at(at, 0));
    Ok(rows_of(&columns.collect::<Result<Vec<_>>>()?))
}

fn rows_of(columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..columns.first().map_or(0, Vec::len))
        .map(|row| columns.iter().map(|column| column[row]).collect())
        .collect()
}
