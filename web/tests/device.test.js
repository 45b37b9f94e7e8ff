// Headless Chromium has no microphone, no voices and no push service. Those three are stubbed, and so is the tap on a
// notification.
import assert from "node:assert/strict";
import { createDecipheriv, createECDH, hkdfSync, randomBytes } from "node:crypto";
import { join } from "node:path";

import { chromium } from "playwright-core";

import { LAUNCH } from "./support/chromium.js";
import { FIRST } from "./support/household.js";
import { call } from "./support/model.js";
import { serve } from "./support/servers.js";
import { TIMEOUT_MS, eventually, SIZES, suite } from "./support/suite.js";

function stubSpeech() {
  window.spoken = [];
  speechSynthesis.speak = (utterance) => utterance.text && window.spoken.push(utterance.text) && utterance.onstart();
  window.SpeechRecognition = class {
    start = () => (window.microphone = this);
    abort = () => this.onend();
  };
}

function stubPush(json) {
  const subscription = { ...json, toJSON: () => json, unsubscribe: async () => delete sessionStorage.subscribed };
  PushManager.prototype.getSubscription = async () => (sessionStorage.subscribed ? subscription : null);
  PushManager.prototype.subscribe = async () => {
    sessionStorage.subscribed = "yes";
    return subscription;
  };
}

/** The receiving end of RFC 8291. */
async function startPushService() {
  const [own, auth, messages] = [createECDH("prime256v1"), randomBytes(16), []];
  const keys = { p256dh: own.generateKeys().toString("base64url"), auth: auth.toString("base64url") };
  const server = await serve(({ body }, response) => {
    const [salt, sender] = [body.subarray(0, 16), body.subarray(21, 86)];
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), own.getPublicKey(), sender]);
    const secret = hkdfSync("sha256", own.computeSecret(sender), auth, info, 32);
    const derive = (name, bytes) => Buffer.from(hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, bytes));
    const padded = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12)).update(
      body.subarray(86, -16),
    );
    messages.push(String(padded.subarray(0, padded.lastIndexOf(2))));
    response.writeHead(201).end();
  });
  return { ...server, messages, subscription: { endpoint: `${server.url}/push`, keys } };
}

suite("The device", { flags: ["--computer"], context: { serviceWorkers: "allow" } }, (test) => {
  test("a reply is spoken only when its turn began by voice", async ({ page, model, openChannel }) => {
    await page.addInitScript(stubSpeech);
    await openChannel();
    model.script("Chatticus", "Typed reply.", "It is **sunny**.\n\n```\ncode\n```", "Typed again.");
    await page.say("Typed");
    await page.sees("Typed reply.");
    await page.button("Dictate").click();
    await page.evaluate(() => window.microphone.onresult({ results: [[{ transcript: "How is the weather" }]] }));
    await page.evaluate(() => window.microphone.onend());
    assert.equal(await page.box.inputValue(), "How is the weather");
    await page.button("Send").click();
    await page.button("Stop speaking").click();
    await page.say("Typed");
    await page.locator("[data-seq]").getByText("Typed again.").waitFor();
    assert.deepEqual(await page.evaluate("spoken"), ["It is sunny."]);

    await page.button("Dictate").click();
    await page.evaluate(() => window.microphone.onerror({ error: "not-allowed" }));
    await page.getByText("Allow this site to use the microphone").waitFor();
  });

  test("it opens with no network, and keeps nothing of the API", async ({ page, openChannel }) => {
    await openChannel();
    await page.waitForFunction(() => navigator.serviceWorker.controller);
    await page.reload();
    await page.messages.waitFor();
    const kept = await page.evaluate(async () => (await (await caches.open("shell")).keys()).map(({ url }) => url));
    assert.deepEqual(
      kept.filter((url) => url.includes("/api/")),
      [],
    );
    await page.context().setOffline(true);
    await page.reload();
    await page.sees(/back online|cannot be reached/);
  });

  test("it can be installed, and is told of approvals and finished work", async ({
    t,
    api,
    url,
    folder,
    model,
    newLink,
    size,
    look,
  }) => {
    const service = await startPushService();
    t.after(service.close);
    // A private window can neither install nor notify.
    const options = { ...LAUNCH, ...SIZES[size], permissions: ["notifications"], reducedMotion: "reduce" };
    const context = await chromium.launchPersistentContext(join(folder, "profile"), options);
    t.after(() => context.close());
    context.setDefaultTimeout(TIMEOUT_MS);
    await context.addInitScript(stubPush, service.subscription);
    const page = await context.newPage();
    await page.goto(await newLink());
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.getByRole("link", { name: "Settings" }).click();
    await page.getByRole("link", { name: "Notifications" }).click();
    await page.getByRole("button", { name: "Turn on" }).click();
    await page.getByText("On for this device").waitFor();
    await look("notifications", page);

    const devtools = await context.newCDPSession(page);
    assert.deepEqual(await devtools.send("Page.getInstallabilityErrors"), { installabilityErrors: [] });
    const registered = new Promise((resolve) => devtools.on("ServiceWorker.workerRegistrationUpdated", resolve));
    await devtools.send("ServiceWorker.enable");
    const [{ registrationId }] = (await registered).registrations;
    const [worker] = context.serviceWorkers();
    // Asking Chromium for its notifications can drop one that is just being shown, so the real call is watched.
    await worker.evaluate(() => {
      const show = self.registration.showNotification.bind(self.registration);
      self.registration.showNotification = (title, { tag, ...rest }) =>
        show(title, { tag, ...rest }).then(() => (self.shown = { title, tag }));
    });
    async function isShown(title) {
      const data = await eventually(
        () => service.messages.find((message) => message.includes(title)) ?? assert.fail(title),
      );
      await devtools.send("ServiceWorker.deliverPushMessage", { origin: url, registrationId, data });
      await eventually(async () => assert.equal(await worker.evaluate("self.shown?.title"), title));
    }

    // Nobody is taken to be waiting for a turn that another bot began.
    await api("POST /bots", { name: "Scout" });
    const { id } = await api("POST /channels", { title: "Errands" });
    const post = (text) => api(`POST /channels/${id}/messages`, { text, addressed_to_bot_id: FIRST });
    model.script(
      "Chatticus",
      call("address_bot", { bot: "Scout", text: "Look" }),
      "Asked.",
      call("shell", { command: "true" }),
    );
    await post("Delegate");
    await isShown("Scout has finished");
    await post("Run");
    await isShown("Chatticus needs your approval");
    await worker.evaluate(() => {
      const tap = { notification: { ...self.shown, close() {} }, waitUntil() {} };
      self.dispatchEvent(Object.assign(new Event("notificationclick"), tap));
    });
    await page.getByRole("button", { name: "Approve" }).waitFor();

    await page.goto(`${url}/settings/notifications`);
    await page.getByRole("button", { name: "Turn off" }).click();
    await page.getByText("Off for this device").waitFor();
  });

  test("a subscription that the server refuses leaves notifications off", async ({ t, page }) => {
    const service = await startPushService();
    t.after(service.close);
    await page.addInitScript(stubPush, { ...service.subscription, endpoint: "urn:no-push-service" });
    await page.addInitScript(() => {
      Object.defineProperty(Notification, "permission", { value: "granted" });
      Notification.requestPermission = async () => "granted";
    });
    await page.goto("/settings/notifications");
    await page.button("Turn on").click();
    await page.getByText("not a subscription to a known push service").waitFor();
    await page.sees("Off for this device");
  });
});
