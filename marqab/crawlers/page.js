// One move on a page: click buttons with the wanted labels, or else scroll. It reads no posts.
async (move) => {
  const { selectors, never, wanted, among, startsWith, attribute, round, most, scroll, visible } = move;
  // Painting what nobody sees is a large part of a browser's work. The layout stays as it is.
  if (!visible) document.documentElement.style.opacity = 0;
  const memory = (window[Symbol.for("marqab")] ??= { clicked: new WeakMap(), tests: new Map() });

  const fold = (text) =>
    text
      .normalize("NFKD")
      .replace(/[\p{M}\p{Cf}\u0640]/gu, "")
      .replace(/[\u2018\u2019]/g, "'")
      .replace(/\s+/g, " ")
      .trim()
      .toLowerCase();

  // A long thread has thousands of buttons and few different labels, so verdicts are kept.
  const matcher = (labels, end) => {
    const key = JSON.stringify([labels, end]);
    if (!memory.tests.has(key)) {
      const choices = labels.filter(fold).map((label) =>
        fold(label)
          .replace(/[.*+?^$()|[\]\\{}]/g, "\\$&")
          .replaceAll("\\{n\\}", "\\p{Nd}[\\p{Nd}.,\\u066b\\u066c ]*k?")
          .replaceAll("\\{any\\}", ".{1,100}"),
      );
      const pattern = new RegExp(`^(?:${choices.join("|") || "(?!)"})${end}`, "u");
      const verdicts = new Map();
      memory.tests.set(key, (text) => {
        if (!verdicts.has(text)) verdicts.set(text, pattern.test(fold(text)));
        return verdicts.get(text);
      });
    }
    return memory.tests.get(key);
  };

  const shown = (element) => element.getClientRects().length > 0;
  const dialogs = [...document.querySelectorAll(selectors.dialog)];
  // A script could click behind a sign-in dialog, where a person cannot.
  if (dialogs.some((d) => d.querySelector(selectors.login) && shown(d))) {
    return { clicks: 0, scrolled: false, rows: 0, walled: true };
  }
  // A post that opens in a dialog has the home feed behind it, whose buttons are not ours.
  const scope = dialogs.findLast((d) => d.querySelector(selectors.item) && shown(d)) ?? document;

  const rows = scope.querySelectorAll(selectors.item);
  const list = rows[rows.length - 1]?.parentElement;

  const scrolls = (element) =>
    element.scrollHeight > element.clientHeight &&
    /auto|scroll/.test(getComputedStyle(element).overflowY);
  let scroller = list;
  while (scroller && scroller !== document.body && !scrolls(scroller)) {
    scroller = scroller.parentElement;
  }
  if (!scroller || scroller === document.body) scroller = document.scrollingElement;

  const isWanted = matcher(wanted, startsWith ? "" : "$");
  const isForbidden = matcher(never, "$");
  const mayClick = (element) =>
    isWanted((attribute ? element.getAttribute(attribute) : element.textContent) ?? "") &&
    memory.clicked.get(element)?.round !== round &&
    !isForbidden(element.textContent) &&
    !isForbidden(element.getAttribute("aria-label") ?? "") &&
    !element.closest(selectors.never) &&
    shown(element);

  const rowAbove = (element) => {
    let [low, high] = [0, rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const place = element.compareDocumentPosition(rows[middle]);
      const isAbove = place & Node.DOCUMENT_POSITION_PRECEDING;
      if (isAbove && !(place & Node.DOCUMENT_POSITION_CONTAINS)) low = middle + 1;
      else high = middle;
    }
    return rows[low - 1];
  };
  // A button outlives its answer until the page redraws, and a click then would ask again.
  // One that stays for the next page gets new rows above it.
  const isDue = (element) => {
    const last = memory.clicked.get(element);
    if (!last || last.above !== rowAbove(element)) return true;
    return performance.now() - (last.noticed ??= performance.now()) > 1000;
  };

  // On a revisit, replies are opened only under the comments named, or where that cannot be told.
  const [isForReplies, changed] = [matcher(move.replies ?? [], "$"), new Set(move.under)];
  const isWorthIt = (element) => {
    if (!isForReplies(element.textContent)) return true;
    const links = [...(rowAbove(element)?.querySelectorAll(selectors.permalink) ?? [])];
    const ids = links.flatMap((link) => link.search.match(/(?<=comment_id=)\d+\b/g) ?? []);
    return !ids.length || ids.some((id) => changed.has(id));
  };

  // Menus are drawn outside the dialog that they belong to.
  const root = among === "menu_item" ? document : scope;
  const buttons = [...root.querySelectorAll(selectors[among])].filter(mayClick).filter(isWorthIt);
  // Untried ones first, so that a button that does nothing cannot keep the others waiting.
  buttons.sort((a, b) => memory.clicked.has(a) - memory.clicked.has(b));
  const done = { clicks: 0, scrolled: false, rows: rows.length };
  const chosen = buttons.filter(isDue).slice(0, most);
  for (const [button, text] of chosen.map((button) => [button, button.textContent])) {
    // The click before may have made a virtualised list give this element another job.
    if (button.textContent !== text || button.closest(selectors.never)) continue;
    memory.clicked.set(button, { round, above: rowAbove(button) });
    button.click();
    done.clicks++;
  }
  if (buttons.length || !scroll) return { ...done, redrawing: buttons.length > done.clicks };

  const scrollTo = async (top) => {
    const before = scroller.scrollTop;
    scroller.scrollTo({ top, behavior: "instant" });
    if (Math.abs(scroller.scrollTop - before) < 1) return false;
    // The page hears of a scroll in the next frame, and a hidden window draws no frames.
    await new Promise((heard) => (requestAnimationFrame(heard), setTimeout(heard, 200)));
    return true;
  };
  const here = scroller.scrollTop;
  const screen = 0.9 * Math.min(scroller.clientHeight, innerHeight);
  if (scroll === "nudge") {
    await scrollTo(here - screen);
    // A list too short to scroll may still be waiting for a scroll before it loads more.
    if (!(await scrollTo(here))) list?.dispatchEvent(new Event("scroll", { bubbles: true }));
    return done;
  }
  const stops = { top: 0, screen: here + screen, end: scroller.scrollHeight };
  return { ...done, scrolled: await scrollTo(stops[scroll]) };
}
