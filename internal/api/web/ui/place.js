// The reader's place: what the link says, and how far the page is scrolled. Each choice is one step of the browser's history.

/** How far each step was scrolled when it was left. @type {Map<number, number>} */
const scrolls = new Map();
let step = 0;
/** The field in which the present step was typed. */
let typedIn = "";

history.scrollRestoration = "manual"; // the browser would try before the page has been drawn

/** @param {string} page @param {Params} [params] */
export function address(page, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${page}${query && `?${query}`}`;
}

/** @returns {[page: string, params: Params]} */
export function here() {
  const [page, query] = location.hash.slice(2).split(/\?(.*)/s);
  return [page, Object.fromEntries(new URLSearchParams(query))];
}

/** Is called when the browser has moved to another step. It gives how far that was scrolled, if it has been there before. */
export function arrive() {
  scrolls.set(step, scrollY);
  step = history.state ?? Math.random();
  typedIn = "";
  history.replaceState(step, "");
  return scrolls.get(step);
}

/** Changes the link, without a step and without building the page again. @param {Params} params */
export const correct = (params) => history.replaceState(step, "", address(here()[0], params));

/**
 * Puts a page's choices in the link as a new step, without building the page again.
 * @param {Params} params @param {string} [field] in which they were typed; all that is typed there in one go is one step
 */
export function remember(params, field = "") {
  const link = address(here()[0], params);
  if (field && field === typedIn) {
    correct(params);
  } else if (link !== address(...here())) {
    history.pushState(null, "", link);
    arrive();
    typedIn = field;
  }
}
