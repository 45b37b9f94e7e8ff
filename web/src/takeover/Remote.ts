import { signal } from "@preact/signals";

import { ApiError } from "../api/client";
import type { Id } from "../api/schema";
import { trackIdle } from "../app/activity";
import { whilePresent } from "../app/presence";
import { backoff, sleep } from "../app/time";
import { errand } from "../computer/errands";
import { type Sealed, sealerFor } from "./sealing";

export type Input =
  | { type: "click"; x: number; y: number }
  | { type: "text"; text: string }
  | { type: "key"; key: string }
  | { type: "scroll"; dy: number };

export interface Frame {
  url: string;
  width: number;
  height: number;
  /** In base64. */
  jpeg: string;
}

const MAX_INPUTS = 256;
/** Pictures come quickly while the page is changing, and ever more slowly while it is not. */
const [QUICK_MS, SLOW_MS] = [300, 3000];
const IDLE_TIMEOUT_MS = 5 * 60_000;

/** Each frame request keeps the computer running, so a takeover has a shorter idle timeout than the rest of the app. */
export const isTakeoverIdle = trackIdle(IDLE_TIMEOUT_MS);

/** A bot's tab, seen and worked from here. One exchange is under way at a time, so inputs arrive in order. */
export class Remote {
  readonly frame = signal<Frame>();
  readonly failure = signal<unknown>();
  private readonly sealer: ReturnType<typeof sealerFor>;
  private readonly queue: Input[] = [];
  /** It is sent again, with the same number, until it is answered. The worker applies it once. */
  private unanswered?: { n: number; inputs: Input[] };
  private count = 0;
  private exchanging: Promise<unknown> = Promise.resolve();
  private rest = new AbortController();

  constructor(
    private readonly botId: Id,
    workerKey: string,
  ) {
    this.sealer = sealerFor(workerKey);
  }

  send(input: Input): void {
    const last = this.queue.at(-1);
    if (input.type === "scroll" && last?.type === "scroll") last.dy += input.dy;
    else this.queue.push(input);
    this.rest.abort();
  }

  /** Waits until the page has had every input. */
  async flush(): Promise<void> {
    while (this.queue.length > 0 || this.unanswered?.inputs.length) await this.exchange();
  }

  watch(): () => void {
    return whilePresent(async (signal) => {
      signal.addEventListener("abort", () => this.rest.abort());
      for (let pause = QUICK_MS, failures = 0; !signal.aborted;) {
        const before = this.frame.peek()?.jpeg;
        const rest = (this.rest = new AbortController()).signal;
        try {
          await this.exchange(signal);
          [failures, this.failure.value] = [0, undefined];
          pause = this.frame.peek()?.jpeg === before ? Math.min(pause * 1.5, SLOW_MS) : QUICK_MS;
        } catch (error) {
          this.failure.value = error;
          pause = backoff(++failures);
        }
        if (failures > 0 || this.queue.length === 0) await sleep(pause, failures > 0 ? signal : rest);
      }
    }, isTakeoverIdle);
  }

  /** Sends nothing if `signal` aborts while an earlier exchange is in progress. */
  private exchange(signal?: AbortSignal): Promise<void> {
    const done = this.exchanging.then(async () => {
      if (signal?.aborted) return;
      const { seal, open } = await this.sealer;
      this.unanswered ??= { n: this.count++, inputs: this.queue.splice(0, MAX_INPUTS) };
      try {
        const answer = await errand({ action: "takeover", bot_id: this.botId, sealed: await seal(this.unanswered) });
        this.unanswered = undefined;
        this.frame.value = (await open(answer as Sealed)) as Frame;
      } catch (error) {
        // What the worker has refused, it would refuse again.
        if (error instanceof ApiError && error.status === 422) this.unanswered = undefined;
        throw error;
      }
    });
    this.exchanging = done.catch(() => {});
    return done;
  }
}
