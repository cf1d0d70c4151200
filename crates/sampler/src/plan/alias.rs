//! Walker's alias method in integers, so that every probability is known exactly.

/// Picks one of a power of two of entries from one random word.
pub(super) struct AliasTable {
    /// The low bits hold the alternative; the high bits the threshold below which the entry stays.
    pub(super) entries: Vec<u32>,
    /// How many of the 2³² words pick each outcome.
    counts: Vec<u64>,
    weight_per_word: f64,
}

const WORDS: u64 = 1 << 32;

impl AliasTable {
    /// Every outcome gets at least its share of `weights`, and at least one word.
    pub(super) fn new(weights: &[f64]) -> Self {
        let size = weights.len().next_power_of_two().max(2);
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE.sqrt());
        // Rounding up costs at most one word for each outcome.
        let weight_per_word = total / (WORDS - 2 * size as u64) as f64;
        let mut counts: Vec<u64> = weights
            .iter()
            .map(|weight| ((weight / weight_per_word) as u64).min(WORDS) + 1)
            .collect();
        let spare = WORDS.saturating_sub(counts.iter().sum());
        counts
            .iter_mut()
            .max()
            .into_iter()
            .for_each(|largest| *largest += spare);

        let capacity = WORDS / size as u64;
        let mut left = counts.clone();
        left.resize(size, 0);
        let mut entries: Vec<u32> = (0..size as u32).collect();
        let (mut short, mut full): (Vec<_>, Vec<_>) = (0..size).partition(|&i| left[i] < capacity);
        while let (Some(taker), Some(&giver)) = (short.pop(), full.last()) {
            entries[taker] = (left[taker] * size as u64) as u32 | giver as u32;
            left[giver] -= capacity - left[taker];
            if left[giver] < capacity {
                short.extend(full.pop());
            }
        }
        Self {
            entries,
            counts,
            weight_per_word,
        }
    }

    /// The weights that the table realises. None is below the one that was asked for.
    pub(super) fn weights(&self) -> impl Iterator<Item = f64> + '_ {
        self.counts
            .iter()
            .map(|count| *count as f64 * self.weight_per_word)
    }

    pub(super) fn total(&self) -> f64 {
        WORDS as f64 * self.weight_per_word
    }
}

/// The outcome for `word`, given the `entry` at index `word & mask`.
#[inline(always)]
pub(crate) fn alias_pick(entry: u32, word: u32, mask: u32) -> u32 {
    (if word < entry & !mask { word } else { entry }) & mask
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_realises_the_weights_that_it_reports() {
        let weights = [3.0, 0.0, 1e-12, 0.5, 7.25];
        let table = AliasTable::new(&weights);
        let mut words = [0_u64; 8];
        for (index, &entry) in (0..).zip(&table.entries) {
            // Bisect for the first word of this entry that picks the alternative.
            let (mut low, mut high) = (0_u32, 1 << 29);
            while low < high {
                let middle = low.midpoint(high);
                if alias_pick(entry, middle << 3 | index, 7) == index {
                    low = middle + 1
                } else {
                    high = middle
                }
            }
            words[index as usize] += u64::from(low);
            words[entry as usize & 7] += (1 << 29) - u64::from(low);
        }
        assert_eq!((&words[..5], &words[5..]), (&table.counts[..], &[0; 3][..]));
        for (realised, wanted) in table.weights().zip(weights) {
            assert!(
                realised >= wanted && realised < wanted + 1e-7,
                "{realised} for {wanted}"
            );
        }
    }
}
