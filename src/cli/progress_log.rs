//! Progress as plain lines, for a batch job's log.

use indicatif::{HumanCount, HumanDuration};
use std::collections::HashMap;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(30);

pub struct ProgressLog {
    last_line: Instant,
    interval: Duration,
    /// When each unfinished task first reported, and how far it was then. A resumed run starts above zero.
    starts: HashMap<String, (Instant, u64)>,
}

impl ProgressLog {
    pub fn new(now: Instant) -> Self {
        Self {
            last_line: now,
            interval: INTERVAL,
            starts: HashMap::new(),
        }
    }

    /// For a line that is rewritten in place, which can change more often.
    pub fn every(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// The line to print, if one is due.
    pub fn line(&mut self, now: Instant, task: &str, done: u64, total: u64) -> Option<String> {
        if done >= total {
            self.starts.remove(task);
            return None;
        }
        let start = self.starts.entry(task.to_owned()).or_insert((now, done));
        if done < start.1 {
            *start = (now, done);
        }
        if now - self.last_line < self.interval || done == start.1 {
            return None;
        }
        self.last_line = now;
        let seconds =
            (now - start.0).as_secs_f64() * (total - done) as f64 / (done - start.1) as f64;
        Some(format!(
            "{task}: {} of {} ({:.0}%), about {} left",
            HumanCount(done),
            HumanCount(total),
            (100.0 * done as f64 / total as f64).floor(),
            HumanDuration(Duration::from_secs(seconds.min(u32::MAX.into()) as u64))
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_run_logs_every_half_minute_at_its_own_speed() {
        let start = Instant::now();
        let mut log = ProgressLog::new(start);
        // Ten toys a second, from toy 4,000 on; an inner task starts and ends in between.
        let line = |second: u64| {
            let now = start + Duration::from_secs(second);
            assert_eq!(
                log.line(now, "events", 0, 5)
                    .or(log.line(now, "events", 5, 5)),
                None
            );
            log.line(now, "toys", 4000 + 10 * second, 10_300)
        };
        let lines: Vec<_> = (0..100).filter_map(line).collect();
        assert_eq!(lines.len(), 3);
        assert_eq!(
            lines[0],
            "toys: 4,300 of 10,300 (41%), about 10 minutes left"
        );
    }
}
