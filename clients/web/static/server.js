// Requests to `earmark web`. The secret is no cookie, since a cookie would also go to the Pi's other ports.

export class Locked extends Error {}

export function rememberSecret(linkOrSecret) {
  localStorage.setItem("secret", linkOrSecret.trim().split("#").pop());
}

export async function request(method, path, body) {
  const secret = localStorage.getItem("secret");
  if (!secret) throw new Locked("");
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret)}` };
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  // Without a limit, a poll that the Wi-Fi swallowed would leave the page saying "Listening" for minutes.
  const signal = method === "GET" ? AbortSignal.timeout(15_000) : undefined;
  const response = await fetch(`api/${path}`, { method, headers, body, signal }).catch(() => {
    throw new Error("The Pi does not answer. Check the network, and that earmark web is running.");
  });
  if (response.status === 401) throw new Locked("That is not the secret, or it has been replaced.");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function ask(method, path, body) {
  return (await request(method, path, body)).json();
}
