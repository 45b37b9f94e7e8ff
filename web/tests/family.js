// Run by the online tests in cli/tests: family.js SIGN_IN_LINK SCREENSHOT_PATH ANSWER_SUFFIX
// Precondition: the first channel has 20 image attachments, and a running turn whose answer ends with ANSWER_SUFFIX.
import { setTimeout as sleep } from "node:timers/promises";

import { launch } from "./support/chromium.js";
import { FIRST } from "./support/household.js";
import { setVisibility } from "./support/visibility.js";

const SWITCH_COUNT = 6;
const SWITCH_INTERVAL_MS = 500;
const TIMEOUT_MS = 90_000;

const [link, screenshotPath, answerSuffix] = process.argv.slice(2);
const errors = [];

/** Runs in the page. Reports each error toast and alert, including those that are removed before the script ends. */
function observeErrors() {
  const reported = new WeakSet();
  new MutationObserver(() => {
    for (const element of document.querySelectorAll(".toast.failed, .notice.failed, [role=alert]")) {
      if (!reported.has(element)) window.recordError(element.textContent);
      reported.add(element);
    }
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["class"] });
}

/** Returns how many of the switches began and ended while the turn was open. */
async function switchTabs(page, lane) {
  let switchCount = 0;
  for (let index = 0; index < SWITCH_COUNT; index++) {
    await setVisibility(page, "hidden");
    await sleep(SWITCH_INTERVAL_MS / 5);
    await setVisibility(page, "visible");
    await sleep((SWITCH_INTERVAL_MS * 4) / 5);
    if (await lane.isVisible()) switchCount++;
  }
  return switchCount;
}

/** Scrolls to each image in turn, and waits until it has loaded or failed. */
async function loadAllImages(messages) {
  for (const picture of (await messages.locator(".picture").all()).reverse()) {
    await picture.evaluate((element) => element.scrollIntoView({ block: "center" }));
    await picture.and(messages.page().locator(':not([data-state="loading"])')).waitFor();
  }
}

const browser = await launch();
try {
  // The signed URLs of the emulator are not in the Content-Security-Policy. No route is set: it would disable the cache.
  const page = await browser.newPage({
    viewport: { width: 1200, height: 780 },
    reducedMotion: "reduce",
    bypassCSP: true,
  });
  page.setDefaultTimeout(TIMEOUT_MS);
  page.on("pageerror", (error) => errors.push(error.message));
  await page.exposeFunction("recordError", (text) => errors.push(text));
  await page.addInitScript(observeErrors);
  const messages = page.getByRole("region", { name: "Messages" });
  const lane = messages.locator(".lane").first();
  const answers = messages.locator("[data-seq] .from-bot .markdown");

  let switchCount = 0;
  try {
    await page.goto(link);
    await page.getByRole("button", { name: "Sign in to" }).click();
    // At this width the app opens the most recently active channel.
    await page.waitForURL("**/channels/*");
    if (!page.url().endsWith(FIRST)) await page.locator(`nav a[href="/channels/${FIRST}"]`).click();
    await lane
      .or(answers.filter({ hasText: answerSuffix }))
      .first()
      .waitFor();
    switchCount = await switchTabs(page, lane);
    await loadAllImages(messages);
    await messages.evaluate((element) => (element.scrollTop = element.scrollHeight));
    await lane.waitFor({ state: "detached" });
    await answers.last().filter({ hasText: answerSuffix }).waitFor();
  } catch (error) {
    errors.push(error.message);
    process.exitCode = 1;
  }

  await page.screenshot({ path: screenshotPath });
  const widths = await messages.locator("img").evaluateAll((images) => images.map((image) => image.naturalWidth));
  const images = widths.filter((width) => width > 0).length;
  const answer = (await answers.allInnerTexts()).at(-1) ?? "";
  console.log(JSON.stringify({ images, switches_while_running: switchCount, answer, errors }));
} finally {
  await browser.close();
}
