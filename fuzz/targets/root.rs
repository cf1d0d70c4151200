//! Reads every column of every table of a ROOT file.
#![no_main]

use semilep_io::root::format::RootFile;

/// A sound file of a few bytes can hold any number of zeros.
const MAX_ROWS: u64 = 300;
const BATCH_ROWS: u64 = 70;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = RootFile::open(std::io::Cursor::new(bytes.to_vec())) else {
        return;
    };
    for dataset in file.tables().iter().flat_map(|table| file.dataset(table)) {
        let rows = dataset.rows.min(MAX_ROWS);
        let arrays = dataset.columns.iter().flat_map(|column| &column.array);
        let elements = arrays.flat_map(|array| array.element(&vec![1; array.dimensions()]));
        let elements: Vec<_> = elements.collect();
        let whole = dataset.columns.iter().flat_map(|column| &column.stored);
        for stored in whole.chain(&elements) {
            let Ok(mut values) = stored.values() else {
                continue;
            };
            for first in (0..rows).step_by(BATCH_ROWS as usize) {
                let wanted = (rows - first).min(BATCH_ROWS) as usize;
                let Ok(column) = values.next(wanted) else {
                    break;
                };
                assert_eq!(column.len(), wanted);
                assert!(io::column::Column::empty(stored.kind()).extend(&column));
            }
        }
    }
});
