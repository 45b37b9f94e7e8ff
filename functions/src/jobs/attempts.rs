//! A job's failed model calls. They are stored with the job, so that their limits survive a requeue.

use chatticus_protocol::admin::ModelFailure;
use chatticus_protocol::model::{DEFAULT_TIMEOUT_SECONDS, MAX_ATTEMPTS};
use serde::{Deserialize, Serialize};

/// With less than this fraction of the timeout left, another attempt is not worth its cost.
const MIN_TIME_LEFT_DIVISOR: i64 = 20;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelAttempts {
    /// The longest timeout among the models that the job's worker uses. It is set at each claim.
    pub timeout_ms: i64,
    /// The time of all failed attempts. A later answer does not reset it, so a model that keeps stalling is bounded.
    lost_ms: i64,
    consecutive_failures: u32,
    /// Models that are tried last for the rest of the job.
    pub demoted: Vec<ModelFailure>,
    /// Recorded only for a probe.
    pub answered_by: Option<String>,
}

impl Default for ModelAttempts {
    fn default() -> Self {
        let timeout_ms = i64::from(DEFAULT_TIMEOUT_SECONDS) * 1000;
        Self { timeout_ms, lost_ms: 0, consecutive_failures: 0, demoted: Vec::new(), answered_by: None }
    }
}

impl ModelAttempts {
    pub fn record_failure(&mut self, duration_ms: i64) {
        self.lost_ms += duration_ms.max(0);
        self.consecutive_failures += 1;
    }

    pub fn record_success(&mut self) {
        self.consecutive_failures = 0;
    }

    /// It is 0 when no further attempt is allowed.
    pub fn time_left_ms(&self) -> u64 {
        let time_left_ms = self.timeout_ms - self.lost_ms;
        if self.consecutive_failures >= MAX_ATTEMPTS || time_left_ms < self.timeout_ms / MIN_TIME_LEFT_DIVISOR {
            return 0;
        }
        time_left_ms.unsigned_abs()
    }

    pub fn is_demoted(&self, model: &str) -> bool {
        self.demoted.iter().any(|failure| failure.model == model)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn four_failures_in_a_row_end_the_job_and_an_answer_resets_the_count() {
        let mut attempts = ModelAttempts::default();
        (0..3).for_each(|_| attempts.record_failure(10));
        attempts.record_success();
        (0..3).for_each(|_| attempts.record_failure(10));
        assert_eq!(attempts.time_left_ms(), 279_940);
        attempts.record_failure(10);
        assert_eq!(attempts.time_left_ms(), 0);
    }

    #[test]
    fn failed_attempts_never_take_five_minutes_in_all_whatever_answers_come_between_them() {
        for seed in 0..200 {
            let (mut random, mut attempts, mut total_ms) = (StdRng::seed_from_u64(seed), ModelAttempts::default(), 0);
            while let time_left_ms @ 1.. = attempts.time_left_ms() {
                let duration_ms = random.random_range(1..=time_left_ms);
                attempts.record_failure(duration_ms as i64);
                total_ms += duration_ms;
                if random.random_bool(0.7) && attempts.time_left_ms() > 0 {
                    attempts.record_success();
                }
            }
            assert!(total_ms <= 280_000, "seed {seed}: {total_ms} ms");
        }
    }
}
