// The dashboard's entry point. The URL alone determines what a page shows, so that links can be shared.
import { get, Refusal } from "./api.js";
import { session, signInFromLink } from "./change.js";
import { element, fill, flatten, h, site } from "./dom.js";
import { Freshness } from "./freshness.js";
import { group } from "./group.js";
import { health, notices } from "./health.js";
import { incident } from "./incident.js";
import { incidents } from "./incidents.js";
import { overview } from "./overview.js";
import { address, arrive, correct, here } from "./place.js";
import { report } from "./report.js";
import { rules } from "./rules.js";
import { silences } from "./silences.js";

const refreshEvery = 2000; // ms

/** @type {Map<string, (params: Params, again: () => void) => Page>} */
const pages = new Map(Object.entries({ group, incidents, incident, report, silences, rules, health }));
/** The tab under which a page belongs, if that is not its own name. */
const tabs = new Map([["group", ""], ["alerts", ""], ["incident", "incidents"]]);
const [main, banner, theme] = ["main", "#notices", "#theme"].map(element);
const freshness = new Freshness(main, refresh);

/** @type {Page | undefined} */
let page;
/** Scrolls a page that has just been drawn for the first time. @type {(() => void) | undefined} */
let settle;
/** Why the period in the link was not used. */
let complaint = "";
let timer = 0;
let turn = 0;

function navigate() {
  signInFromLink();
  const scrolled = arrive();
  complaint = "";
  settle = () => {
    if (scrolled !== undefined) scrollTo(0, scrolled);
    else if (here()[1].page) main.querySelector(".paged")?.scrollIntoView();
  };
  scrollTo(0, 0);
  build();
}

function build() {
  const [name, params] = here();
  page?.leave?.();
  page = (pages.get(name) ?? overview)(params, refreshForUser);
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
  const askedAt = freshness.asking();
  /** @type {Child[]} */
  let warnings = [];
  try {
    /** @type {Status} */
    const status = await get("status");
    session.fixedAuthor = status.fixed_author;
    site.hasClusters = status.clusters.length > 1;
    warnings = [notices(status), complaint && h("p", "warning", complaint)];
    const draw = await page?.load(status);
    await freshness.pointerIsUp();
    if (mine !== turn) return;
    fill(banner, warnings);
    if (freshness.isPaused()) {
      freshness.answered();
    } else {
      draw?.();
      freshness.answered(askedAt);
      settle?.();
      settle = undefined;
    }
  } catch (error) {
    if (mine !== turn || dropsPeriodFor(error)) return;
    if (error instanceof Refusal) fill(banner, warnings, h("p", "critical", error.message, wayOut(error)));
    else console.error(error);
    freshness.failed(error instanceof Refusal && error.isAnswer);
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshEvery);
}

/** Builds the page again with its usual period, if the server has refused a link that has another. @param {unknown} error */
function dropsPeriodFor(error) {
  const { from, to, ...others } = here()[1];
  if (!(error instanceof Refusal && error.status === 400 && (from || to))) return false;
  complaint = `The period in this link cannot be used: ${error.message}.`;
  correct(others);
  build();
  return true;
}

/** @param {Refusal} error */
function wayOut({ status }) {
  const [name, { owner, cluster, ...others }] = here();
  return (owner || cluster) && (status === 400 || status === 404) && [" ", h("a", { href: address(name, others) }, "Show it without that filter")];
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
  main.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", refresh);
document.addEventListener("lagwatch-changed", refreshForUser);
setTheme(localStorage.getItem("theme") ?? "auto");
navigate();
