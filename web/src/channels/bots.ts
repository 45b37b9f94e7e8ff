import { signal } from "@preact/signals";

import { api } from "../api/client";
import type { Bot, Id } from "../api/schema";

/** Everybody starts with a bot of this id. */
export const FIRST_BOT = "0".repeat(20);

export const bots = signal<Bot[]>([]);

export async function loadBots(signal?: AbortSignal): Promise<void> {
  bots.value = (await api("GET /bots", {}, signal)).items;
}

export function botName(id: Id): string {
  return bots.value.find((bot) => bot.id === id)?.name ?? "A bot";
}
