// The dashboard's entry point. The URL alone determines what a page shows, so that links can be shared.
import { alerts } from "./alerts.js";
import { get, Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { group } from "./group.js";
import { health, notices } from "./health.js";
import { overview } from "./overview.js";
import { rules } from "./rules.js";
import { silences } from "./silences.js";

const refreshEvery = 2000;

/** @type {Map<string, (params: Record<string, string>, again: () => void) => Page>} */
const pages = new Map(Object.entries({ group, alerts, silences, rules, health }));
const [main, banner, theme] = ["main", "#notices", "#theme"].map((selector) => /** @type {HTMLElement} */ (document.querySelector(selector)));

/** @type {Page | undefined} */
let page;
let timer = 0;
let turn = 0;

function navigate() {
  const [name, query] = location.hash.slice(2).split(/\?(.*)/s);
  page?.leave?.();
  page = (pages.get(name) ?? overview)(Object.fromEntries(new URLSearchParams(query)), refresh);
  document.title = `${page.title} · lagwatch`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name === "group" ? "" : name}` ? "page" : null;
  }
  getSelection()?.removeAllRanges();
  fill(main, page.nodes);
  refresh();
}

/** @param {Child} contents */
function announce(contents) {
  const next = h("div", "", contents);
  // Update the banner only when its text changes, or a screen reader would announce it on every refresh.
  if (next.textContent !== banner.textContent) fill(banner, [...next.children]);
}

async function refresh() {
  clearTimeout(timer);
  const [mine, shown] = [++turn, page];
  try {
    const [status, { receivers }] = await Promise.all([get("status"), get("receivers")]);
    if (mine !== turn) return;
    await shown?.refresh(status);
    if (mine !== turn) return;
    announce(notices(status, receivers));
    main.classList.remove("stale");
  } catch (error) {
    if (mine !== turn) return;
    announce(h("p", "critical", error instanceof Refusal ? error.message : "lagwatch does not answer, so what is shown here is out of date."));
    main.classList.add("stale");
    if (!(error instanceof Refusal)) console.error(error);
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
  refresh();
});
addEventListener("hashchange", () => {
  navigate();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", refresh);
setTheme(localStorage.getItem("theme") ?? "auto");
navigate();
