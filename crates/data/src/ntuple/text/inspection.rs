//! The text of `semilep inspect`.

use crate::ntuple::Inspection;
use semilep_core::table::Table;
use std::fmt;

/// Six significant digits, and whole numbers in full.
fn short(value: Option<f64>) -> String {
    match value {
        None => String::new(),
        Some(value) if value.fract() == 0.0 && value.abs() < 1e15 => format!("{value}"),
        Some(value) if (1e-3..1e6).contains(&value.abs()) => {
            let decimals = (5.0 - value.abs().log10().floor()) as usize;
            format!("{value:.decimals$}")
        }
        Some(value) => format!("{value:.5e}"),
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let none = if self.tables.is_empty() {
            ", with no table"
        } else {
            ""
        };
        writeln!(f, "{}: {}{none}", self.file, self.format)?;
        for table in &self.tables {
            let name = match table.name.replace(char::is_control, " ").as_str() {
                "" => String::new(),
                name => format!("Table {name}: "),
            };
            writeln!(
                f,
                "\n{name}{} rows, {} columns",
                table.rows,
                table.columns.len()
            )?;
            if table.weight != 1.0 {
                writeln!(
                    f,
                    "The tree's weight, {}, multiplies that of every row.",
                    table.weight
                )?;
            }
            if table.reshuffled {
                writeln!(
                    f,
                    "ROOT marks its rows as reshuffled, so a friend's may not match them."
                )?;
            }
            let mut header = vec!["column", "type", "min", "max", "mean"];
            if table.columns.iter().any(|column| column.not_finite > 0) {
                header.push("not finite");
            }
            let mut lines = Table::new(header);
            for column in &table.columns {
                let names = [column.name.clone(), column.kind.to_owned()];
                let values = [column.min, column.max, column.mean].map(short);
                let not_finite = (column.not_finite > 0).then(|| column.not_finite.to_string());
                lines.row(names.into_iter().chain(values).chain(not_finite));
            }
            lines.fmt(f)?;
        }
        Ok(())
    }
}
