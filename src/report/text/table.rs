//! A table as aligned text.

use crate::settings::{Extra, Style};
use crate::table::Table;
use std::fmt;

impl Style {
    /// `table` without the columns that are hidden.
    pub(crate) fn applied_to(&self, table: Table) -> Table {
        let hidden = [Extra::Model, Extra::Paper]
            .into_iter()
            .filter(|extra| !self.shows(*extra));
        hidden.fold(table, |table, extra| table.without(&extra.to_string()))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = |column: usize| {
            let width = self.lines().map(|line| line[column].chars().count()).max();
            (width.unwrap_or(0), self.is_numeric(column))
        };
        let columns: Vec<_> = (0..self.header().len()).map(layout).collect();
        for line in self.lines() {
            let padded = line.iter().zip(&columns).map(|(cell, &(width, numeric))| {
                let cell = cell.replace(char::is_control, " ");
                if numeric {
                    format!("{cell:>width$}")
                } else {
                    format!("{cell:<width$}")
                }
            });
            writeln!(f, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_aligned_by_characters() {
        let mut table = Table::new(["name", "χ²"]);
        table.row(["δ", "10.5"]);
        assert_eq!(table.to_string(), "name    χ²\nδ     10.5\n");
    }
}
