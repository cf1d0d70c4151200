//! Poisson numbers of any mean.

use crate::rng::Stream;
use rand_distr::{Distribution, Poisson};

/// Zero if the mean is not positive.
pub fn poisson(mean: f64, stream: &mut Stream) -> u64 {
    Poisson::new(mean).map_or(0, |law| law.sample(stream) as u64)
}
