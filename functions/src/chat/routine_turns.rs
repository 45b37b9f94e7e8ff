//! Counts each routine's failed turns in a channel. A routine whose turns keep failing would bill for ever, unseen.

use chatticus_protocol::chat::Outcome;
use chatticus_protocol::text::Id;
use serde::{Deserialize, Serialize};

/// A routine has an entry only while it has an open turn, or its last turn has failed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RoutineTurns(Vec<RoutineEntry>);

#[derive(Clone, Serialize, Deserialize)]
struct RoutineEntry {
    routine_id: Id,
    open_turns: Vec<u64>,
    consecutive_failures: u32,
}

impl RoutineTurns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn record_start(&mut self, routine_id: &Id, turn: u64) {
        match self.0.iter_mut().find(|entry| entry.routine_id == *routine_id) {
            Some(entry) => entry.open_turns.push(turn),
            None => self.0.push(RoutineEntry {
                routine_id: routine_id.clone(),
                open_turns: vec![turn],
                consecutive_failures: 0,
            }),
        }
    }

    /// A turn that no routine started changes nothing.
    pub fn record_end(&mut self, turn: u64, outcome: Outcome) {
        for entry in self.0.iter_mut().filter(|entry| entry.open_turns.contains(&turn)) {
            entry.open_turns.retain(|open| *open != turn);
            entry.consecutive_failures = if outcome == Outcome::Failed { entry.consecutive_failures + 1 } else { 0 };
        }
        self.0.retain(|entry| !entry.open_turns.is_empty() || entry.consecutive_failures > 0);
    }

    pub fn count_failures(&self, routine_id: &Id) -> u32 {
        self.0.iter().find(|entry| entry.routine_id == *routine_id).map_or(0, |entry| entry.consecutive_failures)
    }

    pub fn remove_routine(&mut self, routine_id: &Id) {
        self.0.retain(|entry| entry.routine_id != *routine_id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_routine_has_its_own_count_and_other_turns_do_not_touch_it() {
        let (failing, healthy, mut turns) = (Id::from_bytes([1; 10]), Id::from_bytes([2; 10]), RoutineTurns::default());
        for round in 0..3 {
            let [failing_turn, healthy_turn, users_turn] = [1, 2, 3].map(|offset| 3 * round + offset);
            turns.record_start(&failing, failing_turn);
            turns.record_start(&healthy, healthy_turn);
            turns.record_end(failing_turn, Outcome::Failed);
            turns.record_end(healthy_turn, Outcome::Completed);
            turns.record_end(users_turn, Outcome::Failed);
        }
        assert_eq!((turns.count_failures(&failing), turns.count_failures(&healthy)), (3, 0));
        turns.record_start(&failing, 10);
        turns.record_end(10, Outcome::Completed);
        assert!(turns.is_empty());
    }
}
