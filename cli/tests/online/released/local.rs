//! The data directory of `dev`, the tenant export, and a worker's files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::{copy_fixture, get_fixture_path, read_fixture, read_json_fixture};
use crate::computer::{await_power, read};
use crate::support::dev::Dev;
use crate::support::model::ModelServer;
use crate::support::person::{FIRST, Person};
use crate::support::{Background, client};

const OWNER: &str = "owner@example.com";
const TENANTS: &str = "tenants: [{ id: home, owner: owner@example.com }, { id: busy, owner: busy@example.com }]";
/// Shortens the heartbeat interval of a host.
const FLAGS: &str = "--speed 10";
/// Response fields that depend on the current time.
const TIME_DEPENDENT_FIELDS: [&str; 2] = ["poll_since", "next_at"];

fn extract_fixture(name: &str, destination: &Path) {
    let archive = flate2::read::GzDecoder::new(File::open(get_fixture_path(name)).unwrap());
    tar::Archive::new(archive).unpack(destination).unwrap();
}

/// Serves a copy of `dev.tar.gz`.
fn start_dev_with_recorded_data() -> Dev {
    let mut dev = Dev::with(FLAGS, |model| model.yaml().replace("images", "secret: model-key, images") + TENANTS);
    let data_directory = dev.path(".chatticus/dev/local");
    fs::rename(&data_directory, dev.path("initial-data")).unwrap();
    extract_fixture("dev.tar.gz", &data_directory);
    // Sessions, idempotency keys and ledger rows would otherwise expire as the fixture ages.
    let expires_at = json!({ "N": (jiff::Timestamp::now().as_second() + 3600).to_string() });
    dev.edit_rows("live", |row| row.get_mut("expires_at").map(|value| *value = expires_at.clone()).is_some());
    dev.restart();
    dev
}

/// Uses the session cookie that 0.3.0 issued to `email`.
fn resume_session(dev: &Dev, email: &str) -> Person {
    Person {
        address: dev.url.clone(),
        host: dev.url.trim_start_matches("http://").to_owned(),
        tenant: "home".to_owned(),
        cookie: read_json_fixture("responses.json")[email]["cookie"].as_str().unwrap().to_owned(),
        client: client(),
    }
}

/// As equality, but an object of `actual` may have fields that were added after `expected` was recorded.
#[track_caller]
fn assert_includes(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields.iter().filter(|(name, _)| !TIME_DEPENDENT_FIELDS.contains(&name.as_str())) {
                assert_includes(&actual[name], value, &format!("{path}.{name}"));
            }
        }
        (Value::Array(actual_items), Value::Array(expected_items)) if actual_items.len() == expected_items.len() => {
            for (index, item) in expected_items.iter().enumerate() {
                assert_includes(&actual_items[index], item, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "at {path}"),
    }
}

/// Repeats each GET of `responses.json` that is not in `skipped_paths`, and expects the response of 0.3.0.
fn assert_recorded_responses(sign_in: impl Fn(&str) -> Person, skipped_paths: &[&str]) {
    for (email, recording) in read_json_fixture("responses.json").as_object().unwrap() {
        let person = sign_in(email);
        for (path, expected) in recording["responses"].as_object().unwrap() {
            if !skipped_paths.contains(&path.as_str()) {
                assert_includes(&person.get(path), expected, &format!("{email} {path}"));
            }
        }
    }
    let owner = sign_in(OWNER);
    assert_eq!(owner.download(&owner.rows(FIRST)[0]["attachments"][0]).body, "Tea, crème fraîche.\n");
    let next_at = owner.get("/routines")["items"][0]["next_at"].as_i64().unwrap();
    assert!(jiff::Timestamp::from_millisecond(next_at).unwrap().to_string().ends_with("-02-29T06:00:00Z"));
}

/// Starts a turn in the channel that has the summary, and checks its system prompt.
fn assert_prompt_has_recorded_context(owner: &Person, model: &ModelServer) {
    let routine = owner.get("/routines")["items"][0].clone();
    let channel = routine["channel_id"].as_str().unwrap();
    let message = json!({ "text": "Hello", "addressed_to_bot_id": routine["bot_id"] });
    let turn = owner.post(&format!("/channels/{channel}/messages"), message)["seq"].as_u64().unwrap();
    assert_eq!((turn, owner.watch(channel, turn).outcome()), (10, Some("completed")));
    let prompt = model.asked(|asked| asked.is_turn() && asked.system.contains("Scout")).pop().unwrap().system;
    let expected_texts = [
        "Plan trips.",
        "Prefers window seats.",
        "A trip to Lyon is being planned.",
        "The gate code is 4711.",
        "Lists are in notes/.",
        "Use British spelling.",
    ];
    for text in expected_texts {
        assert!(prompt.contains(text), "no {text:?} in the system prompt:\n{prompt}");
    }
}

#[derive(Debug, PartialEq)]
enum Entry {
    Directory,
    Symlink(String),
    File { bytes: Vec<u8>, is_executable: bool },
}

#[track_caller]
fn assert_workspace_is_restored(workspace: &Path) {
    let mut actual = BTreeMap::new();
    for entry in ignore::WalkBuilder::new(workspace).standard_filters(false).build().skip(1) {
        let path = entry.unwrap().into_path();
        let metadata = path.symlink_metadata().unwrap();
        let entry = if metadata.is_symlink() {
            Entry::Symlink(path.read_link().unwrap().display().to_string())
        } else if metadata.is_dir() {
            Entry::Directory
        } else {
            Entry::File { bytes: fs::read(&path).unwrap(), is_executable: metadata.permissions().mode() & 0o100 != 0 }
        };
        actual.insert(path.strip_prefix(workspace).unwrap().display().to_string(), entry);
    }
    let create_file = |bytes: &[u8], is_executable| Entry::File { bytes: bytes.to_vec(), is_executable };
    let directories = ["bin", "empty", "knowledge", "knowledge/standards", "notes", "notes/2027"];
    let expected = directories.map(|path| (path, Entry::Directory)).into_iter().chain([
        ("bin/greet", create_file(b"#!/bin/sh\necho hello\n", true)),
        ("data.bin", create_file(b"\x00\xff\r\n", false)),
        ("knowledge/index.md", create_file(b"Lists are in notes/.\n", false)),
        ("knowledge/standards/style.md", create_file(b"Use British spelling.\n", false)),
        ("latest", Entry::Symlink("notes/2027/todo.txt".to_owned())),
        ("notes/2027/todo.txt", create_file("Buy crème fraîche.\n".as_bytes(), false)),
    ]);
    assert_eq!(actual, BTreeMap::from_iter(expected.map(|(path, entry)| (path.to_owned(), entry))));
}

/// Starts a host in the directory `attic`. Its only credential is the recorded token file.
fn start_host_with_recorded_token(dev: &Dev) -> Background {
    let token_file = format!("worker/home@{}.json", dev.url.trim_start_matches("http://"));
    dev.write(&token_file, &read_fixture("worker-token.json"));
    let mut worker = dev.worker();
    worker.args(["--url", &dev.url, "--tenant", "home", "--name", "attic", "--computer"]).arg(dev.path("attic"));
    worker.env("PATH", std::env::var_os("PATH").unwrap()).stderr(File::create(dev.path("attic.log")).unwrap());
    let host = Background(worker.spawn().unwrap());
    let worker_id = &read_json_fixture("responses.json")[OWNER]["responses"]["/workers"]["items"][0]["id"];
    dev.wait_for_line("attic.log", &format!("worker {} is connected", worker_id.as_str().unwrap()));
    host
}

fn wake_computer(owner: &Person) {
    owner.post("/computer/wake", json!({}));
    await_power(owner, "ready");
}

#[test]
fn dev_serves_the_recorded_rows_files_sessions_and_secret() {
    let dev = start_dev_with_recorded_data();
    // The state of the computer depends on when its host was last seen.
    assert_recorded_responses(|email| resume_session(&dev, email), &["/computer"]);
    let expected_usage = read_json_fixture("usage.json");
    let month = expected_usage["month"].as_str().unwrap();
    let usage = dev.on_local(&format!("tenant usage home --month {month} --format json")).succeeds().json();
    assert_includes(&usage, &expected_usage, "tenant usage");

    let owner = resume_session(&dev, OWNER);
    let saved_at = &read_json_fixture("responses.json")[OWNER]["responses"]["/computer"]["saved_at"];
    assert_eq!(&owner.get("/computer")["saved_at"], saved_at);
    let mut repeated =
        json!({ "text": "Here is the list.", "addressed_to_bot_id": FIRST, "idempotency_key": "first-post" });
    repeated["attachments"] = owner.rows(FIRST)[0]["attachments"].clone();
    assert_eq!(owner.post(&format!("/channels/{FIRST}/messages"), repeated)["seq"], 1);
    assert_prompt_has_recorded_context(&owner, &dev.model);
    assert_eq!(dev.model.last_turn().headers["authorization"], "Bearer example-model-key");
}

#[test]
fn dev_completes_the_turns_that_were_running_and_queued() {
    let dev = start_dev_with_recorded_data();
    let person = dev.person("local", "busy", "busy@example.com");
    for (turn, text) in [(1, "Running turn"), (2, "Queued turn")] {
        let seen = person.watch(FIRST, turn);
        assert_eq!((seen.outcome(), seen.ending()), (Some("completed"), format!("You said: {text}").as_str()));
    }
}

#[test]
fn the_token_file_connects_and_a_new_host_restores_the_snapshot() {
    let dev = start_dev_with_recorded_data();
    let _host = start_host_with_recorded_token(&dev);
    wake_computer(&dev.owner());
    assert_workspace_is_restored(&dev.workspace("attic"));
}

#[test]
fn a_host_recognizes_its_snapshot_record_and_keeps_its_unpublished_changes() {
    let dev = start_dev_with_recorded_data();
    extract_fixture("host.tar.gz", &dev.path("attic"));
    let workspace = dev.workspace("attic");
    assert_workspace_is_restored(&workspace);
    // A host that could not read its record would restore the snapshot, and move this file to `conflicts/`.
    fs::write(workspace.join("notes/2027/todo.txt"), "Unpublished.").unwrap();
    let _host = start_host_with_recorded_token(&dev);
    assert_eq!(read(&dev.owner(), "notes/2027/todo.txt"), "Unpublished.");
    assert!(!workspace.join("conflicts").exists());
}

#[test]
fn the_export_imports_with_all_its_rows_and_files() {
    let dev = Dev::with(FLAGS, |model| model.yaml() + "tenants: []");
    copy_fixture(&dev, "export.zip", "export.zip");
    let imported = dev.on_local("tenant import export.zip --format json").succeeds().json();
    assert_includes(&imported, &json!({ "id": "home", "rows": 44, "files": 7 }), "tenant import");
    // An export has no credentials and no state of the computer.
    let skipped_paths = ["/computer", "/connectors", "/push", "/workers"];
    assert_recorded_responses(|email| dev.person("local", "home", email), &skipped_paths);

    let owner = dev.owner();
    assert_prompt_has_recorded_context(&owner, &dev.model);
    let _host = dev.host("attic", &dev.worker_token());
    wake_computer(&owner);
    assert_workspace_is_restored(&dev.workspace("attic"));
}
