// The theme, keyboard shortcuts, filters, late parts of a page and the headline box.

import { fetchHtml, fill, reload, remember, say } from "./shared.js";

const TYPING_PAUSE_MS = 400;

document.querySelector("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const shown = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = shown === "dark" ? "light" : "dark";
  remember("baitwatch_theme", dataset.theme);
});

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select, textarea, dialog")) return;
  // On an Arabic or Hebrew layout the key's place counts, since it types another letter.
  const key = /^[a-z0-9]$/i.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
  const controls = [...document.querySelectorAll("[data-shortcut]")];
  const control = controls.find(({ dataset }) => [key.toLowerCase(), event.key].includes(dataset.shortcut));
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

const filters = document.querySelector(".filters");
filters?.addEventListener("change", ({ target }) => target.matches("select") && filters.requestSubmit());
filters?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

for (const region of document.querySelectorAll("[data-load]")) {
  reload(region).catch((error) => say(error.message));
}

const draft = document.querySelector("#draft");
draft?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    draft.form.requestSubmit();
  }
});

const checking = document.querySelector("#checking");
let typingTimer;

async function check() {
  clearTimeout(typingTimer);
  const text = draft.value;
  try {
    for (const weigh of [false, true]) {
      const page = await fetchHtml("/score", { method: "POST", body: new URLSearchParams({ text, weigh }) });
      if (text !== draft.value) return;
      draft.dir = page.querySelector("#draft").dir;
      fill(document.querySelector("#result"), page.querySelector("#result"));
    }
  } catch (error) {
    document.querySelector("#result").replaceChildren();
    say(error.message);
  }
}

if (checking && draft.value) check();
checking?.addEventListener("submit", (event) => {
  event.preventDefault();
  check();
});
checking?.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(check, TYPING_PAUSE_MS);
});
