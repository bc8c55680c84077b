// Requests to `earmark web`. The secret is no cookie, since a cookie would also go to the Pi's other ports.

export class Locked extends Error {}

const TIMEOUT_MS = 8000;
export const SLOW_MS = 180_000; // for decoding or comparing a long recording on a small Pi

let offered = ""; // it replaces the remembered secret only once it has worked

export function offerSecret(linkOrSecret) {
  offered = linkOrSecret.trim().split("#").pop();
}

// `read` takes the response, and is timed too.
async function request(method, path, { body, timeoutMs = TIMEOUT_MS, read = (response) => response.json() } = {}) {
  const secret = offered || localStorage.getItem("secret");
  if (!secret) throw new Locked("");
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret)}` };
  const isJson = body !== undefined && !(body instanceof Blob);
  if (isJson) headers["Content-Type"] = "application/json";
  let response, content;
  try {
    const signal = AbortSignal.timeout(timeoutMs);
    response = await fetch(`api/${path}`, { method, headers, signal, body: isJson ? JSON.stringify(body) : body });
    content = await (response.ok ? read(response) : response.text());
  } catch {
    throw new Error("The Pi does not answer. Check the network, and that earmark web is running.");
  }
  if (response.status === 401) {
    if (offered === secret) offered = "";
    if ([null, secret].includes(localStorage.getItem("secret"))) throw new Locked("That is not the secret, or it has been replaced.");
    return request(method, path, { body, timeoutMs, read });
  }
  if (!response.ok) throw new Error(content);
  if (offered === secret) {
    localStorage.setItem("secret", secret);
    offered = "";
  }
  return content;
}

export const ask = (method, path, body, timeoutMs) => request(method, path, { body, timeoutMs });
export const download = (path) => request("GET", path, { timeoutMs: SLOW_MS, read: (response) => response.blob() });

let queue = Promise.resolve();

// Pictures are asked for one at a time, so that they leave the browser a connection for the live view.
export function askInTurn(path) {
  const answer = queue.then(() => ask("GET", path, undefined, SLOW_MS));
  queue = answer.catch(() => {});
  return answer;
}

// Returns the id under which the server holds the file.
export async function upload(file, { limit, piece }, showProgress) {
  if (file.size > limit) throw new Error(`It is over the limit of ${limit / 2 ** 20} MiB.`);
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  let offset = 0;
  do {
    showProgress(offset / (file.size || 1));
    await ask("PUT", `uploads/${id}?offset=${offset}`, file.slice(offset, offset + piece), 60_000);
    offset += piece;
  } while (offset < file.size);
  return id;
}
