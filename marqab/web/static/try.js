// The text is stored nowhere, so it must go along when the language or the theme changes.
document.addEventListener("click", (event) => {
  const link = event.target.closest(".preferences .switch a");
  const form = document.querySelector("#try");
  if (!link || !form.elements.text.value.trim()) return;
  event.preventDefault();
  form.action = link.href;
  form.submit();
});
