import { computed, signal } from "@preact/signals";

import { api } from "../api/client";
import type { Channel, Id } from "../api/schema";
import { whilePresent } from "../app/presence";
import { stored } from "../app/stored";
import { sleep, sleepRemainder } from "../app/time";
import { bots, loadBots } from "./bots";

const POLL_MS = 25_000;
/** The minimum interval between polls, however often the tab becomes visible. */
const MIN_POLL_INTERVAL_MS = 5000;

const byId = signal<Record<Id, Channel>>({});
/** How far each channel has been read on this device. */
const readSeqs = stored<Record<Id, number> | null>("read", null, { isShared: true });
let since: number | undefined;

/** The most recently active comes first. */
export const channels = computed(() => Object.values(byId.value).sort((one, other) => other.active_at - one.active_at));
export const hasLoaded = signal(false);
export const pollFailure = signal<unknown>();

export const channelOf = (id: Id) => (Object.hasOwn(byId.value, id) ? byId.value[id] : undefined);
export const titleOf = (channel?: Channel) => channel?.title ?? "New channel";
export const isUnread = ({ id, last_seq }: Channel) => last_seq > (readSeqs.value?.[id] ?? 0);

export function markRead(channel: Channel): void {
  if (isUnread(channel)) readSeqs.value = { ...readSeqs.value, [channel.id]: channel.last_seq };
}

/** Answers overtake each other, so an older state never replaces a newer one. Watchers hear even of no news. */
export function learn(...news: Channel[]): void {
  const fresh = news.filter(({ id, active_at, last_seq }) => {
    const known = byId.peek()[id];
    return !known || last_seq > known.last_seq || (last_seq === known.last_seq && active_at >= known.active_at);
  });
  byId.value = { ...byId.peek(), ...Object.fromEntries(fresh.map((it) => [it.id, it])) };
}

async function readChanges(signal?: AbortSignal): Promise<void> {
  let page = await api("GET /channels", { since }, signal);
  const { poll_since } = page;
  learn(...page.channels);
  for (let until; page.next && page.next !== until;) {
    until = page.next;
    page = await api("GET /channels", { since, until }, signal);
    learn(...page.channels);
  }
  since = poll_since;
}

export async function pollChannels(signal?: AbortSignal): Promise<void> {
  try {
    await Promise.all([readChanges(signal), hasLoaded.value || loadBots(signal)]);
    const isKnown = (id: Id) => bots.value.some((bot) => bot.id === id);
    if (!channels.value.every(({ bot_ids }) => bot_ids.every(isKnown))) await loadBots(signal);
    // On a new device, the past is not news.
    readSeqs.value ??= Object.fromEntries(channels.value.map(({ id, last_seq }) => [id, last_seq]));
    hasLoaded.value = true;
    pollFailure.value = undefined;
  } catch (error) {
    if (!signal?.aborted) pollFailure.value = error;
  }
}

export function watchChannels(): () => void {
  let lastPollAt = 0;
  return whilePresent(async (signal) => {
    if (hasLoaded.value) await sleepRemainder(lastPollAt, MIN_POLL_INTERVAL_MS, signal);
    while (!signal.aborted) {
      lastPollAt = Date.now();
      await pollChannels(signal);
      await sleep(POLL_MS, signal);
    }
  });
}

/** Channels cannot be deleted, so one that was never used serves again. */
export async function blankChannel(): Promise<Channel> {
  const unused = channels.value.find(({ title, last_seq }) => !title && last_seq === 0);
  const channel = unused ?? (await api("POST /channels", { body: { bot_ids: [] } }));
  learn(channel);
  return channel;
}
