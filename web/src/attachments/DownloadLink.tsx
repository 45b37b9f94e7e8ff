import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { addressOf, downloadAttachment } from "../api/attachments";
import type { Attachment } from "../api/schema";
import { attempt } from "../ui/toasts";

interface Props {
  file: Attachment;
  class?: string;
  children: ComponentChildren;
}

/** A click goes through `downloadAttachment`, because the browser would not retry a 429. A failure becomes a toast. */
export function DownloadLink({ file, ...rest }: Props) {
  const [isBusy, setBusy] = useState(false);
  async function handleClick(event: MouseEvent) {
    event.preventDefault();
    if (isBusy) return;
    setBusy(true);
    await attempt(() => downloadAttachment(file));
    setBusy(false);
  }
  return <a href={addressOf(file)} download aria-busy={isBusy || undefined} onClick={handleClick} {...rest} />;
}
