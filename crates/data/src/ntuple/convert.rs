//! Selects a table's rows, and turns them into checked events.

use super::bad_rows::{Fault, Margins, fault};
use super::counts::RowCounts;
use super::formula::{Formula, Rows};
use super::layout::{Kinematics, Layout};
use super::names::{CHARGE, TRUE_VARIABLES};
use super::options::InputOptions;
use super::row;
use super::units::UnitCheck;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, Events};
use semilep_core::input::table::{Batch, Table};
use semilep_core::spelling::sample_setting;
use std::mem::take;

/// A table of at least this many selected rows must be mostly good, and mostly physical.
const ROWS_FOR_MAJORITY: u64 = 20;

/// In GeV². It lies below the squared τ mass by about the resolution.
pub(crate) const BELOW_TAU: f64 = 2.8;

type Checked<T> = std::result::Result<T, Fault>;

/// A batch of a table's rows, and the events among them.
pub(super) struct Chunk<'a> {
    pub(super) events: Events,
    /// Each event's row in the batch.
    pub(super) rows: Vec<usize>,
    pub(super) batch: &'a Batch,
}

/// Kept from batch to batch. Freed each time, this memory goes back to the system, and faulting
/// it in again takes as long as all the rest.
#[derive(Default)]
struct Buffers {
    /// One for each of the layout's values.
    columns: Vec<Vec<f64>>,
    cut: Vec<f64>,
    stack: Vec<Vec<f64>>,
    events: Vec<Event>,
    rows: Vec<usize>,
    units: UnitCheck,
}

/// One open table, and how to read it.
pub(super) struct Ntuple<'a> {
    pub(super) table: Table,
    pub(super) layout: Layout,
    pub(super) options: &'a InputOptions,
}

impl<'a> Ntuple<'a> {
    pub(super) fn new(table: Table, options: &'a InputOptions) -> Result<Self> {
        Ok(Self {
            layout: Layout::of(&table, options)?,
            table,
            options,
        })
    }

    /// Passes all events to `each`. The columns at `further` follow the layout's in every batch.
    pub(super) fn scan(
        &self,
        further: &[usize],
        mut each: impl FnMut(&mut Chunk<'_>) -> Result<()>,
    ) -> Result<RowCounts> {
        let (mut counts, mut buffers) = (RowCounts::default(), Buffers::default());
        buffers.columns.resize(self.layout.values.len(), Vec::new());
        let read = &self.layout.columns;
        self.table.scan(&[read, further].concat(), |batch| {
            let rows = Rows {
                batch: &batch,
                read,
            };
            self.select(rows, &mut buffers, &mut counts)?;
            let mut chunk = self.convert(rows, &mut buffers, &mut counts)?;
            each(&mut chunk)?;
            (buffers.events, buffers.rows) = (chunk.events.into_vec(), chunk.rows);
            Ok(())
        })?;
        self.check_majority(&counts)?;
        Ok(counts)
    }

    fn check_majority(&self, counts: &RowCounts) -> Result<()> {
        let (selected, bad) = (counts.rows - counts.removed_by_cut, counts.skipped());
        let rows = match self.layout.cut {
            Some(_) => format!("{selected} selected rows"),
            None => format!("{selected} rows"),
        };
        let most = |count: u64| selected >= ROWS_FOR_MAJORITY && 2 * count > selected;
        // A cut may well leave a job with one row, and that one bad.
        let cause = match &counts.first_skipped {
            Some(first) if bad == counts.rows || most(bad) => format!(
                "{bad} of its {rows} are bad, too many to skip; check its columns and units. The first is {first}"
            ),
            _ if most(bad + counts.outside_range) => format!(
                "{} of its {rows} have `q2` or `m_dpi` outside the physical range, too many for resolution; check its columns and units",
                counts.outside_range
            ),
            _ => return Ok(()),
        };
        Err(self.error_of_rows(counts, &cause))
    }

    /// If the neutrino is missing, that is why rows are bad, and skipping them is no cure.
    fn error_of_rows(&self, counts: &RowCounts, cause: &str) -> Error {
        match counts.neutrinos.alarm() {
            Some(alarm) => self.table.error(alarm.as_failed()),
            None => self.table.error(cause),
        }
    }

    /// Counts a bad row, or stops at it.
    fn refuse(
        &self,
        batch: &Batch,
        row: usize,
        fault: Fault,
        counts: &mut RowCounts,
    ) -> Result<()> {
        let describe = || format!("{}: {}", batch.place(row), fault.detail);
        if !self.options.skip_bad_rows {
            let advice = format!(
                "{skip_bad_rows} skips and counts such rows",
                skip_bad_rows = sample_setting("skip_bad_rows")
            );
            return Err(self.error_of_rows(counts, &format!("{} ({advice})", describe())));
        }
        *counts.skipped_by_cause.entry(fault.kind).or_default() += 1;
        counts.first_skipped.get_or_insert_with(describe);
        Ok(())
    }

    /// Leaves the rows that pass the cut in `buffers.rows`.
    fn select(&self, rows: Rows<'_>, buffers: &mut Buffers, counts: &mut RowCounts) -> Result<()> {
        let all = 0..rows.batch.len();
        counts.rows += all.len() as u64;
        buffers.rows.clear();
        let Some(cut) = &self.layout.cut else {
            buffers.rows.extend(all);
            return Ok(());
        };
        cut.evaluate(&self.table, rows, &mut buffers.stack, &mut buffers.cut)?;
        if counts.unreadable_in_cut.is_none() {
            counts.unreadable_in_cut = cut.unreadable_cell(&self.table, rows);
        }
        for (row, &value) in buffers.cut.iter().enumerate() {
            if value == 0.0 {
                counts.removed_by_cut += 1;
            } else if value.is_nan() {
                let cause = cut.fault(&self.table, rows, row, value);
                let fault = Fault {
                    kind: "cut undecided",
                    detail: format!(
                        "{cause}, so the cut is neither true nor false; a comparison, such as `x == 1`, removes such rows"
                    ),
                };
                self.refuse(rows.batch, row, fault, counts)?;
            } else {
                buffers.rows.push(row);
            }
        }
        Ok(())
    }

    fn convert<'b>(
        &self,
        rows: Rows<'b>,
        buffers: &mut Buffers,
        counts: &mut RowCounts,
    ) -> Result<Chunk<'b>> {
        let (layout, options) = (&self.layout, self.options);
        for (formula, values) in layout.values.iter().zip(&mut buffers.columns) {
            formula.evaluate(&self.table, rows, &mut buffers.stack, values)?;
        }
        let columns = &buffers.columns[..];
        if let Some(discriminant) = &options.discriminant {
            let (values, before) = (
                &columns[layout.first_carried + options.carried.len()],
                buffers.rows.len(),
            );
            buffers.rows.retain(|row| discriminant.holds(values[*row]));
            counts.removed_by_cut += (before - buffers.rows.len()) as u64;
        }
        let units = buffers
            .units
            .add(layout.kinematics, columns, &buffers.rows, options);
        units.map_err(|cause| self.table.error(cause))?;
        counts
            .neutrinos
            .add(layout, columns, &buffers.rows, options);
        counts.cut_at_low_q2 += self.cut_at_low_q2(columns, rows.batch.len(), &buffers.rows);
        let needed = &columns[..self.needed_values()];
        // One pass that vectorises spares clean batches the search in every row.
        let all_finite = needed.iter().all(|column| {
            column
                .iter()
                .fold(true, |all, value| all & value.is_finite())
        });
        let (mut events, mut kept) = (take(&mut buffers.events), take(&mut buffers.rows));
        let mut truths = Vec::new();
        events.clear();
        if all_finite {
            counts.outside_range += self.add_plain_events(columns, &kept, &mut events);
        }
        for at in events.len()..kept.len() {
            let row = kept[at];
            let finite = if all_finite {
                Ok(())
            } else {
                self.finite(rows, needed, row)
            };
            match finite.and_then(|()| self.event(columns, row)) {
                Ok(None) => {}
                Ok(Some((event, charge))) => {
                    truths.extend(self.truth(rows.batch, columns, row, charge, counts));
                    counts.outside_range += u64::from(!Margins::PHYSICAL.hold(&event));
                    kept[events.len()] = row;
                    events.push(event);
                }
                Err(fault) => self.refuse(rows.batch, row, fault, counts)?,
            }
        }
        kept.truncate(events.len());
        counts.events += events.len() as u64;
        let events = self.with_columns(events.into_iter().collect(), columns, &kept, &truths)?;
        Ok(Chunk {
            events,
            rows: kept,
            batch: rows.batch,
        })
    }

    /// How many of a batch's `all` rows a cut on q² has removed below [`BELOW_TAU`], with `kept` left.
    fn cut_at_low_q2(&self, columns: &[Vec<f64>], all: usize, kept: &[usize]) -> u64 {
        if !self.layout.cuts_on_q2(&self.table) {
            return 0;
        }
        // Four-vectors are not converted in rows that are cut, so all of those count.
        if self.layout.kinematics != Kinematics::Variables {
            return (all - kept.len()) as u64;
        }
        let end = BELOW_TAU * if self.options.mev { 1e6 } else { 1.0 };
        let is_low = |row: &usize| columns[0][*row] > 0.0 && columns[0][*row] < end;
        ((0..all).filter(is_low).count() - kept.iter().copied().filter(is_low).count()) as u64
    }

    /// The commonest table, of the five variables alone, in a short loop that ends at the first row that needs
    /// more. Returns how many of the events lie outside the physical range.
    fn add_plain_events(
        &self,
        columns: &[Vec<f64>],
        rows: &[usize],
        events: &mut Vec<Event>,
    ) -> u64 {
        let (layout, options, margins) = (&self.layout, self.options, self.margins());
        let is_plain = layout.kinematics == Kinematics::Variables
            && layout.truth.is_none()
            && options.only_charge.is_none();
        let Some([q2, m_dpi, cos_theta, cos_theta_l, chi]) =
            columns.first_chunk().filter(|_| is_plain)
        else {
            return 0;
        };
        let (charges, mut outside) = (layout.charge.map(|at| &columns[at]), 0);
        for &row in rows {
            let values = [
                q2[row],
                m_dpi[row],
                cos_theta[row],
                cos_theta_l[row],
                chi[row],
            ];
            let Ok(charge) = row::charge(charges.map(|charges| charges[row]), options) else {
                break;
            };
            let Some(event) = row::plain(values, charge, options)
                .ok()
                .and_then(|event| margins.admit(event))
            else {
                break;
            };
            outside += u64::from(!Margins::PHYSICAL.hold(&event));
            events.push(event);
        }
        outside
    }

    fn margins(&self) -> Margins {
        if self.options.physical_only {
            Margins::PHYSICAL
        } else {
            Margins::RECONSTRUCTED
        }
    }

    /// How many of the layout's values must be finite.
    fn needed_values(&self) -> usize {
        let options = self.options;
        self.layout.first_carried + usize::from(options.physical_only) * options.carried.len()
    }

    fn finite(&self, rows: Rows<'_>, columns: &[Vec<f64>], row: usize) -> Checked<()> {
        let not_finite = |(column, formula): (&Vec<f64>, &Formula)| {
            (!column[row].is_finite()).then(|| formula.fault(&self.table, rows, row, column[row]))
        };
        match columns.iter().zip(&self.layout.values).find_map(not_finite) {
            Some(cause) => fault("not a finite number", format_args!("{cause}")),
            None => Ok(()),
        }
    }

    /// The row's event with its lepton's charge, or nothing if that is not the wanted one.
    #[inline]
    fn event(&self, columns: &[Vec<f64>], row: usize) -> Checked<Option<(Event, f64)>> {
        let (layout, options) = (&self.layout, self.options);
        let charge = row::charge(layout.charge.map(|at| columns[at][row]), options)?;
        if options
            .only_charge
            .is_some_and(|wanted| f64::from(wanted) != charge)
        {
            return Ok(None);
        }
        let event = self.margins().check(row::variables(
            layout.kinematics,
            columns,
            row,
            charge,
            options,
        )?)?;
        Ok(Some((event, charge)))
    }

    /// The row's true variables, if the table has any. Values that are no physical point never make
    /// a row bad: the candidate is in the data too, and so stays as one without a match.
    #[inline]
    fn truth(
        &self,
        batch: &Batch,
        columns: &[Vec<f64>],
        row: usize,
        charge: f64,
        counts: &mut RowCounts,
    ) -> Option<[f64; 5]> {
        const UNMATCHED: [f64; 5] = [f64::NAN; 5];
        let (kinematics, first) = self.layout.truth?;
        let columns = &columns[first..];
        if columns.iter().any(|column| column[row].is_nan()) {
            return Some(UNMATCHED);
        }
        let truth = row::variables(kinematics, columns, row, charge, self.options);
        Some(
            match truth.and_then(|truth| Margins::PHYSICAL.check(truth)) {
                Ok(truth) => [
                    truth.q2,
                    truth.m_dpi,
                    truth.cos_theta,
                    truth.cos_theta_l,
                    truth.chi,
                ],
                Err(fault) => {
                    counts.unphysical_truths += 1;
                    let describe = || match columns
                        .first_chunk::<5>()
                        .filter(|_| kinematics == Kinematics::Variables)
                    {
                        Some(five) => format!(
                            "{}, with {:?}",
                            batch.place(row),
                            five.each_ref().map(|column| column[row])
                        ),
                        None => format!("{}, where {}", batch.place(row), fault.detail),
                    };
                    counts.first_unphysical_truth.get_or_insert_with(describe);
                    UNMATCHED
                }
            },
        )
    }

    /// The events of `rows` with all that travels with them.
    fn with_columns(
        &self,
        mut events: Events,
        columns: &[Vec<f64>],
        rows: &[usize],
        truths: &[[f64; 5]],
    ) -> Result<Events> {
        let (layout, options) = (&self.layout, self.options);
        let pick = |at: usize| {
            rows.iter()
                .map(|&row| columns[at][row])
                .collect::<Vec<f64>>()
        };
        let mut weights = layout.weight.map(pick);
        if let Some(factor) = self.table.tree_weight() {
            let weights = weights.get_or_insert_with(|| vec![1.0; rows.len()]);
            weights.iter_mut().for_each(|weight| *weight *= factor);
        }
        if let Some(weights) = weights {
            events = events.with_weights(weights)?;
        }
        let stated = || {
            options
                .lepton_charge
                .map(|charge| vec![charge.into(); rows.len()])
        };
        if let Some(charges) = layout.charge.map(pick).or_else(stated) {
            events = events.with_column(CHARGE, charges)?;
        }
        let first_weight =
            layout.first_carried + options.travelling().count() - options.other_weights.len();
        for (at, (name, _)) in (layout.first_carried..).zip(options.travelling()) {
            let mut values = pick(at);
            if let Some(factor) = self.table.tree_weight().filter(|_| at >= first_weight) {
                values.iter_mut().for_each(|weight| *weight *= factor);
            }
            events = events.with_column(name, values)?;
        }
        if layout.truth.is_some() {
            for (at, name) in TRUE_VARIABLES.into_iter().enumerate() {
                events =
                    events.with_column(name, truths.iter().map(|truth| truth[at]).collect())?;
            }
        }
        Ok(events)
    }
}
