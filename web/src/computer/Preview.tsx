import { downloadAttachment, isPicture } from "../api/attachments";
import { AttachmentImage } from "../attachments/AttachmentImage";
import { CodeBlock } from "../markdown/CodeBlock";
import { Markdown } from "../markdown/Markdown";
import { Button } from "../ui/buttons";
import { Icon } from "../ui/Icon";
import { Loaded, useLoad } from "../ui/load";
import { Empty } from "../ui/states";
import { sizeOf } from "../ui/words";
import { errand } from "./errands";

/** A picture is shown by copying all of it off the computer. */
const MAX_PICTURE_BYTES = 20 * 2 ** 20;

async function read(path: string) {
  const preview = await errand({ action: "preview", path });
  const isShown = isPicture(path) && preview.size <= MAX_PICTURE_BYTES;
  return { ...preview, picture: isShown ? await errand({ action: "download", path }) : undefined };
}

async function download(path: string): Promise<void> {
  await downloadAttachment(await errand({ action: "download", path }));
}

function Contents({ path, text }: { path: string; text: string | null }) {
  if (text === null) return <Empty icon="file" title="This kind of file has no preview" />;
  if (text === "") return <Empty icon="file" title="This file is empty" />;
  if (!path.endsWith(".md")) return <CodeBlock text={text} />;
  return (
    <div class="card">
      <Markdown text={text} />
    </div>
  );
}

export function Preview({ path }: { path: string }) {
  return (
    <Loaded from={useLoad(() => read(path), [path])}>
      {({ text, size, truncated, picture }) => (
        <>
          <div class="toolbar">
            <Button onClick={() => download(path)}>
              <Icon name="download" /> Download
            </Button>
            <span class="quiet small">
              {sizeOf(size)}
              {truncated && ", of which this is the start"}
            </span>
          </div>
          {picture ? <AttachmentImage class="preview" file={picture} /> : <Contents path={path} text={text} />}
        </>
      )}
    </Loaded>
  );
}
