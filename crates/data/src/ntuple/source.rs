//! Events from several files, or from memory, as one stream.

use super::audit::{Audit, Audited, TableAudit};
use super::chain::{Chain, Origin};
use super::convert::{Chunk, Ntuple};
use super::names::{VARIABLES, WEIGHT};
use super::options::InputOptions;
use super::summary::{InputSummary, Tally};
use super::survey::Survey;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, Events};
use semilep_core::input::memory::SharedColumns;
use semilep_core::observer::Observer;
use semilep_core::spelling::sample_setting;
use semilep_io::location::Location;
use semilep_physics::Model;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// About 5 GB.
const MAX_EVENTS_IN_MEMORY: usize = 100_000_000;

/// Events in files or in memory, to be read in chunks, as often as needed and in flat memory.
///
/// Files may be HDF5, Parquet, ROOT, HepMC, CSV or TSV, in any mix. Every event that comes out has
/// passed the cut, is in GeV and radians, and has its χ flipped for ℓ⁺. Its q² and mass are as they
/// were reconstructed, and may lie a little outside their physical ranges.
///
/// ```no_run
/// # mod semilep { pub use {semilep_core::{error::Error, observer::Observer}, semilep_data::ntuple::*}; }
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
    origin: Origin,
    options: Box<InputOptions>,
    pub(super) chain: Arc<Chain>,
    survey: Arc<Survey>,
    /// Otherwise the rows are points to evaluate something at.
    is_sample: bool,
    /// What the first pass found, which later ones neither look for nor announce again.
    audited: Arc<OnceLock<Arc<Audited>>>,
    /// The chunks of the first pass and its summary, if they are to spare the later ones.
    kept: Option<Arc<OnceLock<Pass>>>,
}

type Pass = (Vec<Events>, InputSummary);

impl EventSource {
    /// Checks every file's columns, but reads no events yet. A path may be a pattern such as
    /// `jobs/*.root`, and may name its table as in `file.root:tree`.
    pub fn open(paths: &[impl AsRef<Path>], options: &InputOptions) -> Result<Self> {
        if paths.is_empty() {
            return Err(Error::input("there are no input files"));
        }
        let mut files = Vec::new();
        for path in paths {
            files.extend(Location::all(path.as_ref(), options.table.as_deref())?);
        }
        Self::surveyed(Origin::Files(files), options)
    }

    /// Named columns of one length, such as a data frame's. They are read exactly as a file's would be.
    pub fn from_columns(columns: Vec<(String, Vec<f64>)>, options: &InputOptions) -> Result<Self> {
        Self::surveyed(Origin::Memory(columns.into()), options)
    }

    /// As [`Self::from_columns`], for events that may know their model, as a file's do.
    #[doc(hidden)]
    pub fn from_shared(
        columns: SharedColumns,
        model: Option<Model>,
        options: &InputOptions,
    ) -> Result<Self> {
        let mut options = options.clone();
        // Events that know their model are ours, and so is their χ.
        options.requires_chi_convention &= model.is_none();
        let mut source = Self::surveyed(Origin::Memory(columns), &options)?;
        if let Some(survey) = Arc::get_mut(&mut source.survey) {
            survey.model = model;
        }
        Ok(source)
    }

    fn surveyed(origin: Origin, options: &InputOptions) -> Result<Self> {
        options.check()?;
        let chain = Chain::open(&origin, options)?;
        let survey = Survey::of(chain.ntuples(options))?;
        Ok(Self {
            origin,
            options: options.clone().into(),
            chain: chain.into(),
            survey: survey.into(),
            is_sample: true,
            audited: Arc::default(),
            kept: None,
        })
    }

    /// The model that the files say they were generated with or reweighted to.
    pub fn model(&self) -> Option<&Model> {
        self.survey.model.as_ref()
    }

    /// The default model of the files' channel, if their particle codes show it.
    #[doc(hidden)]
    pub fn default_model(&self) -> Result<Option<Model>> {
        let decay = self.survey.decay.as_ref();
        decay.map(|decay| decay.default_model()).transpose()
    }

    /// Refuses a model of another decay than the files' particle codes show.
    #[doc(hidden)]
    pub fn check_decay(&self, model: &Model) -> Result<()> {
        self.survey
            .decay
            .iter()
            .try_for_each(|decay| decay.check(model))
    }

    /// Whether the events have weights.
    pub fn is_weighted(&self) -> bool {
        self.survey.weight.is_some()
    }

    /// Whether a part of the weights is in no column, but belongs to a whole ROOT tree.
    pub(super) fn has_tree_weight(&self) -> bool {
        self.survey.has_tree_weight
    }

    /// Passes all events to `each`, in order, and then warns `observer` of anything suspicious.
    /// That includes the mistakes which a fit would refuse.
    pub fn for_each_chunk(
        &self,
        observer: &dyn Observer,
        mut each: impl FnMut(&Events) -> Result<()>,
    ) -> Result<InputSummary> {
        if let Some((chunks, summary)) = self.kept.as_ref().and_then(|kept| kept.get()) {
            return chunks.iter().try_for_each(each).map(|()| summary.clone());
        }
        let mut chunks = Vec::new();
        let summary = self.scan(
            observer,
            |_| Ok(Vec::new()),
            |_, chunk| {
                chunks.extend(self.kept.as_ref().map(|_| chunk.events.clone()));
                each(&chunk.events)
            },
        )?;
        if let Some(kept) = &self.kept {
            kept.get_or_init(|| (chunks, summary.clone()));
        }
        Ok(summary)
    }

    /// Makes it read its files only once, if its events fit into the `bytes` that are left.
    #[doc(hidden)]
    pub fn keep_within(&mut self, bytes: &mut u64) {
        // The five variables and their true values, the weight and the charge.
        const COLUMNS: usize = 12;
        let columns = COLUMNS + self.options.travelling().count();
        let needed = self
            .survey
            .rows
            .saturating_mul((columns * size_of::<f64>()) as u64);
        if let Some(left) = bytes.checked_sub(needed) {
            (*bytes, self.kept) = (left, Some(Arc::default()));
        }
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

    /// The same sample, for a model to be evaluated at each event, which must then be physical.
    pub(super) fn physical(&self) -> Self {
        let mut physical = self.clone();
        physical.options.physical_only = true;
        (physical.audited, physical.kept) = (Arc::default(), None);
        physical
    }

    /// The same rows as physical points, which need not look like a sample.
    pub(super) fn as_points(&self) -> Self {
        Self {
            is_sample: false,
            ..self.physical()
        }
    }

    #[doc(hidden)]
    pub fn options(&self) -> &InputOptions {
        &self.options
    }

    /// None for events in memory.
    #[doc(hidden)]
    pub fn files(&self) -> &[Location] {
        self.chain.files()
    }

    #[doc(hidden)]
    pub fn friends(&self) -> impl Iterator<Item = &Location> {
        self.chain.friends_files()
    }

    /// None for events in files.
    pub(super) fn columns_in_memory(&self) -> &[(String, Vec<f64>)] {
        match &self.origin {
            Origin::Memory(columns) => columns,
            Origin::Files(_) => &[],
        }
    }

    #[doc(hidden)]
    pub fn has_several_models(&self) -> bool {
        self.survey.several_models
    }

    pub(crate) fn of_each_file(&self) -> Result<Vec<Self>> {
        let alone =
            |file: &Location| Self::surveyed(Origin::Files(vec![file.clone()]), &self.options);
        self.chain.files().iter().map(alone).collect()
    }

    #[doc(hidden)]
    pub fn with_options(&self, change: impl FnOnce(InputOptions) -> InputOptions) -> Result<Self> {
        Self::surveyed(self.origin.clone(), &change(self.options().clone()))
    }

    /// The same files under `options` that differ only in the weight. Only the first file is opened to check it.
    #[doc(hidden)]
    pub fn with_weight_of(&self, options: &InputOptions) -> Result<Self> {
        let options = InputOptions {
            columns: options.columns.clone(),
            ..self.options().clone()
        };
        let survey = Survey {
            weight: Survey::of(self.chain.ntuples(&options).take(1))?.weight,
            ..Survey::clone(&self.survey)
        };
        Ok(Self {
            options: options.into(),
            survey: survey.into(),
            audited: Arc::default(),
            kept: None,
            ..self.clone()
        })
    }

    /// Whether it has the events of `other`, whatever their weights.
    #[doc(hidden)]
    pub fn has_rows_of(&self, other: &Self) -> bool {
        let is_same = match (&self.origin, &other.origin) {
            (Origin::Files(ours), Origin::Files(theirs)) => ours == theirs,
            (Origin::Memory(ours), Origin::Memory(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        };
        is_same && self.options.reads_rows_as(&other.options)
    }

    pub(super) fn ntuples(&self) -> impl Iterator<Item = Result<Ntuple<'_>>> {
        self.chain.ntuples(&self.options)
    }

    /// `prepare` names further columns of each table, which then follow the layout's in its batches.
    pub(super) fn scan(
        &self,
        observer: &dyn Observer,
        mut prepare: impl FnMut(&mut Ntuple<'_>) -> Result<Vec<usize>>,
        mut each: impl FnMut(&Ntuple<'_>, &Chunk<'_>) -> Result<()>,
    ) -> Result<InputSummary> {
        let mut tally = Tally::new(self.known_summary(), self.is_sample);
        let mut audit = self.audited.get().is_none().then(Audit::default);
        let (task, mut done) = ("reading", 0);
        for (position, ntuple) in self.ntuples().enumerate() {
            let (mut ntuple, name) = (ntuple?, self.chain.name(position));
            let mut further = prepare(&mut ntuple)?;
            let mut table_audit = audit.is_some().then(|| TableAudit::of(&ntuple));
            further.extend(table_audit.iter().flat_map(TableAudit::columns));
            let counts = ntuple.scan(&further, |chunk| {
                if self.is_weighted() && chunk.events.weights().is_none() {
                    let ones = vec![1.0; chunk.rows.len()];
                    chunk.events = std::mem::take(&mut chunk.events).with_weights(ones)?;
                }
                if let Some((audit, table_audit)) = audit.as_mut().zip(table_audit.as_mut()) {
                    audit.add(table_audit, &ntuple, chunk)?;
                }
                tally.add(&chunk.events);
                done += chunk.batch.len() as u64;
                each(&ntuple, chunk)?;
                observer.step(task, done, self.survey.rows.max(done + 1))
            })?;
            if let Some((audit, table_audit)) = audit.as_mut().zip(table_audit) {
                audit.end_table(&name, table_audit, &ntuple, &counts);
            }
            tally.add_counts(&name, counts);
        }
        observer.progress(task, done, done);
        let mut summary = tally.finish(self.options.discriminant.as_ref())?;
        let first_pass = || {
            let audited = self.completed(audit.unwrap_or_default(), &summary);
            audited
                .as_warnings()
                .iter()
                .for_each(|warning| observer.warning(warning));
            Arc::new(audited)
        };
        summary.audit = self.audited.get_or_init(first_pass).clone();
        summary.warnings = summary.audit.as_warnings();
        Ok(summary)
    }

    /// What the `audit` of the rows has found, with what the files' headers and the `summary` show.
    fn completed(&self, audit: Audit, summary: &InputSummary) -> Audited {
        let (mut audited, of_headers) = if self.is_sample {
            (
                audit.of_sample(&self.survey.alarms),
                &self.survey.warnings[..],
            )
        } else {
            (audit.of_points(), &[][..])
        };
        let general = self
            .chain
            .warning()
            .into_iter()
            .chain([of_headers, &summary.warnings].concat());
        audited.warnings.splice(..0, general);
        if summary.charges_disagree() && audited.alarms.is_empty() {
            audited.warnings.push(format!("the sinχ terms of the two lepton charges differ by more than 3σ; if χ is not flipped for ℓ⁺, see {chi_convention}", chi_convention = sample_setting("chi_convention")));
        }
        audited
    }

    /// What is known before any row is read.
    fn known_summary(&self) -> InputSummary {
        InputSummary {
            files: self
                .chain
                .files()
                .iter()
                .map(|file| file.path.display().to_string())
                .collect(),
            friends: self
                .chain
                .friends_files()
                .map(Location::to_string)
                .collect(),
            from_four_vectors: self.survey.four_vectors,
            weighted: self.is_weighted(),
            weight: self.survey.weight.clone(),
            cut: self.options.selection().map(str::to_owned),
            ..InputSummary::default()
        }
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
        let columns = SharedColumns::from(columns);
        Self {
            origin: Origin::Memory(columns.clone()),
            chain: Chain::in_memory(columns).into(),
            options: events
                .columns()
                .iter()
                .fold(InputOptions::default(), |options, (name, _)| {
                    options.carry(name)
                })
                .into(),
            survey: Arc::new(Survey {
                rows: events.len() as u64,
                weight: events.weights().map(|_| WEIGHT.to_owned()),
                ..Survey::default()
            }),
            is_sample: true,
            audited: Arc::default(),
            kept: None,
        }
    }
}

impl std::fmt::Debug for EventSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("EventSource")
            .field(&self.known_summary().files)
            .finish()
    }
}
