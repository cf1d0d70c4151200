//! Smooths a coefficient along the slices of the mass, as far as its noise demands.
//!
//! The true values are taken to make a random walk, whose start and step have the sizes that make the
//! measured values likeliest. Its mean is then that of Rauch, Tung and Striebel (AIAA J. 3, 1445).

/// A coefficient is kept if the best walk lowers −2 ln L by this much, which takes about 3σ.
const LEAST_GAIN: f64 = 6.0;
const START_VARIANCES: [f64; 4] = [1e-6, 1e-4, 1e-2, 1.0];
const STEP_VARIANCES: [f64; 12] = [
    0.0, 1e-8, 1e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 1e-2, 1e-1,
];

/// A value and its variance.
pub(super) type Measured = (f64, f64);

/// Kalman's filter: −2 ln L, and each value as those up to it give it.
fn filtered(measured: &[Measured], start: f64, step: f64) -> (f64, Vec<Measured>) {
    let (mut cost, mut value, mut variance) = (0.0, 0.0, start);
    let update = |&(found, noise): &Measured| {
        variance += step;
        let (residual, spread) = (found - value, variance + noise);
        cost += residual * residual / spread + spread.ln();
        value += variance / spread * residual;
        variance *= noise / spread;
        (value, variance)
    };
    let states = measured.iter().map(update).collect();
    (cost, states)
}

/// `None` if the values are compatible with zero.
pub(super) fn smoothed(measured: &[Measured]) -> Option<Vec<f64>> {
    let walks = START_VARIANCES
        .into_iter()
        .flat_map(|start| STEP_VARIANCES.map(|step| (step, filtered(measured, start, step))));
    let (step, (cost, states)) = walks.min_by(|(_, a), (_, b)| a.0.total_cmp(&b.0))?;
    let mut values = Vec::from_iter(states.iter().map(|state| state.0));
    for later in (1..values.len()).rev() {
        let (value, variance) = states[later - 1];
        values[later - 1] = value + variance / (variance + step) * (values[later] - value);
    }
    (filtered(measured, 0.0, 0.0).0 - cost > LEAST_GAIN).then_some(values)
}
