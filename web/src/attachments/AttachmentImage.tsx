import { useEffect, useRef, useState } from "preact/hooks";

import { addressOf } from "../api/attachments";
import type { Attachment } from "../api/schema";
import { Button } from "../ui/buttons";
import { Exact } from "../ui/Exact";
import "./attachments.css";
import { DownloadLink } from "./DownloadLink";
import { loadImage } from "./loadImage";

/** An image starts to load within one viewport height of the visible area. */
const PRELOAD_MARGIN = "100% 0px";

/** Replaces loading="lazy", with which an off-screen image would hold a permit and send no request. */
function waitUntilNearViewport(element: Element, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && stopObserving(),
      { root: element.closest(".scroller"), rootMargin: PRELOAD_MARGIN },
    );
    function stopObserving() {
      observer.disconnect();
      resolve();
    }
    signal.addEventListener("abort", stopObserving);
    observer.observe(element);
  });
}

/** Every image that is served through the API: lazy, limited in concurrency, and retried. */
export function AttachmentImage({ file, class: className }: { file: Attachment; class: string }) {
  const url = addressOf(file);
  const imageRef = useRef<HTMLImageElement>(null);
  const [result, setResult] = useState<{ url: string; state: "loaded" | "failed" }>();
  const state = result?.url === url ? result.state : "loading";

  useEffect(() => {
    const image = imageRef.current;
    if (!image || state !== "loading") return;
    const controller = new AbortController();
    const { signal } = controller;
    void waitUntilNearViewport(image, signal)
      .then(() => loadImage(image, url, signal))
      .then((isLoaded) => signal.aborted || setResult({ url, state: isLoaded ? "loaded" : "failed" }));
    return () => controller.abort();
  }, [url, state]);

  return (
    <div class={`attachment-image ${className}`} data-state={state}>
      {state === "failed" ? (
        <>
          <DownloadLink file={file} class="one-line small">
            <Exact text={file.name} />
          </DownloadLink>
          <span class="quiet small">The image did not load</span>
          <Button aria-label={`Try again to load ${file.name}`} onClick={() => setResult(undefined)}>
            Try again
          </Button>
        </>
      ) : (
        <DownloadLink file={file}>
          <img ref={imageRef} alt={file.name} />
        </DownloadLink>
      )}
    </div>
  );
}
