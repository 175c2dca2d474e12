// The alert pages: a channel's address, trying a rule, and secrets shown once.
import { api, attempt, values } from "./api.js";

function showOptions(choice) {
  for (const options of choice.form.querySelectorAll("[data-kind]")) {
    options.hidden = options.disabled = options.dataset.kind !== choice.value;
  }
}

const ADDRESSES = {
  mail({ port, user, pass, ...rest }) {
    const query = Object.entries(rest);
    const signIn = user ? `${encodeURIComponent(user)}:${encodeURIComponent(pass)}@` : "";
    const scheme = rest.mode === "insecure" ? "mailto" : "mailtos";
    return `${scheme}://${signIn}${rest.smtp}:${port}?${query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&")}`;
  },
  telegram: ({ token, chat }) => `tgram://${token}/${encodeURIComponent(chat)}`,
};

// Port 465 is TLS from the first byte. Encryption is never turned off or on unasked.
function followPort(port, mode) {
  if (mode.value !== "insecure") mode.value = port === "465" ? "ssl" : "starttls";
}

function writeAddress(options) {
  const typed = (field) => (field.type === "password" ? field.value : field.value.trim());
  const parts = [...options.querySelectorAll("[data-part]")].map((field) => [field.dataset.part, typed(field)]);
  options.elements.url.value = ADDRESSES[options.dataset.kind](Object.fromEntries(parts));
}

async function tryRule(form) {
  const panel = form.querySelector("[data-trial]");
  const days = form.querySelector("[data-days]").value;
  panel.hidden = true;
  const trial = await api("POST", `/api/v1/alert-trials?days=${days}`, { name: "…", ...values(form, null, false) });
  panel.querySelector("[data-count]").textContent = trial.count;
  panel.querySelector("[data-learning]").hidden = !trial.learning;
  panel.querySelector("[data-partial]").hidden = trial.complete;
  panel.querySelector("ul").replaceChildren(...trial.alerts.map(trialItem));
  panel.hidden = false;
  panel.scrollIntoView({ block: "nearest" });
}

function trialItem({ title, findings: [lead] }) {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const item = element("li", "");
  item.append(element("strong", title), element("span", lead.detail), element("small", lead.period));
  return item;
}

function showOnce(input, value) {
  input.value = value;
  input.closest("[hidden]")?.removeAttribute("hidden");
  input.select();
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-part]")) return;
  const options = target.closest("[data-kind]");
  if (target.dataset.part === "port") followPort(target.value, options.querySelector("[data-part=mode]"));
  writeAddress(options);
});

// An earlier test's success says nothing of this one.
document.addEventListener("submit", ({ target: form }) => {
  if ("test" in form.dataset) document.querySelector(form.dataset.show).hidden = true;
}, { capture: true });

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-try]")) attempt(target.form, () => tryRule(target.form));
});

document.addEventListener("api:done", ({ target: form, detail }) => {
  const shown = form.querySelector("input[readonly]");
  if (form.dataset.feed) showOnce(shown, `${form.dataset.feed}&token=${encodeURIComponent(detail.token)}`);
  else if ("secret" in form.dataset) detail.secret ? showOnce(shown, detail.secret) : location.reload();
});

for (const choice of document.querySelectorAll("[data-chooses]")) {
  choice.addEventListener("change", () => showOptions(choice));
  showOptions(choice);
}
