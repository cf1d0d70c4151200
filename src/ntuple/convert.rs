//! Turns a table's rows into checked events in our units and conventions.

use super::checks::{self, Fault, fault};
use super::layout::{Kinematics, Layout};
use super::names::CHARGE;
use super::options::InputOptions;
use super::summary::Skipped;
use crate::error::Result;
use crate::events::four_vectors::{Decay, FourVector};
use crate::events::{Event, Events};
use crate::io::table::{Batch, Table};
use std::mem::take;

/// With `skip_bad_rows`, a table of at least this many rows must still be mostly good.
const ROWS_FOR_MAJORITY: u64 = 20;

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
    columns: Vec<Vec<f64>>,
    events: Vec<Event>,
    rows: Vec<usize>,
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
        skipped: &mut Skipped,
        mut each: impl FnMut(&mut Chunk<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut bad, mut first_fault) = (0, 0, None);
        let mut buffers = Buffers::default();
        self.table
            .scan(&[&self.layout.columns, further].concat(), |batch| {
                let mut chunk = self.convert(&batch, &mut buffers, |row, fault| {
                    let describe = || format!("{}: {}", batch.place(row), fault.detail);
                    if !self.options.skip_bad_rows {
                        let advice = "--skip-bad-rows skips and counts such rows";
                        return Err(self.table.error(format!("{} ({advice})", describe())));
                    }
                    bad += 1;
                    first_fault.get_or_insert_with(describe);
                    skipped.add(fault.kind, || self.table.error(describe()).to_string());
                    Ok(())
                })?;
                rows += batch.len() as u64;
                each(&mut chunk)?;
                (buffers.events, buffers.rows) = (chunk.events.into_vec(), chunk.rows);
                Ok(())
            })?;
        match first_fault {
            Some(first) if bad == rows || (rows >= ROWS_FOR_MAJORITY && 2 * bad > rows) => Err(self.table.error(format!(
                "{bad} of its {rows} rows are bad, too many to skip; check its columns and units. The first is {first}"
            ))),
            _ => Ok(()),
        }
    }

    fn convert<'b>(
        &self,
        batch: &'b Batch,
        buffers: &mut Buffers,
        mut refuse: impl FnMut(usize, Fault) -> Result<()>,
    ) -> Result<Chunk<'b>> {
        let (layout, options) = (&self.layout, self.options);
        buffers.columns.resize(layout.columns.len(), Vec::new());
        for (numbers, column) in buffers.columns.iter_mut().zip(&batch.columns) {
            column.copy_numbers(numbers);
        }
        let columns = &buffers.columns[..];
        if batch.first_row == 0 {
            checks::units(layout.kinematics, columns, options)
                .map_err(|cause| self.table.error(cause))?;
        }
        // One pass that vectorises spares clean batches the search in every row.
        let all_finite = columns.iter().all(|column| {
            column
                .iter()
                .fold(true, |all, value| all & value.is_finite())
        });
        let (mut events, mut rows) = (take(&mut buffers.events), take(&mut buffers.rows));
        events.clear();
        rows.clear();
        for row in 0..batch.len() {
            let finite = if all_finite {
                Ok(())
            } else {
                self.finite(batch, columns, row)
            };
            match finite.and_then(|()| self.event(columns, row)) {
                Ok(None) => {}
                Ok(Some(event)) => {
                    events.push(event);
                    rows.push(row);
                }
                Err(fault) => refuse(row, fault)?,
            }
        }
        let pick = |at: usize| {
            rows.iter()
                .map(|&row| columns[at][row])
                .collect::<Vec<f64>>()
        };
        let mut events: Events = events.into_iter().collect();
        if let Some(at) = layout.weight {
            events = events.with_weights(pick(at))?;
        }
        let stated = || {
            options
                .lepton_charge
                .map(|charge| vec![charge.into(); rows.len()])
        };
        if let Some(charges) = layout.charge.map(pick).or_else(stated) {
            events = events.with_column(CHARGE, charges)?;
        }
        for (at, name) in (layout.first_carried..).zip(&options.carried) {
            events = events.with_column(name, pick(at))?;
        }
        Ok(Chunk {
            events,
            rows,
            batch,
        })
    }

    fn finite(
        &self,
        batch: &Batch,
        columns: &[Vec<f64>],
        row: usize,
    ) -> std::result::Result<(), Fault> {
        let Some(at) = columns.iter().position(|column| !column[row].is_finite()) else {
            return Ok(());
        };
        let name = &self.table.fields()[self.layout.columns[at]].name;
        fault(
            "not a finite number",
            format_args!("`{name}` {}", batch.fault(row, at, columns[at][row])),
        )
    }

    /// The row's event, or nothing if it has the charge that is not wanted.
    #[inline]
    fn event(&self, columns: &[Vec<f64>], row: usize) -> std::result::Result<Option<Event>, Fault> {
        let options = self.options;
        let charge = self.charge(columns, row)?;
        if options
            .only_charge
            .is_some_and(|wanted| f64::from(wanted) != charge)
        {
            return Ok(None);
        }
        let unit = if options.mev { 1e3 } else { 1.0 };
        let value = |at: usize| columns[at][row];
        if self.layout.kinematics == Kinematics::Variables {
            let event = checks::physical(Event {
                q2: value(0) / (unit * unit),
                m_dpi: value(1) / unit,
                cos_theta: value(2),
                cos_theta_l: value(3),
                chi: if options.degrees {
                    value(4).to_radians()
                } else {
                    value(4)
                },
            })?;
            let chi = options.chi_convention.convert(event.chi, charge);
            return Ok(Some(Event { chi, ..event }));
        }
        let vector =
            |first: usize| FourVector::new([0, 1, 2, 3].map(|part| value(first + part) / unit));
        let [d, pion, lepton, last] = [0, 4, 8, 12].map(vector);
        let neutrino = match self.layout.kinematics {
            Kinematics::Parent => last - d - pion - lepton,
            _ => last,
        };
        let decay = Decay([d, pion, lepton, neutrino]);
        checks::plausible(&decay)?;
        let event = decay.variables(charge);
        if event.chi.is_nan() {
            return fault(
                "angles undefined",
                format_args!(
                    "the four-vectors define no angles: the B or the lepton pair is not time-like, or a momentum vanishes"
                ),
            );
        }
        checks::physical(event).map(Some)
    }

    /// Where no charge is known none is needed, and the lepton counts as negative.
    #[inline]
    fn charge(&self, columns: &[Vec<f64>], row: usize) -> std::result::Result<f64, Fault> {
        let stated = self.options.lepton_charge.map(f64::from);
        let Some(charge) = self.layout.charge.map(|at| columns[at][row]) else {
            return Ok(stated.unwrap_or(-1.0));
        };
        if charge.abs() != 1.0 {
            let pdg_code = [11.0, 13.0, 15.0].contains(&charge.abs());
            let hint = if pdg_code {
                "; a PDG code has the opposite sign"
            } else {
                ""
            };
            return fault(
                "charge not ±1",
                format_args!("`{CHARGE}` is {charge}, not -1 or +1{hint}"),
            );
        }
        if stated.is_some_and(|stated| stated != charge) {
            return fault(
                "other charge",
                format_args!("`{CHARGE}` is {charge}, against --lepton-charge"),
            );
        }
        Ok(charge)
    }
}
