import type { Signal } from "@preact/signals";

import { isThrottled, mayPass } from "../api/client";
import type { Id, Post } from "../api/schema";
import { isOnline } from "../app/presence";
import { stored } from "../app/stored";
import { backoff, sleep } from "../app/time";
import { messageOf } from "../ui/words";

const MAX_TRIES = 4;

export interface Outgoing {
  post: Post & { idempotency_key: string };
  isSpoken: boolean;
  /** Why it was not sent. It is tried again only when the person says so. */
  failure?: string;
}

/** Messages that the server has not confirmed. They go in order, outlive a reload, and are never posted twice. */
export class Outbox {
  readonly waiting: Signal<Outgoing[]>;
  private isFlushing = false;

  constructor(
    channelId: Id,
    private readonly deliver: (message: Outgoing) => Promise<void>,
  ) {
    this.waiting = stored<Outgoing[]>(`outbox.${channelId}`, []);
    isOnline.subscribe(() => void this.flush());
  }

  send(post: Post, isSpoken: boolean): void {
    this.waiting.value = [...this.waiting.value, { post: { ...post, idempotency_key: crypto.randomUUID() }, isSpoken }];
    void this.flush();
  }

  retry(message: Outgoing): void {
    this.mark(message, undefined);
    void this.flush();
  }

  discard(message: Outgoing): void {
    this.waiting.value = this.waiting.value.filter((other) => other !== message);
  }

  private mark(message: Outgoing, failure: string | undefined): void {
    this.waiting.value = this.waiting.value.map((other) => (other === message ? { ...message, failure } : other));
  }

  private async flush(): Promise<void> {
    if (this.isFlushing) return;
    this.isFlushing = true;
    for (let next; isOnline.value && (next = this.waiting.value.find(({ failure }) => !failure));) {
      await this.persevere(next);
    }
    this.isFlushing = false;
  }

  private async persevere(message: Outgoing): Promise<void> {
    for (let tries = 1; isOnline.value; tries++) {
      try {
        await this.deliver(message);
        return this.discard(message);
      } catch (error) {
        if (!mayPass(error) || isThrottled(error) || tries === MAX_TRIES) return this.mark(message, messageOf(error));
        await sleep(backoff(tries));
      }
    }
  }
}
