import { person } from "../account/person";
import { sendWithRetry } from "./retry";
import type { Problem, Routes } from "./schema";

/** An errand may take the server 40 s. */
const TIMEOUT_MS = 50_000;
/** Lambda responds with it at its concurrency limit, before the function runs, so any method is safe to repeat. */
const THROTTLED_STATUS = 429;

interface RequestOptions extends RequestInit {
  signal?: AbortSignal;
  /** Whether each attempt, including its response body, is limited to TIMEOUT_MS. */
  hasTimeout?: boolean;
  /** Status 0 is a network error. */
  retryStatuses?: number[];
}

export class ApiError extends Error {
  /** `status` is 0 when nothing answered. */
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Whether `request` has already retried until its timeout. */
export function isThrottled(error: unknown): boolean {
  return error instanceof ApiError && error.code === "throttled";
}

/** Whether the same request might succeed later. */
export function mayPass(error: unknown): boolean {
  return !(error instanceof ApiError) || error.status === 0 || isThrottled(error) || error.status >= 500;
}

/** `AbortSignal.any` needs Safari 17.4, which older iPads and iPhones cannot get. */
function combineSignals(signals: AbortSignal[]): AbortSignal {
  const controller = new AbortController();
  for (const signal of signals) {
    if (signal.aborted) controller.abort();
    signal.addEventListener("abort", () => controller.abort(), { signal: controller.signal });
  }
  return controller.signal;
}

/** The app's only call of `fetch`. */
export async function request(url: string, options: RequestOptions = {}): Promise<Response> {
  const { signal, hasTimeout = true, retryStatuses = [THROTTLED_STATUS], ...init } = options;
  function sendAttempt() {
    const signals = [signal, hasTimeout && AbortSignal.timeout(TIMEOUT_MS)].filter((entry) => !!entry);
    return fetch(url, { ...init, signal: combineSignals(signals) }).catch(() => undefined);
  }
  const response = await sendWithRetry(sendAttempt, retryStatuses, signal);
  if (!response) throw new ApiError(0, "unreachable", "Chatticus cannot be reached. Check your connection.");
  if (response.ok) return response;
  if (retryStatuses.includes(response.status))
    throw new ApiError(response.status, "throttled", "Chatticus is busy. Try again in a minute.");
  const { code, message }: Partial<Problem> = await response.json().catch(() => ({}));
  throw new ApiError(response.status, code ?? "unknown", message ?? `The server answered ${response.status}.`);
}

/** Fills the holes in the route's path. The other values become the query. */
export function urlOf<R extends keyof Routes>(route: R, values: Omit<Routes[R]["input"], "body">): string {
  let path = route.slice(route.indexOf("/"));
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, encodeURIComponent(String(value)));
    else if (value != null) query.set(name, String(value));
  }
  return `/api/orgs/${person.peek()?.tenant}${path}${String(query) && `?${query}`}`;
}

export async function requestAsPerson(url: string, init: RequestOptions): Promise<Response> {
  try {
    return await request(url, init);
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) person.value = null;
    throw error;
  }
}

type Arguments<Input> = object extends Input ? [Input?, AbortSignal?] : [Input, AbortSignal?];

export async function api<R extends keyof Routes>(
  route: R,
  ...[input, signal]: Arguments<Routes[R]["input"]>
): Promise<Routes[R]["reply"]> {
  const { body, ...values } = (input ?? {}) as Routes[R]["input"] & { body?: unknown };
  const content =
    body === undefined ? {} : { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  return (await requestAsPerson(urlOf(route, values), { method: route.split(" ")[0], signal, ...content })).json();
}
