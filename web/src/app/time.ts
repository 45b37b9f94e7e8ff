/** Ends early, and quietly, when the signal aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}

/** Sleeps until `intervalMs` after the timestamp `startedAt`, and never for longer than `intervalMs`. */
export async function sleepRemainder(startedAt: number, intervalMs: number, signal: AbortSignal): Promise<void> {
  const remainingMs = Math.min(startedAt + intervalMs - Date.now(), intervalMs);
  if (remainingMs > 0) await sleep(remainingMs, signal);
}

/** About 0.5 s after the first failure, doubling up to about `maxMs`. */
export function backoff(failures: number, maxMs = 15_000): number {
  return Math.min(250 * 2 ** failures, maxMs) * (0.75 + Math.random() / 2);
}
