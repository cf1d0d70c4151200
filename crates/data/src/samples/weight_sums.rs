//! How evenly the events of a bin share its weight.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WeightSums {
    pub entries: f64,
    pub weights: f64,
    pub squares: f64,
    fourth_powers: f64,
}

impl WeightSums {
    /// Adds `count` events of one weight.
    #[inline]
    pub fn add(&mut self, weight: f64, count: f64) {
        let square = weight * weight;
        self.entries += if weight == 0.0 { 0.0 } else { count };
        self.weights += count * weight;
        self.squares += count * square;
        self.fourth_powers += count * square * square;
    }

    pub fn scaled(self, factor: f64) -> Self {
        let [entries, weights, squares, fourth_powers] =
            [self.entries, self.weights, self.squares, self.fourth_powers].map(|sum| factor * sum);
        Self {
            entries,
            weights,
            squares,
            fourth_powers,
        }
    }

    /// The number of unweighted events that would give the same errors.
    pub fn effective_events(&self) -> f64 {
        self.weights.max(0.0).powi(2) / self.squares
    }

    /// About how many events hold Σw².
    pub fn carriers(&self) -> f64 {
        self.squares.powi(2) / self.fourth_powers
    }

    /// The share, from 0 to 1, of the unweighted events' variance that is added to the weighted one.
    ///
    /// A weighted variance is estimated from the few events that hold Σw², about a mean that they
    /// pull onto themselves. Four of them cannot even span the covariance of four functions.
    pub fn dominance(&self) -> f64 {
        const FUNCTIONS: f64 = 4.0;
        const ENOUGH_CARRIERS: f64 = 100.0;
        let excess = self.carriers().recip() - self.entries.recip() - ENOUGH_CARRIERS.recip();
        (FUNCTIONS * excess).clamp(0.0, 1.0).max(0.0)
    }

    /// What multiplies a function's unweighted mean square, to be added to the variance of its mean.
    pub fn further_variance(&self) -> f64 {
        (self.dominance() * self.squares / self.weights.powi(2)).max(0.0)
    }
}
