import type { TargetedSubmitEvent } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";

import type { Id, Operation } from "../api/schema";
import { Button, IconButton } from "../ui/buttons";
import { Dialog } from "../ui/Dialog";
import { Exact } from "../ui/Exact";
import { Spinner } from "../ui/states";
import { messageOf } from "../ui/words";
import { isTakeoverIdle, Remote } from "./Remote";
import { RemoteScreen } from "./RemoteScreen";
import "./takeover.css";

const SCROLL_PX = 500;

interface Props {
  botId: Id;
  operation: Operation;
  onDone: () => Promise<void>;
  onClose: () => void;
}

/** The person is about to type a password here, so the site's host must not be lost in a long address. */
function Address({ url }: { url: string }) {
  const { host = "", protocol = "" } = URL.canParse(url) ? new URL(url) : {};
  return (
    <p class="address small" title={url}>
      {protocol !== "https:" && <span class="bad">Not secure · </span>}
      <strong>{host || url}</strong>
    </p>
  );
}

/** A phone shows its keyboard only for a field of this page's own. */
function Typing({ remote }: { remote: Remote }) {
  const [text, setText] = useState("");
  const [isShown, setShown] = useState(false);
  function type(event: TargetedSubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (text) remote.send({ type: "text", text });
    setText("");
  }
  return (
    <form class="row" onSubmit={type}>
      <input
        class="grow"
        {...(isShown ? { type: "text" } : { type: "password" })}
        aria-label="Text to type"
        placeholder="Tap a field first"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        maxLength={4000}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <Button aria-pressed={isShown} onClick={() => setShown(!isShown)}>
        Show
      </Button>
      <button class="button">Type</button>
    </form>
  );
}

export function Takeover({ botId, operation, onDone, onClose }: Props) {
  const remote = useMemo(() => new Remote(botId, operation.binding), [botId, operation.binding]);
  const [isZoomed, setZoomed] = useState(false);
  const frame = remote.frame.value;
  useLayoutEffect(() => remote.watch(), [remote]);

  // A toast would lie behind the dialog.
  const finish = () =>
    remote
      .flush()
      .then(onDone)
      .catch((error) => (remote.failure.value = error));
  return (
    <Dialog class="takeover" title="You have the browser" onClose={onClose}>
      <p class="quiet small reason">
        <Exact text={operation.summary} />
      </p>
      {frame && <Address url={frame.url} />}
      {frame ? <RemoteScreen frame={frame} remote={remote} isZoomed={isZoomed} /> : <Spinner />}
      {remote.failure.value !== undefined && (
        <p role="alert" class="bad small">
          {messageOf(remote.failure.value)}
        </p>
      )}
      {isTakeoverIdle.value && (
        <p role="status" class="offline paused">
          The picture is paused until you tap or type
        </p>
      )}
      <Typing remote={remote} />
      <div class="toolbar">
        {["Tab", "Enter", "Backspace", "Escape"].map((key) => (
          <Button key={key} class="button slight" onClick={() => remote.send({ type: "key", key })}>
            {key}
          </Button>
        ))}
      </div>
      <div class="toolbar">
        <IconButton icon="up" label="Scroll up" onClick={() => remote.send({ type: "scroll", dy: -SCROLL_PX })} />
        <IconButton icon="down" label="Scroll down" onClick={() => remote.send({ type: "scroll", dy: SCROLL_PX })} />
        <IconButton icon="search" label="Zoom" aria-pressed={isZoomed} onClick={() => setZoomed(!isZoomed)} />
        <Button class="button primary" onClick={finish}>
          Done, hand it back
        </Button>
      </div>
    </Dialog>
  );
}
