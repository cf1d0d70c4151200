//! Where a file of events or toys came from, stored as its attributes.

use semilep_core::error::Result;
pub use semilep_core::events::Run;
use semilep_core::input::column::{Attribute, Attributes};
use semilep_core::input::table::Table;
use std::ops::Range;

/// The version of the stored schema. A reader refuses files of a later one.
const FORMAT_VERSION: u64 = 1;
/// The attribute of toys that stands for all their inputs. The first release wrote none.
pub const FINGERPRINT: &str = "fingerprint";
const MIXED: &str = "mixed";

/// What the rows of a file are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Events,
    Toys,
}

impl Content {
    /// The name of the HDF5 group, and of the attribute that counts the rows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Toys => "toys",
        }
    }

    fn first_key(self) -> &'static str {
        match self {
            Self::Events => "first_event",
            Self::Toys => "first_toy",
        }
    }

    fn format(self) -> String {
        format!("semilep {}", self.name())
    }
}

/// All that is needed to make a file again.
#[derive(Clone, Debug, PartialEq)]
pub struct Provenance {
    pub content: Content,
    /// The text of a model file.
    pub model: String,
    pub seed: u64,
    /// In order and without gaps. There are several after a merge of unlike shards.
    pub runs: Vec<Run>,
    /// All other attributes. Shards must agree on every one.
    pub settings: Attributes,
}

impl Provenance {
    /// For the events or toys with the indices `range`, made by this release.
    pub fn new(
        content: Content,
        model: String,
        seed: u64,
        range: Range<u64>,
        backend: &str,
        device: &str,
    ) -> Self {
        let run = Run {
            first: range.start,
            count: range.end.saturating_sub(range.start),
            backend: backend.to_owned(),
            device: device.to_owned(),
            program_version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        Self {
            content,
            model,
            seed,
            runs: vec![run],
            settings: Attributes::new(),
        }
    }

    pub fn with(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        self.settings.insert(name.to_owned(), value.into());
        self
    }

    /// The indices of the events or toys.
    pub fn range(&self) -> Range<u64> {
        let first = self.runs.first().map_or(0, |run| run.first);
        first
            ..self
                .runs
                .last()
                .map_or(0, |run| run.first.saturating_add(run.count))
    }

    /// The different values that the runs have for one of their fields.
    pub(crate) fn distinct(&self, field: impl Fn(&Run) -> &String) -> Vec<String> {
        let values: std::collections::BTreeSet<&String> = self.runs.iter().map(field).collect();
        values.into_iter().cloned().collect()
    }

    pub fn to_attributes(&self) -> Attributes {
        let common = |field: fn(&Run) -> &String| match &self.distinct(field)[..] {
            [only] => Attribute::from(only.as_str()),
            _ => MIXED.into(),
        };
        let range = self.range();
        let own = [
            ("format", self.content.format().into()),
            ("format_version", FORMAT_VERSION.into()),
            ("model", self.model.as_str().into()),
            ("seed", self.seed.into()),
            (self.content.first_key(), range.start.into()),
            (self.content.name(), (range.end - range.start).into()),
            ("backend", common(|run| &run.backend)),
            ("device", common(|run| &run.device)),
            ("program_version", common(|run| &run.program_version)),
        ];
        let runs = serde_json::to_string(&self.runs)
            .ok()
            .filter(|_| self.runs.len() > 1);
        let own = own
            .into_iter()
            .chain(runs.map(|runs| ("runs", runs.into())));
        let mut attributes = self.settings.clone();
        attributes.extend(own.map(|(name, value)| (name.to_owned(), value)));
        attributes
    }

    /// The provenance of one of our files, or `None` for anybody else's.
    pub fn of(table: &Table) -> Result<Option<Self>> {
        let Some(content) = [Content::Events, Content::Toys]
            .into_iter()
            .find(|content| table.attributes().get("format") == Some(&content.format().into()))
        else {
            return Ok(None);
        };
        check_version(table)?;
        let mut rest = table.attributes().clone();
        let damaged =
            |name: &str| table.error(format!("its attribute `{name}` is missing or damaged"));
        if content == Content::Toys {
            crate::first_toy_files::migrate(&mut rest);
        }
        let merged = rest.remove("runs");
        let mut text = |name: &str| {
            rest.remove(name)
                .map(|value| value.to_string())
                .ok_or_else(|| damaged(name))
        };
        let (_, _, model) = (text("format")?, text("format_version")?, text("model")?);
        let (backend, device, program_version) =
            (text("backend")?, text("device")?, text("program_version")?);
        let mut integer = |name: &str| text(name)?.parse::<u64>().map_err(|_| damaged(name));
        let (seed, first, count) = (
            integer("seed")?,
            integer(content.first_key())?,
            integer(content.name())?,
        );
        let runs = match merged {
            Some(runs) => serde_json::from_str(&runs.to_string()).map_err(|_| damaged("runs"))?,
            None => vec![Run {
                first,
                count,
                backend,
                device,
                program_version,
            }],
        };
        let provenance = Self {
            content,
            model,
            seed,
            runs,
            settings: rest,
        };
        if Some(provenance.range()) != first.checked_add(count).map(|end| first..end) {
            return Err(damaged(content.first_key()));
        }
        Ok(Some(provenance))
    }
}

/// The attributes that mark a file of ours which is not a plain run of events or toys.
pub fn format_attributes(format: &str) -> Attributes {
    let attributes = [
        ("format", format.into()),
        ("format_version", FORMAT_VERSION.into()),
        ("program_version", env!("CARGO_PKG_VERSION").into()),
    ];
    attributes
        .map(|(name, value)| (name.to_owned(), value))
        .into()
}

/// Refuses a file of ours that a later release wrote in a schema unknown to this one.
pub fn check_version(table: &Table) -> Result<()> {
    match table.attributes().get("format_version") {
        Some(Attribute::Integer(1..=FORMAT_VERSION)) => Ok(()),
        Some(version) => Err(table.error(format!(
            "has format_version {version}, and this release reads up to {FORMAT_VERSION}; upgrade semilep"
        ))),
        None => Err(table.error("its attribute `format_version` is missing")),
    }
}
