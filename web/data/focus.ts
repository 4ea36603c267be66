/**
 * When an action removes the control that had the focus, the browser starts again at the top of the page. This gives
 * the focus to the nearest element around that control instead, so that Tab goes on from there.
 */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  document.addEventListener("focusin", (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  });
  new MutationObserver(() => {
    if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const around = path.find((element) => element.isConnected && element.checkVisibility());
    if (around && around.tabIndex < 0) around.tabIndex = -1;
    around?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
