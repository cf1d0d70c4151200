//! Leads each table's rows past all checks of the input, and gathers what they find.

use super::angles::{AngleSums, FLIP_IN_ONE_SOURCE};
use super::copies::{Copies, Sketch};
use super::event_numbers::{EventNumbers, Repeats};
use super::neutrino::Neutrinos;
use super::truth::TruthAudit;
use super::unused_weights::{SuspectColumns, UnusedWeights};
use super::weights::WeightRange;
use crate::checks::{Alarm, Check};
use crate::ntuple::convert::{Chunk, Ntuple};
use crate::ntuple::counts::RowCounts;
use semilep_core::error::Result;

/// Resolution puts up to a tenth of the events outside the physical range. Among this many of them, a
/// quarter then has a probability of 4e-6.
const EVENTS_FOR_SHARE_OUTSIDE: u64 = 100;

/// What the first pass over a source found, and what is needed to compare it with other sources.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Audited {
    pub(crate) alarms: Vec<Alarm>,
    /// Mistakes in data that a simulation or a background may well show without one.
    pub(crate) alarms_of_data: Vec<Alarm>,
    pub(crate) warnings: Vec<String>,
    pub(crate) angles: AngleSums,
    /// The rows that would have shown a light lepton, had a cut on q² not removed them.
    pub(crate) cut_at_low_q2: u64,
    pub(crate) events: Sketch,
    /// Each together with its file, since separate files often number their events alike.
    pub(crate) event_numbers: Sketch,
}

impl Audited {
    /// For a command that fits nothing, and so refuses nothing.
    pub(in crate::ntuple) fn as_warnings(&self) -> Vec<String> {
        let alarms = self.alarms.iter().chain(&self.alarms_of_data);
        let alarms = alarms.map(Alarm::to_string);
        self.warnings.iter().cloned().chain(alarms).collect()
    }
}

/// What is followed in one table alone.
pub(in crate::ntuple) struct TableAudit {
    numbers: EventNumbers,
    suspects: SuspectColumns,
}

impl TableAudit {
    pub(in crate::ntuple) fn of(ntuple: &Ntuple<'_>) -> Self {
        Self {
            numbers: EventNumbers::of(&ntuple.table),
            suspects: SuspectColumns::of(ntuple),
        }
    }

    /// The positions in the table of the columns that must come last in each batch.
    pub(in crate::ntuple) fn columns(&self) -> Vec<usize> {
        [&self.numbers.columns[..], self.suspects.columns()].concat()
    }
}

/// Follows all tables of a source. Each kind of mistake raises one alarm.
#[derive(Default)]
pub(in crate::ntuple) struct Audit {
    copies: Copies,
    repeats: Repeats,
    event_numbers: Sketch,
    angles: AngleSums,
    weights: WeightRange,
    unused_weights: UnusedWeights,
    neutrinos: Neutrinos,
    truth: TruthAudit,
    unreadable_in_cut: Option<Alarm>,
    skips_bad_rows: bool,
    events: u64,
    outside_range: u64,
    cut_at_low_q2: u64,
}

impl Audit {
    pub(in crate::ntuple) fn add(
        &mut self,
        table: &mut TableAudit,
        ntuple: &Ntuple<'_>,
        chunk: &Chunk<'_>,
    ) -> Result<()> {
        let columns = &chunk.batch.columns[..];
        let (others, suspects) = columns.split_at(columns.len() - table.suspects.columns().len());
        let numbers = &others[others.len() - table.numbers.columns.len()..];
        table.suspects.add(suspects, &chunk.rows);
        self.copies.add(&chunk.events);
        self.angles.add(&chunk.events);
        self.weights.add(chunk.events.weights().unwrap_or_default());
        self.truth.add(&chunk.events);
        table
            .numbers
            .add(&ntuple.table, chunk, numbers, &mut self.event_numbers)
    }

    /// Ends the table called `name`.
    pub(in crate::ntuple) fn end_table(
        &mut self,
        name: &str,
        table: TableAudit,
        ntuple: &Ntuple<'_>,
        counts: &RowCounts,
    ) {
        self.copies.end_table(name);
        self.repeats.add(name, &table.numbers, &ntuple.table);
        self.unused_weights.add(ntuple, &table.suspects);
        self.neutrinos.end_table(name, &counts.neutrinos);
        self.truth.end_table(name, counts);
        if let (None, Some(cell)) = (&self.unreadable_in_cut, &counts.unreadable_in_cut) {
            self.unreadable_in_cut = Some(Check::UnreadableCut.alarm(format!(
                "the cut takes cells that cannot be read as NaN. The first is {name}: {cell}"
            )));
            self.skips_bad_rows = ntuple.options.skip_bad_rows;
        }
        self.events += counts.events;
        self.outside_range += counts.outside_range;
        self.cut_at_low_q2 += counts.cut_at_low_q2;
    }

    /// For rows that are points to evaluate something at, and so have no distribution to check.
    pub(in crate::ntuple) fn of_points(self) -> Audited {
        Audited {
            alarms: self
                .neutrinos
                .alarm()
                .into_iter()
                .chain(self.unreadable_in_cut)
                .collect(),
            ..Audited::default()
        }
    }

    /// `of_headers` are the alarms that were raised before any row was read.
    pub(in crate::ntuple) fn of_sample(self, of_headers: &[Alarm]) -> Audited {
        let (events, copied) = self.copies.finish();
        let mut found = Audited {
            alarms: of_headers.to_vec(),
            events,
            event_numbers: self.event_numbers.finish().0,
            angles: self.angles,
            cut_at_low_q2: self.cut_at_low_q2,
            ..Audited::default()
        };
        let is_copied = |alarms: &[Alarm]| {
            alarms
                .iter()
                .any(|alarm| alarm.check == Check::DuplicateEvents)
        };
        found
            .alarms
            .extend(copied.filter(|_| !is_copied(of_headers)));
        // A copy of an event has its number too.
        if !is_copied(&found.alarms) {
            let (repeats, found) = (self.repeats, &mut found);
            repeats.judge(
                &mut found.alarms,
                &mut found.alarms_of_data,
                &mut found.warnings,
            );
        }
        self.unused_weights.judge(
            &mut found.alarms,
            &mut found.alarms_of_data,
            &mut found.warnings,
        );
        match self.unreadable_in_cut {
            Some(alarm) if self.skips_bad_rows => found.warnings.push(alarm.cause),
            alarm => found.alarms.extend(alarm),
        }
        found.alarms.extend(self.weights.alarm());
        found.alarms.extend(self.truth.alarms());
        // Without a neutrino no angle means anything, and a χ without its sign has no flip to test.
        let of_angles = || {
            self.angles
                .half_circle()
                .or_else(|| self.angles.missed_flip(FLIP_IN_ONE_SOURCE))
        };
        found
            .alarms
            .extend(self.neutrinos.alarm().or_else(of_angles));
        if self.events >= EVENTS_FOR_SHARE_OUTSIDE && 4 * self.outside_range > self.events {
            found.alarms_of_data.push(Check::UnphysicalEvents.alarm(format!(
                "{} of {} events have `q2` or `m_dpi` outside the physical range, which is more than resolution explains",
                self.outside_range, self.events
            )));
        }
        found
    }
}
