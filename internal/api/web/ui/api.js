/** An error response, with the server's own message. */
export class Refusal extends Error {
  /** @param {number} status @param {string} [message] absent if the answer is a proxy's */
  constructor(status, message) {
    const isSignedOut = message === undefined && status === 401;
    super(message ?? (isSignedOut ? "This browser's password or sign-in is no longer accepted. Reload the page to sign in again."
      : `Something between you and lagwatch has answered with HTTP ${status}.`));
    this.isAnswer = isSignedOut || message !== undefined; // otherwise lagwatch may well be down
    this.status = status;
    this.isFromLagwatch = message !== undefined;
  }
}

/** @param {string} path @param {RequestInit} [init] @returns {Promise<any>} */
export async function call(path, init) {
  const url = new URL(`api/v1/${path}`, location.href);
  url.username = url.password = ""; // fetch refuses a URL that contains credentials
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(20_000) });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error);
}

/** @param {string} route @param {Params | string[][]} [params] */
export const get = (route, params = {}) => call(`${route}?${new URLSearchParams(params)}`);

/**
 * The group's name goes in the query, because in a path the browser would resolve a name such as "..".
 * @param {string} route @param {string} cluster @param {string} group @param {Params} [params]
 */
export const ofGroup = (route, cluster, group, params) => get(`${route}/`, { ...params, cluster, group });

/**
 * Wraps a request that reads the disk, so that it is made again only every 15 s, or for other parameters.
 * @template T
 * @param {(params: Params) => Promise<T>} request
 * @returns {(params: Params) => Promise<T>}
 */
export function seldom(request) {
  /** @type {{key: string, until: number, answer: Promise<T>} | undefined} */
  let last;
  return (params) => {
    const key = JSON.stringify(params);
    if (last?.key !== key || Date.now() > last.until) {
      const made = { key, until: Date.now() + 15_000, answer: request(params) };
      made.answer.catch(() => { made.until = 0; });
      last = made;
    }
    return last.answer;
  };
}
