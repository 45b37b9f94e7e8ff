//! Turns while everything around them fails.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::chaos::Chaos;
use crate::support::dev::Dev;
use crate::support::model::Answer;
use crate::support::person::{FIRST, Person, Seen};
use crate::support::{RUNTIME, eventually, send};

fn behind(chaos: &Chaos, flags: &str) -> (Dev, Person) {
    let dev = Dev::start(&format!("--worker-url {} {flags}", chaos.url));
    chaos.settings().target = dev.url.clone();
    let owner = Person { address: chaos.url.clone(), ..dev.owner() };
    (dev, owner)
}

/// Until the server has acknowledged it.
fn post_stubbornly(person: &Person, channel: &str, text: &str) -> u64 {
    let post = json!({ "text": text, "addressed_to_bot_id": FIRST, "idempotency_key": text });
    let request = || person.request(Method::POST, &format!("/channels/{channel}/messages")).json(&post).send();
    eventually("an acknowledgement", || {
        RUNTIME.block_on(async { request().await.ok()?.json::<Value>().await.ok()?["seq"].as_u64() })
    })
}

/// At every moment, what is shown as a draft is the start of what one answer said.
fn assert_drafts_are_honest(seen: &Seen, request: &str) {
    let mut draft = String::new();
    for event in &seen.events {
        match event.data["type"].as_str().unwrap() {
            "turn.text" => draft += event.data["text"].as_str().unwrap(),
            "turn.row" | "turn.reset" => draft.clear(),
            _ => {}
        }
        assert!(
            ["Noting", "Answering"].iter().any(|verb| speech(verb, request).starts_with(&draft)),
            "{draft:?} for {request}"
        );
    }
}

fn speech(verb: &str, request: &str) -> String {
    format!("{verb} {request} in one two three four five words")
}

#[test]
fn two_hundred_turns_survive_dead_workers_a_dying_server_and_a_lying_network() {
    const CHANNELS: usize = 8;
    const TURNS: usize = 25;
    let seed = std::env::var("SEED").map_or(6, |seed| seed.parse().unwrap());
    let (chaos, mut random) = (Chaos::start(seed, 1000), StdRng::seed_from_u64(seed));
    // A lease lasts 3 s. Home workers take up to three of the eight channels' jobs, and the function the rest.
    let (mut dev, owner) = behind(&chaos, "--speed 20 --concurrency 30");
    dev.model.set(|asked| {
        let notes = asked.is_turn() && asked.results.is_empty() && asked.request.ends_with(['0', '3', '6']);
        let call = notes.then(|| ("remember".to_owned(), json!({ "fact": asked.request })));
        Answer {
            call,
            gap: Duration::from_millis(40),
            ..Answer::say(speech(if notes { "Noting" } else { "Answering" }, &asked.request))
        }
    });
    let channels = [(); CHANNELS].map(|()| owner.new_id("/channels", json!({})));
    let tokens = [(); 3].map(|()| dev.worker_token());
    let start = |dev: &Dev, number: usize| {
        dev.start_worker(dev.worker().args(["--url", &chaos.url]), &format!("w{number}"), &tokens[number])
    };
    let mut workers = [0, 1, 2].map(|number| start(&dev, number));
    chaos.settings().fault_rate = 0.03;

    let (finished, mut blows) = (AtomicUsize::new(0), [0; 3]);
    let watched: Vec<Vec<(u64, String, Seen)>> = std::thread::scope(|scope| {
        let (owner, finished) = (&owner, &finished);
        let talkers = Vec::from_iter(channels.iter().enumerate().map(|(number, channel)| {
            scope.spawn(move || {
                let mut watched = Vec::new();
                // Five at a time, so that most arrive during a turn.
                for batch in Vec::from_iter(0..TURNS).chunks(5) {
                    let texts = batch.iter().map(|turn| format!("m{number}-{turn}"));
                    let posted = Vec::from_iter(texts.map(|text| (post_stubbornly(owner, channel, &text), text)));
                    watched.extend(posted.into_iter().map(|(turn, text)| (turn, text, owner.watch(channel, turn))));
                }
                finished.fetch_add(1, Ordering::Relaxed);
                watched
            })
        }));
        while !talkers.iter().all(|talker| talker.is_finished()) {
            std::thread::sleep(Duration::from_millis(random.random_range(500..2000)));
            let (victim, blow) = (random.random_range(0..3), blows.iter().sum::<usize>() % 3);
            blows[blow] += 1;
            match blow {
                0 => (workers[victim].signal(Signal::KILL), workers[victim] = start(&dev, victim)).1,
                1 => dev.restart(),
                // It wakes with jobs that have gone to others.
                _ => {
                    workers[victim].signal(Signal::STOP);
                    std::thread::sleep(Duration::from_secs(7));
                    workers[victim].signal(Signal::CONT);
                }
            }
        }
        talkers.into_iter().map(|talker| talker.join().unwrap()).collect()
    });

    chaos.settings().fault_rate = 0.0;
    let mut outcomes = BTreeMap::<String, usize>::new();
    for (channel, watched) in channels.iter().zip(&watched) {
        let rows = owner.rows(channel);
        assert!(rows.iter().zip(1..).all(|(row, seq)| row["seq"] == seq), "there is no gap");
        let posts =
            rows.iter().filter(|row| row["author"]["type"] == "person").map(|row| json!([row["seq"], row["text"]]));
        assert_eq!(Vec::from_iter(posts), Vec::from_iter(watched.iter().map(|(turn, text, _)| json!([turn, text]))));
        for (turn, request, seen) in watched {
            let committed = Vec::from_iter(rows.iter().filter(|row| row["turn"] == *turn));
            assert_eq!(seen.rows(), committed, "a reader that reconnects sees exactly what was committed");
            assert_eq!(committed.iter().position(|row| row["ends"].is_string()), Some(committed.len() - 1));
            assert_drafts_are_honest(seen, request);
            if seen.outcome() == Some("completed") {
                assert_eq!(
                    (seen.ending(), committed.len()),
                    (&*speech("Answering", request), if request.ends_with(['0', '3', '6']) { 4 } else { 1 })
                );
            }
            *outcomes.entry(seen.outcome().unwrap().to_owned()).or_default() += 1;
        }
    }
    let fenced_out: usize =
        ["/lease", "/chunks", "/commit", "/model"].map(|route| chaos.count(route, 401)).iter().sum();
    println!(
        "seed {seed}: {outcomes:?}; workers killed, servers killed and workers frozen: {blows:?}; stale writes refused: {fenced_out}"
    );
    assert!(outcomes["completed"] >= 190 && blows.iter().all(|count| *count > 0) && fenced_out > 0);
}

#[test]
fn ten_turns_at_once_all_finish_where_only_ten_requests_may_run() {
    let chaos = Chaos::start(0, 10);
    let (_dev, owner) = behind(&chaos, "--concurrency 10");
    let channels = [(); 10].map(|()| owner.new_id("/channels", json!({})));
    let script = json!([{ "say": "a b c d e f g h", "gap_ms": 100 }]).to_string();
    let seen = std::thread::scope(|scope| {
        let readers = channels
            .each_ref()
            .map(|channel| scope.spawn(|| owner.watch(channel, post_stubbornly(&owner, channel, &script))));
        readers.map(|reader| reader.join().unwrap())
    });
    assert!(seen.iter().all(|seen| seen.outcome() == Some("completed") && seen.ending() == "a b c d e f g h"));
    assert!(seen.iter().any(|seen| seen.gates().contains(&"capacity")), "those over the cap wait visibly");
}

#[test]
fn a_lost_wake_up_is_sent_again_and_a_turn_that_no_worker_takes_fails_visibly() {
    let chaos = Chaos::start(0, 1000);
    let dev = Dev::start(&format!("--speed 60 --worker-url {}", chaos.url));
    // The function's calls are answered, by something that is not the control plane and refuses for good.
    let refusal = axum::Json(json!({ "code": "unauthorized", "message": "lost" }));
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    chaos.settings().target = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(async {
        axum::serve(listener, axum::Router::new().fallback((axum::http::StatusCode::UNAUTHORIZED, refusal))).await
    });
    let owner = dev.owner();
    let seen = owner.ask("hello");
    assert!(seen.outcome() == Some("failed") && seen.ending().contains("4 workers in a row"), "{}", seen.ending());

    let turn = owner.say_in(FIRST, "again");
    eventually("a fifth wake-up", || (chaos.count("/claim", 401) > 4).then_some(()));
    chaos.settings().target = dev.url.clone();
    assert_eq!(owner.watch(FIRST, turn).ending(), "You said: again");
}

#[test]
fn a_worker_that_renews_but_never_commits_loses_its_job_and_cannot_write_after() {
    // A turn is wedged after 7.5 s at this speed.
    let dev = Dev::with("--speed 120", |_| String::new());
    let (owner, token) = (dev.owner(), dev.worker_token());
    let call =
        |path: &str, bearer: &str, body: Value| send(owner.request(Method::POST, path).bearer_auth(bearer).json(&body));
    let claim = |secret: &str| {
        let beat = json!({ "name": "w", "version": "1", "protocol": 1, "cost_class": "local", "capabilities": ["cpu", "model"], "claim": secret });
        call("/workers/heartbeat", &token, beat).json()["job"].clone()
    };
    claim("none");
    let turn = owner.say_in(FIRST, "hello");
    let job = eventually("the job", || Some(claim("first")).filter(|job| !job.is_null()));
    let [stale, fresh] = ["first", "second"].map(|secret| format!("{}.{secret}", job["job_id"].as_str().unwrap()));
    eventually("the lease to be refused", || (call("/job/lease", &stale, json!({})).status == 401).then_some(()));
    let again = eventually("the job again", || Some(claim("second")).filter(|job| !job.is_null()));

    let commit = |text: &str| json!({ "draft": again["draft"], "entries": [{ "type": "say", "text": text }], "then": { "type": "continue" } });
    assert_eq!(call("/job/commit", &stale, commit("stale")).status, 401);
    assert_eq!(
        call("/job/chunks", &stale, json!({ "draft": again["draft"], "number": 0, "text": "stale" })).status,
        401
    );
    assert_eq!(call("/job/commit", &fresh, commit("once")).json(), call("/job/commit", &fresh, commit("once")).json());
    dev.on_local(&format!("worker revoke {} --tenant home", &token[..20])).succeeds();
    assert_eq!(call("/job/lease", &fresh, json!({})).status, 401, "a revoked worker's jobs go with it");
    assert_eq!(Vec::from_iter(owner.watch(FIRST, turn).rows().iter().map(|row| &row["kind"])), ["message", "notice"]);
}
