//! The distribution of one quantity over toys, in integers, so that the order of toys and of merges
//! changes no bit and memory does not grow with their number.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Buckets are linear below this distance from the origin, and 1/128 of an octave wide above it.
const LINEAR_RANGE: f64 = 1e-4;
const DROPPED_BITS: u32 = 45;
/// Sums are kept in these units.
const UNIT: f64 = 1.0 / (1_u64 << 40) as f64;
/// Larger distances enter the quantiles only. With 10⁹ toys the sums then stay within 128 bits.
const LARGEST_SUMMED: f64 = 1e8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution {
    buckets: BTreeMap<i32, u64>,
    summed: u64,
    sum: i128,
    sum_of_squares: i128,
}

fn bucket_of(value: f64) -> i32 {
    let magnitude = (value.abs().min(1e300) / LINEAR_RANGE + 1.0).to_bits() - 1_f64.to_bits();
    let index = (magnitude >> DROPPED_BITS) as i32;
    if value < 0.0 { -index - 1 } else { index }
}

/// The lower edge of a bucket.
fn edge_of(bucket: i32) -> f64 {
    let magnitude =
        f64::from_bits((u64::from(bucket.unsigned_abs()) << DROPPED_BITS) + 1_f64.to_bits());
    ((magnitude - 1.0) * LINEAR_RANGE).copysign(bucket.into())
}

impl Distribution {
    /// NaN stands for no value, and is left out.
    pub fn add(&mut self, value: f64) {
        if value.is_nan() {
            return;
        }
        *self.buckets.entry(bucket_of(value)).or_default() += 1;
        if value.abs() < LARGEST_SUMMED {
            self.summed += 1;
            self.sum += (value / UNIT).round() as i128;
            self.sum_of_squares += (value * value / UNIT).round() as i128;
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        for (bucket, count) in &other.buckets {
            let own = self.buckets.entry(*bucket).or_default();
            *own = own.saturating_add(*count);
        }
        self.summed = self.summed.saturating_add(other.summed);
        self.sum = self.sum.saturating_add(other.sum);
        self.sum_of_squares = self.sum_of_squares.saturating_add(other.sum_of_squares);
    }

    pub fn count(&self) -> u64 {
        self.buckets.values().sum()
    }

    /// The mean and the standard deviation of the finite values.
    pub fn moments(&self) -> Option<(f64, f64)> {
        let count = self.summed as f64;
        let mean = self.sum as f64 * UNIT / count;
        let variance =
            (self.sum_of_squares as f64 * UNIT - count * mean * mean) / (count - 1.0).max(1.0);
        (self.summed > 0).then(|| (mean, variance.max(0.0).sqrt()))
    }

    /// Within 0.8% of its distance from zero. `None` if it is infinite, or there are no values.
    pub fn quantile(&self, level: f64) -> Option<f64> {
        let mut remaining = level * self.count() as f64;
        for (&bucket, &count) in &self.buckets {
            if remaining <= count as f64 {
                let (low, high) = (edge_of(bucket), edge_of(bucket + 1));
                return Some(low + (high - low) * remaining / count as f64)
                    .filter(|value| value.abs() < 1e299);
            }
            remaining -= count as f64;
        }
        None
    }

    /// The share of all values in each of `bins` equal bins.
    pub fn histogram(&self, low: f64, high: f64, bins: usize) -> Histogram {
        let (mut shares, total) = (vec![0.0; bins], self.count() as f64);
        let position = |bucket: i32| (edge_of(bucket) - low) / (high - low) * bins as f64;
        for (&bucket, &count) in &self.buckets {
            let (from, to) = (position(bucket), position(bucket + 1));
            for (bin, share) in shares
                .iter_mut()
                .enumerate()
                .take(to.ceil() as usize)
                .skip(from as usize)
            {
                let overlap = to.min(bin as f64 + 1.0) - from.max(bin as f64);
                *share += overlap / (to - from) * count as f64 / total;
            }
        }
        Histogram { low, high, shares }
    }
}

impl FromIterator<f64> for Distribution {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut distribution = Self::default();
        values.into_iter().for_each(|value| distribution.add(value));
        distribution
    }
}

/// Equal bins from `low` to `high`. Values outside them count in the total.
#[derive(Clone, Debug, Serialize)]
pub struct Histogram {
    pub low: f64,
    pub high: f64,
    pub shares: Vec<f64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_spread_has_its_known_moments_and_quantiles() {
        let values = (0..40_000).map(|i| (f64::from(i) + 0.5) / 1e4 - 1.0);
        let even: Distribution = values.chain([f64::NAN]).collect();
        let (mean, deviation) = even.moments().unwrap();
        assert!((mean - 1.0).abs() < 1e-9 && (deviation - 4.0 / 12_f64.sqrt()).abs() < 1e-4);
        for level in [0.1, 0.25, 0.5, 0.84] {
            assert!((even.quantile(level).unwrap() - (4.0 * level - 1.0)).abs() < 1e-3);
        }
        let shares = even.histogram(-2.0, 2.0, 4).shares;
        assert!(
            shares
                .iter()
                .zip([0.0, 0.25, 0.25, 0.25])
                .all(|(found, exact)| (found - exact).abs() < 1e-3)
        );
    }

    #[test]
    fn infinite_values_keep_their_rank() {
        let values: Distribution = [1.0, f64::INFINITY, f64::INFINITY].into_iter().collect();
        assert_eq!((values.count(), values.quantile(0.5)), (3, None));
        assert_eq!(values.moments(), Some((1.0, 0.0)));
    }
}
