//! Events from several files, or from memory, as one stream.

use super::convert::{Chunk, Ntuple};
use super::layout::Kinematics;
use super::names::{VARIABLES, WEIGHT};
use super::options::InputOptions;
use super::summary::{InputSummary, Skipped, Tally};
use crate::error::{Error, Result};
use crate::events::{Event, Events};
use crate::io::memory::SharedColumns;
use crate::io::provenance::{Content, Provenance, check_version};
use crate::io::table::Table;
use crate::observer::Observer;
use crate::physics::Model;
use crate::physics::channel::Lepton;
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

/// What the tables' headers say.
#[derive(Clone, Default)]
struct Survey {
    rows: u64,
    weighted: bool,
    four_vectors: bool,
    model: Option<Model>,
    several_models: bool,
    warnings: Vec<String>,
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
        source.survey = source.survey()?;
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

    pub(super) fn has_several_models(&self) -> bool {
        self.survey.several_models
    }

    pub(super) fn with_options(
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
            if Provenance::of(&table)?.is_some_and(|found| found.content == Content::Toys) {
                return Err(table.error("holds the results of toys, not events"));
            }
            Ntuple::new(table, options)
        })
    }

    /// `prepare` names further columns of each table, which then follow the layout's in its batches.
    pub(super) fn scan(
        &self,
        observer: &dyn Observer,
        mut prepare: impl FnMut(&mut Ntuple<'_>) -> Result<Vec<usize>>,
        mut each: impl FnMut(&Ntuple<'_>, Chunk<'_>) -> Result<()>,
    ) -> Result<InputSummary> {
        let (mut tally, mut skipped, mut done) = (Tally::default(), Skipped::default(), 0);
        let (survey, task) = (&self.survey, "reading");
        for ntuple in self.ntuples() {
            let mut ntuple = ntuple?;
            let further = prepare(&mut ntuple)?;
            ntuple.scan(&further, &mut skipped, |mut chunk| {
                if survey.weighted && chunk.events.weights().is_none() {
                    chunk.events = chunk.events.with_weights(vec![1.0; chunk.rows.len()])?;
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

    fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        let (mut unweighted, mut models, mut runs) =
            (None, Vec::<(PathBuf, String)>::new(), Vec::new());
        for ntuple in self.ntuples() {
            let Ntuple { table, layout, .. } = ntuple?;
            let path = table.path().to_owned();
            survey.rows = survey.rows.saturating_add(table.rows());
            survey.weighted |= layout.weight.is_some();
            survey.four_vectors |= layout.kinematics != Kinematics::Variables;
            if layout.weight.is_none() {
                unweighted.get_or_insert(path.clone());
            }
            if let Some(model) =
                stored_model(&table)?.filter(|model| models.iter().all(|known| known.1 != *model))
            {
                models.push((path.clone(), model));
            }
            let real_path = || {
                path.canonicalize()
                    .unwrap_or_default()
                    .display()
                    .to_string()
            };
            runs.push(match Provenance::of(&table)? {
                Some(found) => (
                    format!("{} {}", found.seed, found.model),
                    found.range(),
                    path,
                ),
                None => (real_path(), 0..1, path),
            });
        }
        if let Some(path) = unweighted.filter(|_| survey.weighted) {
            let path = path.display();
            survey.warnings.push(format!(
                "{path} has no weights, unlike other files; its events count with weight 1"
            ));
        }
        runs.sort_by(|a, b| (&a.0, a.1.start).cmp(&(&b.0, b.1.start)));
        if let Some(pair) = runs
            .windows(2)
            .find(|pair| pair[0].0 == pair[1].0 && pair[1].1.start < pair[0].1.end)
        {
            let [a, b] = [0, 1].map(|at| pair[at].2.display());
            survey.warnings.push(format!(
                "{a} and {b} hold the same events, which count twice and make errors too small"
            ));
        }
        let known_warnings = survey.warnings.len();
        survey.model = common_model(&models, &mut survey.warnings)?;
        survey.several_models = survey.warnings.len() > known_warnings;
        Ok(survey)
    }
}

/// The text of the model in one of our files.
fn stored_model(table: &Table) -> Result<Option<String>> {
    let text = |name: &str| table.attributes().get(name).map(ToString::to_string);
    if !text("format").is_some_and(|format| format.starts_with("semilep ")) {
        return Ok(None);
    }
    check_version(table)?;
    Ok(text("model"))
}

/// The first of the files' models. Events of different channels or leptons must not be pooled.
fn common_model(models: &[(PathBuf, String)], warnings: &mut Vec<String>) -> Result<Option<Model>> {
    let parse = |(path, text): &(PathBuf, String)| {
        Model::from_toml(text)
            .map_err(|cause| Error::in_file(path, format!("its model is invalid: {cause}")))
    };
    let Some((first, others)) = models.split_first() else {
        return Ok(None);
    };
    let model = parse(first)?;
    for entry in others {
        let other = parse(entry)?;
        let both = format!("{} and {}", first.0.display(), entry.0.display());
        let keys = model.differences(&other).join(", ");
        let is_tau = |model: &Model| model.lepton() == Lepton::Tau;
        if other.channel() != model.channel() || is_tau(&other) != is_tau(&model) {
            return Err(Error::input(format!(
                "{both} differ in their channel or lepton, and cannot be pooled: {keys}"
            )));
        }
        if !keys.is_empty() {
            warnings.push(format!(
                "{both} have different models ({keys}); the first counts as the files' own"
            ));
        }
    }
    Ok(Some(model))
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
