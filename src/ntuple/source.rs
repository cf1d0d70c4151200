//! Events from several files, or from memory, as one stream.

use super::convert::{Chunk, Ntuple};
use super::names::{VARIABLES, WEIGHT};
use super::options::{ChiConvention, InputOptions};
use super::summary::{InputSummary, Skipped, Tally};
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::events::{Event, Events};
use crate::io::memory::SharedColumns;
use crate::io::provenance::{Content, Provenance};
use crate::io::table::Table;
use crate::observer::Observer;
use crate::physics::Model;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// About 5 GB.
const MAX_EVENTS_IN_MEMORY: usize = 100_000_000;

#[derive(Clone)]
enum Origin {
    File(PathBuf),
    Memory(SharedColumns),
}

/// Events in files or in memory, to be read in chunks, as often as needed and in flat memory.
///
/// Files may be HDF5, Parquet, ROOT, CSV or TSV, in any mix. Every event that comes out is
/// physical, in GeV and radians, and has its χ flipped for ℓ⁺.
///
/// ```no_run
/// use semilep::{EventSource, InputOptions};
/// struct Quiet;
/// impl semilep::Observer for Quiet {}
///
/// let options = InputOptions::default().column("weight", "sweight").mev(true);
/// let source = EventSource::open(&["run1.root", "run2.parquet"], &options)?;
/// let mut low_q2 = 0;
/// source.for_each_chunk(&Quiet, |events| {
///     low_q2 += events.iter().filter(|event| event.q2 < 1.0).count();
///     Ok(())
/// })?;
/// # Ok::<(), semilep::Error>(())
/// ```
#[derive(Clone)]
pub struct EventSource {
    origins: Vec<Origin>,
    options: InputOptions,
    survey: Survey,
    /// So that a second pass does not repeat the warnings of the first.
    warned: Arc<AtomicBool>,
}

impl EventSource {
    /// Checks every file's columns, but reads no events yet.
    pub fn open(paths: &[impl AsRef<Path>], options: &InputOptions) -> Result<Self> {
        if paths.is_empty() {
            return Err(Error::input("there are no input files"));
        }
        let origins = paths
            .iter()
            .map(|path| Origin::File(path.as_ref().to_owned()));
        Self::surveyed(origins.collect(), options)
    }

    /// Named columns of one length, such as a data frame's. They are read exactly as a file's would be.
    pub fn from_columns(columns: Vec<(String, Vec<f64>)>, options: &InputOptions) -> Result<Self> {
        Self::surveyed(vec![Origin::Memory(columns.into())], options)
    }

    fn surveyed(origins: Vec<Origin>, options: &InputOptions) -> Result<Self> {
        options.check()?;
        let mut source = Self {
            origins,
            options: options.clone(),
            survey: Survey::default(),
            warned: Arc::default(),
        };
        source.survey = Survey::of(source.ntuples())?;
        Ok(source)
    }

    /// The model that the files say they were generated with or reweighted to.
    pub fn model(&self) -> Option<&Model> {
        self.survey.model.as_ref()
    }

    /// Whether the events have weights.
    pub fn is_weighted(&self) -> bool {
        self.survey.weighted
    }

    /// Passes all events to `each`, in order, and then warns `observer` of anything suspicious.
    pub fn for_each_chunk(
        &self,
        observer: &dyn Observer,
        mut each: impl FnMut(&Events) -> Result<()>,
    ) -> Result<InputSummary> {
        self.scan(observer, |_| Ok(Vec::new()), |_, chunk| each(&chunk.events))
    }

    /// All events at once, up to 10⁸ of them.
    pub fn read_all(&self, observer: &dyn Observer) -> Result<(Events, InputSummary)> {
        let mut all: Option<Events> = None;
        let summary = self.for_each_chunk(observer, |chunk| {
            match &mut all {
                None => all = Some(chunk.clone()),
                Some(all) if all.len() + chunk.len() <= MAX_EVENTS_IN_MEMORY => all.append(chunk),
                Some(_) => {
                    return Err(Error::input(format!(
                        "this needs all events in memory, and there are more than {MAX_EVENTS_IN_MEMORY}"
                    )));
                }
            }
            Ok(())
        })?;
        Ok((all.unwrap_or_default(), summary))
    }

    /// The same rows as points to evaluate something at, which need not look like a sample.
    pub(super) fn as_points(&self) -> Self {
        let mut points = self.clone();
        points.survey.warnings.clear();
        points.survey.points = true;
        points
    }

    pub(crate) fn has_several_models(&self) -> bool {
        self.survey.several_models
    }

    pub(crate) fn with_options(
        &self,
        change: impl FnOnce(InputOptions) -> InputOptions,
    ) -> Result<Self> {
        Self::surveyed(self.origins.clone(), &change(self.options.clone()))
    }

    /// Opens the tables one by one, since there may be more than a process can hold open.
    pub(super) fn ntuples(&self) -> impl Iterator<Item = Result<Ntuple<'_>>> {
        let options = &self.options;
        self.origins.iter().map(move |origin| {
            let table = match origin {
                Origin::File(path) => {
                    Table::open(path, options.table.as_deref(), &options.expected())?
                }
                Origin::Memory(columns) => Table::in_memory("the given events", columns.clone()),
            };
            match Provenance::of(&table).ok().flatten().map(|found| found.content) {
                Some(Content::Toys) => Err(table.error("holds the results of toys, not events")),
                Some(Content::Events) if options.chi_convention != ChiConvention::Semilep && options.columns.get("chi").is_none() => Err(table.error(
                    "comes from `generate`, so its chi is in our convention and --chi-convention would spoil it",
                )),
                _ => Ntuple::new(table, options),
            }
        })
    }

    /// `prepare` names further columns of each table, which then follow the layout's in its batches.
    pub(super) fn scan(
        &self,
        observer: &dyn Observer,
        mut prepare: impl FnMut(&mut Ntuple<'_>) -> Result<Vec<usize>>,
        mut each: impl FnMut(&Ntuple<'_>, &Chunk<'_>) -> Result<()>,
    ) -> Result<InputSummary> {
        let (mut tally, mut skipped, mut done) =
            (Tally::new(!self.survey.points), Skipped::default(), 0);
        let (survey, task) = (&self.survey, "reading");
        for ntuple in self.ntuples() {
            let mut ntuple = ntuple?;
            let further = prepare(&mut ntuple)?;
            ntuple.scan(&further, &mut skipped, |chunk| {
                if survey.weighted && chunk.events.weights().is_none() {
                    chunk.events =
                        std::mem::take(&mut chunk.events)
                            .with_weights(vec![1.0; chunk.rows.len()])?;
                }
                tally.add(&chunk.events);
                done += chunk.batch.len() as u64;
                each(&ntuple, chunk)?;
                observer.step(task, done, survey.rows.max(done + 1))
            })?;
        }
        observer.progress(task, done, done);
        let files: Vec<String> = self
            .paths()
            .map(|path| path.display().to_string())
            .collect();
        if done == 0 && !files.is_empty() {
            return Err(Error::input(format!(
                "{}: there are no events",
                files.join(", ")
            )));
        }
        let summary = tally.finish(
            files,
            survey.four_vectors,
            survey.weighted,
            skipped,
            survey.warnings.clone(),
        );
        if !self.warned.swap(true, Ordering::Relaxed) {
            summary
                .warnings()
                .iter()
                .for_each(|warning| observer.warning(warning));
        }
        Ok(summary)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.origins.iter().filter_map(|origin| match origin {
            Origin::File(path) => Some(path.as_path()),
            Origin::Memory(_) => None,
        })
    }
}

/// The events pass the same checks as a file's when they are read.
impl From<Events> for EventSource {
    fn from(events: Events) -> Self {
        let variables: [fn(Event) -> f64; 5] = [
            |e| e.q2,
            |e| e.m_dpi,
            |e| e.cos_theta,
            |e| e.cos_theta_l,
            |e| e.chi,
        ];
        let variable = |(name, get): (&str, fn(Event) -> f64)| {
            (name.to_owned(), events.iter().map(get).collect())
        };
        let mut columns: Vec<_> = VARIABLES.into_iter().zip(variables).map(variable).collect();
        columns.extend(
            events
                .weights()
                .map(|weights| (WEIGHT.to_owned(), weights.to_vec())),
        );
        columns.extend_from_slice(events.columns());
        Self {
            origins: vec![Origin::Memory(columns.into())],
            options: events
                .columns()
                .iter()
                .fold(InputOptions::default(), |options, (name, _)| {
                    options.carry(name)
                }),
            survey: Survey {
                rows: events.len() as u64,
                weighted: events.weights().is_some(),
                ..Survey::default()
            },
            warned: Arc::default(),
        }
    }
}

impl std::fmt::Debug for EventSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("EventSource")
            .field(&self.paths().collect::<Vec<_>>())
            .finish()
    }
}
