//! What a user wrote for a column or a cut, tied to the columns of one table.

use crate::expression::{Expression, Named, parse};
use semilep_core::error::Result;
use semilep_core::input::column::{Column, Kind};
use semilep_core::input::table::{Batch, Table, excerpt};

/// Up to here, f64 and f32 hold every integer.
const EXACT_IN_DOUBLE: u64 = 1 << 53;
const EXACT_IN_SINGLE: u64 = 1 << 24;

/// A column, or an expression in columns.
#[derive(Clone, Debug)]
pub(super) struct Formula {
    /// The column's name as the table spells it, or the expression.
    pub(super) text: String,
    expression: Expression,
    /// The position in the table of each of the expression's columns.
    pub(super) inputs: Vec<usize>,
}

/// A batch, with the positions in the table of its first columns, in rising order.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) batch: &'a Batch,
    pub(super) read: &'a [usize],
}

impl Rows<'_> {
    /// Where the batch has the table's column at `position`.
    fn slot(&self, position: usize) -> usize {
        self.read.partition_point(|&other| other < position)
    }
}

impl Formula {
    pub(super) fn column(table: &Table, at: usize) -> Self {
        let name = &table.fields()[at].name;
        Self {
            text: name.clone(),
            expression: Expression::column(name),
            inputs: vec![at],
        }
    }

    /// A column's own name is never parsed. One that is spelt with hyphens or spaces for its
    /// underscores gives way to an expression, since `E-p` is more likely a difference than `E_p`.
    pub(super) fn of(table: &Table, text: &str) -> Result<Self> {
        let column = || Ok(Self::column(table, table.require(text)?));
        let mut fields = table.fields().iter();
        if fields.any(|field| field.name.eq_ignore_ascii_case(text)) {
            return column();
        }
        Self::parsed(table, text).or_else(|error| match table.find(text) {
            Ok(None) => Err(error),
            _ => column(),
        })
    }

    fn parsed(table: &Table, text: &str) -> Result<Self> {
        let named = |name: &str| match table.find(name) {
            Ok(Some(at)) if table.fields()[at].kind == Ok(Kind::Bool) => Named::Bools,
            _ if table.fields().iter().any(|field| field.name == name) => Named::Numbers,
            _ => Named::Nothing,
        };
        let expression = parse(text, &named).map_err(|cause| {
            table.error(format!(
                "has no column `{}`, and that is no valid expression either: {cause}",
                excerpt(text)
            ))
        })?;
        let inputs = expression.names().iter().map(|name| table.require(name));
        Ok(Self {
            text: text.to_owned(),
            inputs: inputs.collect::<Result<_>>()?,
            expression,
        })
    }

    /// Its position in the table, if it is a column and no more.
    pub(super) fn as_column(&self) -> Option<usize> {
        self.expression.is_column().then(|| self.inputs[0])
    }

    /// Puts its value for each row into `result`. `stack` is room to work in.
    pub(super) fn evaluate(
        &self,
        table: &Table,
        rows: Rows<'_>,
        stack: &mut Vec<Vec<f64>>,
        result: &mut Vec<f64>,
    ) -> Result<()> {
        let column = |at: usize| &rows.batch.columns[rows.slot(at)];
        for (position, &at) in self.inputs.iter().enumerate() {
            if self.expression.needs_exact_integers(position)
                && let Some(cause) = rounding(column(at))
            {
                return Err(table.error(format!(
                    "`{}` needs the last digits of `{}`, which {cause}",
                    excerpt(&self.text),
                    table.fields()[at].name,
                )));
            }
        }
        let load = |name: usize, values: &mut _| column(self.inputs[name]).copy_numbers(values);
        self.expression
            .evaluate(rows.batch.len(), load, stack, result);
        Ok(())
    }

    /// Why its `value` in a row is not a finite number.
    pub(super) fn fault(&self, table: &Table, rows: Rows<'_>, row: usize, value: f64) -> String {
        let cell = |&at: &usize| {
            let slot = rows.slot(at);
            let value = rows.batch.columns[slot].select(&[row]).numbers()[0];
            let name = &table.fields()[at].name;
            (!value.is_finite()).then(|| format!("`{name}` {}", rows.batch.fault(row, slot, value)))
        };
        let found = self.inputs.iter().find_map(cell);
        found.unwrap_or_else(|| format!("`{}` is {value}", excerpt(&self.text)))
    }

    /// The first of its cells in a text file that holds something, but no number.
    pub(super) fn unreadable_cell(&self, table: &Table, rows: Rows<'_>) -> Option<String> {
        self.inputs.iter().find_map(|&at| {
            let (row, fault) = rows.batch.first_unreadable(rows.slot(at))?;
            let name = &table.fields()[at].name;
            Some(format!("{}: `{name}` {fault}", rows.batch.place(row)))
        })
    }
}

/// Why a column's integers are not exact in an expression, if they are not.
fn rounding(column: &Column<'_>) -> Option<&'static str> {
    // What no integer type holds is no count, but a placeholder such as 1e30.
    let is_beyond =
        |value: f64, limit: u64| value.abs() > limit as f64 && value.abs() <= u64::MAX as f64;
    let is_rounded = match column {
        Column::I64(values) => values
            .iter()
            .any(|value| value.unsigned_abs() > EXACT_IN_DOUBLE),
        Column::U64(values) => values.iter().any(|&value| value > EXACT_IN_DOUBLE),
        Column::F64(values) => values
            .iter()
            .any(|&value| is_beyond(value, EXACT_IN_DOUBLE)),
        Column::F32(values) => values
            .iter()
            .any(|&value| is_beyond(value.into(), EXACT_IN_SINGLE)),
        _ => false,
    };
    is_rounded.then_some(match column {
        Column::F32(_) => {
            "is a float32 with values beyond 2²⁴, so they were lost when the file was written. \
             Store it as an integer, or use another column"
        }
        _ => "holds integers beyond 2⁵³, and expressions have double precision",
    })
}
