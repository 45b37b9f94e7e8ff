import { signal } from "@preact/signals";

import { api, ApiError } from "../api/client";
import type { Attachment, ComputerState, Errand } from "../api/schema";

export interface Entry {
  name: string;
  is_folder: boolean;
  size: number;
  modified_at: number;
  git: string | null;
}

export interface GitStatus {
  repository: string | null;
  branch: string | null;
  changes: { path: string; status: string }[];
  truncated: boolean;
}

/** The worker's answers, which the API passes on without describing them. */
interface Answers {
  list: { entries: Entry[]; truncated: boolean };
  search: { paths: string[]; truncated: boolean };
  preview: { text: string | null; size: number; truncated: boolean };
  git_status: GitStatus;
  git_diff: { diff: string; truncated: boolean };
  download: Attachment;
  upload: unknown;
  takeover: unknown;
}

export const computer = signal<ComputerState>();

/** It never starts the computer. */
export async function lookAtComputer(signal?: AbortSignal): Promise<ComputerState> {
  return (computer.value = await api("GET /computer", {}, signal));
}

export async function wake(): Promise<void> {
  computer.value = await api("POST /computer/wake");
}

/** Each one keeps the computer awake, so the file views run one only when the person asks. */
export async function errand<E extends Errand>(body: E): Promise<Answers[E["action"]]> {
  try {
    return (await api("POST /computer/errands", { body })) as Answers[E["action"]];
  } catch (error) {
    if (error instanceof ApiError && error.code === "asleep") await lookAtComputer();
    throw error;
  }
}
