//! Reads published likelihoods. They come from anyone, so nothing in them is trusted.

use super::layout::{FORMAT_VERSION, Layout, Region};
use super::{Content, Published};
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_physics::Model;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The limits hold for all files together.
const MOST_BYTES: u64 = 200 << 20;
const MOST_FILES: usize = 16;
const MOST_PARAMETERS: usize = 2000;
const MOST_PHASES: usize = 320;
const MOST_CELLS: usize = 100_000;
const MOST_BACKGROUNDS: usize = 20;
const LARGEST_NUMBER: f64 = 1e15;

/// A file that has passed all checks.
#[derive(Debug)]
pub struct Likelihood {
    pub path: PathBuf,
    pub published: Published,
    pub model: Model,
    pub bins: MassBins,
}

pub fn is_likelihood(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

type Checked<T = ()> = std::result::Result<T, String>;

fn require(holds: bool, cause: &str) -> Checked {
    holds.then_some(()).ok_or_else(|| cause.to_owned())
}

/// Whether the `indices` are distinct, and all below `count`.
fn are_among(indices: &[usize], count: usize) -> bool {
    BTreeSet::from_iter(indices.iter().filter(|index| **index < count)).len() == indices.len()
}

impl Layout {
    fn check_region(&self, region: &Region) -> bool {
        let is_systematic = |at: &usize| {
            self.parameters
                .get(*at)
                .map(|parameter| parameter.is_systematic)
        };
        region.wave_set < self.wave_sets.len()
            && region.bin < self.bins.len()
            && (1..=MOST_CELLS).contains(&region.cells)
            && region.backgrounds.len() <= MOST_BACKGROUNDS
            && are_among(&region.true_bins, self.bins.len())
            && region.templates().all(|(_, template)| {
                is_systematic(&template.size) == Some(false)
                    && are_among(&template.systematics, self.parameters.len())
                    && template
                        .systematics
                        .iter()
                        .all(|at| is_systematic(at) == Some(true))
            })
    }

    fn check(&self) -> Checked {
        let phases = self.bins.len() * self.wave_sets.len();
        require(
            phases > 0 && !self.regions.is_empty(),
            "it has no mass bins, no waves or no cells",
        )?;
        require(
            self.bins
                .windows(2)
                .all(|pair| pair[0].m_hi == pair[1].m_lo),
            "its mass bins do not adjoin",
        )?;
        for parameter in &self.parameters {
            let widths = parameter
                .error
                .into_iter()
                .chain(parameter.constraint.map(|constraint| constraint.width));
            let is_valid = widths.clone().all(|width| width > LARGEST_NUMBER.recip())
                && !(parameter.is_positive && parameter.value < 0.0)
                && (!parameter.is_systematic
                    || parameter
                        .constraint
                        .is_some_and(|constraint| constraint.width == 1.0))
                && (!parameter.is_nuisance || widths.count() == 2);
            require(
                is_valid,
                &format!(
                    "the parameter {:?} has a value, an error or a constraint that it cannot have",
                    parameter.title
                ),
            )?;
        }
        let mut of_waves = Vec::new();
        for set in &self.wave_sets {
            require(
                set.bins.len() == self.bins.len(),
                "its waves are not those of its mass bins",
            )?;
            of_waves.extend(set.bins.iter().flat_map(|bin| [bin.p_size, bin.s_size]));
            of_waves.extend([
                set.d_size,
                set.g_ratio,
                set.longitudinal_ratio,
                set.s_wave_slope,
            ]);
        }
        let is_plain =
            |at: &usize| !(self.parameters[*at].is_systematic || self.parameters[*at].is_shared);
        require(
            are_among(&of_waves, self.parameters.len()) && of_waves.iter().all(is_plain),
            "its waves lack parameters of their own",
        )?;
        let of_waves = BTreeSet::from_iter(of_waves);
        for (index, region) in self.regions.iter().enumerate() {
            let is_valid = self.check_region(region)
                && region
                    .templates()
                    .all(|(_, template)| !of_waves.contains(&template.size));
            require(
                is_valid,
                &format!(
                    "its region {index} refers to something that is not there, or is too large"
                ),
            )?;
        }
        let correction = &self.covariance_correction;
        require(
            correction.len() == phases && correction.iter().all(|row| row.len() == phases),
            "its `covariance_correction` has the wrong size",
        )?;
        require(
            self.shifts.len() <= MOST_PARAMETERS
                && self
                    .shifts
                    .iter()
                    .all(|shift| shift.delta0_deg.len() == self.bins.len()),
            "its `shifts` have the wrong size",
        )
    }

    /// A model that names a file would have us read one on the reader's machine.
    fn model(&self) -> Checked<Model> {
        let keys: toml::Table = self.model.parse().map_err(|_| "its model is no TOML")?;
        let table = keys.get("s_wave").and_then(|keys| keys.get("table"));
        require(
            !table.is_some_and(toml::Value::is_str),
            "its model names another file",
        )?;
        Model::from_toml(&self.model).map_err(|cause| format!("its model: {cause}"))
    }
}

fn is_bounded(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_bounded),
        Value::Object(keys) => keys.values().all(is_bounded),
        other => other
            .as_f64()
            .is_none_or(|number| number.abs() < LARGEST_NUMBER),
    }
}

/// The path to the first place at which two documents differ by more than rounding.
fn difference(expected: &Value, found: &Value) -> Option<String> {
    match (expected, found) {
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            let of_item = |(ours, theirs): (&Value, _)| {
                let inner = difference(ours, theirs)?;
                Some(
                    ours["name"]
                        .as_str()
                        .map_or(inner.clone(), |name| format!(".{name}{inner}")),
                )
            };
            ours.iter().zip(theirs).find_map(of_item)
        }
        (Value::Object(ours), Value::Object(theirs)) if ours.len() == theirs.len() => ours
            .iter()
            .find_map(|(key, ours)| Some(format!(".{key}{}", difference(ours, &found[key])?))),
        _ => {
            let is_close = expected
                .as_f64()
                .zip(found.as_f64())
                .is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * (1.0 + a.abs()));
            (!is_close && expected != found).then(String::new)
        }
    }
}

/// What is left of the limits.
struct Room {
    bytes: u64,
    counts: [(usize, usize, &'static str); 3],
}

impl Room {
    fn take(&mut self, layout: &Layout) -> Checked {
        let cells = layout
            .regions
            .iter()
            .fold(0_usize, |sum, region| sum.saturating_add(region.cells));
        let needed = [
            layout.parameters.len(),
            layout.bins.len() * layout.wave_sets.len(),
            cells,
        ];
        for ((used, most, what), needed) in self.counts.iter_mut().zip(needed) {
            *used = used.saturating_add(needed);
            require(
                used <= most,
                &format!("the likelihoods can have {most} {what} at most"),
            )?;
        }
        Ok(())
    }
}

fn published(document: &Value, room: &mut Room) -> Checked<Published> {
    let stated = &document["misc"]["semilep"];
    let version = stated["format_version"].as_u64().ok_or(
        "it is no likelihood that semilep wrote; look for likelihood.json in a result's folder",
    )?;
    require(
        version == FORMAT_VERSION,
        &format!(
            "it has the format version {version}, and this program reads {FORMAT_VERSION}; upgrade semilep"
        ),
    )?;
    require(
        is_bounded(document),
        &format!("it holds a number beyond {LARGEST_NUMBER:e}"),
    )?;
    let layout: Layout = serde_path_to_error::deserialize(stated)
        .map_err(|cause| format!("misc.semilep.{cause}"))?;
    room.take(&layout)?;
    layout.check()?;
    let entries = ["functions", "data"]
        .into_iter()
        .flat_map(|key| document[key].as_array())
        .flatten();
    let histogram = |entry: &Value| {
        let contents = entry.get("data").unwrap_or(entry).get("contents")?;
        Some((
            entry["name"].as_str()?.to_owned(),
            Vec::deserialize(contents).ok()?,
        ))
    };
    let published = Published {
        histograms: entries.filter_map(histogram).collect(),
        layout,
    };
    for (index, region) in published.layout.regions.iter().enumerate() {
        for content in region.contents().chain([Content::Counts]) {
            let (values, name) = (published.get(index, content), content.name(index));
            require(
                values.len() == region.cells,
                &format!(
                    "the histogram `{name}` is missing, or lacks its {} numbers",
                    region.cells
                ),
            )?;
            let is_events = matches!(content, Content::Counts | Content::Background(_));
            require(
                !is_events || values.iter().all(|value| *value >= 0.0),
                &format!("the histogram `{name}` has a negative number"),
            )?;
        }
    }
    let expected = published.to_hs3();
    for key in [
        "functions",
        "distributions",
        "data",
        "likelihoods",
        "parameter_points",
    ] {
        if let Some(place) = difference(&expected[key], &document[key]) {
            return Err(format!(
                "`{key}{place}` is not as semilep wrote it; other programs can fit a changed likelihood, but semilep cannot"
            ));
        }
    }
    Ok(published)
}

fn read(path: &Path, room: &mut Room) -> Checked<Likelihood> {
    let mut text = String::new();
    let file = std::fs::File::open(path)
        .and_then(|file| file.take(room.bytes + 1).read_to_string(&mut text));
    let bytes = file.map_err(|cause| format!("cannot be read: {cause}"))? as u64;
    room.bytes = room.bytes.checked_sub(bytes).ok_or(format!(
        "the likelihoods can have {} MB at most",
        MOST_BYTES >> 20
    ))?;
    let document = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| format!("it is no valid JSON: {cause}"))?;
    let published = published(&document, room)?;
    let bins = &published.layout.bins;
    let edges = Vec::from_iter(
        bins.iter()
            .take(1)
            .map(|bin| bin.m_lo)
            .chain(bins.iter().map(|bin| bin.m_hi)),
    );
    let model = published.layout.model()?;
    let bins = MassBins::new(&edges)
        .and_then(|bins| crate::samples::mass_range::bins_for(&model, Some(&bins)));
    Ok(Likelihood {
        path: path.to_owned(),
        bins: bins.map_err(|cause| cause.to_string())?,
        model,
        published,
    })
}

/// The one whose channel has the highest threshold comes first, so that all bins lie above that of its form.
pub fn open(paths: &[&Path]) -> Result<Vec<Likelihood>> {
    if paths.len() > MOST_FILES {
        return Err(Error::input(format!(
            "{MOST_FILES} likelihoods can be combined at most"
        )));
    }
    let mut room = Room {
        bytes: MOST_BYTES,
        counts: [
            (0, MOST_PARAMETERS, "parameters"),
            (0, MOST_PHASES, "phases"),
            (0, MOST_CELLS, "cells"),
        ],
    };
    let mut all: Vec<Likelihood> = Vec::new();
    for path in paths {
        let likelihood = read(path, &mut room).map_err(|cause| Error::in_file(path, cause))?;
        let is_same = |other: &&Likelihood| {
            other.published.get(0, Content::Counts) == likelihood.published.get(0, Content::Counts)
        };
        if let Some(other) = all.iter().find(is_same) {
            return Err(Error::in_file(
                path,
                format!(
                    "holds the same data as {}, which would count twice",
                    other.path.display()
                ),
            ));
        }
        all.push(likelihood);
    }
    let threshold = |likelihood: &Likelihood| likelihood.model.channel().pair().threshold();
    all.sort_by(|a, b| threshold(b).total_cmp(&threshold(a)));
    Ok(all)
}
