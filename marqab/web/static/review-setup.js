import { api, attempt } from "./api.js";

// The new project form: a team's own questions are gathered into one hidden field.
const list = document.querySelector("[data-own-questions]");

document.querySelector("[data-add-question]")?.addEventListener("click", () => {
  list.append(document.querySelector("#own-question").content.cloneNode(true));
  list.lastElementChild.querySelector("input").focus();
});

list?.addEventListener("input", () => {
  const questions = [...list.children].map((row) => {
    const part = (name) => row.querySelector(`[data-part=${name}]`);
    const options = part("options").value.split(/[,،]/);
    return { key: part("key").value.trim(), prompt: part("prompt").value, options, many: part("many").checked };
  });
  list.closest("form").elements.questions.value = JSON.stringify(questions.filter(({ key, prompt }) => key || prompt));
});

// A download that is refused says why on the page, where the browser would save or show raw JSON.
const downloads = document.querySelector("[data-downloads]");
downloads?.addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (!link) return;
  event.preventDefault();
  attempt(downloads, async () => {
    const response = await fetch(link.href);
    if (!response.ok) throw new Error((await response.json()).detail);
    const [, download] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
  });
});

// Work in the background shows its progress, and the page is drawn again when it ends.
async function follow(row) {
  const task = await api("GET", row.dataset.task).catch(() => ({ state: "running" }));
  if (task.state !== "running") return location.reload();
  if (task.total) {
    Object.assign(row.querySelector("progress"), { max: task.total, value: task.done });
    row.querySelector("[data-count]").textContent = `${task.done} / ${task.total}`;
  }
  setTimeout(follow, 1000, row);
}

document.querySelectorAll("[data-task]").forEach(follow);
