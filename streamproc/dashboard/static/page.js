// Keeps the page up to date. The server renders and escapes everything: this only swaps in what changed.

const EVERY_MS = 2000;
const TYPING_MS = 150;
const PATIENCE_MS = 10_000;
const byId = (id) => document.getElementById(id);
const [form, box, pause] = ["search", "q", "pause"].map(byId);
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
let timer;
let latest = 0;

const paused = () => pause.ariaPressed === "true";

function later(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

async function refresh() {
  const turn = ++latest;
  const page = await load();
  if (turn !== latest) return;
  for (const part of page?.querySelectorAll("[data-live]") ?? []) swap(part.id, part);
  if (paused()) return announce("paused");
  if (!page) announce("offline");
  later(EVERY_MS);
}

async function load() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
  } catch {
    return null;
  }
}

// What the reader had opened or focused stays so.
function swap(id, fresh) {
  if (served.get(id) === fresh.innerHTML) return;
  served.set(id, fresh.innerHTML);
  const part = byId(id);
  const opened = [...part.querySelectorAll("details[open]")].map((details) => details.id);
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  part.replaceChildren(...fresh.childNodes);
  for (const each of opened) byId(each)?.toggleAttribute("open", true);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

function announce(notice) {
  const [label, detail] = byId(notice).content.cloneNode(true).children;
  const holder = document.createElement("span");
  holder.append(label);
  swap("state", holder);
  swap("detail", detail);
}

function search(event) {
  if (event.type === "submit") event.preventDefault();
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  latest++;
  later(TYPING_MS);
}

form.addEventListener("submit", search);
document.addEventListener("input", search);

pause.addEventListener("click", () => {
  pause.ariaPressed = String(!paused());
  latest++;
  clearTimeout(timer);
  if (paused()) announce("paused");
  else refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === box || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  box.focus();
});

later(EVERY_MS);
