//! Cloud computers. The emulator only records a RunTask, so the tests start the real image from that record.

use serde_json::{Value, json};

use crate::computer::{allow_shell, await_power, read, saved, shell, write};
use crate::support::containers::Registry;
use crate::support::model::ModelServer;
use crate::support::person::{FIRST, Person};
use crate::support::proxy::Verdict;
use crate::support::{HOST_ARCHITECTURE, World, eventually};

struct Cloud {
    world: World,
    owner: Person,
}

impl Cloud {
    fn deployed(computer: &str, tenant: &str) -> Self {
        let world = World::new();
        let (registry, model) = (Registry::start(&world), ModelServer::start());
        let computer =
            format!("computer: {{ architecture: {HOST_ARCHITECTURE}, base: \"{}\", {computer} }}", registry.base_image);
        world.configure(&format!(
            "{}{computer}\ntenants: [{{ id: home, owner: owner@example.com, {tenant} }}]",
            model.yaml()
        ));
        world.deploy().succeeds();
        Self { owner: world.person("test", "home", "owner@example.com"), world }
    }

    /// Moves some of the host's times into the past.
    fn backdate(&self, fields: &[&str], seconds: i64) {
        let key = json!({ "TableName": "chatticus-test-registry" });
        let row = self.world.rows("registry").into_iter().find(|row| row.get("host").is_some()).unwrap();
        for field in fields {
            let mut update = key.clone();
            update["Key"] = json!({ "pk": row["pk"], "sk": row["sk"] });
            update["UpdateExpression"] = json!("SET #host.#field = :at, revision = :at_text");
            update["ExpressionAttributeNames"] = json!({ "#host": "host", "#field": field });
            let at = (jiff::Timestamp::now().as_millisecond() - seconds * 1000).to_string();
            update["ExpressionAttributeValues"] = json!({ ":at": { "N": at }, ":at_text": { "S": at } });
            self.world.dynamodb("UpdateItem", update);
        }
    }

    fn ring(&self) {
        self.world.schedules().iter().for_each(|schedule| self.world.deliver(schedule));
    }

    fn lose_task(&self) {
        let task = eventually("a task", || self.world.list_running_tasks().pop())["taskArn"].clone();
        eventually("its name to be noted", || {
            json!(self.world.rows("registry")).to_string().contains(task.as_str()?).then_some(())
        });
        let stop = json!({ "cluster": "chatticus-test", "task": task, "reason": "CannotPullContainerError" });
        self.world.call("ecs", "AmazonEC2ContainerServiceV20141113.StopTask", stop);
        self.ring();
    }

    fn await_nothing_left(&self) {
        eventually("the tasks and schedules to go", || {
            (self.world.list_running_tasks().is_empty() && self.world.schedules().is_empty()).then_some(())
        });
        assert!(!json!(self.world.rows("registry")).to_string().contains("\"worker#"), "its token has gone with it");
    }
}

#[test]
fn a_turn_speaks_on_the_function_and_finishes_on_the_real_image_which_goes_when_idle() {
    let cloud = Cloud::deployed("idle_stop: 15m", "");
    let Cloud { world, owner, .. } = &cloud;
    allow_shell(owner);
    assert!(
        owner.ask("hello").outcome() == Some("completed")
            && owner.get("/computer")["power"] == "asleep"
            && world.tasks().is_empty()
    );

    let mut first_step = write("notes.txt", "from the first task");
    first_step["say"] = json!("I will write that down.");
    let turn = owner
        .say_in(FIRST, json!([first_step, shell("id -u; env; cat /root/.local/share/chatticus-worker/*"), "$RESULT"]));
    let (mut task, seen) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| owner.watch(FIRST, turn));
        eventually("its first words", || {
            owner.rows(FIRST).into_iter().find(|row| row["text"] == "I will write that down.")
        });
        (world.start_recorded_task(), reader.join().unwrap())
    });
    assert!(seen.gates().contains(&"computer") && seen.outcome() == Some("completed"), "{seen:?}");
    assert!(
        ["10001", "Permission denied"].iter().all(|text| seen.ending().contains(text))
            && !seen.ending().contains("CHATTICUS"),
        "{}",
        seen.ending()
    );
    let overrides = world.tasks()[0]["overrides"]["containerOverrides"][0]["environment"].clone();
    assert_eq!(
        [&overrides[0]["name"], &overrides[1]["name"], &overrides[2]],
        [&json!("CHATTICUS_URL"), &json!("CHATTICUS_ENROLMENT_CODE"), &Value::Null]
    );
    assert_eq!(
        world
            .post("/api/orgs/home/workers/register", overrides[1]["value"].as_str().unwrap(), &crate::api::profile())
            .status,
        401
    );

    while owner.get("/computer")["power"] == "ready" {
        cloud.backdate(&["used_at"], 901);
        std::thread::sleep(std::time::Duration::from_secs(3));
    }
    let exit = eventually("the worker to exit", || task.0.try_wait().unwrap());
    assert!(exit.success(), "{}", world.read("computer.log"));
    cloud.await_nothing_left();
    assert!(world.on_test("tenant usage home --format json").json()["computer_seconds"].as_u64().unwrap() > 0);

    let _next = std::thread::scope(|scope| {
        let next = scope.spawn(|| world.start_recorded_task());
        assert_eq!(read(owner, "notes.txt"), "from the first task");
        next.join().unwrap()
    });
}

#[test]
fn ten_summons_start_one_task_and_a_hung_one_is_stopped_from_outside() {
    let cloud = Cloud::deployed("spot: true", "monthly_computer_hours: 1");
    let Cloud { world, owner, .. } = &cloud;
    std::thread::scope(|scope| {
        (0..10)
            .for_each(|_| _ = scope.spawn(|| assert_eq!(owner.post("/computer/wake", json!({}))["power"], "starting")))
    });
    assert_eq!((world.tasks().len(), world.schedules().len()), (1, 1));

    let task = world.start_recorded_task();
    await_power(owner, "ready");
    drop(task);
    cloud.backdate(&["metered_until"], 3700);
    cloud.backdate(&["until"], 1);
    // The first look asks ECS to stop it, and the second finds that it has.
    eventually("the reaper", || (cloud.ring(), (owner.get("/computer")["host"].is_null()).then_some(())).1);
    cloud.await_nothing_left();

    cloud.world.dynamodb("PutItem", json!({ "TableName": "chatticus-test-registry", "Item": without_setback(world) }));
    let refused = owner.ask(json!([write("a", "b"), "never"]));
    assert!(
        refused.ending().contains("1 computer hours are spent") && world.tasks().len() == 1,
        "{}",
        refused.ending()
    );
}

fn without_setback(world: &World) -> Value {
    let mut row = world.rows("registry").into_iter().find(|row| row.get("setback").is_some()).unwrap();
    row["setback"] = json!({ "NULL": true });
    row
}

#[test]
fn a_warm_home_worker_prevents_the_start_and_local_only_never_calls_ecs() {
    let cloud = Cloud::deployed("", "computer: { policy: local_only }");
    let Cloud { world, owner, .. } = &cloud;
    assert_eq!(owner.post("/computer/wake", json!({}))["power"], "unavailable");
    let turn = owner.say_in(FIRST, json!([write("a.txt", "at home"), "ok"]));
    eventually("the wait", || {
        json!(world.rows("registry")).to_string().contains(r#""gate":{"S":"computer"}"#).then_some(())
    });
    let token = world.on_test("worker register --tenant home --format json").succeeds().json()["token"].clone();
    let start = || {
        world.start_worker(
            world.worker().args(["--url", &world.url(), "--computer"]).arg(world.path("attic")),
            "attic",
            token.as_str().unwrap(),
        )
    };
    let mut home = start();
    assert_eq!(owner.watch(FIRST, turn).outcome(), Some("completed"));
    ["one", "two", "three", "four"].into_iter().for_each(|text| saved(owner, write("b.txt", text)));
    home.stop();

    world.write("environments/test.yaml", &world.read("environments/test.yaml").replace("local_only", "prefer_warm"));
    world.deploy().succeeds();
    world.dynamodb("PutItem", json!({ "TableName": "chatticus-test-registry", "Item": without_setback(world) }));
    let _home = start();
    assert_eq!(
        (read(owner, "a.txt").as_str(), &owner.get("/computer")["host"], world.tasks().len()),
        ("at home", &json!("local"), 0)
    );
}

#[test]
fn a_task_that_dies_before_it_joins_is_noticed_at_the_next_look() {
    let cloud = Cloud::deployed("", "");
    cloud.owner.post("/computer/wake", json!({}));
    cloud.lose_task();
    assert_eq!(cloud.owner.get("/computer")["reason"], "AWS stopped it: CannotPullContainerError");
    cloud.await_nothing_left();
}

#[test]
fn the_timer_and_admin_start_a_computer_that_a_turn_waits_for_and_a_suspension_stops_it_without_the_clis_help() {
    let cloud = Cloud::deployed("", "");
    let Cloud { world, owner, .. } = &cloud;
    let turn = owner.say_in(FIRST, json!([write("a", "b"), "never"]));
    let resume = || drop(world.on_test("tenant resume home").succeeds());
    for look in [&(|| cloud.ring()) as &dyn Fn(), &resume] {
        cloud.lose_task();
        world.dynamodb("PutItem", json!({ "TableName": "chatticus-test-registry", "Item": without_setback(world) }));
        assert!(world.list_running_tasks().is_empty());
        look();
        assert_eq!(world.list_running_tasks().len(), 1);
    }
    resume();
    assert_eq!(world.tasks().len(), 3, "one that is starting is left alone");

    world.proxy.set_rule(|call| match call.service.as_str() {
        "ecs" => Verdict::error(call, 400, "AccessDeniedException", "no"),
        _ => Verdict::Pass,
    });
    world.on_test("tenant suspend home").exits(1).says("home is suspended, but");
    cloud.await_nothing_left();
    resume();
    assert!(owner.watch(FIRST, turn).ending().contains("suspended"));
}
