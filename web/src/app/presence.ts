import { computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";

import { trackIdle } from "./activity";

const IDLE_TIMEOUT_MS = 30 * 60_000;

function tracked(target: EventTarget, events: string[], read: () => boolean): ReadonlySignal<boolean> {
  const state = signal(read());
  for (const event of events) target.addEventListener(event, () => (state.value = read()));
  return state;
}

function media(query: string): ReadonlySignal<boolean> {
  const list = matchMedia(query);
  return tracked(list, ["change"], () => list.matches);
}

export const isWide = media("(min-width: 52rem)");
export const isTouch = media("(pointer: coarse)");
export const prefersStillness = media("(prefers-reduced-motion: reduce)");
export const isOnline = tracked(window, ["online", "offline"], () => navigator.onLine);
export const isVisible = tracked(document, ["visibilitychange"], () => document.visibilityState === "visible");
export const isIdle = trackIdle(IDLE_TIMEOUT_MS);
const isPresent = computed(() => isVisible.value && isOnline.value && !isIdle.value);

/**
 * Starts `work` whenever the tab becomes visible, online and not idle, and aborts it when that ends or while
 * `isPaused` is true. Every request bills, so all that repeats or stays open goes through here. Returns how to stop
 * for good.
 */
export function whilePresent(work: (signal: AbortSignal) => unknown, isPaused?: ReadonlySignal<boolean>): () => void {
  return effect(() => {
    if (!isPresent.value || isPaused?.value) return;
    const presence = new AbortController();
    untracked(() => work(presence.signal));
    return () => presence.abort();
  });
}

/** Resolves when the tab is visible, online and not idle, or when `signal` aborts. */
export async function waitUntilPresent(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  let unsubscribe = () => {};
  await new Promise((resolve) => {
    unsubscribe = whilePresent(resolve);
    signal.addEventListener("abort", resolve);
  });
  unsubscribe();
}
