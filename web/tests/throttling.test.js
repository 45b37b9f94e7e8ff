import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { FIRST } from "./support/household.js";
import { hold } from "./support/model.js";
import { PNG, widthOf } from "./support/picture.js";
import { eventually, suite } from "./support/suite.js";

const LAMBDA_429 = {
  status: 429,
  headers: { "x-amzn-errortype": "TooManyRequestsException" },
  json: { Reason: "ConcurrentInvocationLimitExceeded", Type: "User", message: "Rate Exceeded." },
};
const S3_SLOW_DOWN = {
  status: 503,
  contentType: "application/xml",
  body: "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>",
};
const BUSY_MESSAGE = "Chatticus is busy. Try again in a minute.";
const ATTACHMENT_URL = /\/api\/.*\/attachments\/\w+/;
const STREAM_URL = /\/events\?/;

const countCalls = (page, pattern) => page.calls.filter((call) => pattern.test(call)).length;
const findImages = (page, state) => page.locator(`.picture[data-state="${state}"]`);
const createNames = (count) => Array.from({ length: count }, (_, index) => `photo-${index}.png`);
const waitForCount = (locator, expected) => eventually(async () => assert.equal(await locator.count(), expected));

/** Responds to the first `count` requests for each method and URL with `response`. Returns the request timestamps. */
async function injectFailures(page, pattern, count, response = LAMBDA_429) {
  const [counts, timestamps] = [new Map(), []];
  await page.route(pattern, (route) => {
    const key = `${route.request().method()} ${route.request().url()}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    timestamps.push(Date.now());
    return counts.get(key) <= count ? route.fulfill(response) : route.fallback();
  });
  return timestamps;
}

/** Advances the page's fake clock in steps until `locator` is visible. */
function advanceUntilVisible(page, locator) {
  return eventually(async () => {
    await page.clock.fastForward(2000);
    assert.ok(await locator.isVisible());
  });
}

async function postAttachments(api, channelId, names) {
  const attachments = [];
  for (const name of names) {
    const { attachment, upload } = await api("POST /attachments", {
      name,
      content_type: "image/png",
      size: PNG.length,
    });
    assert.ok((await fetch(upload.url, { method: "PUT", body: PNG })).ok);
    attachments.push(attachment);
  }
  await api(`POST /channels/${channelId}/messages`, { text: "Attachments", attachments });
}

/** Creates a channel with one message for each list of file names, and returns its path. */
async function createChannel(api, ...nameLists) {
  const { id } = await api("POST /channels", { title: "Attachments" });
  for (const names of nameLists) await postAttachments(api, id, names);
  return `/channels/${id}`;
}

/** Responds to each stream with `event` after `durationMs`. Returns the delays between a close and the next request. */
async function stubStreams(page, event, durationMs) {
  const delays = [];
  let closedAt;
  await page.route(STREAM_URL, async (route) => {
    if (closedAt) delays.push(Date.now() - closedAt);
    await sleep(durationMs);
    const id = new URL(route.request().url()).searchParams.get("after");
    closedAt = Date.now();
    await route.fulfill({ contentType: "text/event-stream", body: `id: ${id}\ndata: ${JSON.stringify(event)}\n\n` });
  });
  return delays;
}

suite("Throttled requests", { sizes: ["desktop"] }, (test) => {
  test("sign-in, a turn and the health page succeed when each URL first responds 429", async ({
    newDevice,
    newLink,
    model,
  }) => {
    const page = await newDevice();
    await injectFailures(page, "**/api/**", 1);
    await page.goto(await newLink());
    await page.button("Sign in to home").click();
    model.script("Chatticus", "Delivered.");
    await page.say("Hello");
    await page.sees("Delivered.");
    assert.equal(await page.messages.locator(".from-person").count(), 1);
    await page.goto("/status");
    await page.sees("Everything works");
  });

  test("retries end after about a minute, and the sign-in link remains valid", async ({ newDevice, newLink }) => {
    const page = await newDevice();
    await page.clock.install();
    const timestamps = await injectFailures(page, "**/session", Infinity);
    await page.goto(await newLink());
    const startedAt = await page.evaluate("Date.now()");
    await page.button("Sign in to home").click();
    await advanceUntilVisible(page, page.getByText(BUSY_MESSAGE));
    const elapsedMs = (await page.evaluate("Date.now()")) - startedAt;
    assert.ok(elapsedMs > 45_000 && elapsedMs < 90_000, `elapsedMs: ${elapsedMs}`);
    assert.ok(timestamps.length > 4 && timestamps.length < 16, `request count: ${timestamps.length}`);
    await page.unrouteAll();
    await page.button("Sign in to home").click();
    await page.button("New channel").waitFor();
  });

  test("Retry-After delays the retry, and fails the request if it exceeds the timeout", async ({
    page,
    openChannel,
  }) => {
    await openChannel();
    const timestamps = await injectFailures(page, "**/messages", 1, { ...LAMBDA_429, headers: { "retry-after": "2" } });
    await page.say("First");
    await page.sees("Nothing was scripted.");
    assert.ok(timestamps[1] - timestamps[0] >= 2000);
    const headers = { "retry-after": new Date(Date.now() + 600_000).toUTCString() };
    const rejected = await injectFailures(page, "**/messages", Infinity, { ...LAMBDA_429, headers });
    await page.say("Second");
    await page.sees(`Not sent. ${BUSY_MESSAGE}`);
    assert.equal(rejected.length, 1);
  });

  test("an upload retries its ticket's 429 and S3's 503, and a download retries 429", async ({ page, openChannel }) => {
    await openChannel();
    await injectFailures(page, "**/attachments", 2);
    const uploads = await injectFailures(page, "**/files/*", 2, S3_SLOW_DOWN);
    await page.pickFiles("Attach files", [["list.txt", "leeks", "text/plain"]]);
    await eventually(() => assert.equal(uploads.length, 3));
    await page.getByRole("img", { name: "Uploading" }).waitFor({ state: "detached" });
    await page.button("Send").click();
    await page.sees("Nothing was scripted.");
    await page.unroute("**/files/*");

    const [pageUrl, downloads] = [page.url(), await injectFailures(page, ATTACHMENT_URL, 2)];
    const [download] = await Promise.all([page.waitForEvent("download"), page.link("list.txt").click()]);
    assert.deepEqual(
      [download.suggestedFilename(), await text(await download.createReadStream()), downloads.length, page.url()],
      ["list.txt", "leeks", 3, pageUrl],
    );
  });

  test("removing an upload aborts its retries", async ({ page, openChannel }) => {
    await page.clock.install();
    await openChannel();
    const timestamps = await injectFailures(page, "**/attachments", Infinity);
    await page.pickFiles("Attach files", [["list.txt", "leeks"]]);
    await eventually(() => assert.ok(timestamps.length > 1));
    await page.button("Remove list.txt").click();
    await page.isQuiet();
    const requestCount = timestamps.length;
    await page.clock.runFor(70_000);
    assert.deepEqual([timestamps.length, await page.locator(".toast").count()], [requestCount, 0]);
  });

  test("a long stream is reopened with no delay", async ({ page, model, openChannel }) => {
    await openChannel();
    model.script("Chatticus", [hold()]);
    const delays = await stubStreams(page, { type: "turn.running" }, 5200);
    await page.say("Go");
    await eventually(() => assert.equal(delays.length, 2));
    assert.ok(Math.min(...delays) < 600, `delays: ${delays}`);
  });

  test("the delay grows while a turn waits for capacity, across tab switches", async ({ page, model, openChannel }) => {
    await openChannel();
    model.script("Chatticus", [hold()]);
    const delays = await stubStreams(page, { type: "turn.waiting", gate: "capacity" }, 0);
    await page.say("Go");
    await eventually(() => assert.equal(delays.length, 3));
    await page.isQuiet();
    await sleep(300);
    page.calls.length = 0;
    for (let index = 0; index < 6; index++) for (const value of ["hidden", "visible"]) await page.setVisibility(value);
    await eventually(() => assert.equal(delays.length, 4));
    assert.ok(delays[0] >= 750 && delays[0] < delays[2], `delays: ${delays}`);
    assert.ok(
      delays.slice(2).every((delay) => delay >= 2900 && delay < 6500),
      `delays: ${delays}`,
    );
    assert.ok(countCalls(page, /^GET \/channels\?/) <= 2, `calls: ${page.calls}`);
  });

  test("a visible tab stops its poll and stream after 30 idle minutes", async ({ page, model, openChannel, look }) => {
    await page.clock.install();
    await openChannel();
    const remainder = hold();
    model.script("Chatticus", ["One", remainder, " two."]);
    await page.say("Count");
    await page.lane().getByText("One").waitFor();
    await page.clock.fastForward(31 * 60_000);
    await page.sees("Updates are paused");
    await page.isQuiet();
    page.calls.length = 0;
    await page.clock.runFor(600_000);
    assert.deepEqual(page.calls, []);
    await look("idle");
    remainder.release();
    await page.keyboard.press("Shift");
    await page.sees("One two.");
    assert.equal(await page.getByText("Updates are paused").count(), 0);
  });

  test("family.js reports 20 images, 6 tab switches and the whole answer", async ({ api, model, newLink, folder }) => {
    for (let index = 0; index < 2; index++) await postAttachments(api, FIRST, createNames(10));
    const words = Array.from({ length: 50 }, (_, index) => `word${index} `);
    model.script("Chatticus", [
      ...words.flatMap((word, index) => [word, Object.assign(sleep(index * 500), { release() {} })]),
      "The end.",
    ]);
    await api(`POST /channels/${FIRST}/messages`, { text: "Describe them", addressed_to_bot_id: FIRST });
    const script = fileURLToPath(new URL("family.js", import.meta.url));
    const scriptArguments = [
      script,
      await newLink(),
      join(process.env.SCREENSHOTS ?? folder, "family.png"),
      "The end.",
    ];
    const { stdout } = await promisify(execFile)(process.execPath, scriptArguments);
    const expected = { images: 20, switches_while_running: 6, answer: `${words.join("")}The end.`, errors: [] };
    assert.deepEqual(JSON.parse(stdout), expected);
  });
});

suite("Throttled images", {}, (test) => {
  test("images load lazily, 3 at a time, and retry with the same URL", async ({ page, api }) => {
    const path = await createChannel(api, ...Array.from({ length: 4 }, () => createNames(10)));
    const [urls, concurrency] = [new Set(), { current: 0, max: 0 }];
    await injectFailures(page, ATTACHMENT_URL, 1);
    await page.route(ATTACHMENT_URL, async (route) => {
      urls.add(route.request().url());
      concurrency.max = Math.max(concurrency.max, ++concurrency.current);
      await sleep(50);
      concurrency.current--;
      await route.fallback();
    });
    await page.goto(path);
    assert.equal(await widthOf(page.messages.locator("img").last()), 192);
    await page.isQuiet();
    assert.ok(urls.size < 40, `URL count: ${urls.size}`);
    await eventually(async () => {
      await page.messages.evaluate((element) => (element.scrollTop -= 400));
      assert.equal(await findImages(page, "loaded").count(), 40);
    });
    assert.deepEqual([urls.size, concurrency.max], [40, 3]);
  });

  test("images with no response do not block the queue", async ({ page, api }) => {
    const path = await createChannel(api, [...createNames(3), "last.png"]);
    await page.route(/name=photo-/, () => {});
    await page.goto(path);
    assert.equal(await widthOf(page.getByRole("img", { name: "last.png" })), 192);
    assert.equal(await findImages(page, "loading").count(), 3);
  });

  test("an image fails after 8 attempts, and has a retry button", async ({ page, api, look }) => {
    const path = await createChannel(api, ["loaded.png", "loading.png", "failed.png"]);
    await page.clock.install();
    await page.route(/name=loading/, () => {});
    const timestamps = await injectFailures(page, /name=failed/, 8);
    await page.goto(path);
    await waitForCount(findImages(page, "loaded"), 1);
    const retryButton = page.button("Try again to load failed.png");
    await advanceUntilVisible(page, retryButton);
    assert.equal(timestamps.length, 8);
    await look("image-states");
    await retryButton.click();
    assert.equal(await widthOf(page.getByRole("img", { name: "failed.png" })), 192);
  });
});
