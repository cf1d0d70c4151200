//! `analyze` on tables of cell yields or asymmetries.

use crate::scratch::Scratch;
use crate::support::{assert_close, fixture, json, reference, refusal};
use serde_json::Value;

/// So many that rounding to whole events does not matter.
const EVENTS: f64 = 4e8;

fn counts() -> Vec<[f64; 8]> {
    let row = |row: &std::collections::HashMap<String, f64>| {
        std::array::from_fn(|cell| (EVENTS * row[&format!("cell{cell}")]).round())
    };
    reference("cells_default.csv").iter().map(row).collect()
}

fn line(cells: impl Iterator<Item = f64>, separator: &str) -> String {
    cells
        .map(|cell| cell.to_string())
        .collect::<Vec<_>>()
        .join(separator)
        + "\n"
}

fn yields_table(further_names: &str, further: impl Fn(&[f64; 8]) -> Vec<f64>) -> String {
    let header =
        format!("m_lo,m_hi,cell0,cell1,cell2,cell3,cell4,cell5,cell6,cell7{further_names}\n");
    let rows = reference("cells_default.csv").into_iter().zip(counts());
    let rows = rows.map(|(row, cells)| {
        line(
            [row["m_lo"], row["m_hi"]]
                .into_iter()
                .chain(cells)
                .chain(further(&cells)),
            ",",
        )
    });
    header + &rows.collect::<String>()
}

/// `as_pandas` adds the header and the index of `DataFrame.to_csv`.
fn matrix(size: usize, as_pandas: bool, entry: impl Fn(usize, usize) -> f64) -> String {
    let entry = &entry;
    let row = |i| (0..size).map(move |j| entry(i, j));
    if !as_pandas {
        return (0..size).map(|i| line(row(i), " ")).collect();
    }
    let rows: String = (0..size)
        .map(|i| format!("{i},{}", line(row(i), ",")))
        .collect();
    format!(",{}{rows}", line((0..size).map(|j| j as f64), ","))
}

/// The errors must be the reference's for 400 events, times `scale`.
#[track_caller]
fn assert_reference_phases(found: &Value, scale: f64) {
    for (bin, row) in reference("asymmetries_default.csv").iter().enumerate() {
        let number = |key: &str| found["bins"][bin][key].as_f64().unwrap();
        assert_close(
            number("delta0_error_deg"),
            scale * row["error_400_events_deg"] * (400.0 / EVENTS).sqrt(),
            1e-3,
        );
        // δ₁ lies between 178° and 180°.
        let delta1 = number("delta0_deg") - row["delta0_minus_delta1_deg"];
        assert!((177.5..180.0).contains(&delta1), "{delta1}");
    }
}

#[test]
fn yields_give_the_reference_phases_with_any_kind_of_errors() {
    let (folder, cells) = (Scratch::new(), counts().concat());
    let plain = folder.write("plain.csv", &yields_table("", |_| Vec::new()));
    assert_reference_phases(&json(&["analyze", &plain]), 1.0);
    let names: String = (0..8).map(|cell| format!(",cell{cell}_error")).collect();
    let errors = folder.write(
        "errors.csv",
        &yields_table(&names, |cells| cells.map(|count| 3.0 * count.sqrt()).into()),
    );
    assert_reference_phases(&json(&["analyze", &errors]), 3.0);
    for as_pandas in [false, true] {
        // A common normalisation error cancels in every asymmetry.
        let entry =
            |i: usize, j: usize| 4.0 * cells[i] * f64::from(i == j) + 1e-6 * cells[i] * cells[j];
        let covariance = folder.write("covariance.txt", &matrix(48, as_pandas, entry));
        assert_reference_phases(
            &json(&["analyze", &plain, "--covariance", &covariance]),
            2.0,
        );
    }
}

#[test]
fn asymmetries_give_the_reference_phases() {
    let (folder, cells) = (Scratch::new(), counts());
    let sign = |term: usize, cell: usize| {
        if (!cell & [1, 6, 2, 5][term]).count_ones().is_multiple_of(2) {
            1.0
        } else {
            -1.0
        }
    };
    let multinomial = |i: usize, j: usize| {
        let total: f64 = cells[i / 4].iter().sum();
        let mean = |value: &dyn Fn(usize) -> f64| {
            (0..8)
                .map(|cell| value(cell) * cells[i / 4][cell])
                .sum::<f64>()
                / total
        };
        let (a, b) = (|cell| sign(i % 4, cell), |cell| sign(j % 4, cell));
        f64::from(i / 4 == j / 4) * (mean(&|cell| a(cell) * b(cell)) - mean(&a) * mean(&b)) / total
    };
    let table = fixture("reference/asymmetries_default.csv");
    let covariance = folder.write("covariance.csv", &matrix(24, true, multinomial));
    assert_reference_phases(
        &json(&[
            "analyze",
            table.to_str().unwrap(),
            "--covariance",
            &covariance,
        ]),
        1.0,
    );
}

#[test]
fn missing_or_impossible_errors_are_refused() {
    let folder = Scratch::new();
    let [asymmetries, shares] = ["asymmetries", "cells"].map(|name| {
        fixture(&format!("reference/{name}_default.csv"))
            .display()
            .to_string()
    });
    assert!(refusal(&["analyze", &asymmetries]).contains("--covariance"));
    assert!(refusal(&["analyze", &shares]).contains("not a plain count"));
    for (text, cause) in [
        (matrix(23, false, |i, j| 0.1 * f64::from(i == j)), "24 × 24"),
        (
            matrix(24, false, |i, j| f64::from(i == j)),
            "not correlations",
        ),
        (
            matrix(24, false, |i, j| if i == j { 0.1 } else { 0.2 }),
            "not positive definite",
        ),
    ] {
        let message = refusal(&[
            "analyze",
            &asymmetries,
            "--covariance",
            &folder.write("bad.txt", &text),
        ]);
        assert!(
            message.contains(cause) && message.contains("bad.txt"),
            "{message}"
        );
    }
}
