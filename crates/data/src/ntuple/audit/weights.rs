//! Placeholders among the weights.
//!
//! A large positive weight may be a true one, as from a prescale or from reweighting. So only a round
//! number of nines counts as a placeholder, or a negative weight far beyond all that an sWeight can be.

use crate::checks::{Alarm, Check};

/// An sWeight or a sideband's weight is at most about as large as the positive ones.
const NEGATIVE_EXCESS: f64 = 30.0;
/// A true weight may happen to be 99, among others of that size.
const NINES_EXCESS: f64 = 10.0;

/// 99, 999, 9999 and so on, or the largest number of a type.
fn is_placeholder(size: f64) -> bool {
    size >= 99.0 && (size >= 1e30 || (2..=9).any(|digits| size == 10_f64.powi(digits) - 1.0))
}

#[derive(Default)]
pub(in crate::ntuple) struct WeightRange {
    /// The least and the greatest size of the positive weights and of the negative ones, without placeholders.
    sizes: [Option<(f64, f64)>; 2],
    /// Of each sign: one of them, and their number.
    placeholders: [Option<(f64, u64)>; 2],
}

impl WeightRange {
    pub(in crate::ntuple) fn add(&mut self, weights: &[f64]) {
        for &weight in weights {
            let (sign, size) = (usize::from(weight < 0.0), weight.abs());
            if is_placeholder(size) {
                self.placeholders[sign].get_or_insert((weight, 0)).1 += 1;
            } else if size > 0.0 {
                let (least, greatest) = self.sizes[sign].get_or_insert((size, size));
                (*least, *greatest) = (least.min(size), greatest.max(size));
            }
        }
    }

    pub(in crate::ntuple) fn alarm(&self) -> Option<Alarm> {
        let ([positive, negative], (least, greatest)) = (self.placeholders, self.sizes[0]?);
        let outstanding = positive.filter(|(weight, _)| *weight > NINES_EXCESS * greatest);
        let cause = match (negative.or(outstanding), self.sizes[1]) {
            (Some((weight, count)), _) => format!("{count} events have the placeholder {weight} for their weight"),
            (None, Some((_, size))) if size > NEGATIVE_EXCESS * greatest => format!(
                "the weights reach down to −{size:.6}, but up to only {greatest:.6}, as when a factor is a placeholder"
            ),
            // Weights of ±1 subtract a sideband. If only the positive ones vary, −1 stands for a missing one.
            (None, Some((1.0, 1.0))) if least < greatest => {
                "every negative weight is exactly −1, while the others vary, so that is a placeholder".to_owned()
            }
            _ => return None,
        };
        Some(Check::PlaceholderWeight.alarm(cause))
    }
}
