//! The tables that hold a sample, one after another, each joined with its friends.

use super::audit::event_numbers::EventNumbers;
use super::convert::Ntuple;
use super::options::InputOptions;
use semilep_core::error::{Error, Result};
use semilep_core::input::memory::SharedColumns;
use semilep_core::input::table::Table;
use semilep_core::spelling::sample_setting;
use semilep_io::friends::{Friend, FriendPass};
use semilep_io::hepmc;
use semilep_io::location::Location;
use semilep_io::provenance::{Content, Provenance};
use std::sync::{Arc, OnceLock};

const IN_MEMORY: &str = "the given events";
const NAMED_IN_WARNING: usize = 5;

#[derive(Clone)]
pub(super) enum Origin {
    Files(Vec<Location>),
    Memory(SharedColumns),
}

#[derive(Clone)]
pub(super) struct Chain {
    origin: Origin,
    friends: Vec<Arc<Friend>>,
    without_tree: Vec<Location>,
    /// The name and the hash of each file or column. Hundreds of variations of the weight can ask for them.
    pub(super) hashes: OnceLock<Vec<(Option<String>, u128)>>,
}

impl Chain {
    pub(super) fn in_memory(columns: SharedColumns) -> Self {
        Self {
            origin: Origin::Memory(columns),
            friends: Vec::new(),
            without_tree: Vec::new(),
            hashes: OnceLock::new(),
        }
    }

    pub(super) fn open(origin: &Origin, options: &InputOptions) -> Result<Self> {
        let expected = options.expected();
        let mut without_tree = Vec::new();
        let mut with_tables = |files: &[Location]| {
            let [with, without] = Location::with_tables(files, &expected)?;
            without_tree.extend(without);
            Result::Ok(with)
        };
        let origin = match origin {
            Origin::Files(files) => Origin::Files(with_tables(files)?),
            memory => memory.clone(),
        };
        let mut friends = Vec::new();
        for given in &options.friends {
            let files = with_tables(&Location::all(given, None)?)?;
            friends.push(Arc::new(Friend::open(files, &expected)?));
        }
        Ok(Self {
            origin,
            friends,
            without_tree,
            hashes: OnceLock::new(),
        })
    }

    /// None for events in memory.
    pub(super) fn files(&self) -> &[Location] {
        match &self.origin {
            Origin::Files(files) => files,
            Origin::Memory(_) => &[],
        }
    }

    pub(super) fn friends_files(&self) -> impl Iterator<Item = &Location> {
        self.friends.iter().flat_map(|friend| friend.files())
    }

    /// What messages call the table at `position`.
    pub(super) fn name(&self, position: usize) -> String {
        let file = self.files().get(position);
        file.map_or_else(|| IN_MEMORY.to_owned(), Location::to_string)
    }

    /// About the files that were left out.
    pub(super) fn warning(&self) -> Option<String> {
        let names = self.without_tree.iter().map(Location::to_string);
        let names = names.take(NAMED_IN_WARNING).collect::<Vec<_>>().join(", ");
        match self.without_tree.len() {
            0 => None,
            1 => Some(format!("skipped {names}, which has no tree of events")),
            count @ ..=NAMED_IN_WARNING => Some(format!(
                "skipped {count} files that have no tree of events: {names}"
            )),
            count => Some(format!(
                "skipped {count} files that have no tree of events: {names} and more"
            )),
        }
    }

    /// Opens the tables one by one, since there may be more than a process can hold open.
    pub(super) fn ntuples<'a>(
        &'a self,
        options: &'a InputOptions,
    ) -> impl Iterator<Item = Result<Ntuple<'a>>> {
        let (tables, expected) = (self.files().len().max(1), options.expected());
        let start = |friend| FriendPass::new(friend, tables);
        let passes: Vec<_> = self.friends.iter().map(start).collect();
        (0..tables).map(move |position| {
            let mut table = match &self.origin {
                Origin::Files(files) => files[position].open(&expected)?,
                Origin::Memory(columns) => Table::in_memory(IN_MEMORY, columns.clone()),
            };
            check_content(&table, options)?;
            for (number, (pass, friend)) in (1..).zip(passes.iter().zip(&self.friends)) {
                let prefix = friend_prefix(number);
                table = semilep_io::friends::with_friend(table, pass, position, &prefix);
                check_order(&table, friend, &prefix)?;
            }
            Ntuple::new(table, options)
        })
    }
}

/// `number` counts from one.
fn friend_prefix(number: usize) -> String {
    match number {
        1 => "friend".to_owned(),
        number => format!("friend{number}"),
    }
}

/// Whether ROOT has reordered the table's rows, and nothing shows that its friends were made after that.
pub(super) fn may_be_out_of_order(table: &Table, options: &InputOptions) -> bool {
    let is_matched = |number| is_matched_by_number(table, &friend_prefix(number));
    table.is_reshuffled() && !(1..=options.friends.len()).all(is_matched)
}

/// Whether the friend with this `prefix` has the table's event number, which is then compared in every row.
fn is_matched_by_number(table: &Table, prefix: &str) -> bool {
    let columns = EventNumbers::of(table).columns;
    let mut names = columns.iter().map(|&at| &table.fields()[at].name);
    names.any(|name| name.split_once('.').is_some_and(|(of, _)| of == prefix))
}

fn check_order(table: &Table, friend: &Friend, prefix: &str) -> Result<()> {
    match friend.reshuffled() {
        Some(file) if !is_matched_by_number(table, prefix) => Err(Error::input(format!(
            "{file}: ROOT marks this friend as `kEntriesReshuffled`, so its rows are not in the order of the events'. \
             Write it again without `EnableImplicitMT`, or keep the event number in both, which is then compared"
        ))),
        _ => Ok(()),
    }
}

fn check_content(table: &Table, options: &InputOptions) -> Result<()> {
    let converts_chi = options.converts_chi() && options.columns.get("chi").is_none();
    if converts_chi && table.attributes().contains_key(hepmc::CHANNEL) {
        return Err(table.error(format!(
            "χ is computed from its four-vectors, so {chi_convention} does not apply",
            chi_convention = sample_setting("chi_convention")
        )));
    }
    match Provenance::of(table).ok().flatten().map(|found| found.content) {
        Some(Content::Toys) => Err(table.error("holds the results of toys, not events")),
        Some(Content::Events) if converts_chi => Err(table.error(
            format!("comes from `generate`, so its chi is in our convention and {chi_convention} would spoil it", chi_convention = sample_setting("chi_convention")),
        )),
        _ => Ok(()),
    }
}
