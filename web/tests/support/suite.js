import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { launch } from "./chromium.js";
import { FIRST, startHousehold } from "./household.js";
import { setVisibility } from "./visibility.js";

export const SIZES = {
  phone: { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true },
  desktop: { viewport: { width: 1200, height: 780 } },
};

export const TIMEOUT_MS = Number(process.env.PATIENCE_MS ?? 60_000);
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** Runs the assertions until they hold. */
export async function eventually(check) {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(40)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Adds to a page the few words that every test needs, and a record of its API calls. */
function equip(page, complaints) {
  const [calls, open] = [[], new Set()];
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && complaints.push(message.text()));
  page.on("request", (request) => {
    const [, path] = /\/api\/orgs\/[^/]+(.*)/.exec(request.url()) ?? [];
    if (path) calls.push(`${request.method()} ${path}`);
    if (path) open.add(request);
  });
  for (const end of ["requestfinished", "requestfailed"]) page.on(end, (request) => open.delete(request));
  page.on("domcontentloaded", () => open.clear());
  const button = (name) => page.getByRole("button", { name, exact: true });
  const field = (name) => page.getByRole("dialog").getByLabel(name, { exact: false });
  return Object.assign(page, {
    calls,
    button,
    field,
    box: page.getByRole("textbox", { name: "Message", exact: true }),
    messages: page.getByRole("region", { name: "Messages" }),
    link: (name) => page.getByRole("link", { name }),
    lane: (bot = "Chatticus") => page.getByRole("group", { name: `${bot}’s turn` }),
    sees: (text) => page.getByRole("main").getByText(text).first().waitFor(),
    openStreams: () => [...open].filter((request) => request.url().includes("/events")).length,
    isQuiet: () =>
      eventually(() =>
        assert.deepEqual(
          Array.from(open, (request) => request.url()),
          [],
        ),
      ),
    async describe() {
      const shown = await page.evaluate("document.body.innerText.slice(-600)").catch(String);
      return JSON.stringify({ url: page.url(), shown, calls: calls.slice(-10), complaints });
    },
    async say(text) {
      await page.box.fill(text);
      await button("Send").click();
    },
    /** Presses a button of the open dialog, and waits for the dialog to close. */
    async confirm(name) {
      await page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
      await page.getByRole("dialog").waitFor({ state: "detached" });
    },
    async pickFiles(name, files) {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(name).click()]);
      await chooser.setFiles(
        files.map(([name, content, mimeType = ""]) => ({ name, mimeType, buffer: Buffer.from(content) })),
      );
    },
    setVisibility: (value) => setVisibility(page, value),
  });
}

/** Fails on what axe finds serious, in light and in dark, and on a page wider than its screen. */
async function inspect(page, name) {
  // It is evaluated, since the Content-Security-Policy refuses a script tag.
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(AXE);
  for (const [colorScheme, only] of [
    ["dark", { runOnly: ["color-contrast"] }],
    ["light", {}],
  ]) {
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
    const { violations } = await page.evaluate(
      (only) => window.axe.run({ ...only, resultTypes: ["violations"] }),
      only,
    );
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      [],
    );
  }
  const isTooWide = ({ scrollWidth, clientWidth }) => scrollWidth > clientWidth;
  assert.equal(
    await page.evaluate(`[...document.querySelectorAll("html, .scroller, dialog")].some(${isTooWide})`),
    false,
  );
}

/**
 * Runs the tests that `define` declares once at each size, against a household of that size's own. Each test gets a
 * page that is signed in, and fails on any uncaught error or breach of the Content-Security-Policy.
 */
export function suite(title, options, define) {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());

  for (const size of options.sizes ?? Object.keys(SIZES)) {
    describe(`${title}, on a ${size}`, () => {
      let home, storageState;
      const newContext = (more) =>
        browser.newContext({
          ...SIZES[size],
          baseURL: home.url,
          locale: "en-US",
          // With no GPU, one spinner takes much of a core.
          reducedMotion: "reduce",
          serviceWorkers: "block",
          ...more,
        });

      before(async () => {
        home = await startHousehold(options);
        Object.assign(home, await options.prepare?.(home));
        const context = await newContext();
        const page = await context.newPage();
        await page.goto(await home.newLink());
        await page.getByRole("button", { name: "Sign in" }).click();
        await page.getByRole("navigation", { name: "Channels" }).waitFor();
        storageState = await context.storageState();
        await context.close();
      });
      after(() => home?.stop());

      async function runTest(t, body) {
        const [complaints, tabs] = [[], []];
        async function newTab(context) {
          tabs.push(equip(await context.newPage(), complaints));
          return tabs.at(-1);
        }
        async function newDevice(more) {
          const context = await newContext(more);
          context.setDefaultTimeout(TIMEOUT_MS);
          t.after(() => context.close());
          return newTab(context);
        }
        const page = await newDevice({ storageState, ...options.context });
        async function openChannel(draft = { title: "Test", bot_ids: [FIRST] }) {
          const { id } = await home.api("POST /channels", draft);
          await page.goto(`/channels/${id}`);
          await page.messages.waitFor();
          return id;
        }
        home.model.reset();
        const look = (name, at = page) => inspect(at, `${name}-${size}`);
        try {
          await body({ ...home, t, page, size, look, newTab, newDevice, openChannel });
        } catch (error) {
          for (const tab of tabs) t.diagnostic(await tab.describe());
          throw error;
        }
        assert.deepEqual(complaints, []);
      }
      define((name, body) => it(name, (t) => runTest(t, body)));
    });
  }
}
