// What every page does: API forms, menus, filters, dropped files, charts and blurred text.
import { submit } from "./api.js";

// Forms are hidden until every script has run, or an early click or choice would be lost.
document.addEventListener("DOMContentLoaded", () => {
  document.documentElement.dataset.ready = "";
  document.querySelector("[autofocus]")?.focus();
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api && !event.submitter?.dataset.api) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});

// The second click of a double click would send a form again while the page reloads.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[data-api] button:not([type=button])")) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const menu = target.closest("[data-menu]");
  if (menu) menu.ariaExpanded = menu.ariaExpanded !== "true";
  if (target.closest("[data-reveal]")) reveal(target.closest(".veil")).focus({ preventScroll: true });
  if (target.closest("[data-reveal-all]")) document.querySelectorAll(".veiled").forEach(reveal);
  if (target.closest("[data-print]")) print();
  if (target.closest("[data-full-screen]")) document.documentElement.requestFullscreen();
  for (const open of document.querySelectorAll("details.menu[open]")) open.open = open.contains(target);
});

// A filter, or a way to read a file, applies when picked. Arrow keys change a list at every step,
// so the keyboard applies it with Enter, or by leaving the form.
const appliesItself = (field) => field.matches?.(".filters .inline > .field > select, [data-preview] select");
let isTyping = false;
let pending;
document.addEventListener("pointerdown", () => (isTyping = false));
document.addEventListener("keydown", ({ key, target }) => {
  isTyping = key !== "Enter";
  if (key === "Enter" && pending && appliesItself(target)) pending.requestSubmit();
  if (key === "Escape") document.querySelector("details.menu[open] > summary")?.click();
});
document.addEventListener("change", ({ target }) => {
  if (!appliesItself(target)) return;
  if (isTyping) pending = target.form;
  else target.form.requestSubmit();
});
document.addEventListener("focusin", ({ target }) => pending?.contains(target) === false && pending.requestSubmit());

// Keeps the address short: no empty fields, and chosen dates in place of a preset period.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches(".filters, [data-preview]")) return;
  for (const name of new Set(formData.keys())) {
    const kept = formData.getAll(name).filter(Boolean);
    formData.delete(name);
    for (const value of name === "since" ? kept.slice(-1) : kept) formData.append(name, value);
  }
  if ([...formData.keys()].some((name) => !["period", "tz"].includes(name))) formData.delete("period");
});

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("[type=file]");
  input.addEventListener("change", () => input.files.length && input.form.requestSubmit());
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type !== "drop") return;
      input.files = event.dataTransfer.files;
      input.form.requestSubmit();
    });
  }
}

// A chart is one tab stop; the arrow keys move between its marks.
document.addEventListener("keydown", (event) => {
  const marks = [...(event.target.closest?.("[data-marks]")?.children ?? [])];
  const here = marks.indexOf(event.target);
  const next = marks[{ ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: marks.length - 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  next.focus();
});

function readOut(mark) {
  mark.closest("figure").querySelector(".readout span").textContent = mark.getAttribute("aria-label");
}

let isTouching = false;
document.addEventListener("pointerdown", ({ pointerType }) => (isTouching = pointerType !== "mouse"));
document.addEventListener("keydown", () => (isTouching = false));

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target, pointerType }) => {
    const mark = target.closest?.("[data-marks] > a[href]");
    if (mark && pointerType !== "touch") readOut(mark);
  });
}

// A finger cannot point without pressing, so a tap shows a mark's figures and a link to its posts.
document.addEventListener("click", (event) => {
  const mark = event.target.closest("[data-marks] > a[href]");
  for (const chosen of document.querySelectorAll("[data-marks] > .chosen")) chosen.classList.remove("chosen");
  for (const link of document.querySelectorAll(".readout a")) link.hidden ||= link !== event.target;
  if (!mark || !isTouching) return;
  event.preventDefault();
  mark.classList.add("chosen");
  readOut(mark);
  Object.assign(mark.closest("figure").querySelector(".readout a"), { href: mark.getAttribute("href"), hidden: false });
});

function reveal(veil) {
  const text = veil.querySelector(".post-text");
  veil.classList.remove("veiled");
  text.removeAttribute("aria-hidden");
  text.tabIndex = -1;
  return text;
}
