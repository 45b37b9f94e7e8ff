import { readFileSync } from "node:fs";

export const PNG = readFileSync(new URL("../../public/icon-192.png", import.meta.url));

/** Waits until the app has set `src` and the browser has decoded the image, and gives its width. */
export async function widthOf(image) {
  await image.and(image.page().locator('[data-state="loaded"] img')).waitFor();
  return image.evaluate((element) => element.decode().then(() => element.naturalWidth));
}
