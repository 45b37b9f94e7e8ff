import assert from "node:assert/strict";
import { text } from "node:stream/consumers";

import { call } from "./support/model.js";
import { PNG, widthOf } from "./support/picture.js";
import { serve } from "./support/servers.js";
import { eventually, suite } from "./support/suite.js";

const MAKE_REPOSITORY = `mkdir -p garden && cd garden && git init -q -b main && echo tulips > beds.txt && git add . &&
git -c user.name=Owner -c user.email=owner@example.com commit -qm Plant && echo roses > beds.txt`;

const LOGIN_PAGE = `<body style="margin:0;background:#00f"><form method="post">
<input name="password" type="password" style="position:absolute;left:540px;top:350px;width:200px;height:100px">`;

const card = (page, name) => page.getByRole("group", { name }).last();

suite("The computer", { flags: ["--computer"] }, (test) => {
  test("looking never wakes it, and Wake does", async ({ page, api, look }) => {
    await page.goto("/computer?folder=knowledge");
    await page.sees("Asleep");
    await page.button("Refresh").click();
    await look("computer-asleep");
    assert.deepEqual(
      page.calls.filter((call) => !call.startsWith("GET")),
      [],
    );
    assert.equal((await api("GET /computer")).power, "asleep");
    await page.goto("/computer");
    await page.button("Wake").click();
    await page.sees("Awake");
    await page.button("Upload").waitFor();
  });

  test("a command waits for approval, shown exactly, with no stream held", async ({
    page,
    model,
    openChannel,
    look,
  }) => {
    await openChannel();
    model.script(
      "Chatticus",
      ["I will tidy up.", call("shell", { command: "echo safe\u202e\u200b; echo two" })],
      "Not run.",
    );
    await page.say("Tidy up");
    await page.lane().getByText("Waiting for your approval").waitFor();
    const request = card(page, "Run this command?");
    assert.equal(await request.locator("pre").innerText(), "echo safeU+202EU+200B; echo two");
    await request.getByText("also allows the later commands of this turn").waitFor();
    await page.isQuiet();
    await look("approval");
    await page.button("Deny").click();
    await request.getByText("Denied").waitFor();
    await page.sees("Not run.");

    model.script("Chatticus", call("shell", { command: "echo $((6 * 7))" }), "Ran it.");
    await page.say("Try again");
    await page.button("Approve").waitFor();
    await page.reload();
    await page.button("Approve").press("Enter");
    await page.sees("Ran it.");
    await page.getByText("Run echo $((6 * 7))").click();
    await page.getByRole("definition").getByText(/^42/).waitFor();
  });

  test("Always allow makes a rule, which Settings shows and changes", async ({ page, model, openChannel, look }) => {
    await openChannel();
    model.script(
      "Chatticus",
      call("shell", { command: "true" }),
      "Once.",
      call("shell", { command: "true" }),
      "Twice.",
    );
    await page.say("Run it");
    await page.button("Always allow every command").click();
    await page.confirm("Always allow");
    await page.sees("Once.");
    await page.say("And again");
    await page.sees("Twice.");
    assert.equal(await page.getByRole("group", { name: "Run this command?" }).count(), 1);

    await page.goto("/settings/rules");
    await page.button("New rule").click();
    await page.field("For").first().selectOption("Submitting forms");
    await page.getByRole("textbox", { name: "Site" }).fill("shop.example.com");
    await page.getByRole("combobox", { name: "Rule" }).selectOption("Never allow");
    await page.confirm("Save");
    await page.getByRole("listitem").filter({ hasText: "shop.example.com" }).getByText("Never allow").waitFor();
    await look("rules");
    await page.button("Delete Running commands").click();
    await page.confirm("Delete");
    assert.equal(await page.getByRole("listitem").count(), 1);
  });

  test("files are browsed, searched, previewed, compared, uploaded and downloaded", async ({
    page,
    model,
    openChannel,
    look,
  }) => {
    await openChannel();
    model.script("Chatticus", call("shell", { command: MAKE_REPOSITORY }), "Planted.");
    await page.button("Start the computer with this message").click();
    await page.say("Plant the garden");
    await page.button("Approve").click();
    await page.sees("Planted.");

    await page.goto("/computer");
    await page.link("garden").click();
    await page.link(/beds\.txt.*modified/).waitFor();
    await page.pickFiles("Upload", [
      ["plan.png", PNG, "image/png"],
      ["<img src=x onerror=alert(1)>.txt", "x"],
    ]);
    await page.link("<img src=x onerror=alert(1)>.txt").waitFor();
    await look("files");
    await page.link("Changes").click();
    await page.getByRole("heading", { name: "Changes on main" }).waitFor();
    assert.match(await page.getByRole("group", { name: "Diff" }).innerText(), /-tulips\n+\+roses/);
    await look("changes");
    await page.link("plan.png").click();
    assert.equal(await widthOf(page.getByRole("img", { name: "plan.png" })), 192);

    await page.getByLabel("Search files by name").fill("BEDS");
    await page.keyboard.press("Enter");
    await page.link("garden/beds.txt").click();
    await page.sees("roses");
    await page.reload();
    const [download] = await Promise.all([page.waitForEvent("download"), page.button("Download").click()]);
    assert.deepEqual(
      [download.suggestedFilename(), await text(await download.createReadStream())],
      ["beds.txt", "roses\n"],
    );

    await page.link("Workspace").click();
    await page.pickFiles("Add a standard", [["tone.md", "Be *kind*."]]);
    await page.link("tone.md").waitFor();
    await page.pickFiles("Upload", [["tone.md", "Be *brief*."]]);
    await page.confirm("Replace");
    await page.link("tone.md").click();
    await page.locator("em").getByText("brief").waitFor();
    assert.match(page.url(), /file=knowledge%2Fstandards%2Ftone\.md$/);
  });

  test("a takeover carries a password to the page and nowhere else", async ({
    t,
    page,
    api,
    model,
    openChannel,
    look,
  }) => {
    const posted = [];
    const site = await serve(({ method, body }, response) => {
      if (method === "POST") posted.push(String(body));
      response.writeHead(200, { "content-type": "text/html" }).end(method === "POST" ? "Welcome" : LOGIN_PAGE);
    });
    t.after(site.close);
    const sent = [];
    page.on("request", (request) => sent.push(request.postData()));
    await page.clock.install();
    const id = await openChannel();
    const asking = call("request_takeover", { reason: "Please sign in." });
    model.script(
      "Chatticus",
      call("browser_open", { url: site.url }),
      asking,
      call("browser_screenshot"),
      "We are in.",
    );
    await page.say("Sign in for me");
    await page.lane().getByText("Waiting for you to take over").waitFor();
    await page.button("Take over").click();

    const screen = page.getByRole("application");
    const blueOf = (canvas) => canvas.getContext("2d").getImageData(5, 5, 1, 1).data[2];
    await eventually(async () => assert.ok((await screen.evaluate(blueOf)) > 240));
    await page.getByRole("dialog").getByText(new URL(site.url).host).waitFor();
    await look("takeover");
    await page.setVisibility("hidden");
    await page.isQuiet();
    await page.setVisibility("visible");

    // After 5 idle minutes no errand is sent, so the computer can stop.
    await page.clock.fastForward(301_000);
    await page.getByText("The picture is paused").waitFor();
    await page.isQuiet();
    page.calls.length = 0;
    await page.clock.runFor(60_000);
    assert.doesNotMatch(page.calls.join("\n"), /errands/);

    await screen.click();
    await page.keyboard.type("Tr0x");
    await page.button("Backspace").click();
    await page.getByLabel("Text to type").fill("ub4dor");
    await page.button("Type").click();
    await page.button("Enter").click();
    await page.confirm("Done, hand it back");
    await page.sees("We are in.");
    assert.deepEqual(posted, ["password=Tr0ub4dor"]);
    assert.equal(await widthOf(page.messages.locator("img")), 1280);
    assert.doesNotMatch(JSON.stringify([sent, model.requests, await api(`GET /channels/${id}/messages`)]), /ub4dor/);
    await page.isQuiet();
  });
});
