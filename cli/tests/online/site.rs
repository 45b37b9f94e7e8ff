//! Any static export is served with the right types and cache headers.

use reqwest::Method;

use crate::support::World;

/// The emulator says 403 where AWS, with our bucket policy, says 404.
const MISSING: u16 = 403;
const FOREVER: &str = "public, max-age=31536000, immutable";

/// Laid out as `next build` lays out an export.
fn next_js_export(world: &World, version: &str) {
    std::fs::remove_dir_all(world.path("out")).ok();
    world.write("out/index.html", &format!("<script src=/_next/static/chunks/{version}.js></script>"));
    world.write(&format!("out/_next/static/chunks/{version}.js"), version);
    world.write(&format!("out/only-{version}.html"), "gone soon");
    world.write("out/about.html", "about");
    world.write("out/about.txt", "payload");
    world.write("out/docs/v1.2/index.html", "docs");
    world.write("out/a b+c&d/é.svg", "<svg/>");
    world.write("out/.well-known/security.txt", "contact");
    world.write("out/.env", "SECRET=1");
    world.configure("site: ../out");
}

#[test]
fn an_export_is_served_at_its_clean_addresses() {
    let world = World::new();
    next_js_export(&world, "one");
    world.deploy().succeeds();
    let expected = [
        ("/about", "about", "text/html; charset=utf-8", "no-cache"),
        ("/about.txt", "payload", "text/plain; charset=utf-8", "no-cache"),
        ("/docs/v1.2", "docs", "text/html; charset=utf-8", "no-cache"),
        ("/docs/v1.2/", "docs", "text/html; charset=utf-8", "no-cache"),
        ("/a%20b%2Bc&d/%C3%A9.svg", "<svg/>", "image/svg+xml", "no-cache"),
        ("/.well-known/security.txt", "contact", "text/plain; charset=utf-8", "no-cache"),
        ("/_next/static/chunks/one.js", "one", "text/javascript; charset=utf-8", FOREVER),
    ];
    for (path, body, content_type, cache_control) in expected {
        let reply = world.get(path);
        assert_eq!(
            (&*reply.body, reply.header("content-type"), reply.header("cache-control")),
            (body, content_type, cache_control)
        );
    }
    for hidden in ["/.env", "/record.json", "/missing"] {
        assert_eq!(world.get(hidden).status, MISSING, "{hidden}");
    }
    assert_eq!(world.get("/").header("content-security-policy"), "");
    assert_eq!(world.get("/api/missing").json()["code"], "not_found");
}

#[test]
fn assets_go_before_pages_and_outlive_them_by_one_release() {
    let world = World::new();
    next_js_export(&world, "one");
    world.deploy().succeeds();
    next_js_export(&world, "two");
    world.proxy.take_calls();
    assert_eq!(world.deploy().succeeds().changes(), [""; 0]);
    let writes: Vec<String> =
        world.proxy.take_writes().into_iter().map(|call| call.path).filter(|path| path.contains("/site/")).collect();
    let position = |name: &str| writes.iter().position(|path| path.contains(name));
    assert!(position("two.js").unwrap() < position("index.html").unwrap());
    assert_eq!(position("about"), None, "an unchanged file is not written again");
    assert_eq!([world.get("/only-one").status, world.get("/_next/static/chunks/one.js").status], [MISSING, 200]);

    next_js_export(&world, "three");
    world.deploy().succeeds();
    assert_eq!(
        ["one", "two"].map(|version| world.get(&format!("/_next/static/chunks/{version}.js")).status),
        [MISSING, 200]
    );
}

#[test]
fn a_page_that_somebody_deleted_is_put_back() {
    let world = World::deployed();
    world.s3(Method::DELETE, &format!("/{}/site/index.html", world.output("edge", "SiteBucket")), "");
    assert_eq!(world.get("/").status, MISSING);
    world.deploy().succeeds();
    assert_eq!(world.get("/").status, 200);
}

#[test]
fn a_policy_of_the_users_own_arrives_as_it_was_written() {
    let world = World::new();
    next_js_export(&world, "one");
    let policy = r#"default-src 'self'; x "}; throw 1; //\ # : </script>"#;
    world.configure(&format!(
        "site: {{ folder: ../out, single_page: true, content_security_policy: {} }}",
        serde_json::json!(policy)
    ));
    world.deploy().succeeds();
    let deep_link = world.get("/channels/42");
    assert_eq!((deep_link.header("content-security-policy"), deep_link.body.contains("one.js")), (policy, true));
}

#[test]
fn a_single_page_site_serves_well_known_files_and_names_with_a_plus() {
    let world = World::new();
    world.page("app");
    world.write("site/.well-known/apple-app-site-association", "{}");
    world.write("site/c++ notes.txt", "plus");
    world.write("site/c   notes.txt", "spaces");
    world.configure("site: { folder: ../site, single_page: true }");
    world.deploy().succeeds();
    let association = world.get("/.well-known/apple-app-site-association");
    assert_eq!((association.body.as_str(), association.header("content-type")), ("{}", "application/json"));
    assert_eq!(world.get("/.well-known/other").status, MISSING);
    let bodies =
        ["/c++%20notes.txt", "/c%2B%2B%20notes.txt", "/c%20%20%20notes.txt", "/a+b"].map(|path| world.get(path).body);
    assert_eq!(bodies, ["plus", "plus", "spaces", "app"]);
}

#[test]
fn a_folder_that_is_no_site_or_that_links_outside_is_refused() {
    let world = World::new();
    world.configure("site: ../out");
    world.deploy().exits(2).says("has no index.html");
    next_js_export(&world, "one");
    std::os::unix::fs::symlink(world.path("environments"), world.path("out/config")).unwrap();
    world.deploy().exits(2).says("links to something outside the site");
    world.proxy.assert_no_writes();
}
