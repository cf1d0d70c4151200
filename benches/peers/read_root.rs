//! `read_root FILE COLUMN...` reads columns of a ROOT file's first table and drops them, for
//! `benches/root.py` to time.

use semilep_io::root::format::RootFile;

const BATCH_ROWS: u64 = 1 << 13;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = RootFile::open(std::fs::File::open(arguments.next().ok_or("no file")?)?)?;
    let dataset = file.dataset(file.tables().first().ok_or("no table")?)?;
    let mut cursors = Vec::new();
    for name in arguments {
        let column = dataset.columns.iter().find(|column| column.name == name);
        let stored = column.ok_or("no such column")?.stored.as_ref();
        cursors.push(stored.map_err(String::as_str)?.values()?);
    }
    for first in (0..dataset.rows).step_by(BATCH_ROWS as usize) {
        for cursor in &mut cursors {
            std::hint::black_box(cursor.next((dataset.rows - first).min(BATCH_ROWS) as usize)?);
        }
    }
    Ok(())
}
