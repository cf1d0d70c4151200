//! Events that occur twice, in one source or in two.

use crate::checks::{Alarm, Check};
use semilep_core::events::{Event, Events};
use std::collections::HashMap;

/// Half a megabyte.
const MOST_HASHES: usize = 1 << 16;
/// A smaller share of copies changes no error by more than a quarter of a per cent. Values that were
/// rounded to a few digits agree by chance far more rarely.
const HARMFUL_SHARE: f64 = 0.005;
/// Its fraction, in 64 bits.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Mixes a value into a hash, with the finaliser of SplitMix64.
pub(super) fn mixed(hash: u64, value: u64) -> u64 {
    let x = (hash ^ value).wrapping_add(GOLDEN_RATIO);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

fn single(value: f64) -> u64 {
    (value as f32).to_bits().into()
}

/// The same for an event in any format and convention, since it looks at single precision only, and not at χ.
pub(super) fn fingerprint(event: &Event) -> u64 {
    let pair = |a: f64, b: f64| single(a) << 32 | single(b);
    mixed(
        pair(event.q2, event.m_dpi).wrapping_mul(GOLDEN_RATIO),
        pair(event.cos_theta, event.cos_theta_l),
    )
}

/// The hashes of a stream that begin with so many zeros that they fit into bounded memory.
///
/// Whether an item is kept depends on its hash alone, so a copy is kept whenever its original is
/// (Gibbons and Tirthapura, SPAA 2001).
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sketch {
    hashes: Vec<u64>,
    zeros: u32,
}

impl Sketch {
    #[inline]
    pub(super) fn add(&mut self, hash: u64) {
        // To count the zeros is slow on some processors.
        if hash > u64::MAX.unbounded_shr(self.zeros) {
            return;
        }
        self.hashes.push(hash);
        if self.hashes.len() >= MOST_HASHES {
            self.zeros += 1;
            self.hashes
                .retain(|kept| kept.leading_zeros() >= self.zeros);
        }
    }

    /// Sorted and without repeats. The number of those comes second, if they are enough to do harm.
    pub(super) fn finish(mut self) -> (Self, Option<String>) {
        let all = self.hashes.len();
        self.hashes.sort_unstable();
        self.hashes.dedup();
        let repeats = harmful(all - self.hashes.len(), all, self.zeros);
        (self, repeats)
    }

    /// The number of items that two finished sketches share, if they are enough to do harm.
    pub(crate) fn shared_with(&self, other: &Self) -> Option<String> {
        let zeros = self.zeros.max(other.zeros);
        let mut both = [self, other].map(|sketch| {
            &sketch.hashes[..sketch
                .hashes
                .partition_point(|hash| hash.leading_zeros() >= zeros)]
        });
        both.sort_by_key(|hashes| hashes.len());
        let [fewer, more] = both;
        let shared = fewer.iter().filter(|hash| more.binary_search(hash).is_ok());
        harmful(shared.count(), fewer.len(), zeros)
    }
}

/// The number of copies in the whole stream, in words, from those `among` the hashes that were kept.
fn harmful(copies: usize, among: usize, zeros: u32) -> Option<String> {
    let about = if zeros > 0 { "about " } else { "" };
    let in_all = copies as f64 * f64::from(zeros).exp2();
    (copies > 1 && copies as f64 > HARMFUL_SHARE * among as f64).then(|| format!("{about}{in_all}"))
}

/// Follows the events of a source. Whole files are compared exactly, however small a part they are.
#[derive(Default)]
pub(super) struct Copies {
    events: Sketch,
    /// The fingerprint of the current table's first event, and the sum of all, which their order does not change.
    first: Option<u64>,
    sum: u64,
    /// The name of the table with each first fingerprint, and with each sum.
    by_first: HashMap<u64, String>,
    by_sum: HashMap<u64, String>,
    copied_file: Option<String>,
}

impl Copies {
    pub(super) fn add(&mut self, events: &Events) {
        self.first = self.first.or(events.as_slice().first().map(fingerprint));
        let mut sum = self.sum;
        for (event, weight) in events.weighted() {
            let fingerprint = fingerprint(&event);
            sum = sum.wrapping_add(fingerprint);
            // A weight of zero takes an event out as a cut does.
            if weight != 0.0 {
                self.events.add(fingerprint ^ single(event.chi));
            }
        }
        self.sum = sum;
    }

    pub(super) fn end_table(&mut self, name: &str) {
        let Some(first) = self.first.take() else {
            return;
        };
        let same = self
            .by_sum
            .insert(std::mem::take(&mut self.sum), name.to_owned());
        let same_start = self.by_first.insert(first, name.to_owned());
        let found = match (same, same_start) {
            (Some(other), _) => Some(format!("{other} and {name} hold the same events")),
            (_, Some(other)) => Some(format!(
                "{other} and {name} begin with the same event, as a merged file and its first part do"
            )),
            _ => None,
        };
        self.copied_file = self.copied_file.take().or(found);
    }

    pub(super) fn finish(self) -> (Sketch, Option<Alarm>) {
        let (events, repeats) = self.events.finish();
        let of_rows =
            repeats.map(|count| format!("{count} rows have the same five variables as another"));
        (
            events,
            self.copied_file
                .or(of_rows)
                .map(|found| counted_twice(&found)),
        )
    }
}

pub(in crate::ntuple) fn counted_twice(found: &str) -> Alarm {
    Check::DuplicateEvents.alarm(format!(
        "{found}; events that count twice make errors too small"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(items: impl Iterator<Item = u64>) -> (Sketch, Option<String>) {
        let mut sketch = Sketch::default();
        items.for_each(|item| sketch.add(mixed(0, item)));
        assert!(sketch.hashes.len() < MOST_HASHES);
        sketch.finish()
    }

    fn number(words: Option<String>) -> f64 {
        words.unwrap().trim_start_matches("about ").parse().unwrap()
    }

    /// One item in 16 is kept, so 20,000 are counted to 3%.
    #[test]
    fn copies_are_counted_in_streams_beyond_the_memory() {
        let (large, repeats) = of(0..1_000_000);
        assert_eq!(repeats, None);
        assert_eq!(large.shared_with(&of(1_000_000..1_030_000).0), None);
        let shared = large.shared_with(&of(980_000..1_010_000).0);
        assert!((number(shared) - 20_000.0).abs() < 2_000.0);
        let (_, repeats) = of((0..900_000).chain(500_000..520_000));
        assert!((number(repeats) - 20_000.0).abs() < 2_000.0);
    }
}
