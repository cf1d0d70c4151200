//! Round trips through every format, and property tests of the readers.

use crate::writer::{Schema, TableWriter};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use semilep_core::error::{Error, Result};
use semilep_core::input::column::{Attributes, Column, Kind};
use std::path::Path;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn every_kind(rows: std::ops::Range<u64>) -> Vec<Column<'static>> {
    let rows = || rows.clone();
    vec![
        Column::Bool(rows().map(|row| row % 3 == 0).collect()),
        Column::I32(rows().map(|row| -(row as i32)).collect()),
        Column::I64(rows().map(|row| i64::MIN + row as i64).collect()),
        Column::U64(rows().map(|row| u64::MAX - row).collect()),
        Column::F32(rows().map(|row| row as f32 / 7.0).collect()),
        Column::F64(rows().map(|row| 1e-9 / (row + 1) as f64).collect()),
        Column::Text(rows().map(|row| format!("π, \"{row}\" x")).collect()),
    ]
}

fn schema() -> Schema {
    use Kind::*;
    let names = "abcdefg".chars().map(String::from);
    names.zip([Bool, I32, I64, U64, F32, F64, Text]).collect()
}

fn attributes() -> Attributes {
    let values = [
        ("seed", u64::MAX.into()),
        ("scale", 2.0.into()),
        ("note", "π\n1".into()),
    ];
    values.map(|(name, value)| (name.to_owned(), value)).into()
}

fn write(path: &Path, rows: u64, promise: bool) {
    let mut writer =
        TableWriter::create(path, true, "rows", &schema(), promise.then_some(rows)).unwrap();
    writer.append(&every_kind(0..rows / 3)).unwrap();
    writer.append(&every_kind(rows / 3..rows)).unwrap();
    writer.finish(&attributes()).unwrap();
}

fn read(path: &Path) -> Result<(Vec<Column<'static>>, Attributes)> {
    let mut table = crate::open_table(path, None, &["a", "b"])?;
    table.infer_kinds(&[], &semilep_core::observer::Silent)?;
    let readable = table.fields().iter().enumerate();
    let (wanted, mut all): (Vec<_>, Vec<_>) = readable
        .filter_map(|(at, field)| Some((at, Column::empty(field.kind.clone().ok()?))))
        .unzip();
    table.scan(&wanted, |batch| {
        assert!(
            all.iter_mut()
                .zip(&batch.columns)
                .all(|(all, more)| all.extend(more))
        );
        Ok(())
    })?;
    Ok((all, table.attributes().clone()))
}

#[test]
fn binary_formats_return_every_type_and_attribute() {
    let folder = tempfile::tempdir().unwrap();
    for (name, promise) in [("a.h5", true), ("b.h5", false), ("c.parquet", true)] {
        for rows in [0, 1, 20_000] {
            let path = folder.path().join(name);
            write(&path, rows, promise);
            assert!(
                read(&path).unwrap() == (every_kind(0..rows), attributes()),
                "{name}, {rows} rows"
            );
        }
    }
}

#[test]
fn text_formats_return_every_value() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.csv", "b.TSV"] {
        let path = folder.path().join(name);
        write(&path, 20_000, false);
        let mut expected = every_kind(0..20_000);
        expected[1] = Column::I64((0..20_000).map(|row| -row).collect());
        expected[4] = expected[4].numbers().into_owned().into();
        assert!(read(&path).unwrap().0 == expected, "{name}");
    }
}

#[test]
fn an_abandoned_or_short_table_leaves_the_old_file_alone() {
    for name in ["a.h5", "a.parquet", "a.csv"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, "old").unwrap();
        for finish in [false, true] {
            let mut writer = TableWriter::create(&path, true, "rows", &schema(), Some(9)).unwrap();
            writer.append(&every_kind(0..5)).unwrap();
            assert!(!finish || writer.finish(&attributes()).is_err());
        }
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn every_listed_table_opens() {
    let folder = tempfile::tempdir().unwrap();
    for (name, format) in [
        ("a.h5", "HDF5"),
        ("a.parquet", "Parquet"),
        ("a.csv", "text"),
    ] {
        let path = folder.path().join(name);
        write(&path, 3, true);
        let (found, tables) = crate::table_names(&path).unwrap();
        assert_eq!((found, tables.len()), (format, 1));
        let table = crate::open_table(&path, Some(&tables[0]), &["a"]).unwrap();
        assert_eq!(table.column_list(), "its columns are a, b, c, d, e, f, g");
    }
}

#[test]
fn a_dictionary_offset_of_zero_means_no_dictionary() {
    use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.parquet");
    write(&path, 9, true);
    let file = std::fs::File::open(&path).unwrap();
    let mut metadata = ParquetMetaDataReader::new()
        .parse_and_finish(&file)
        .unwrap()
        .into_builder();
    let mut groups = metadata.take_row_groups();
    for chunk in groups[0].columns_mut() {
        *chunk = chunk
            .clone()
            .into_builder()
            .set_dictionary_page_offset(Some(0))
            .build()
            .unwrap();
    }
    // The last footer is the one that counts.
    let mut bytes = std::fs::read(&path).unwrap();
    let metadata = metadata.set_row_groups(groups).build();
    ParquetMetaDataWriter::new(&mut bytes, &metadata)
        .finish()
        .unwrap();
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(read(&path).unwrap().0, every_kind(0..9));
}

#[test]
fn a_matrix_needs_no_header() {
    for text in [
        "1 2\n3 4\n",
        "Covariance of 2 bins\r\nfit 2024 12\r\nrun 1 2\r\n\r\n0,0,1,2\r\n0,0,3,4\r\n",
        "# a b\n1,0\t2,0\n3,0\t4,0",
        ";a;b\na;1;2\nb;3;4\n",
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        let table = crate::read_small_table(file.path(), &[]).unwrap();
        let last = table.shape().1 - 1;
        assert_eq!(table.numbers_at(last, 0).unwrap(), [2.0, 4.0], "{text}");
    }
}

#[test]
fn a_row_without_end_is_refused() {
    let message = columns_of(format!("m_lo,value\n1,2\n3,{}", "4".repeat(33 << 20)));
    assert!(
        message
            .unwrap_err()
            .to_string()
            .contains("line 3: is longer than 32 MiB")
    );
}

fn columns_of(bytes: impl AsRef<[u8]>) -> Result<[Vec<f64>; 2]> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let table = crate::read_small_table(file.path(), &["m_lo", "value"])?;
    Ok([table.numbers("m_lo")?, table.numbers("value")?])
}

#[test]
fn ordinary_mess_is_read() {
    for text in [
        "# m_lo value\n1.5   -2\n  3\t4e0",
        "```csv\nm_lo,value\n1.5,-2\n3,4\n```\n",
        "sep=;\nM Lo;Value;\n1,5;−2;\n;;\n3;4;\n",
        "Exported,2024\nvalue of m_lo\n\nm_lo,value\n1.5,-2\nm_lo,value\n3,4\n",
        "# columns: m_lo, value\nnote,m_lo,value\n\"two\nlines, \"\"quoted\"\"\",1.5,-2\n # 5\" wide\nx, \"3\",4\n",
        "run 2024 12\rm_lo,value\r\r1.5,-2\r\n3,4",
        "m_lo,value\n\"1,5\",-2\n3,4D+00\n",
    ] {
        assert_eq!(
            columns_of(text).unwrap(),
            [[1.5, 3.0], [-2.0, 4.0]],
            "{text}"
        );
    }
}

#[test]
fn ambiguous_or_damaged_text_is_refused_with_its_line() {
    for (text, cause) in [
        (
            "m_lo,value\n\n1,2\n# note\n3,n/a\n",
            "line 5 (row 2): `value` is `n/a`",
        ),
        ("m_lo,value\r\n1,2\r\n3", "line 3: has 1 cells"),
        (
            "title\r\n\r\nm_lo,value\r\n\r\n1,2\r\n\r\n3,x\r\n",
            "line 7 (row 2)",
        ),
        ("title\rm_lo,value\r1,2\r3,x\r", "line 4 (row 2)"),
        (
            "m_lo,value,note\r\n1,2,\"a\r\nb\"\r\n3,x,c",
            "line 4 (row 2)",
        ),
        ("lo,val\n1,2\n", "its columns are lo, val"),
        ("m_lo,value\n1,5,2,5\n", "decimal commas"),
        ("m_lo;value\n1,5;2\n1.500;3\n", "decimal mark"),
        ("m_lo,value\n\"2,105\",2\n", "thousands"),
        (
            "m_lo,value\n#N/A,2\n1,2\n",
            "line 2 (row 1): `m_lo` is `#N/A`",
        ),
        ("m_lo,value,note\n1,2,\"open\n3,4,x\n", "line 2: a quote"),
        ("m_lo,value\n1,\n", "`value` is empty"),
        ("m_lo,value\n1,inf\n", "`value` is infinite"),
        ("m_lo,value,value\n1,2,3\n", "2 columns named `value`"),
        ("m_lo,valeu\n1,2\n", "did you mean `valeu`"),
        ("1,2\n3,4\n", "no header line"),
        ("m_lo,value\n", "no rows"),
        ("\u{1f}\0\u{3}", "not HDF5, Parquet, ROOT or a text table"),
    ] {
        let message = columns_of(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_dialect_gives_the_same_numbers(
        rows in prop::collection::vec((-1e6..1e6_f64, prop::num::f64::NORMAL), 1..8),
        separator in prop::sample::select(vec![",", ";", "\t", ", ", " ; ", "|"]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r", "\n\n", "\n# note, too\n"]),
        title in prop::sample::select(vec!["", "My data\n\n", "# made 2024\n", "run,12\n"]),
        [decimal_comma, index, quoted, final_line_end] in any::<[bool; 4]>(),
        encoding in 0..3,
    ) {
        let line = |first: String, cells: [String; 2]| {
            let cells = index.then_some(first).into_iter().chain(cells);
            let cells = cells.map(|cell| if quoted { format!("\"{cell}\"") } else { cell });
            cells.collect::<Vec<_>>().join(separator)
        };
        let mark = if decimal_comma && !separator.contains(',') { "," } else { "." };
        let number = |value: f64| format!("{value:?}").replace('.', mark);
        let mut lines = vec![line(String::new(), ["VALUE".into(), "m_lo".into()])];
        lines.extend(rows.iter().enumerate().map(|(at, row)| line(at.to_string(), [row.1, row.0].map(number))));
        let text = format!("{title}{}{}", lines.join(line_end), if final_line_end { line_end } else { "" });
        let bytes = match encoding {
            0 => text.into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        };
        let expected: (Vec<f64>, Vec<f64>) = rows.into_iter().unzip();
        prop_assert_eq!(columns_of(bytes).unwrap(), <[Vec<f64>; 2]>::from(expected));
    }

    #[test]
    fn any_text_is_read_or_refused(body in "[-0-9.,;e\"# \t\r\nπ]{0,60}") {
        let outcome = columns_of(format!("m_lo,value\n{body}"));
        prop_assert!(matches!(outcome, Ok(_) | Err(Error::Input(_))));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_damaged_binary_file_is_read_right_or_refused(
        name in prop::sample::select(vec!["a.h5", "a.parquet"]),
        place in any::<prop::sample::Index>(),
        flip in prop::option::of(1..=255_u8),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        write(&path, 9, true);
        let mut bytes = std::fs::read(&path).unwrap();
        let place = place.index(bytes.len());
        match flip {
            Some(bits) => bytes[place] ^= bits,
            None => bytes.truncate(place),
        }
        std::fs::write(&path, bytes).unwrap();
        match read(&path) {
            Ok((columns, found)) => {
                prop_assert!(flip.is_some(), "a truncated file was read");
                // A column that has become unreadable is left out, and text has no checksum.
                let mut numbers = columns.iter().filter(|column| !matches!(column, Column::Text(_)));
                prop_assert!(numbers.all(|column| every_kind(0..9).contains(column)));
                prop_assert!(attributes().iter().all(|(name, value)| found.get(name) == Some(value)));
            }
            Err(error) => prop_assert!(matches!(error, Error::Input(_))),
        }
    }
}
