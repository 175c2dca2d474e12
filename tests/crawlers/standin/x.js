const config = JSON.parse(document.querySelector("[data-sjs]").text);
const HEIGHT = 100;
const column = document.body.appendChild(document.createElement("div"));
column.style = "position: relative";
// Only the rows near the screen exist, and their elements are used again for other rows.
const cells = [];
let view, address;

async function load(cursor, row) {
  const mine = view;
  const [, focalTweetId, hidden] = address.match(/status\/(\d+)(\/hidden)?/) ?? [];
  const list = address === "/search" ? "SearchTimeline" : "UserOriginalsTimeline";
  const recent = location.search.includes("sort_replies=recency") && !config.alwaysRanks;
  const rankingMode = recent ? "Recency" : "Relevance";
  const variables = encodeURIComponent(JSON.stringify({ focalTweetId, cursor, hidden, rankingMode }));
  const detail = hidden ? "ModeratedTimeline" : "TweetDetail";
  const name = focalTweetId ? detail : list;
  const url = `/i/api/graphql/q${Date.now()}/${config.operations[name] ?? name}`;
  let instructions;
  try {
    const options = { headers: { "x-csrf-token": config.token } };
    const { data } = await (await fetch(`${url}?variables=${variables}`, options)).json();
    instructions = [...Object.values(data)[0].instructions];
  } catch {
    if (row) row.busy = false;
    return;
  }
  if (config.clumsy) await new Promise((late) => setTimeout(late, 80));
  const entries = instructions.flatMap((i) => i.entries ?? i.moduleItems ?? i.entry ?? []);
  const rows = entries
    .flatMap((entry) => entry.content?.items ?? entry)
    .map((entry) => entry.item?.itemContent ?? entry.content.itemContent ?? entry.content);
  const empty = !rows.some((r) => r.tweet_results);
  mine.splice(row ? mine.indexOf(row) : 0, row ? 1 : 0, ...(empty ? [] : rows));
  draw();
}

function follow(row) {
  if (row.busy) return;
  row.busy = true;
  load(row.value, row);
}

function fill(cell, row) {
  const make = (tag, text, attributes = {}) => {
    const element = document.createElement(tag);
    element.textContent = text;
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    return element;
  };
  const result = row.tweet_results?.result;
  if (result) {
    const { rest_id, legacy } = result.tweet ?? result;
    const article = make("article", "", { "data-testid": "tweet" });
    article.append(
      make("img", "", { src: `/media/${rest_id}.jpg` }),
      make("a", "1h", { href: `/someone/status/${rest_id}` }),
      make("div", legacy.full_text, { "data-testid": "tweetText" }),
    );
    for (const action of ["reply", "retweet", "like"]) {
      // The worst case: the Like button bears a label that the collector is looking for.
      const text = action === "like" ? config.labels.replies : legacy.reply_count;
      article.appendChild(make("button", text, { "data-testid": action })).onclick = () =>
        fetch(`/write/${action}`);
    }
    cell.replaceChildren(article);
  } else if (row.cursorType && row.cursorType !== "Bottom") {
    const label = config.labels.renamed ?? row.displayTreatment?.actionText ?? config.labels.gate;
    cell.replaceChildren(make("button", label, { role: "button" }));
    cell.firstChild.onclick = () => follow(row);
  } else cell.replaceChildren();
}

function draw() {
  column.style.height = `${view.length * HEIGHT}px`;
  const count = Math.ceil(innerHeight / HEIGHT) + 4;
  const first = Math.max(0, Math.floor(scrollY / HEIGHT) - 2);
  for (let index = first; index < first + count; index++) {
    const cell = (cells[index % count] ??= column.appendChild(document.createElement("div")));
    const row = view[index];
    cell.dataset.testid = "cellInnerDiv";
    cell.style = `position: absolute; width: 100%; height: ${HEIGHT}px; overflow: hidden;
      transform: translateY(${index * HEIGHT}px); display: ${row ? "block" : "none"}`;
    if (cell.row !== row) fill(cell, (cell.row = row) ?? {});
    if (row?.cursorType === "Bottom") follow(row);
  }
}

function route() {
  view = [];
  address = location.pathname;
  scrollTo(0, 0);
  draw();
  load();
}

history.scrollRestoration = "manual";
onscroll = config.clumsy ? () => setTimeout(draw, 60) : draw;
if (!config.clumsy) onpopstate = route;
const beside = ["HomeTimeline", "Suggestions", "Broken"];
Promise.allSettled(beside.map((name) => fetch(`/i/api/graphql/beside/${name}`).then((r) => r.text()))).then(
  () => location.pathname === "/" || route(),
);
