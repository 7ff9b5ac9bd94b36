// Keeps the feed current without moving what someone is reading or about to click.

import { fetchHtml, fill, reload } from "./shared.js";

const POLL_MS = 4000;
const SUMMARY_MS = 60000;
const TOP_PX = 160;
const live = document.querySelector("#live");
const listing = document.querySelector("#listing");
const arrivals = document.querySelector("#arrivals");
let paused = false;
let offline = false;

function showState() {
  live.setAttribute("aria-pressed", !paused);
  live.classList.toggle("offline", offline && !paused);
  live.textContent = paused ? "Paused" : offline ? "Reconnecting" : "Live";
}

async function refresh({ asked = false } = {}) {
  const before = listing.firstElementChild;
  const fresh = await fetchHtml(listing.dataset.source);
  if (before !== listing.firstElementChild) return; // A label has redrawn it meanwhile.
  const known = new Set([...listing.querySelectorAll(".post")].map((post) => post.dataset.key));
  const posts = [...fresh.querySelectorAll(".post")];
  const arrived = posts.filter((post) => !known.has(post.dataset.key));
  const pointing = matchMedia("(hover: hover)").matches && listing.matches(":hover");
  const selecting = !getSelection().isCollapsed;
  const wait = !asked && known.size > 0 && (selecting || (arrived.length > 0 && (pointing || scrollY > TOP_PX)));
  arrivals.hidden = !(wait && arrived.length);
  const more = arrived.length === posts.length ? "+" : "";
  arrivals.textContent = `${arrived.length}${more} new ${arrived.length === 1 ? "post" : "posts"}`;
  if (wait || (!arrived.length && sameText(fresh))) return;
  for (const post of arrived) post.classList.add("arrived");
  fill(listing, fresh);
}

// Redrawing between a press and its release would swallow the click.
function sameText(fresh) {
  return fresh.textContent.trim() === listing.textContent.trim();
}

function every(interval, work) {
  setTimeout(async () => {
    if (!paused && !document.hidden) {
      offline = await work().then(() => false, () => true);
      showState();
    }
    every(interval, work);
  }, interval);
}

if (live) {
  live.addEventListener("click", () => {
    paused = !paused;
    showState();
  });
  arrivals.addEventListener("click", () => {
    scrollTo(0, 0);
    refresh({ asked: true });
  });
  every(POLL_MS, refresh);
  every(SUMMARY_MS, () => reload(document.querySelector("#summary")));
}
