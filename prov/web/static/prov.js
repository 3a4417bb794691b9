// What plain links cannot do: pick a line or open a folder without a reload, keys, and a remembered theme.
"use strict";

const root = document.documentElement;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const RUN_START = "[data-turn] .line:first-child";

root.classList.add("js");
try {
  root.dataset.theme = localStorage.getItem("prov-theme") ?? "";
} catch {} // storage is off

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  try {
    localStorage.setItem("prov-theme", root.dataset.theme);
  } catch {}
}

async function load(url) {
  try {
    const html = await (await fetch(url)).text();
    const page = new DOMParser().parseFromString(html, "text/html");
    return one("main", page)?.childNodes ?? page.body.childNodes;
  } catch {
    return ["prov serve has stopped. Start it again, and reload."];
  }
}

// One request at a time, and then only the newest, so that a held key does not queue up work.
let wanted = null;
async function explain(url) {
  const panel = one("#why");
  wanted = url;
  if (panel.ariaBusy) return;
  panel.ariaBusy = "true";
  for (let asked; asked !== wanted; ) {
    asked = wanted;
    panel.replaceChildren(...(await load(asked)));
  }
  panel.ariaBusy = null;
  panel.parentElement.scrollTop = 0;
}

function mark(line) {
  all(".picked, .kin").forEach((each) => each.classList.remove("picked", "kin"));
  document.body.classList.toggle("picking", Boolean(line));
  line?.classList.add("picked");
  const turn = line?.closest(".run").dataset.turn;
  one("#why").style.setProperty("--hue", line && getComputedStyle(line).getPropertyValue("--hue"));
  if (turn) all(`.run[data-turn="${turn}"]`).forEach((run) => run.classList.add("kin"));
}

function pick(line, block = "nearest") {
  mark(line);
  const url = new URL(line ? one("a", line).href : location.href);
  if (!line) {
    ["line", "seen"].forEach((name) => url.searchParams.delete(name));
    url.hash = "";
  }
  history.replaceState(null, "", url);
  line?.scrollIntoView({ block });
  if (line) explain(url.pathname.replace("/file/", "/why/") + url.search);
}

// The next line or run of a prompt's lines in a file, and the next link of a list elsewhere.
function move(step, byPrompt) {
  const lines = all("#source .line");
  if (!lines.length) {
    const stops = all("main .stop");
    return stops[Math.max(stops.indexOf(document.activeElement) + step, 0)]?.focus();
  }
  const at = lines.indexOf(one(".picked"));
  const start = at < 0 ? lines.findIndex((line) => line.getBoundingClientRect().top > 90) : at + step;
  for (let n = start; lines[n]; n += step) {
    if (!byPrompt || lines[n].matches(RUN_START)) return pick(lines[n]);
  }
  turnPage(step, byPrompt);
}

// A long file has several pages. The next one is told if it has to go on looking for a prompt's lines.
function turnPage(step, byPrompt) {
  const link = one(step > 0 ? "main [rel=next]" : "main [rel=prev]");
  if (!link) return;
  const url = new URL(link.href);
  if (byPrompt) url.searchParams.set("seek", step);
  location.replace(url);
}

async function toggleFolder(link) {
  const open = link.ariaExpanded !== "true";
  link.ariaExpanded = String(open);
  if (open && !link.nextElementSibling) {
    const list = link.parentElement.appendChild(document.createElement("div"));
    list.append(...(await load(link.href.replace("/file/", "/folder/"))));
  }
}

function scrollTree() {
  const current = one("#tree [aria-current]");
  if (current) one("#tree").scrollTop = current.offsetTop - innerHeight / 2;
}

function focusTree() {
  const tree = one("#tree");
  if (!tree) return;
  if (!tree.checkVisibility()) tree.showPopover();
  (one("[aria-current]", tree) ?? one("a", tree))?.focus();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  n: () => move(1, true),
  p: () => move(-1, true),
  w: () => one(".picking #why a, #prompts a")?.focus(),
  f: focusTree,
  t: switchTheme,
  "/": () => one("#q")?.select(),
  "?": () => one("#keys").togglePopover(),
  Escape: () => one(".picked") && !one(":popover-open") && pick(null),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) return event.key === "Escape" && event.target.blur();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.closest("#tree")) {
    const links = all("#tree a").filter((link) => link.checkVisibility());
    links[links.indexOf(event.target) + step]?.focus();
  } else if (step && one(".picked") && !event.target.closest("aside")) move(step);
  else if (KEYS[event.key]) KEYS[event.key]();
  else return;
  if (event.key !== "Escape") event.preventDefault();
});

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.target.closest("a, button");
  const line = event.target.closest("#source .line");
  if (link?.id === "theme") switchTheme();
  else if (link?.matches("#tree [aria-expanded]")) toggleFolder(link);
  else if (link?.matches(".close")) pick(null);
  else if (link?.matches("#source .label, #prompts a")) pick(one(link.hash), link.closest("aside") ? "center" : "nearest");
  else if (line && (link || getSelection().isCollapsed)) pick(line);
  else return;
  event.preventDefault();
});

function followAddress() {
  const url = new URL(location.href);
  const number = /^#L(\d{1,9})$/.exec(url.hash)?.[1];
  if (!one("#source")) return;
  if (!number || number === url.searchParams.get("line")) return showPicked(Number(url.searchParams.get("seek")));
  const line = one(`#source #L${number}`);
  if (line) return pick(line, "center");
  url.searchParams.set("line", number); // it is on another page of the file
  location.replace(url);
}

// The server has picked the line, which has another number than the address gives if the file has changed.
function showPicked(seek) {
  const line = one(".picked");
  if (!line) return;
  mark(line);
  history.replaceState(null, "", one("a", line).href);
  line.scrollIntoView({ block: "center" });
  if (Math.abs(seek) === 1 && !line.matches(RUN_START)) move(seek, true);
}

// Lines wrap anew when the window's width changes, as when a phone is turned. Its height changes with any scrolling.
let width = innerWidth;
function keepPickedInView() {
  if (width !== innerWidth) one(".picked")?.scrollIntoView({ block: "nearest" });
  width = innerWidth;
}

async function awaitOverview() {
  for (let pending; (pending = one("main .pending")); ) {
    await new Promise((resume) => setTimeout(resume, 500));
    const nodes = [...(await load(location.href))];
    if (!nodes.some((node) => pending.isEqualNode(node))) one("main").replaceChildren(...nodes);
  }
}

function forgetSecret() {
  // The cookie stands for it from now on, so an address that is copied or saved does not give it away.
  const url = new URL(location.href);
  if (!url.searchParams.has("token")) return;
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

forgetSecret();
addEventListener("hashchange", followAddress);
addEventListener("resize", keepPickedInView);
addEventListener("DOMContentLoaded", () => {
  all("#source a").forEach((link) => (link.tabIndex = -1)); // j and k stand in for thousands of tab stops
  scrollTree();
  one("#tree")?.addEventListener("toggle", scrollTree);
  followAddress();
  awaitOverview();
});
