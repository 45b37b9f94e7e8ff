import { type ReadonlySignal, signal } from "@preact/signals";

/** No "scroll": the app itself scrolls when text arrives. */
const INPUT_EVENTS = ["pointerdown", "pointermove", "click", "keydown", "input", "wheel", "visibilitychange"];

/** Returns a signal that is true after `timeoutMs` with no user input, and false again at the next input. */
export function trackIdle(timeoutMs: number): ReadonlySignal<boolean> {
  const isIdle = signal(false);
  let timer: ReturnType<typeof setTimeout>;
  function restartTimer() {
    isIdle.value = false;
    clearTimeout(timer);
    timer = setTimeout(() => (isIdle.value = true), timeoutMs);
  }
  for (const event of INPUT_EVENTS) addEventListener(event, restartTimer, { capture: true, passive: true });
  restartTimer();
  return isIdle;
}
