//! Further columns for the rows of a chain of tables, from other files, as ROOT's friends are.
//!
//! A friend is a chain of its own, and rows are matched by their position in the two chains.

use crate::location::Location;
use semilep_core::error::{Error, Result};
use semilep_core::input::column::{Column, Kind};
use semilep_core::input::table::{Batch, Field, Source, Table};
use semilep_core::observer::{Observer, Silent};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

/// The files of one friend, and the columns of its first.
pub struct Friend {
    files: Vec<Location>,
    expected: Vec<String>,
    fields: Vec<Field>,
    reshuffled: Option<Location>,
}

/// Consecutive rows of a friend, and the position of their file.
type Piece = (usize, Batch);

fn kinds_by_name(fields: &[Field]) -> HashMap<&str, &std::result::Result<Kind, String>> {
    let entries = fields
        .iter()
        .map(|field| (field.name.as_str(), &field.kind));
    entries.collect()
}

impl Friend {
    pub fn open(files: Vec<Location>, expected: &[&str]) -> Result<Self> {
        let mut common: Option<Vec<Field>> = None;
        let mut reshuffled = None;
        for file in &files {
            let mut table = file.open(expected)?;
            reshuffled = reshuffled.or(table.is_reshuffled().then(|| file.clone()));
            let numbers = expected.iter().filter_map(|name| table.find(name).ok()?);
            let numbers: Vec<usize> = numbers.collect();
            table.infer_kinds(&numbers, &Silent)?;
            let kinds = kinds_by_name(table.fields());
            for field in common.get_or_insert_with(|| table.fields().to_vec()) {
                field.kind = match (&field.kind, kinds.get(field.name.as_str())) {
                    (Err(_), _) => continue,
                    (Ok(kind), Some(Ok(other))) if kind == other => continue,
                    (Ok(kind), Some(Ok(other))) if ![kind, other].contains(&&Kind::Text) => {
                        Ok(Kind::F64)
                    }
                    _ => Err(format!("is missing or has another type in {file}")),
                };
            }
        }
        Ok(Self {
            files,
            expected: expected.iter().map(|&name| name.to_owned()).collect(),
            fields: common.unwrap_or_default(),
            reshuffled,
        })
    }

    pub fn files(&self) -> &[Location] {
        &self.files
    }

    /// The first of its files whose rows ROOT has marked as out of order.
    pub fn reshuffled(&self) -> Option<&Location> {
        self.reshuffled.as_ref()
    }

    /// Sends all rows of the columns at `wanted`, until the receiver is gone.
    fn send(&self, wanted: &[usize], sender: &SyncSender<Result<Piece>>) -> Result<()> {
        let expected: Vec<&str> = self.expected.iter().map(String::as_str).collect();
        let kinds = kinds_by_name(&self.fields);
        for (number, file) in self.files.iter().enumerate() {
            let table = file.open(&expected)?;
            let mut fields = table.fields().to_vec();
            // A text file's columns open as f64, whatever they were found to hold.
            for field in fields
                .iter_mut()
                .filter(|field| field.kind == Ok(Kind::F64))
            {
                if let Some(&kind) = kinds.get(field.name.as_str()) {
                    field.kind = kind.clone();
                }
            }
            let position = |&at: &usize| {
                let name = &self.fields[at].name;
                let found = fields.iter().position(|field| field.name == *name);
                found.ok_or_else(|| table.missing(name))
            };
            let positions = wanted.iter().map(position).collect::<Result<Vec<_>>>()?;
            table.source.scan(&fields, &positions, &mut |mut batch| {
                for (column, &at) in batch.columns.iter_mut().zip(wanted) {
                    if self.fields[at].kind == Ok(Kind::F64) {
                        *column = column.numbers().into_owned().into();
                    }
                }
                let sent = sender.send(Ok((number, batch)));
                sent.map_err(|_| Error::Interrupted)
            })?;
        }
        Ok(())
    }
}

/// Some columns of a friend, on their way from the thread that reads them. Readers pass their rows
/// on and cannot be asked for more, so two of them advance together only on two threads.
struct Stream {
    wanted: Vec<usize>,
    pieces: Receiver<Result<Piece>>,
    piece: Piece,
    /// The rows taken from `piece`, and in all.
    offset: usize,
    row: u64,
}

impl Stream {
    fn start(friend: &Arc<Friend>, wanted: &[usize]) -> Result<Self> {
        let (sender, pieces) = sync_channel(1);
        let (friend, columns) = (friend.clone(), wanted.to_vec());
        let read = move || {
            if let Err(error) = friend.send(&columns, &sender) {
                // If nobody listens, the reading has ended for another reason.
                let _ = sender.send(Err(error));
            }
        };
        std::thread::Builder::new()
            .spawn(read)
            .map_err(|cause| Error::Computation(format!("cannot start a thread: {cause}")))?;
        Ok(Self {
            wanted: wanted.to_vec(),
            pieces,
            piece: Piece::default(),
            offset: 0,
            row: 0,
        })
    }

    /// Moves on by up to `most` rows of one piece, and returns them. There are none at the end.
    fn advance(&mut self, most: u64) -> Result<Vec<usize>> {
        while self.offset == self.piece.1.len() {
            let Ok(piece) = self.pieces.recv() else {
                return Ok(Vec::new());
            };
            (self.piece, self.offset) = (piece?, 0);
        }
        let rows = most.min((self.piece.1.len() - self.offset) as u64);
        let first = self.offset;
        self.offset += rows as usize;
        self.row += rows;
        Ok((first..self.offset).collect())
    }
}

/// One pass over a friend, which the tables of the chain that it joins share.
pub struct FriendPass {
    friend: Arc<Friend>,
    /// How many tables that chain has, and how many of its rows were read.
    tables: usize,
    row: u64,
    stream: Option<Stream>,
}

impl FriendPass {
    pub fn new(friend: &Arc<Friend>, tables: usize) -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Self {
            friend: friend.clone(),
            tables,
            row: 0,
            stream: None,
        }))
    }

    /// The columns at `wanted` for the next `rows` rows, which are of the table at `position`.
    fn take(
        &mut self,
        wanted: &[usize],
        rows: usize,
        position: usize,
    ) -> Result<Vec<Column<'static>>> {
        let (first, end) = (self.row, self.row + rows as u64);
        self.row = end;
        let running = self.stream.take().filter(|stream| stream.wanted == wanted);
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let mut stream = running.map_or_else(|| Stream::start(&self.friend, wanted), Ok)?;
        let files = &self.friend.files;
        while stream.row < first && !stream.advance(first - stream.row)?.is_empty() {}
        let mut columns: Vec<Column<'static>> = Vec::new();
        while stream.row < end {
            let rows = stream.advance(end - stream.row)?;
            let (file, piece) = &stream.piece;
            if rows.is_empty() {
                return Err(self.mismatch(files.len() - 1, "fewer"));
            }
            // Equal totals would hide files that are listed in another order.
            if files.len() == self.tables && *file != position {
                let count = if *file < position { "more" } else { "fewer" };
                return Err(self.mismatch(position.min(*file), count));
            }
            let more = piece.columns.iter().map(|column| column.select(&rows));
            if columns.is_empty() {
                columns = more.collect();
            } else if !columns
                .iter_mut()
                .zip(more)
                .all(|(all, more)| all.extend(&more))
            {
                return Err(Error::in_file(
                    &files[*file].path,
                    "changed while it was being read",
                ));
            }
        }
        self.stream = Some(stream);
        Ok(columns)
    }

    fn check_end(&mut self) -> Result<()> {
        let Some(mut stream) = self.stream.take() else {
            return Ok(());
        };
        if stream.advance(1)?.is_empty() {
            return Ok(());
        }
        Err(self.mismatch(stream.piece.0, "more"))
    }

    fn mismatch(&self, file: usize, count: &str) -> Error {
        Error::input(format!(
            "{}: the friend has {count} rows than the events' files; it needs one for each of their rows, in the same order",
            self.friend.files[file]
        ))
    }
}

/// A table's own columns, followed by one friend's.
struct Joined {
    own: Table,
    position: usize,
    pass: Rc<RefCell<FriendPass>>,
}

/// `table` with the friend's columns added. It stands at `position` in its chain, whose tables
/// must be scanned once each, in order. A name that is taken gets `prefix` and a dot.
pub fn with_friend(
    table: Table,
    pass: &Rc<RefCell<FriendPass>>,
    position: usize,
    prefix: &str,
) -> Table {
    let taken: BTreeSet<&str> = table.fields().iter().map(|own| own.name.as_str()).collect();
    let mut fields = table.fields().to_vec();
    for mut field in pass.borrow().friend.fields.iter().cloned() {
        if !field.name.is_empty() && taken.contains(field.name.as_str()) {
            field.name = format!("{prefix}.{}", field.name);
        }
        fields.push(field);
    }
    let (path, attributes) = (table.path().to_owned(), table.attributes().clone());
    let joined = Joined {
        own: table,
        position,
        pass: pass.clone(),
    };
    Table::new(&path, fields, attributes, joined)
}

impl Source for Joined {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let fields = &fields[..self.own.fields().len()];
        let (own_slots, friend_slots): (Vec<usize>, Vec<usize>) =
            (0..wanted.len()).partition(|&slot| wanted[slot] < fields.len());
        let mut own: Vec<usize> = own_slots.iter().map(|&slot| wanted[slot]).collect();
        let theirs = friend_slots.iter().map(|&slot| wanted[slot] - fields.len());
        let theirs: Vec<usize> = theirs.collect();
        if own.is_empty() {
            // Any column will do to count the rows.
            let readable = fields.iter().position(|field| field.kind.is_ok());
            own.push(readable.ok_or_else(|| self.own.error("has no column that can be read"))?);
        }
        self.own.source.scan(fields, &own, &mut |mut batch| {
            let more = self
                .pass
                .borrow_mut()
                .take(&theirs, batch.len(), self.position)?;
            batch.columns.truncate(own_slots.len());
            for (&slot, column) in friend_slots.iter().zip(more) {
                batch.columns.insert(slot, column);
            }
            batch.faults.retain_mut(|((_, column), _)| {
                own_slots.get(*column).map(|&slot| *column = slot).is_some()
            });
            each(batch)
        })?;
        let mut pass = self.pass.borrow_mut();
        if self.position + 1 == pass.tables {
            pass.check_end()?;
        }
        Ok(())
    }

    fn infer_kinds(
        &self,
        fields: &mut [Field],
        keep: &[usize],
        observer: &dyn Observer,
    ) -> Result<()> {
        let own = &mut fields[..self.own.fields().len()];
        self.own.source.infer_kinds(own, keep, observer)
    }

    fn rows(&self) -> u64 {
        self.own.rows()
    }
}
