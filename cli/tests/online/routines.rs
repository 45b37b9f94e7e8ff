//! Routines, under `dev` and in the sandbox.

use reqwest::Method;
use serde_json::{Value, json};

use crate::cloud_turns::deployed_with;
use crate::support::dev::Dev;
use crate::support::eventually;
use crate::support::model::ModelServer;
use crate::support::person::{FIRST, Person};

fn routine(cron: &str) -> Value {
    json!({ "channel_id": FIRST, "bot_id": FIRST, "text": "Good morning", "cron": cron, "time_zone": "Europe/Paris" })
}

/// Waits for the next minute, and for the turn that it brings.
fn await_firing(owner: &Person, next_at: &Value) {
    let wait = next_at.as_i64().unwrap() - jiff::Timestamp::now().as_millisecond();
    std::thread::sleep(std::time::Duration::from_millis(wait.max(0).unsigned_abs()));
    let rows = eventually("the answer", || Some(owner.rows(FIRST)).filter(|rows| rows.len() >= 2));
    assert_eq!(
        json!([rows[0]["author"]["type"], rows[1]["text"]]),
        json!(["routine", "You said: [A routine of the person's, to Chatticus] Good morning"])
    );
}

#[test]
fn under_dev_a_routine_fires_with_nobody_watching_also_after_a_restart() {
    let mut dev = Dev::start("");
    let owner = dev.owner();
    for (wrong, words) in [(routine("every day"), "five fields"), (json!({ "time_zone": "Paris" }), "not a time zone")]
    {
        let mut body = routine("0 7 * * *");
        body.as_object_mut().unwrap().extend(wrong.as_object().unwrap().clone());
        assert!(owner.send(Method::POST, "/routines", body).body.contains(words));
    }
    owner.post("/routines", routine("* * * * *"));
    dev.restart();
    await_firing(&owner, &owner.get("/routines")["items"][0]["next_at"]);
}

#[test]
fn in_the_sandbox_it_fires_once_and_its_schedule_comes_and_goes_with_it() {
    let model = ModelServer::start();
    let (world, owner) = deployed_with(&model.yaml());
    let created = owner.post("/routines", routine("* * * * *"));
    let (path, schedule) = (format!("/routines/{}", created["id"].as_str().unwrap()), world.schedules().remove(0));
    await_firing(&owner, &created["next_at"]);
    owner.call(Method::PUT, &path, routine("0 7 1 1 *"));
    world.deliver(&schedule);
    assert_eq!(owner.rows(FIRST).len(), 2, "a second delivery posts nothing");

    let count = |expected: usize| {
        eventually(&format!("{expected} schedules"), || (world.schedules().len() == expected).then_some(()))
    };
    count(1);
    // 07:00 in Paris, in winter.
    let yearly = world.schedules().remove(0);
    assert!(
        yearly["ScheduleExpression"].as_str().unwrap().ends_with("-01-01T06:00:00)")
            && yearly["ActionAfterCompletion"] == "DELETE",
        "{yearly}"
    );
    std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| world.deliver(&yearly))));
    owner.wait_for_quiet(FIRST);
    assert_eq!(owner.rows(FIRST).len(), 4, "nor do two at once");

    let mut paused = routine("0 7 1 1 *");
    paused["paused"] = json!(true);
    for (body, expected) in [(paused, 0), (routine("0 7 1 1 *"), 1)] {
        owner.call(Method::PUT, &path, body);
        count(expected);
    }
    let steps = [
        ("tenant export home --out home.zip", 1),
        ("tenant suspend home", 0),
        ("tenant resume home", 1),
        ("destroy --yes", 0),
        ("deploy --yes", 1),
        ("tenant remove home --confirm home", 0),
        ("tenant import home.zip", 1),
    ];
    for (command, expected) in steps {
        world.on_test(command).succeeds();
        count(expected);
    }
    world.person("test", "home", "owner@example.com").call(Method::DELETE, &path, Value::Null);
    count(0);
}

#[test]
fn a_routine_whose_turns_keep_failing_is_paused_with_a_notice() {
    let (world, owner) = deployed_with("");
    owner.post("/routines", routine("0 7 1 1 *"));
    for _ in 0..11 {
        let schedules =
            eventually("the routine's schedule alone", || Some(world.schedules()).filter(|it| it.len() == 1));
        world.deliver(&schedules[0]);
        owner.wait_for_quiet(FIRST);
    }
    let rows = owner.rows(FIRST);
    assert_eq!(rows.iter().filter(|row| row["ends"] == "failed").count(), 10);
    assert!(rows.last().unwrap()["text"].as_str().unwrap().contains("was paused, because 10 turns in a row failed"));
    assert_eq!((&owner.get("/routines")["items"][0]["paused"], world.schedules().len()), (&json!(true), 0));
}
