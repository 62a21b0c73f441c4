// The dashboard's entry point. The URL alone determines what a page shows, so that links can be shared.
import { alerts } from "./alerts.js";
import { get, Refusal } from "./api.js";
import { session, signInFromLink } from "./change.js";
import { element, fill, flatten, h } from "./dom.js";
import { Freshness } from "./freshness.js";
import { group } from "./group.js";
import { health, notices } from "./health.js";
import { incident } from "./incident.js";
import { incidents } from "./incidents.js";
import { overview } from "./overview.js";
import { report } from "./report.js";
import { rules } from "./rules.js";
import { silences } from "./silences.js";

const refreshEvery = 2000; // ms

/** @type {Map<string, (params: Params, again: () => void) => Page>} */
const pages = new Map(Object.entries({ group, alerts, incidents, incident, report, silences, rules, health }));
/** The tab under which a page belongs, if that is not its own name. */
const tabs = new Map([["group", ""], ["incident", "incidents"]]);
const [main, banner, theme] = ["main", "#notices", "#theme"].map(element);
const freshness = new Freshness(main);

/** @type {Page | undefined} */
let page;
let timer = 0;
let turn = 0;

function navigate() {
  signInFromLink();
  const [name, query] = location.hash.slice(2).split(/\?(.*)/s);
  page?.leave?.();
  page = (pages.get(name) ?? overview)(Object.fromEntries(new URLSearchParams(query)), refreshForUser);
  document.title = `${page.title} · lagwatch`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${tabs.get(name) ?? name}` ? "page" : null;
  }
  main.replaceChildren(...flatten(page.nodes));
  freshness.reset();
  refreshForUser();
}

/** Shows the result of what the user has just done, even if they had paused the page. */
function refreshForUser() {
  freshness.resume();
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  const askedAt = Date.now();
  /** @type {Child[]} */
  let warnings = [];
  try {
    const [status, { receivers }] = await Promise.all([get("status"), get("receivers")]);
    session.user = status.user;
    warnings = notices(status, receivers);
    const draw = await page?.load(status);
    await freshness.pointerIsUp();
    if (mine !== turn) return;
    fill(banner, warnings);
    if (!freshness.isPaused()) {
      draw?.();
      freshness.drawn(askedAt);
    }
  } catch (error) {
    if (mine !== turn) return;
    if (error instanceof Refusal) fill(banner, warnings, h("p", "critical", error.message));
    else console.error(error);
    freshness.failed(error instanceof Refusal && error.isFromLagwatch);
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshEvery);
}

/** @param {string} name auto, light or dark */
function setTheme(name) {
  localStorage.setItem("theme", name);
  document.documentElement.dataset.theme = name;
  theme.textContent = `Theme: ${name}`;
}

theme.addEventListener("click", () => {
  const themes = ["auto", "light", "dark"];
  setTheme(themes[(themes.indexOf(localStorage.getItem("theme") ?? "") + 1) % themes.length]);
  refreshForUser();
});
addEventListener("hashchange", () => {
  navigate();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", refresh);
document.addEventListener("lagwatch-changed", refreshForUser);
setTheme(localStorage.getItem("theme") ?? "auto");
navigate();
