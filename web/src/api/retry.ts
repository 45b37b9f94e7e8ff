import { backoff, sleep } from "../app/time";

const RETRY_TIMEOUT_MS = 60_000;
const MAX_BACKOFF_MS = 8000;

/** Returns the delay in milliseconds of a Retry-After header (seconds or an HTTP date), or 0 if there is none. */
function parseRetryAfter(response?: Response): number {
  const value = response?.headers.get("retry-after") ?? "";
  const delayMs = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return delayMs > 0 ? delayMs : 0;
}

/**
 * Repeats `send` while its status is in `retryStatuses`, for up to RETRY_TIMEOUT_MS after the first such status, and
 * returns the last result. `send` returns undefined on a network error, which counts as status 0. Throws the reason
 * of `signal` when it aborts.
 */
export async function sendWithRetry(
  send: () => Promise<Response | undefined>,
  retryStatuses: number[],
  signal?: AbortSignal,
): Promise<Response | undefined> {
  let deadline: number | undefined;
  for (let attemptCount = 1; ; attemptCount++) {
    const response = await send();
    signal?.throwIfAborted();
    if (!retryStatuses.includes(response?.status ?? 0)) return response;
    deadline ??= Date.now() + RETRY_TIMEOUT_MS;
    // The sum keeps the jitter, so requests with the same Retry-After are not repeated simultaneously.
    const delayMs = parseRetryAfter(response) + backoff(attemptCount, MAX_BACKOFF_MS);
    if (Date.now() + delayMs > deadline) return response;
    response?.body?.cancel().catch(() => {});
    await sleep(delayMs, signal);
    signal?.throwIfAborted();
  }
}
