import { requestAsPerson } from "./client";

/** The server sends something every 15 s, so a longer silence means that the connection has died unnoticed. */
const SILENCE_MS = 40_000;

function field(block: string, name: string): string | undefined {
  const line = block.split("\n").find((line) => line.startsWith(`${name}:`));
  return line?.slice(name.length + 1).trimStart();
}

/** Reads one stream of server-sent events. EventSource would hide both a refusal and a silence. */
export async function* events<T>(url: string, signal: AbortSignal): AsyncGenerator<{ id: string; data: T }> {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  let watchdog: ReturnType<typeof setTimeout> | undefined;
  signal.addEventListener("abort", hangUp);
  try {
    const response = await requestAsPerson(url, { signal: connection.signal, cache: "no-store" });
    // It starts here so that it does not abort the retries of a 429.
    watchdog = setTimeout(hangUp, SILENCE_MS);
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk; (chunk = await reader?.read()) && !chunk.done;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);
      const blocks = (unfinished + chunk.value).split("\n\n");
      unfinished = blocks.pop() ?? "";
      for (const block of blocks) {
        signal.throwIfAborted();
        const [id, data] = [field(block, "id"), field(block, "data")];
        if (id && data) yield { id, data: JSON.parse(data) };
      }
    }
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}
