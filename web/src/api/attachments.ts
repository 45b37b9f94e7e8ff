import { api, request, requestAsPerson, urlOf } from "./client";
import type { Attachment } from "./schema";

const MAX_BYTES = 100 * 2 ** 20;
/** 503 is S3's SlowDown. Without CORS headers it appears as a network error (0). The PUT is idempotent. */
const UPLOAD_RETRY_STATUSES = [0, 503];

export async function upload(file: File, signal?: AbortSignal): Promise<Attachment> {
  if (file.size > MAX_BYTES) throw new Error(`${file.name} is larger than 100 MB.`);
  const body = { name: file.name, content_type: file.type || "application/octet-stream", size: file.size };
  const { attachment, upload } = await api("POST /attachments", { body }, signal);
  const headers = Object.entries(upload.headers).filter(([name]) => name.toLowerCase() !== "content-length");
  // A large file on a slow line may take longer than any timeout.
  await request(upload.url, {
    method: "PUT",
    headers,
    body: file,
    signal,
    hasTimeout: false,
    retryStatuses: UPLOAD_RETRY_STATUSES,
  });
  return attachment;
}

export function addressOf({ id, name }: Attachment): string {
  return urlOf("GET /attachments/{attachment_id}", { attachment_id: id, name });
}

/** Resolves the API's redirect with retries, then has the browser download from the signed URL, which is not throttled. */
export async function downloadAttachment(attachment: Attachment): Promise<void> {
  // A response that was cached for an <img> has no CORS headers, and its signature may be about to expire.
  const response = await requestAsPerson(addressOf(attachment), { cache: "no-store" });
  await response.body?.cancel();
  Object.assign(document.createElement("a"), { href: response.url, download: "" }).click();
}

export function isPicture(name: string): boolean {
  return /\.(png|jpe?g|gif|webp|avif)$/i.test(name);
}
