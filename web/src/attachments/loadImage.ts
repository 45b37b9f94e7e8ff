import { waitUntilPresent } from "../app/presence";
import { Semaphore } from "../app/Semaphore";
import { backoff, sleep } from "../app/time";

/** Each uncached image takes a Lambda execution, and a new AWS account has 10 in total. */
const semaphore = new Semaphore(3);
/** A slower load continues without its permit, so that it does not block the queue. */
const PERMIT_TIMEOUT_MS = 5000;
/** An attempt fails if the image's dimensions have not arrived by then. A large image may take longer to complete. */
const RESPONSE_TIMEOUT_MS = 20_000;
/** The delays between 8 attempts total about 45 s. */
const MAX_ATTEMPTS = 8;

/** Returns whether `url` loaded. On failure it removes `src`, which also cancels the request. */
function requestImage(image: HTMLImageElement, url: string, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(false);
    const listeners = new AbortController();
    const timer = setTimeout(() => image.naturalWidth === 0 && finishAttempt(false), RESPONSE_TIMEOUT_MS);
    function finishAttempt(isLoaded: boolean) {
      clearTimeout(timer);
      listeners.abort();
      if (!isLoaded) image.removeAttribute("src");
      resolve(isLoaded);
    }
    image.addEventListener("load", () => finishAttempt(true), { signal: listeners.signal });
    image.addEventListener("error", () => finishAttempt(false), { signal: listeners.signal });
    signal.addEventListener("abort", () => finishAttempt(false), { signal: listeners.signal });
    image.src = url;
  });
}

async function requestWithPermit(image: HTMLImageElement, url: string, signal: AbortSignal): Promise<boolean> {
  let result = Promise.resolve(false);
  await semaphore.runTask(() => {
    result = requestImage(image, url, signal);
    return Promise.race([result, sleep(PERMIT_TIMEOUT_MS)]);
  });
  return result;
}

/**
 * Loads `url` into `image`, and returns whether that succeeded. An <img> does not expose the HTTP status, so every
 * failure is retried. Each attempt uses the same `url`, which is the key of the browser's cache.
 */
export async function loadImage(image: HTMLImageElement, url: string, signal: AbortSignal): Promise<boolean> {
  for (let attemptCount = 1; !signal.aborted; attemptCount++) {
    if (await requestWithPermit(image, url, signal)) return true;
    if (attemptCount === MAX_ATTEMPTS) break;
    await sleep(backoff(attemptCount), signal);
    await waitUntilPresent(signal);
  }
  return false;
}
