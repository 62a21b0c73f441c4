/** An error response from lagwatch's API, with the server's own message. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {RequestInit} [init] @returns {Promise<any>} */
async function call(path, init) {
  const url = new URL(`api/v1/${path}`, location.href);
  url.username = url.password = ""; // fetch refuses a URL that contains credentials
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(20_000) });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

/** @param {string} route @param {Record<string, string>} [params] */
export const get = (route, params = {}) => call(`${route}?${new URLSearchParams(params)}`);

/**
 * The group's name goes in the query, because in a path the browser would resolve a name such as "..".
 * @param {string} route @param {string} cluster @param {string} group
 */
export const ofGroup = (route, cluster, group) => get(`${route}/`, { cluster, group });

/** @param {string} method @param {string} path @param {string} token @param {object} [body] */
export const change = (method, path, token, body) =>
  call(path, { method, headers: { "Content-Type": "application/json", "X-Lagwatch-Token": token }, body: body && JSON.stringify(body) });
