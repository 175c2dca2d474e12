document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const field = button.parentElement.querySelector("input");
  field.select();
  // There is no clipboard over plain HTTP; the text is then left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.copy;
});

document.addEventListener("change", ({ target }) => {
  const form = target.closest("form.role");
  if (form) form.querySelector("button").hidden = false;
});

document.addEventListener("api:done", ({ target, detail }) => {
  // The panel is about to show another link, which has not been copied.
  for (const button of document.querySelectorAll("[data-copy][data-label]")) button.textContent = button.dataset.label;
  if (target.id !== "begin-totp") return;
  target.hidden = true;
  document.querySelector("#totp img").src = detail.qr_code;
});
