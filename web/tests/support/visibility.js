/** Headless Chromium never hides a tab, so this overrides `visibilityState` with `value` and dispatches the event. */
export function setVisibility(page, value) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "visibilityState", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);
}
