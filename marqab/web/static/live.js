// Keeps a page current. New posts arrive as cards over an event stream; everything marked
// data-live is redrawn from the same address, less often when the server is slow.
const status = document.querySelector("[data-stream]");
const pause = document.querySelector("[data-pause]");
const SOONEST = 1000 * (document.querySelector("[data-every]")?.dataset.every ?? 3);
const LATEST = status ? 20000 : 0;

let source;
let cursor = status?.dataset.cursor;
let drawn = { cursor, at: Date.now() };

const isPaused = () => document.hidden || pause?.ariaPressed === "true";
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

function show(state) {
  status.dataset.state = state;
  status.textContent = status.dataset[state];
}

// A hidden tab lets go, because a browser keeps only six connections to one server.
function connect() {
  source?.close();
  if (!status) return;
  if (isPaused()) return show("paused");
  const address = new URL(status.dataset.stream, location);
  address.searchParams.set("cursor", cursor);
  source = new EventSource(address);
  source.onopen = () => show("on");
  source.onerror = () => {
    show("off");
    // The next redraw finds out whether the session has ended.
    drawn.at = 0;
  };
  source.onmessage = (event) => {
    cursor = event.lastEventId;
    parse(JSON.parse(event.data)).querySelectorAll(".post").forEach(insert);
  };
}

function insert(card) {
  const feed = document.querySelector("[data-feed]");
  if (!feed || isInUse(feed)) return;
  const known = feed.querySelector(`[data-post="${CSS.escape(card.dataset.post)}"]`);
  const leaving = known ?? (feed.children.length >= feed.dataset.feed ? feed.lastElementChild : null);
  if (leaving && isBeingRead(leaving)) return;
  steadily(() => {
    leaving?.remove();
    feed.querySelector(".empty")?.remove();
    const older = [...feed.children].find((other) => +other.dataset.time <= +card.dataset.time);
    feed.insertBefore(card, older ?? null);
  });
}

// At the top of a wide screen, a reader is watching for new posts, and wants to see them arrive.
const isWatching = () => scrollY === 0 && !matchMedia("(pointer: coarse)").matches;

function isBeingRead(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return !isWatching() && bottom > 0 && top < innerHeight;
}

// Makes a change, and scrolls so that what is on the screen stays where it was. Not every browser does.
function steadily(change) {
  const anchor = [...document.querySelectorAll("[data-feed] > .post")].find(isBeingRead) ?? [...document.querySelectorAll("[data-live]")].find(isBeingRead);
  const before = anchor?.getBoundingClientRect().top;
  change();
  const after = anchor?.isConnected ? anchor : document.getElementById(anchor?.id);
  if (after) scrollBy(0, after.getBoundingClientRect().top - before);
}

// A button that is replaced while it is pressed would lose the click.
function isInUse(region) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && region.contains(selection.anchorNode);
  return selected || region.querySelector(":active, :focus-visible, details[open], [aria-busy=true], [data-error]:not([hidden])");
}

async function redraw() {
  const asked = { cursor, at: Date.now() };
  const response = await fetch(location.href, { headers: { "X-Redraw": "1" } });
  // The session has ended, so nothing may stay on the screen.
  if (response.status === 401 || new URL(response.url).pathname === "/sign-in") return location.reload();
  if (!response.ok) return;
  const page = parse(await response.text());
  if (isPaused()) return;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    const isHeld = isInUse(region) || [...region.querySelectorAll("[data-feed] > .post, .readout a:not([hidden])")].some(isBeingRead);
    if (fresh && !isHeld && !fresh.isEqualNode(region)) steadily(() => replace(region, fresh, asked.cursor !== cursor));
  }
  drawn = asked;
  if (source?.readyState === EventSource.CLOSED) connect();
}

function replace(region, fresh, isBehind) {
  const arrived = isBehind ? [...region.querySelectorAll("[data-feed] > .post")] : [];
  const scrolled = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  region.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, place) => (box.scrollLeft = scrolled[place] ?? 0));
  // Cards that came while the page was on its way are not in it yet.
  const newest = +(fresh.querySelector(".post")?.dataset.time ?? -1);
  arrived.filter((card) => +card.dataset.time > newest).forEach(insert);
}

async function keepCurrent() {
  const started = Date.now();
  const isDue = document.querySelector("[data-later]") || cursor !== drawn.cursor || started - drawn.at >= LATEST;
  if (isDue && !isPaused() && document.querySelector("[data-live]")) await redraw().catch(() => {});
  setTimeout(keepCurrent, Math.min(60000, Math.max(SOONEST, 10 * (Date.now() - started))));
}

function setPaused(paused) {
  pause.ariaPressed = paused;
  connect();
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-pause]")) setPaused(pause.ariaPressed !== "true");
  // Or the text would be blurred again, or move, while it is being read.
  else if (pause && target.closest("[data-reveal], [data-reveal-all]")) setPaused(true);
});
document.addEventListener("visibilitychange", connect);
connect();
setTimeout(keepCurrent, document.querySelector("[data-later]") ? 0 : SOONEST);
