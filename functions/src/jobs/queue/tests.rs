use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn make_job(tenant: &str, user: &str, number: i64) -> JobRef {
    JobRef { tenant: tenant.parse().unwrap(), user_key: user.to_owned(), job_id: "job".to_owned(), created_at: number }
}

fn enqueue(queue: &mut JobQueue, waiting: impl IntoIterator<Item = JobRef>) {
    queue.apply(&QueueChange { waiting: waiting.into_iter().collect(), ..QueueChange::default() });
}

fn finish_job(queue: &mut JobQueue, job: &JobRef) {
    queue.apply(&QueueChange { removed: vec![job.clone()], ..QueueChange::default() });
}

#[test]
fn another_tenant_or_user_is_next_whichever_running_job_ends() {
    for newcomer in [make_job("other", "ann", 0), make_job("busy", "bob", 0)] {
        for (concurrency, running_count) in [(6, 1), (10, 2), (50, 12)] {
            for ending_index in 0..running_count {
                let mut queue = JobQueue::default();
                enqueue(&mut queue, (0..40).map(|number| make_job("busy", "ann", number)));
                let running = queue.admit_jobs(concurrency);
                assert_eq!(running.len(), running_count);
                enqueue(&mut queue, [newcomer.clone()]);
                assert_eq!(queue.admit_jobs(concurrency), []);
                finish_job(&mut queue, &running[ending_index]);
                assert_eq!(queue.admit_jobs(concurrency), std::slice::from_ref(&newcomer));
            }
        }
    }
}

#[test]
fn a_tenant_gets_no_larger_share_for_having_more_users() {
    let mut queue = JobQueue::default();
    enqueue(&mut queue, (0..20).map(|number| make_job("large", &format!("user-{number}"), number)));
    enqueue(&mut queue, (0..20).map(|number| make_job("small", "ann", number)));
    let admitted = queue.admit_jobs(42);
    assert_eq!((admitted.len(), admitted.iter().filter(|job| job.tenant.as_str() == "small").count()), (10, 5));
}

#[test]
fn remote_jobs_use_executions_but_never_block_the_only_function_job() {
    for (remote_count, expected_count) in [(0, 2), (1, 1), (6, 1)] {
        let mut queue = JobQueue::default();
        let remote = (0..remote_count).map(|number| make_job("home", "ann", number)).collect();
        let waiting = (0..5).map(|number| make_job("home", "bob", number)).collect();
        queue.apply(&QueueChange { remote, waiting, removed: Vec::new() });
        assert_eq!(queue.admit_jobs(10).len(), expected_count);
    }
}

#[test]
fn a_full_queue_drops_a_job_of_the_tenant_that_filled_it() {
    let mut queue = JobQueue::default();
    enqueue(&mut queue, (0..MAX_ENTRIES as i64).map(|number| make_job("busy", "ann", number)));
    enqueue(&mut queue, [make_job("other", "ann", 0)]);
    assert_eq!(queue.entries.len(), MAX_ENTRIES);
    assert_eq!(queue.get_state(&make_job("other", "ann", 0)), Some(EntryState::Waiting));
    assert_eq!(queue.get_state(&make_job("busy", "ann", MAX_ENTRIES as i64 - 1)), None);
}

#[test]
fn under_random_load_the_limit_holds_each_user_is_served_in_order_and_no_waiting_tenant_starves() {
    const TENANTS: [&str; 4] = ["a", "b", "c", "d"];
    for seed in 0..100 {
        let (mut random, mut queue) = (StdRng::seed_from_u64(seed), JobQueue::default());
        let (concurrency, job_limit) = [(6, 1), (10, 2), (22, 5)][seed as usize % 3];
        let (mut running, mut last_served, mut times_passed_over) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for number in 0..300 {
            if running.is_empty() || random.random_bool(0.55) {
                let tenant = TENANTS[random.random_range(0..7_usize).saturating_sub(3)];
                enqueue(&mut queue, [make_job(tenant, ["ann", "bob"][random.random_range(0..2)], number)]);
            } else {
                finish_job(&mut queue, &running.swap_remove(random.random_range(0..running.len())));
            }
            for job in queue.admit_jobs(concurrency) {
                let previous = last_served.insert((job.tenant.clone(), job.user_key.clone()), job.created_at);
                assert!(previous < Some(job.created_at), "seed {seed}");
                running.push(job);
                for tenant in TENANTS {
                    let has_entry =
                        |state| queue.entries.iter().any(|it| it.job.tenant.as_str() == tenant && it.state == state);
                    let is_passed_over = has_entry(EntryState::Waiting) && !has_entry(EntryState::OnFunction);
                    let count = times_passed_over.entry(tenant).or_insert(0);
                    *count = if is_passed_over { *count + 1 } else { 0 };
                    assert!(*count < TENANTS.len(), "seed {seed}: {tenant} was passed over {count} times");
                }
            }
            let is_full = running.len() == job_limit;
            assert!(running.len() <= job_limit && (is_full || queue.count_entries(EntryState::Waiting) == 0));
        }
    }
}
