// Every page works without this. It keeps pages current, and guards forms against slips.
"use strict";

// A region is replaced when the server's version changes, but not under somebody who is filling it in.
const served = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));

function isInUse(region) {
  const typedIn = (field) => (/checkbox|radio/.test(field.type) ? field.checked : field.value !== field.defaultValue);
  return region.querySelector("details[open], [aria-busy]") || [...region.querySelectorAll("input")].some(typedIn);
}

function replace(region, fresh) {
  const focused = region.contains(document.activeElement) && document.activeElement;
  served.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  if (focused) [...region.querySelectorAll(focused.tagName)].find((element) => element.isEqualNode(focused))?.focus({preventScroll: true});
}

async function refresh() {
  const response = await fetch(document.body.dataset.source, {redirect: "manual"});
  if (!response.ok) return false;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const region = document.getElementById(fresh.id);
    if (region && served.get(fresh.id) !== fresh.innerHTML && !isInUse(region)) replace(region, fresh);
  }
  return true;
}

async function follow() {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, document.querySelector(".activity") ? 1000 : 5000));
    if (!document.hidden) document.getElementById("behind").hidden = await refresh().catch(() => false);
  }
}

if (document.body.dataset.source) follow();

// A second click would make a second query. A download leaves the page as it is, so only posts count.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => document.querySelectorAll("[aria-busy]").forEach((form) => (form.ariaBusy = null)));

// A preview is of what was typed before. The server checks that too.
addEventListener("input", ({target}) => {
  const shown = target.form?.querySelector(".previewed");
  if (!shown || shown.contains(target)) return;
  target.form.classList.add("edited");
  shown.inert = true;
});

document.querySelector("textarea")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
});

// The caret goes to a filter's fault, which the server counts in characters from 1.
const faulty = document.querySelector("textarea[data-fault]");
if (faulty) {
  const at = [...faulty.value].slice(0, faulty.dataset.fault - 1).join("").length;
  faulty.setSelectionRange(at, at);
}
