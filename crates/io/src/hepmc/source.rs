//! A HepMC file as tables: one for each kind of decay, with a row for each B that takes it.

use super::decays::{Found, decays};
use super::listing::{FullEvent, Listing};
use semilep_core::error::{Error, Result};
use semilep_core::events::species::CHANNELS;
use semilep_core::files::text::text_of;
use semilep_core::input::column::{Attributes, Column, Kind};
use semilep_core::input::table::{BATCH_ROWS, Batch, Field, Source, Table, excerpt};
use semilep_core::spelling::sample_setting;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// The table's attributes: its channel, a mark if the lepton is a τ, and the tables that were passed over.
pub const CHANNEL: &str = "hepmc_channel";
pub const TAU: &str = "hepmc_tau";
pub const LEFT_OUT: &str = "hepmc_left_out";

/// So many decays at the start of a file decide which table is read by default.
const HEAD_DECAYS: u64 = 200;
const INTEGERS: [&str; 5] = [
    "hepmc_event",
    "lepton_charge",
    "lepton_pdg",
    "resonance_pdg",
    "photons",
];
const NUMBERS: [&str; 6] = [
    "photon_energy",
    "q2",
    "m_dpi",
    "cos_theta",
    "cos_theta_l",
    "chi",
];

/// Decays that may be pooled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    channel: usize,
    tau: bool,
    /// `None` stands for both kinds.
    resonant: Option<bool>,
}

impl Group {
    fn of(found: &Found) -> Self {
        Self {
            channel: found.species.channel,
            tau: found.species.lepton_name() == "tau",
            resonant: Some(found.resonance != 0),
        }
    }

    fn holds(self, other: Self) -> bool {
        self == Self {
            resonant: self.resonant.and(other.resonant),
            ..other
        }
    }

    fn name(self) -> String {
        let part = |present, text| if present { text } else { "" };
        [
            CHANNELS[self.channel].0,
            part(self.tau, "/tau"),
            self.resonant
                .map_or("/all", |resonant| part(resonant, "/resonant")),
        ]
        .concat()
    }
}

#[derive(Default)]
struct Counts(BTreeMap<Group, u64>);

impl Counts {
    fn add(&mut self, found: &Found) {
        *self.0.entry(Group::of(found)).or_default() += 1;
    }

    fn named(&self, name: &str) -> Option<Group> {
        self.0
            .keys()
            .flat_map(|&group| {
                [
                    group,
                    Group {
                        resonant: None,
                        ..group
                    },
                ]
            })
            .find(|group| group.name() == name.trim_matches('/'))
    }

    /// The group with at least twice the decays of any other.
    fn dominant(&self) -> Option<Group> {
        let (&top, &most) = self.0.iter().max_by_key(|(_, count)| **count)?;
        let is_minor = |(group, count): (&Group, &u64)| *group == top || 2 * count <= most;
        self.0.iter().all(is_minor).then_some(top)
    }

    fn names(&self) -> Vec<String> {
        self.0.keys().map(|group| group.name()).collect()
    }

    fn ambiguous(&self, path: &Path) -> Error {
        let names = self.names().join(", ");
        Error::in_file(
            path,
            format!(
                "holds several kinds of decay ({names}); choose one with {table}",
                table = sample_setting("table")
            ),
        )
    }
}

struct HepMcFile {
    path: PathBuf,
    gzip: bool,
}

impl HepMcFile {
    /// Passes the decays to `each` until it has seen enough. Returns the run's attributes, and the
    /// share of the file that was read.
    fn for_each(
        &self,
        mut each: impl FnMut(&FullEvent, Found) -> Result<ControlFlow<()>>,
    ) -> Result<(BTreeMap<&'static str, String>, f64)> {
        let unreadable = |cause| Error::in_file(&self.path, format!("cannot be read: {cause}"));
        let file = File::open(&self.path).map_err(unreadable)?;
        let mut listing =
            Listing::new(BufReader::with_capacity(1 << 16, text_of(&file, self.gzip)));
        'events: while let Some(event) = listing
            .next_event()
            .map_err(|cause| Error::in_file(&self.path, cause))?
        {
            for found in decays(event) {
                if each(event, found)?.is_break() {
                    break 'events;
                }
            }
        }
        let read = (&file).stream_position().map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        Ok((listing.attributes, read as f64 / size as f64))
    }
}

pub fn table_names(path: &Path, gzip: bool) -> Result<Vec<String>> {
    let (path, mut counts) = (path.to_owned(), Counts::default());
    HepMcFile { path, gzip }.for_each(|_, found| {
        counts.add(&found);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(counts.names())
}

pub fn open(path: &Path, gzip: bool, name: Option<&str>) -> Result<Table> {
    let file = HepMcFile {
        path: path.to_owned(),
        gzip,
    };
    let (mut head, mut seen, mut weighted) = (Counts::default(), 0, false);
    let (run, share_read) = file.for_each(|event, found| {
        head.add(&found);
        (seen, weighted) = (seen + 1, weighted || event.weight != 1.0);
        let enough = seen >= HEAD_DECAYS && name.is_none_or(|name| head.named(name).is_some());
        Ok(if enough {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    let group = match name {
        _ if seen == 0 => Err(Error::in_file(path, "holds no decay of a B⁺ or B⁰ to Dπℓν")),
        None => head.dominant().ok_or_else(|| head.ambiguous(path)),
        Some(name) => head.named(name).ok_or_else(|| {
            Error::in_file(
                path,
                format!(
                    "has no table `{}`; it has {}",
                    excerpt(name),
                    head.names().join(", ")
                ),
            )
        }),
    }?;
    let (of_group, others): (BTreeMap<_, _>, _) = head
        .0
        .into_iter()
        .partition(|(other, _)| group.holds(*other));
    let head = Counts(others);
    let source = Decays {
        file,
        group,
        is_named: name.is_some(),
        estimated_rows: (of_group.into_values().sum::<u64>() as f64 / share_read) as u64,
    };
    let mut attributes = attributes_of_our_file(&run);
    attributes.insert(CHANNEL.to_owned(), CHANNELS[group.channel].0.into());
    if group.tau {
        attributes.insert(TAU.to_owned(), 1.into());
    }
    if name.is_none() && !head.0.is_empty() {
        let text = format!(
            "the table {} is read, and not {}",
            group.name(),
            head.names().join(", ")
        );
        attributes.insert(LEFT_OUT.to_owned(), text.into());
    }
    Ok(Table::new(path, fields(weighted), attributes, source))
}

/// The model that `generate` recorded. The format's name is another, since `merge` cannot join these files.
fn attributes_of_our_file(run: &BTreeMap<&str, String>) -> Attributes {
    let version = run
        .get("format_version")
        .and_then(|text| text.parse::<u64>().ok());
    match (
        run.get("format").map(String::as_str),
        version,
        run.get("model"),
    ) {
        (Some("semilep events"), Some(version), Some(model)) => Attributes::from([
            ("format".to_owned(), "semilep HepMC".into()),
            ("format_version".to_owned(), version.into()),
            ("model".to_owned(), model.as_str().into()),
        ]),
        _ => Attributes::new(),
    }
}

/// Weights of one get basf2's name for them, under which they are reported if they vary after all.
fn fields(weighted: bool) -> Vec<Field> {
    let field = |kind| {
        move |name: &str| Field {
            name: name.to_owned(),
            kind: Ok(kind),
        }
    };
    let mut fields = INTEGERS.map(field(Kind::I64)).to_vec();
    let weight = if weighted { "weight" } else { "__weight__" };
    fields.extend([weight].into_iter().chain(NUMBERS).map(field(Kind::F64)));
    for particle in ["D", "pi", "l", "nu"] {
        fields.extend(
            ["E", "px", "py", "pz"].map(|part| field(Kind::F64)(&format!("{particle}_{part}"))),
        );
    }
    fields
}

/// A row's values, in the order of [`fields`].
fn row(event: &FullEvent, found: &Found) -> ([i64; INTEGERS.len()], Vec<f64>) {
    let charge = found.species.lepton_charge;
    let integers = [
        event.number,
        charge.into(),
        found.species.codes()[3].into(),
        found.resonance.into(),
        found.photons as i64,
    ];
    let at = found.decay.variables(charge.into());
    let mut numbers = vec![
        event.weight,
        found.photon_energy,
        at.q2,
        at.m_dpi,
        at.cos_theta,
        at.cos_theta_l,
        at.chi,
    ];
    numbers.extend(found.decay.0.iter().flat_map(|vector| vector.components()));
    (integers, numbers)
}

struct Decays {
    file: HepMcFile,
    group: Group,
    is_named: bool,
    estimated_rows: u64,
}

impl Source for Decays {
    fn scan(
        &self,
        _: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let empty = |&at: &usize| {
            Column::empty(if at < INTEGERS.len() {
                Kind::I64
            } else {
                Kind::F64
            })
        };
        let empty_batch = |first_row| Batch::new(first_row, wanted.iter().map(empty).collect());
        let (mut batch, mut counts) = (empty_batch(0), Counts::default());
        self.file.for_each(|event, found| {
            counts.add(&found);
            if self.group.holds(Group::of(&found)) {
                let (integers, numbers) = row(event, &found);
                batch.lines.push(event.line);
                for (column, &at) in batch.columns.iter_mut().zip(wanted) {
                    match column {
                        Column::I64(values) => values.to_mut().push(integers[at]),
                        Column::F64(values) => values.to_mut().push(numbers[at - INTEGERS.len()]),
                        _ => {}
                    }
                }
            }
            if batch.lines.len() == BATCH_ROWS {
                let next = empty_batch(batch.first_row + BATCH_ROWS as u64);
                each(std::mem::replace(&mut batch, next))?;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        // The start of the file may not have been typical of it.
        if !self.is_named && counts.dominant() != Some(self.group) {
            return Err(counts.ambiguous(&self.file.path));
        }
        if batch.lines.is_empty() {
            Ok(())
        } else {
            each(batch)
        }
    }

    fn rows(&self) -> u64 {
        self.estimated_rows
    }
}
