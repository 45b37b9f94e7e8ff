import { signal } from "@preact/signals";

import { isThrottled, mayPass, urlOf } from "../api/client";
import { events } from "../api/events";
import type { Gate, Id, OpenTurn, TurnEvent } from "../api/schema";
import { whilePresent } from "../app/presence";
import { backoff, sleep, sleepRemainder } from "../app/time";
import type { Transcript } from "./Transcript";

/** A stream that lasted this long is reopened with no delay. */
const LONG_STREAM_MS = 5000;
const MAX_REOPEN_DELAY_MS = 4000;
/** Only a row in the channel ends these waits, so nothing is held or asked until one comes. */
const LONG_WAITS: (Gate | undefined)[] = ["approval", "earlier_turn"];

/** A turn that has not ended: what it waits for, and what its bot is saying. */
export class LiveTurn {
  readonly seq: number;
  readonly botId: Id;
  readonly gate = signal<Gate>();
  readonly isReconnecting = signal(false);
  private readonly text = signal("");
  private cursor: string;
  private stirred = new AbortController();
  /** Consecutive streams that closed early and did not advance the cursor. */
  private emptyStreamCount = 0;
  private closedAt = 0;
  private reopenDelayMs = 0;
  private stopFollowing?: () => void;

  constructor(
    private readonly channelId: Id,
    { seq, bot_id }: OpenTurn,
    private readonly transcript: Transcript,
    private readonly onEnd: () => void,
  ) {
    this.seq = seq;
    this.botId = bot_id;
    this.cursor = String(Math.max(transcript.lastSeq, seq));
  }

  /** The row that replaces a draft may come by another way before the stream tells of it. */
  get draft(): string {
    const text = this.text.value;
    return (this.transcript.latestOf(this.seq)?.seq ?? 0) > parseInt(this.cursor) ? "" : text;
  }

  get needsPerson(): boolean {
    return this.gate.value === "approval" || this.gate.value === "takeover";
  }

  follow(): void {
    this.stopFollowing ??= whilePresent((signal) => this.read(signal));
  }

  unfollow(): void {
    this.stopFollowing?.();
    this.stopFollowing = undefined;
  }

  /** Says that what it waits for may have happened. */
  stir(): void {
    this.reopenDelayMs = 0;
    this.stirred.abort();
  }

  private async read(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.stirred.abort());
    // Hiding and showing the tab does not shorten the delay after the last stream.
    this.stirred = new AbortController();
    await sleepRemainder(this.closedAt, this.reopenDelayMs, this.stirred.signal);
    for (let failures = 0; !signal.aborted;) {
      const stirred = (this.stirred = new AbortController()).signal;
      const [openedAt, startCursor] = [Date.now(), this.cursor];
      try {
        await this.readOneStream(signal);
        failures = 0;
        this.updateReopenDelay(Date.now() - openedAt, this.cursor !== startCursor);
      } catch (error) {
        if (signal.aborted) return;
        if (!mayPass(error)) return this.onEnd();
        this.isReconnecting.value = ++failures > 1 || isThrottled(error);
      }
      if (failures > 0) await sleep(backoff(failures), signal);
      else if (!LONG_WAITS.includes(this.gate.value)) await sleepRemainder(this.closedAt, this.reopenDelayMs, stirred);
      else if (!stirred.aborted) await new Promise((resolve) => stirred.addEventListener("abort", resolve));
    }
  }

  /** The delay is 0 after a long stream. Otherwise it is about 1 s, and doubles with each consecutive empty stream. */
  private updateReopenDelay(durationMs: number, hasAdvanced: boolean): void {
    const isLong = durationMs >= LONG_STREAM_MS && this.gate.value !== "capacity";
    this.emptyStreamCount = isLong || hasAdvanced ? 0 : this.emptyStreamCount + 1;
    this.closedAt = Date.now();
    this.reopenDelayMs = isLong ? 0 : backoff(Math.max(this.emptyStreamCount, 1) + 1, MAX_REOPEN_DELAY_MS);
  }

  private async readOneStream(signal: AbortSignal): Promise<void> {
    const place = { channel_id: this.channelId, turn: this.seq, after: this.cursor };
    const url = urlOf("GET /channels/{channel_id}/turns/{turn}/events", place);
    for await (const { id, data } of events<TurnEvent>(url, signal)) {
      if (data.type === "turn.row") await this.transcript.receive(data.row);
      // A later reader may have taken over from the cursor meanwhile.
      signal.throwIfAborted();
      this.cursor = id;
      this.isReconnecting.value = false;
      this.apply(data);
    }
  }

  private apply(event: TurnEvent): void {
    if (event.type === "turn.text") this.text.value += event.text;
    else if (event.type === "turn.row" || event.type === "turn.reset") this.text.value = "";
    else if (event.type === "turn.ended") this.onEnd();
    else this.gate.value = event.type === "turn.waiting" ? event.gate : undefined;
  }
}
