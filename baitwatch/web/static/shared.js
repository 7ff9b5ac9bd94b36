// What the other scripts have in common. All HTML comes from the server, already escaped.

const YEAR_S = 365 * 86400;
const TOAST_MS = 8000;
const toast = document.querySelector("#toast");
let toastTimer;

export function remember(name, value) {
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=${YEAR_S}; samesite=lax`;
}

export function say(message, { undoable = false } = {}) {
  toast.querySelector("span").textContent = message;
  toast.querySelector("button").hidden = !undoable;
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
}

// Asking for JSON makes a failure come as JSON, and a lapsed sign-in as a failure.
export async function request(address, options = {}) {
  const response = await fetch(address, { ...options, headers: { Accept: "application/json" } }).catch(() => {
    throw new Error("Baitwatch cannot be reached.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export async function fetchHtml(address, options) {
  const template = document.createElement("template");
  template.innerHTML = await (await request(address, options)).text();
  return template.content;
}

// Keeps the keyboard's place, if the control that had it is still there.
export function fill(region, fresh) {
  const controls = () => [...region.querySelectorAll("a, button")];
  const identity = (control) =>
    [control.closest("[data-key]")?.dataset.key, control.href, control.value].join();
  const focused = controls().find((control) => control === document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  if (focused) {
    controls().find((control) => identity(control) === identity(focused))?.focus({ preventScroll: true });
  }
}

export async function reload(region) {
  fill(region, await fetchHtml(region.dataset.source));
}
