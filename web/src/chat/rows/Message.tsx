import type { ComponentChildren } from "preact";

import { isPicture } from "../../api/attachments";
import type { Attachment, Id } from "../../api/schema";
import { isOnline } from "../../app/presence";
import { AttachmentImage } from "../../attachments/AttachmentImage";
import { DownloadLink } from "../../attachments/DownloadLink";
import { botName } from "../../channels/bots";
import { Markdown } from "../../markdown/Markdown";
import { Avatar } from "../../ui/Avatar";
import { Button } from "../../ui/buttons";
import { Exact } from "../../ui/Exact";
import { Icon } from "../../ui/Icon";
import { momentOf, sizeOf, timeOf } from "../../ui/words";
import type { Outbox, Outgoing } from "../Outbox";

interface Props {
  at?: number;
  to?: Id | null;
  children: ComponentChildren;
}

function Time({ at }: { at: number }) {
  return <time title={momentOf(at)}>{timeOf(at)}</time>;
}

export function FromBot({ botId, isContinued, at, to, children }: Props & { botId: Id; isContinued: boolean }) {
  return (
    <article class={isContinued ? "from-bot continued" : "from-bot"}>
      {!isContinued && (
        <header>
          <Avatar id={botId} name={botName(botId)} />
          <strong dir="auto">{botName(botId)}</strong>
          {to && <span class="badge">to {botName(to)}</span>}
          {at && <Time at={at} />}
        </header>
      )}
      {children}
    </article>
  );
}

export function FromPerson({ at, to, isRoutine, children }: Props & { isRoutine: boolean }) {
  return (
    <article class="from-person">
      <div class="bubble">{children}</div>
      <footer>
        {isRoutine ? "Routine" : "You"}{" "}
        {to && (
          <>
            to <bdi>{botName(to)}</bdi>
          </>
        )}{" "}
        · {at && <Time at={at} />}
      </footer>
    </article>
  );
}

export function Picture({ file }: { file: Attachment }) {
  return <AttachmentImage class="picture" file={file} />;
}

function Attached({ file }: { file: Attachment }) {
  if (isPicture(file.name)) return <Picture file={file} />;
  return (
    <DownloadLink class="chip" file={file}>
      <Icon name="file" />
      <span class="one-line">
        <Exact text={file.name} />
      </span>
      <span class="quiet small">{sizeOf(file.size)}</span>
    </DownloadLink>
  );
}

export function Said({ text, attachments }: { text: string; attachments: Attachment[] }) {
  return (
    <>
      <Markdown text={text} />
      {attachments.length > 0 && (
        <div class="attachments">
          {attachments.map((file) => (
            <Attached key={file.id} file={file} />
          ))}
        </div>
      )}
    </>
  );
}

export function Unsent({ message, outbox }: { message: Outgoing; outbox: Outbox }) {
  return (
    <article class="from-person unsent">
      <div class="bubble">
        <Said {...message.post} />
      </div>
      {message.failure ? (
        <footer class="row">
          <span role="alert" class="bad">
            Not sent. {message.failure}
          </span>
          <Button class="button slight" onClick={() => outbox.retry(message)}>
            Retry
          </Button>
          <Button class="button slight" onClick={() => outbox.discard(message)}>
            Discard
          </Button>
        </footer>
      ) : (
        <footer>{isOnline.value ? "Sending…" : "Will send when you are back online"}</footer>
      )}
    </article>
  );
}
