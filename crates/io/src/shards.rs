//! Checks that files are shards of one run of events or toys, and joins them.

use crate::provenance::{Content, FINGERPRINT, Provenance};
use crate::writer::{Schema, TableWriter};
use semilep_core::error::{Error, Result};
use semilep_core::events::Run;
use semilep_core::input::column::Attribute;
use semilep_core::input::table::Table;
use semilep_core::observer::Observer;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Files that together hold one unbroken range of events or toys.
pub struct Shards {
    /// In order of their first index.
    pub paths: Vec<PathBuf>,
    /// That of the whole range.
    pub provenance: Provenance,
    pub schema: Schema,
}

struct Shard {
    path: PathBuf,
    provenance: Provenance,
    schema: Schema,
}

impl Shard {
    /// Closes the file again, since there may be more shards than a process can hold open.
    fn inspect(path: &Path) -> Result<Self> {
        let table = open_ours(path)?;
        let provenance = Provenance::of(&table)?.ok_or_else(|| {
            table.error(
                "is not an HDF5 or Parquet file from `generate` or `toys`, so it has no range to merge by",
            )
        })?;
        let (range, rows) = (provenance.range(), provenance.content.name());
        if table.rows() != range.end - range.start {
            return Err(table.error(format!(
                "has {} rows, but its attributes promise {} {rows}",
                table.rows(),
                range.end - range.start
            )));
        }
        let column = |field: &semilep_core::input::table::Field| match &field.kind {
            Ok(kind) => Ok((field.name.clone(), *kind)),
            Err(cause) => Err(table.error(format!("column `{}` {cause}", field.name))),
        };
        let schema = table.fields().iter().map(column).collect::<Result<_>>()?;
        Ok(Self {
            path: path.to_owned(),
            provenance,
            schema,
        })
    }

    /// Why `next`, which starts no earlier, cannot follow this shard.
    fn conflict(&self, next: &Self) -> Option<String> {
        let names = |schema: &Schema| -> BTreeSet<String> {
            schema
                .iter()
                .map(|(name, kind)| format!("{name} ({kind:?})"))
                .collect()
        };
        let (ours, theirs) = (names(&self.schema), names(&next.schema));
        let column = ours.symmetric_difference(&theirs).next();
        difference(&self.provenance, &next.provenance)
            .or_else(|| {
                column.map(|column| format!("have different columns: only one has {column}"))
            })
            .or_else(|| conflict(&self.provenance, &next.provenance))
    }
}

/// Why `next`, which starts no earlier, cannot follow `first`, worded to follow "A and B".
pub fn conflict(first: &Provenance, next: &Provenance) -> Option<String> {
    let (end, after, rows) = (first.range().end, next.range(), first.content.name());
    difference(first, next).or_else(|| match after.start.cmp(&end) {
        Ordering::Less => Some(format!(
            "overlap: both hold {rows} {} to {}",
            after.start,
            end.min(after.end).max(1) - 1
        )),
        Ordering::Greater => Some(format!(
            "leave a gap: {rows} {end} to {} are missing",
            after.start - 1
        )),
        Ordering::Equal => None,
    })
}

/// Consecutive runs, with neighbours of one origin made into one.
pub fn joined_runs<'a>(all: impl IntoIterator<Item = &'a Run>) -> Vec<Run> {
    fn origin(run: &Run) -> [&str; 3] {
        [&run.backend, &run.device, &run.program_version]
    }
    let mut runs: Vec<Run> = Vec::new();
    for run in all {
        match runs.last_mut() {
            Some(last) if origin(last) == origin(run) => {
                last.count = last.count.saturating_add(run.count)
            }
            _ => runs.push(run.clone()),
        }
    }
    runs
}

fn open_ours(path: &Path) -> Result<Table> {
    crate::open_table(path, None, &["q2", "m_dpi"])
}

/// How two files differ in anything but their range, backend and release, worded to follow "A and B".
pub fn difference(a: &Provenance, b: &Provenance) -> Option<String> {
    if a.content != b.content {
        return Some(format!(
            "hold {} and {}",
            a.content.name(),
            b.content.name()
        ));
    }
    if let Some(keys) = model_difference(&a.model, &b.model) {
        return Some(format!("have different models: {keys}"));
    }
    if a.seed != b.seed {
        return Some(format!("have different seeds: {} and {}", a.seed, b.seed));
    }
    let texts = |provenance: &Provenance| {
        let text = |(name, value): (&String, &Attribute)| (name.clone(), value.to_string());
        let named = provenance.settings.iter();
        named
            .filter(|(name, _)| *name != FINGERPRINT)
            .map(text)
            .collect()
    };
    if let Some(keys) = unequal_values(&texts(a), &texts(b)) {
        return Some(format!("have different settings: {keys}"));
    }
    let (ours, theirs) = (a.settings.get(FINGERPRINT)?, b.settings.get(FINGERPRINT)?);
    (ours != theirs).then(|| {
        "have different inputs: a simulation, a background, the way it is read, or a sample's model".to_owned()
    })
}

/// Model keys that the first release did not write, with the value that its files mean.
const LATER_KEYS: [(&str, &str); 3] = [
    ("interference", "true"),
    ("p_wave.set", "\"lattice\""),
    ("s_wave.form_factor", "\"pole\""),
];

/// The keys and values of a model file, whatever its layout, comments and release.
pub fn model_keys(text: &str) -> BTreeMap<String, String> {
    fn flatten(prefix: &str, table: &toml::Table, into: &mut BTreeMap<String, String>) {
        for (key, value) in table {
            match value {
                toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, into),
                other => drop(into.insert(format!("{prefix}{key}"), other.to_string())),
            }
        }
    }
    let mut keys = BTreeMap::from(LATER_KEYS.map(|(key, value)| (key.into(), value.into())));
    match semilep_core::files::toml_text::deserialize(text) {
        Ok(table) => flatten("", &table, &mut keys),
        Err(_) => drop(keys.insert("model".to_owned(), text.to_owned())),
    }
    keys
}

/// The keys in which two model files differ.
fn model_difference(a: &str, b: &str) -> Option<String> {
    (a != b)
        .then(|| unequal_values(&model_keys(a), &model_keys(b)))
        .flatten()
}

fn unequal_values(a: &BTreeMap<String, String>, b: &BTreeMap<String, String>) -> Option<String> {
    let shown = |value: Option<&String>| {
        value.map_or_else(
            || "unset".to_owned(),
            |text| semilep_core::input::table::excerpt(text),
        )
    };
    let keys: BTreeSet<&String> = a.keys().chain(b.keys()).collect();
    let unequal: Vec<String> = keys
        .into_iter()
        .filter(|key| a.get(*key) != b.get(*key))
        .take(4)
        .map(|key| format!("`{key}` is {} and {}", shown(a.get(key)), shown(b.get(key))))
        .collect();
    (!unequal.is_empty()).then(|| unequal.join(", "))
}

impl Shards {
    /// Takes files in any order. Refuses overlaps, gaps, and differing models, seeds, settings or columns.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut shards = paths
            .iter()
            .map(|path| Shard::inspect(path.as_ref()))
            .collect::<Result<Vec<_>>>()?;
        shards.sort_by_key(|shard| (shard.provenance.range().start, shard.provenance.range().end));
        // A shard without a fingerprint must not join two whose fingerprints differ.
        let mut fingerprints = shards
            .iter()
            .map(|shard| shard.provenance.settings.get(FINGERPRINT));
        if let Some(known) = fingerprints.find_map(|known| known.cloned()) {
            for shard in &mut shards {
                let settings = &mut shard.provenance.settings;
                settings
                    .entry(FINGERPRINT.to_owned())
                    .or_insert(known.clone());
            }
        }
        for pair in shards.windows(2) {
            if let Some(conflict) = pair[0].conflict(&pair[1]) {
                let [a, b] = [0, 1].map(|at| pair[at].path.display());
                return Err(Error::input(format!("{a} and {b} {conflict}")));
            }
        }
        let first = shards
            .first()
            .ok_or_else(|| Error::input("there are no files to merge"))?;
        let runs = joined_runs(shards.iter().flat_map(|shard| &shard.provenance.runs));
        Ok(Self {
            provenance: Provenance {
                runs,
                ..first.provenance.clone()
            },
            schema: first.schema.clone(),
            paths: shards.into_iter().map(|shard| shard.path).collect(),
        })
    }

    pub fn content(&self) -> Content {
        self.provenance.content
    }

    /// Copies all rows, in order, into one file.
    pub fn join(&self, output: &Path, overwrite: bool, observer: &dyn Observer) -> Result<()> {
        let (range, name) = (self.provenance.range(), self.content().name());
        let (mut done, total) = (0, range.end - range.start);
        let mut writer = TableWriter::create(output, overwrite, name, &self.schema, Some(total))?;
        for path in &self.paths {
            let table = open_ours(path)?;
            let position = |(name, kind): &(String, _)| {
                let found = table
                    .fields()
                    .iter()
                    .position(|field| field.name == *name && field.kind == Ok(*kind));
                found.ok_or_else(|| table.error("changed while it was being merged"))
            };
            let wanted = self
                .schema
                .iter()
                .map(position)
                .collect::<Result<Vec<_>>>()?;
            table.scan(&wanted, |batch| {
                writer.append(&batch.columns)?;
                done += batch.len() as u64;
                observer.step(name, done, total)
            })?;
        }
        writer.finish(&self.provenance.to_attributes())
    }
}
