//! Small tables of results, and their CSV.

mod aligned;

/// A header and rows of plain text.
#[derive(Clone, Debug)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row. A short one is filled with empty cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        let mut row: Vec<_> = cells.into_iter().map(|cell| cell.to_string()).collect();
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
    }

    /// Without the columns that have this `name`, in any case.
    pub fn without(self, name: &str) -> Self {
        let kept = |line: &Vec<String>| {
            line.iter()
                .zip(&self.header)
                .filter(|(_, own)| !own.eq_ignore_ascii_case(name))
                .map(|(cell, _)| cell.clone())
                .collect()
        };
        Self {
            header: kept(&self.header),
            rows: self.rows.iter().map(kept).collect(),
        }
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn rows(&self) -> &[Vec<String>] {
        &self.rows
    }

    pub fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.header).chain(&self.rows)
    }

    /// Whether a column holds figures, which align on the right, rather than names.
    pub fn is_numeric(&self, column: usize) -> bool {
        let is_name = |cell: &String| cell.chars().filter(|c| c.is_alphabetic()).count() > 5;
        column > 0
            && 2 * self.rows.iter().filter(|row| is_name(&row[column])).count() <= self.rows.len()
    }

    pub fn to_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in self.lines() {
            // Rows have one length and go to memory, so this cannot fail.
            let _ = writer.write_record(line.iter().map(|cell| without_formula(cell)));
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}

/// A spreadsheet would evaluate text that starts like a formula.
pub fn without_formula(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    format!("{}{cell}", if is_formula { "'" } else { "" })
}

/// A number at full precision for a CSV cell, which is empty if there is none.
pub fn exact(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        Some(value) if value.fract() == 0.0 && value.abs() < 1e15 => format!("{value}"),
        Some(value) if !value.is_nan() => format!("{value:?}"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn csv_quotes_text_and_keeps_numbers() {
        let mut table = Table::new(["source", "value", "upper"]);
        table.row(["=1+1".to_owned(), exact(-1.5e-30), exact(None)]);
        table.row(["a, \"b\"".to_owned(), exact(3.0)]);
        assert_eq!(
            table.to_csv(),
            "source,value,upper\n'=1+1,-1.5e-30,\n\"a, \"\"b\"\"\",3,\n"
        );
    }
}
