//! Poisson and binomial numbers from alias tables, for the many toys of a calibration.
//!
//! A table gives each outcome its probability to within 2⁻³², and a draw takes one random word.

use crate::plan::{AliasTable, alias_pick};
use crate::rng::Stream;
use crate::stats::poisson::poisson;
use crate::stats::splitting::SHARES;
use rand::Rng;
use rand_distr::{Binomial, Distribution};
use std::sync::OnceLock;

/// Larger means and counts are drawn without a table, which would no longer stay in the cache.
const LARGEST: usize = 2048;
/// Outcomes that are less likely than this, beside the likeliest, get no place in a table.
const NEGLIGIBLE: f64 = 1e-9;

struct Table {
    first: u64,
    entries: Vec<u32>,
}

impl Table {
    /// `ratio`(k) is P(k + 1)/P(k).
    fn new(likeliest: u64, ratio: impl Fn(f64) -> f64) -> Self {
        let kept = |weight: &mut f64, factor: f64| {
            *weight *= factor;
            Some(*weight).filter(|weight| *weight > NEGLIGIBLE)
        };
        let below = (0..likeliest).rev().map(|k| ratio(k as f64).recip());
        let mut weights: Vec<f64> = below.scan(1.0, kept).collect();
        let first = likeliest - weights.len() as u64;
        weights.reverse();
        weights.push(1.0);
        weights.extend((likeliest..).map(|k| ratio(k as f64)).scan(1.0, kept));
        Self {
            first,
            entries: AliasTable::new(&weights).entries,
        }
    }

    fn poisson(mean: f64) -> Option<Self> {
        (0.0..LARGEST as f64)
            .contains(&mean)
            .then(|| Self::new(mean as u64, |k| mean / (k + 1.0)))
    }

    /// For a `share` below one.
    fn binomial(count: u64, share: f64) -> Self {
        let (all, odds) = (count as f64, share / (1.0 - share));
        Self::new(((all + 1.0) * share) as u64, |k| {
            odds * (all - k) / (k + 1.0)
        })
    }

    #[inline]
    fn draw(&self, stream: &mut Stream) -> u64 {
        let (word, mask) = (stream.next_u32(), self.entries.len() as u32 - 1);
        self.first + u64::from(alias_pick(self.entries[(word & mask) as usize], word, mask))
    }
}

/// The tables for one share of a toy.
struct OfShare {
    fresh: Vec<Option<Table>>,
    /// By the count from which events are removed.
    removed: Vec<OnceLock<Table>>,
}

/// Those of a whole toy, and of each share that the splitting replaces. Each is made when first needed.
#[derive(Default)]
pub(crate) struct CountTables {
    whole: OnceLock<OfShare>,
    parts: [OnceLock<OfShare>; SHARES.len()],
}

/// Draws a share of a toy's counts, from tables where there are any.
pub(super) struct CountLaws<'a> {
    means: &'a [f64],
    share: f64,
    tables: Option<&'a OfShare>,
}

impl<'a> CountLaws<'a> {
    /// The `tables` always serve the same `means`.
    pub(super) fn new(means: &'a [f64], share: f64, tables: Option<&'a CountTables>) -> Self {
        let made = |counts: usize| OfShare {
            fresh: means
                .iter()
                .map(|mean| Table::poisson(share * mean))
                .collect(),
            removed: (0..counts).map(|_| OnceLock::new()).collect(),
        };
        let of_share = |all: &'a CountTables| match SHARES.iter().position(|own| *own == share) {
            Some(index) => Some(all.parts[index].get_or_init(|| made(LARGEST))),
            None => (share == 1.0).then(|| all.whole.get_or_init(|| made(0))),
        };
        Self {
            means,
            share,
            tables: tables.and_then(of_share),
        }
    }

    /// A Poisson number for the share of each mean.
    pub(super) fn fresh(&self, stream: &mut Stream) -> Vec<u64> {
        let of_cell = |(cell, mean): (usize, &f64)| match self
            .tables
            .and_then(|all| all.fresh[cell].as_ref())
        {
            Some(table) => table.draw(stream),
            None => poisson(self.share * mean, stream),
        };
        self.means.iter().enumerate().map(of_cell).collect()
    }

    /// How many of `count` events go, if each does with the probability of the share.
    #[inline]
    pub(super) fn removed(&self, count: u64, stream: &mut Stream) -> u64 {
        match self
            .tables
            .and_then(|all| all.removed.get(usize::try_from(count).ok()?))
        {
            Some(table) => table
                .get_or_init(|| Table::binomial(count, self.share))
                .draw(stream),
            None => Binomial::new(count, self.share).map_or(0, |law| law.sample(stream)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use statrs::distribution::{self, Discrete};

    /// Each outcome's share of all 2³² words, read from the entries.
    fn realised(table: &Table) -> Vec<f64> {
        let size = table.entries.len();
        let mut shares = vec![0.0; table.first as usize + size + 10];
        for (index, entry) in table.entries.iter().enumerate() {
            let other = *entry as usize % size;
            let stays = f64::from(entry - other as u32) / 2_f64.powi(32);
            shares[table.first as usize + index] += stays / size as f64;
            shares[table.first as usize + other] += (1.0 - stays) / size as f64;
        }
        shares
    }

    /// The expected values are those of statrs. The likeliest outcome takes the words that rounding leaves.
    #[test]
    fn the_tables_have_the_probabilities_of_their_laws() {
        let check = |table: Table, law: &dyn Fn(u64) -> f64| {
            for (k, share) in (0..).zip(realised(&table)) {
                assert!(
                    (share - law(k)).abs() < 1e-9 + 5e-5 * law(k),
                    "{k}: {share} for {}",
                    law(k)
                );
            }
        };
        for mean in [1e-12, 0.003, 1.0, 12.5, 2047.9] {
            let law = distribution::Poisson::new(mean).unwrap();
            check(Table::poisson(mean).unwrap(), &|k| law.pmf(k));
        }
        for (count, share) in [(0, 0.5), (1, 0.5), (1, 0.03), (17, 0.35), (2047, 0.1)] {
            let law = distribution::Binomial::new(share, count).unwrap();
            check(Table::binomial(count, share), &|k| law.pmf(k));
        }
    }
}
