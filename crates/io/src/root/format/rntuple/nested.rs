//! Reads one value for each row out of optional fields, collections and arrays.

use super::super::dataset::{Values, with_gaps};
use super::super::fault::{Parsed, damaged, require};
use super::pages::{Elements, Representation};
use semilep_core::input::column::{Column, Kind};

/// The values that are passed over are read so many at a time.
const VALUES_AT_ONCE: usize = 1 << 13;

/// A field that holds any number of the next one.
#[derive(Clone)]
pub(super) enum Container {
    /// None or one. The columns are those of its index.
    Optional(Vec<Representation>),
    Collection(Vec<Representation>),
    Array(usize),
}

/// A cursor on the number of items in each instance of a [`Container`].
pub(super) enum Sizes<'a> {
    Stored(Elements<'a>),
    Fixed(usize),
}

/// A stretch of a field's items, and for each row the one that it takes. These rise with the row.
struct Picks {
    items: usize,
    of_rows: Vec<Option<usize>>,
}

impl Sizes<'_> {
    /// The items at `index` within the instances that are picked.
    fn descend(&mut self, mut picks: Picks, index: usize) -> Parsed<Picks> {
        let too_long = || damaged("a collection is too long");
        let elements = match self {
            Self::Stored(elements) => elements,
            Self::Fixed(size) => {
                picks.items = picks.items.checked_mul(*size).ok_or_else(too_long)?;
                let rows = picks.of_rows.iter_mut().flatten();
                rows.for_each(|item| *item = *item * *size + index);
                return Ok(picks);
            }
        };
        let mut rows = picks
            .of_rows
            .iter_mut()
            .filter(|pick| pick.is_some())
            .peekable();
        let (mut instance, mut items) = (0, 0usize);
        while instance < picks.items {
            let sizes = elements.some((picks.items - instance).min(VALUES_AT_ONCE))?;
            for size in sizes.words {
                let size = usize::try_from(size).map_err(|_| too_long())?;
                let end = items.checked_add(size).ok_or_else(too_long)?;
                if let Some(pick) = rows.next_if(|pick| **pick == Some(instance)) {
                    *pick = (index < size).then(|| items + index);
                }
                (instance, items) = (instance + 1, end);
            }
        }
        Ok(Picks { items, ..picks })
    }
}

pub(super) struct NestedValues<'a> {
    /// From the outermost container inwards, with the position that is taken in each.
    pub(super) levels: Vec<(Sizes<'a>, usize)>,
    pub(super) innermost: Box<dyn Values + 'a>,
    pub(super) stored_kind: Kind,
    pub(super) may_be_missing: bool,
}

impl Values for NestedValues<'_> {
    fn some(&mut self, most: usize) -> Parsed<Column<'static>> {
        let mut picks = Picks {
            items: most,
            of_rows: (0..most).map(Some).collect(),
        };
        for (sizes, index) in &mut self.levels {
            picks = sizes.descend(picks, *index)?;
        }
        let mut wanted = picks.of_rows.iter().flatten().peekable();
        let (mut found, mut first) = (Column::empty(self.stored_kind), 0);
        while first < picks.items {
            let values = self
                .innermost
                .some((picks.items - first).min(VALUES_AT_ONCE))?;
            let end = first + values.len();
            let here = std::iter::from_fn(|| wanted.next_if(|&&item| item < end));
            let here: Vec<usize> = here.map(|item| item - first).collect();
            require(
                found.extend(&values.select(&here)),
                "a column changes its type",
            )?;
            first = end;
        }
        if self.may_be_missing {
            return Ok(with_gaps(&found, picks.of_rows.iter().map(Option::is_some)));
        }
        require(found.len() == most, "an index does not match its values")?;
        Ok(found)
    }
}
