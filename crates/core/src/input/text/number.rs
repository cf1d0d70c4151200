//! Numbers in text cells, with a decimal point or a decimal comma.

use crate::input::table::{EMPTY_CELL, excerpt};

/// Reads the numbers of one file, which must keep to one decimal mark: with both,
/// `1,234` and `1.234` could each be a thousand times what they seem.
#[derive(Default)]
pub(super) struct NumberReader {
    /// In a file separated by commas, a comma within a quoted number may well group thousands.
    commas_separate: bool,
    mark: Option<char>,
}

impl NumberReader {
    pub(super) fn new(commas_separate: bool) -> Self {
        Self {
            commas_separate,
            mark: None,
        }
    }

    /// The number in `cell`, or what is wrong with it, worded to follow the column's name.
    pub(super) fn read(&mut self, cell: &str) -> Result<f64, String> {
        let number = match cell.parse() {
            Ok(number) => Some(number),
            Err(_) => respelt(cell).parse().ok(),
        };
        let Some(number) = number else {
            return Err(match cell {
                "" => EMPTY_CELL.to_owned(),
                _ => format!("is `{}`, which is not a number", excerpt(cell)),
            });
        };
        let Some(mark) = cell
            .bytes()
            .find(|byte| b".,".contains(byte))
            .map(char::from)
        else {
            return Ok(number);
        };
        if *self.mark.get_or_insert(mark) != mark {
            return Err(format!(
                "is `{}`, but other numbers in the file have a different decimal mark; use one mark, and no thousands separator",
                excerpt(cell)
            ));
        }
        if mark == ',' && self.commas_separate && could_group_thousands(cell) {
            return Err(format!(
                "is `{cell}`, where the comma could mark decimals or thousands; use a decimal point"
            ));
        }
        Ok(number)
    }
}

/// With a decimal point for a comma, a hyphen for a typeset minus, and `e` for Fortran's `D`.
fn respelt(cell: &str) -> String {
    let plain = |letter| match letter {
        ',' => '.',
        '−' => '-',
        'D' | 'd' => 'e',
        other => other,
    };
    cell.chars().map(plain).collect()
}

fn could_group_thousands(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+'])
        .split_once(',')
        .is_some_and(|(whole, rest)| {
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
        })
}

/// Whether a cell reads as a number with either decimal mark.
pub(super) fn is_number(cell: &str) -> bool {
    NumberReader::default().read(cell).is_ok()
}
