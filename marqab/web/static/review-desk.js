// The labelling desk. Keys are read by their place, so that they work on an Arabic layout too.
import { api, attempt } from "./api.js";

const desk = document.querySelector("[data-desk]");
const find = (name) => document.querySelector(`[data-${name}]`);
const settling = "settling" in desk.dataset;
const questions = [...desk.querySelectorAll("[data-question]")].map((box) => ({ box, ...JSON.parse(box.dataset.question) }));
const note = find("note");

// The next post waits this long, so that a key struck twice cannot answer it unseen.
const PAUSE_MS = 300;

let post = null;
let answers = Object.create(null);
let current = questions[0];
// The questions answered here, in order, and those filled in only with what the reviewers share.
let touched = [];
let doubted = new Set();
// When settling, the place in the list of unsettled items.
let place = 0;

function flag(name) {
  for (const { key, means } of questions) {
    if (key === name && key in answers) return answers[key] === "yes";
    const meant = means[answers[key]]?.[name];
    if (meant !== undefined) return meant === 1;
  }
  if (name === "hate" && flag("offensive") === false) return false;
  if (name === "identity") return flag("hate") && String(answers.categories) !== "ideology";
}

const asked = () => questions.filter(({ only_if }) => !only_if || flag(only_if) !== false);
const isChosen = ({ key }, option) => [answers[key]].flat().includes(option);
const unanswered = () => asked().find(({ key }) => !(key in answers) || doubted.has(key));

function draw() {
  for (const question of questions) {
    const waits = question.only_if && question !== current && !(question.key in answers) && flag(question.only_if) === undefined;
    question.box.hidden = !post || !asked().includes(question) || Boolean(waits);
    question.box.ariaCurrent = question === current;
    for (const button of question.box.querySelectorAll("button")) button.ariaPressed = isChosen(question, button.dataset.option);
  }
  (current.box.querySelector("[data-find]") ?? current.box).focus({ preventScroll: current === questions[0] });
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, dir: "auto", className });
}

// Handles and links are set apart, or a reply to @user would be laid out from the left.
function postText(text) {
  return text.split(/(@\w+|https?:\/\/\S+)/).map((part, place) => (place % 2 ? element("bdi", part) : part));
}

function contextPost({ text }) {
  const paragraph = element("p", "", "post-text");
  paragraph.append(...postText(text));
  return paragraph;
}

function describe({ reviewer, state, answers: given, note: remark }) {
  const names = questions.flatMap(({ box, key }) =>
    [...box.querySelectorAll("button")]
      .filter((button) => [given?.[key]].flat().includes(button.dataset.option))
      .map((button) => (questions.length > 2 ? `${box.firstElementChild.textContent} ` : "") + button.querySelector("b").textContent),
  );
  const line = element("li", "");
  line.append(element("b", reviewer), ": ", desk.dataset[state] ?? names.join(" · "), " ", element("i", remark ?? ""));
  return line;
}

// What the reviewers agree on need not be answered again.
function fillIn(opinions) {
  for (const { key, many } of questions) {
    const given = opinions.filter((each) => Object.hasOwn(each.answers ?? {}, key)).map((each) => each.answers[key]);
    const isAgreed = new Set(given.map((answer) => JSON.stringify(answer))).size === 1;
    if (isAgreed) answers[key] = given[0];
    else if (many && given.length) {
      answers[key] = given[0].filter((option) => given.every((answer) => answer.includes(option)));
      doubted.add(key);
    }
  }
}

function showProgress({ yours, left, decided, to_settle }) {
  const [done, waiting] = settling ? [decided, to_settle] : [yours, left];
  Object.assign(find("progress"), { max: done + waiting || 1, value: done });
  find("count").textContent = `${done} / ${done + waiting}`;
  find("with-others").hidden = !(settling && waiting);
}

function show(turn) {
  post = turn.post;
  [answers, touched, doubted] = [Object.create(null), [], new Set()];
  fillIn(post?.opinions ?? []);
  current = unanswered() ?? questions[0];
  showProgress(turn.progress);
  desk.querySelectorAll("[data-find]").forEach(clearSearch);
  find("work").hidden = !post;
  find("finished").hidden = Boolean(post);
  find("text").replaceChildren(...postText(post?.text ?? ""));
  for (const side of ["before", "after"]) find(side).replaceChildren(...(post?.[side] ?? []).map(contextPost));
  find("opinions").replaceChildren(...(post?.opinions ?? []).map(describe));
  for (const button of desk.querySelectorAll("[data-command]:not([data-command=undo])")) button.disabled = !post;
  note.reset();
  note.hidden = true;
  desk.dataset.item = post?.item ?? "";
  draw();
  scrollTo(0, 0);
}

const call = (method, path, body) => api(method, desk.dataset.desk + path, body);
const load = () => (settling ? call("GET", `/unsettled?place=${place}`) : call("POST", "/next"));
const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));

// After a refusal the desk moves on if its post has gone: erased, or settled by somebody else.
function turn(work) {
  attempt(desk, async () => {
    try {
      show((await Promise.all([work(), post && pause()]))[0]);
    } catch (refusal) {
      const fresh = await load();
      if (fresh.post?.item !== post?.item) show(fresh);
      throw refusal;
    }
  });
}

const send = (body) => turn(() => call("PUT", `/items/${post.item}/label`, body));

function save() {
  if (settling) turn(() => call("PUT", `/items/${post.item}/decision`, { answers }).then(load));
  else send({ answers });
}

function touch(question) {
  touched = [...touched.filter((each) => each !== question), question];
}

function advance(confirmed) {
  if (current.many && (doubted.delete(current.key) || !(current.key in answers))) {
    answers[current.key] ??= [];
    touch(current);
  }
  const next = unanswered();
  if (!next && (confirmed || !settling)) save();
  current = next ?? current;
  draw();
}

function choose(question, option) {
  current = question;
  touch(question);
  if (!question.many) {
    answers[question.key] = option;
    return advance(false);
  }
  const others = (answers[question.key] ?? []).filter((each) => each !== option);
  answers[question.key] = isChosen(question, option) ? others : [...others, option];
  draw();
}

const commands = {
  confirm: () => advance(true),
  skip: () => (settling ? turn(() => (place++, load())) : send({ state: "skipped" })),
  discuss() {
    note.hidden = settling;
    note.elements.note.focus();
  },
  // Takes back the last answer on this post, or else the last post.
  undo() {
    const last = touched.pop();
    if (!last) return turn(() => call("POST", settling ? "/unsettled/undo" : "/undo"));
    delete answers[last.key];
    current = last;
    draw();
  },
};
const COMMAND_KEYS = { Enter: "confirm", S: "skip", D: "discuss", U: "undo", Backspace: "undo" };

// A key pressed while the next post is on its way was not meant for that post.
const isReady = (command) => desk.ariaBusy !== "true" && (post || command === "undo");

document.addEventListener("keydown", (event) => {
  if (event.code === "Escape") (note.hidden = true), draw();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, [data-note]")) return;
  const key = event.code.replace(/^(Digit|Numpad|Key)/, "");
  const command = COMMAND_KEYS[key];
  const button = [...current.box.querySelectorAll("button")].find((each) => each.dataset.key === key);
  if ((!command && !button) || (key === "Enter" && event.target.closest("a, button"))) return;
  event.preventDefault();
  if (event.repeat || !isReady(command)) return;
  if (command) commands[command]();
  else choose(current, button.dataset.option);
});

// A question with too many options for keys is searched by name.
const plain = (text) => text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");

function narrow(field) {
  for (const button of field.parentElement.querySelectorAll("button")) button.hidden = !plain(button.textContent).includes(plain(field.value.trim()));
}

function clearSearch(field) {
  field.value = "";
  narrow(field);
}

for (const question of questions) {
  const field = question.box.querySelector("[data-find]");
  field?.addEventListener("input", () => narrow(field));
  field?.addEventListener("keydown", ({ key, repeat }) => {
    if (repeat || !isReady()) return;
    if (key === "Backspace" && !field.value) commands.undo();
    if (key !== "Enter") return;
    current = question;
    if (!field.value) return commands.confirm();
    // The shortest, or "men" would choose Women.
    const [best] = [...question.box.querySelectorAll("button:not([hidden])")].sort((a, b) => a.textContent.length - b.textContent.length);
    clearSearch(field);
    if (best) choose(question, best.dataset.option);
  });
}

desk.addEventListener("click", ({ target, detail }) => {
  const { option, command } = target.closest("button")?.dataset ?? {};
  // The second click of a double click would land on the next question or the next post.
  if (detail > 1 || !isReady(command)) return;
  if (option) choose(questions.find(({ box }) => box.contains(target)), option);
  else if (command) commands[command]();
});

note.addEventListener("submit", (event) => {
  event.preventDefault();
  if (isReady()) send({ state: "discuss", note: note.elements.note.value });
});

turn(load);
