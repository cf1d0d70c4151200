//! Sizes a kernel's dispatches by the time that the last ones took.
//!
//! A desktop's driver resets a card whose dispatch takes about two seconds, and cards differ in speed
//! a hundredfold. Work is counted in the core seconds of `plan::cost`.

const TARGET_SECONDS: f64 = 0.1;
/// The first and smallest dispatch: 10⁵ events.
const LEAST_WORK: f64 = 1e-3;
const MOST_GROWTH: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Pace {
    budget: f64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { budget: LEAST_WORK }
    }
}

impl Pace {
    /// The work for the next dispatch.
    pub(super) fn budget(&self) -> f64 {
        self.budget
    }

    /// A dispatch took at least the time that the host `waited` for it, and at most the time
    /// `since_submission`. Only the first can show that it was too long, and only the second that it was short.
    pub(super) fn record(&mut self, work: f64, waited: f64, since_submission: f64) {
        self.budget = if waited > TARGET_SECONDS {
            self.budget
                .min(work * TARGET_SECONDS / waited)
                .max(LEAST_WORK)
        } else {
            self.budget
                .max(work * MOST_GROWTH.min(TARGET_SECONDS / since_submission))
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of each dispatch on a simulated card that has two in its queue. `speed` gives its
    /// speed in cores for each dispatch, and the host spends `host` seconds on each result.
    fn durations(speed: impl Fn(usize) -> f64, host: f64) -> Vec<f64> {
        let (mut pace, mut queue) = (Pace::default(), std::collections::VecDeque::new());
        let (mut now, mut free_at, mut durations) = (0.0_f64, 0.0_f64, Vec::new());
        for index in 0..60 {
            durations.push(1e-4 + pace.budget() / speed(index));
            free_at = free_at.max(now) + durations[index];
            queue.push_back((pace.budget(), now, free_at));
            if queue.len() == 2 {
                let (work, submitted, done) = queue.pop_front().unwrap();
                let waited = (done - now).max(0.0);
                pace.record(work, waited, now + waited - submitted);
                now += waited + host;
            }
        }
        durations
    }

    #[test]
    fn dispatches_stay_short_on_any_card_and_grow_on_a_fast_one() {
        for speed in [0.02, 1.0, 100.0] {
            for host in [0.0, 0.03, 5.0] {
                let durations = durations(|_| speed, host);
                assert!(durations.iter().all(|time| *time < 0.11), "{speed} {host}");
                assert!(host > 1.0 || durations[20] > 0.03, "{speed} {host}");
            }
        }
    }

    #[test]
    fn dispatches_shrink_when_the_card_slows_down() {
        let durations = durations(|index| if index < 30 { 100.0 } else { 10.0 }, 0.0);
        assert!(durations[30] > 0.3 && durations[32..].iter().all(|time| *time < 0.11));
    }
}
