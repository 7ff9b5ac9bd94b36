// Giving labels and taking them back, on any page.

import { fetchHtml, fill, reload, remember, request, say } from "./shared.js";

const CHANGED_MEANWHILE = 409;
const READING_MS = 2500;
const reviewer = document.querySelector("#reviewer");
const naming = document.querySelector("#naming");
const listing = document.querySelector("#listing");
const queue = document.querySelector("#queue");
const given = [];
let busy = false;

function askName() {
  const field = naming.querySelector("input");
  field.value = reviewer.dataset.name;
  naming.returnValue = "";
  naming.showModal();
  return new Promise((resolve) => naming.addEventListener("close", resolve, { once: true })).then(() => {
    if (naming.returnValue !== "save") return false;
    reviewer.dataset.name = reviewer.querySelector("bdi").textContent = field.value.trim();
    remember("baitwatch_reviewer", reviewer.dataset.name);
    return true;
  });
}

// In the feed only the one row changes, so that the next click lands where it was aimed.
async function showRow(ballot) {
  const query = new URLSearchParams({ id: ballot.get("post_id") });
  const fresh = (await fetchHtml(`/posts/${ballot.get("platform")}/row?${query}`)).querySelector(".post");
  const row = [...listing.querySelectorAll(".post")].find(({ dataset }) => dataset.key === fresh.dataset.key);
  if (!row) return;
  row.querySelector(".badge").replaceWith(fresh.querySelector(".badge"));
  for (const button of row.querySelectorAll("button")) {
    button.ariaPressed = fresh.querySelector(`button[value=${button.value}]`).ariaPressed;
  }
  listing.dataset.changes = Number(listing.dataset.changes ?? 0) + 1;
}

async function showLabels(ballot) {
  if (listing) return ballot ? showRow(ballot) : reload(listing);
  const page = await fetchHtml(location.href);
  for (const region of document.querySelectorAll("[data-shows-labels]")) {
    fill(region, page.getElementById(region.id) ?? new DocumentFragment());
  }
}

// A key pressed while the next post loads would label a post that nobody has seen.
async function oneAtATime(action) {
  if (busy) return;
  busy = true;
  try {
    await action();
  } catch (error) {
    say(error.message);
    if (error.status === CHANGED_MEANWHILE) setTimeout(() => location.reload(), READING_MS);
  } finally {
    busy = false;
  }
}

async function give(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  if (!reviewer.dataset.name && !(await askName())) return;
  const { id } = await (await request("/labels", { method: "POST", body })).json();
  if (id) given.push({ id, ballot: body, shown: queue?.cloneNode(true) });
  await showLabels(body);
  say(`Labelled ${body.get("answer")}.`, { undoable: Boolean(id) });
}

async function undo(id) {
  if (!id) return say("There is nothing to undo.");
  const place = given.findIndex((label) => label.id === id);
  await request(`/labels/${id}`, { method: "DELETE" }).catch((error) => {
    // The server will never undo this one, and it must not stand in the way of the earlier ones.
    if (error.status === 404 && place >= 0) given.splice(place, 1);
    throw error;
  });
  const { shown, ballot } = place >= 0 ? given.splice(place, 1)[0] : {};
  // The queue itself may have moved on to newer posts.
  if (shown) fill(queue, shown);
  else await showLabels(ballot);
  say("The label was taken back.");
}

async function skip(link) {
  history.replaceState(null, "", link.href);
  await showLabels();
}

reviewer.addEventListener("click", () => oneAtATime(async () => (await askName()) && showLabels()));

document.addEventListener("submit", (event) => {
  if (!event.target.matches('[action="/labels"]')) return;
  event.preventDefault();
  oneAtATime(() => give(event.target, event.submitter));
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-undo], [data-skip]");
  if (!control) return;
  event.preventDefault();
  const id = Number(control.dataset.undo) || given.at(-1)?.id;
  oneAtATime(() => (control.matches("[data-skip]") ? skip(control) : undo(id)));
});
