// Sends forms to the JSON API.
//
// On a form:   data-api="POST /api/v1/things/{id}"   a {name} is taken from the field of that name
//              data-body='{"paused": true}'          fixed values
//              data-confirm="Question?"              asked first
//              data-then="/things/{id}" | "stay"     filled from the answer; default: reload
//              data-show="#id"                       unhides it, fills each [data-field=a.b] in it
//              data-changes-only                     leaves out what is as the page gave it, so
//                                                    that a colleague's later change survives
// On a field:  name="a.b" nests; name="a[]" gathers a list; data-list splits at lines and commas;
//              data-json parses; data-null sends an empty value as null instead of leaving it out.
// A form with a file field goes as multipart. Success fires "api:done" with the answer as detail.

export async function api(method, url, body) {
  const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url, { method, headers, body }).catch(() => {
    throw new Error(document.body.dataset.offline);
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? `${response.status} ${response.statusText}`);
  return answer;
}

function valueOf(field) {
  if (field.type === "checkbox" && !field.name.endsWith("[]")) return field.checked;
  if (["checkbox", "radio"].includes(field.type) && !field.checked) return undefined;
  if (field.multiple) return [...field.selectedOptions].map((option) => option.value);
  if ("list" in field.dataset) return field.value.split(/[\n,،]/).map((item) => item.trim()).filter(Boolean);
  if (field.value === "") return "null" in field.dataset ? null : undefined;
  if ("json" in field.dataset) return JSON.parse(field.value);
  return ["number", "range"].includes(field.type) ? Number(field.value) : field.value;
}

function isChanged(field) {
  if (field.matches(":disabled")) return false;
  if (field.multiple) return [...field.options].some((option) => option.selected !== option.defaultSelected);
  // With no option marked, the first is the one that the page gave.
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
  return ["hidden", "submit"].includes(field.type) || field.value !== field.defaultValue;
}

export function values(form, submitter, changesOnly = "changesOnly" in form.dataset) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  const changed = new Set([...form.elements].filter(isChanged).map((field) => field.name));
  for (const field of form.elements) {
    if (!field.name || field.matches(":disabled") || (field.type === "submit" && field !== submitter)) continue;
    if (changesOnly && !changed.has(field.name)) continue;
    const path = field.name.replace("[]", "").split(".");
    const key = path.pop();
    const holder = path.reduce((outer, part) => (outer[part] ??= {}), body);
    const value = valueOf(field);
    if (field.name.endsWith("[]")) (holder[key] ??= []).push(...(value === undefined ? [] : [value]));
    else if (value !== undefined) holder[key] = value;
  }
  return body;
}

const fill = (pattern, source) => pattern.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(source[name]));

// Runs the work with the form marked busy, and shows any failure in it.
export async function attempt(form, work) {
  if (form.ariaBusy === "true") return;
  const error = form.querySelector("[data-error]");
  if (error) error.hidden = true;
  form.ariaBusy = "true";
  try {
    await work();
  } catch (failure) {
    if (error) Object.assign(error, { hidden: false, textContent: failure.message });
    else alert(failure.message);
  } finally {
    form.ariaBusy = "false";
  }
}

export async function submit(form, submitter) {
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  await attempt(form, async () => {
    const [method, pattern] = (submitter?.dataset.api ?? form.dataset.api).split(" ");
    const fields = values(form, submitter);
    const body = form.querySelector("[type=file]") ? new FormData(form) : fields;
    const answer = await api(method, fill(pattern, fields), method === "GET" ? undefined : body);
    form.dispatchEvent(new CustomEvent("api:done", { detail: answer, bubbles: true }));
    finish(form.dataset, answer);
  });
}

function finish({ show, then }, answer) {
  if (show) {
    const panel = document.querySelector(show);
    for (const slot of panel.querySelectorAll("[data-field]")) {
      const value = slot.dataset.field.split(".").reduce((outer, part) => outer[part], answer);
      slot[slot.matches("input, textarea") ? "value" : "textContent"] = Array.isArray(value) ? value.join("\n") : value;
    }
    panel.hidden = false;
    panel.scrollIntoView({ block: "nearest" });
  } else if (!then) location.reload();
  else if (then !== "stay") location.assign(fill(then, answer));
}
