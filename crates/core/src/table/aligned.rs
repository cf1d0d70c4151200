//! A table as aligned text.

use crate::table::Table;
use std::fmt;
use unicode_width::UnicodeWidthStr;

/// A longer cell, such as a cut with a list of bad runs, shifts only the rest of its own line.
const WIDEST_COLUMN: usize = 200;

fn printable(cell: &str) -> String {
    cell.replace(char::is_control, " ")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = |column: usize| {
            let widths = self.lines().map(|line| printable(&line[column]).width());
            let width = widths.filter(|&width| width <= WIDEST_COLUMN).max();
            (width.unwrap_or(0), self.is_numeric(column))
        };
        let columns: Vec<_> = (0..self.header().len()).map(layout).collect();
        for line in self.lines() {
            let padded = line.iter().zip(&columns).map(|(cell, &(width, numeric))| {
                let cell = printable(cell);
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                if numeric {
                    padding + &cell
                } else {
                    cell + &padding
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
