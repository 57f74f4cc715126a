// Requests to the annotator API.

const TIMEOUT_MS = 20000;
const MIN_RETRY_DELAY_MS = 300;
const MAX_RETRY_DELAY_MS = 5000;

// Retries with exponential backoff until the status is below 500. Every endpoint is idempotent.
// A null `body` makes it a GET request.
export async function requestWithRetry(url, token, body = {}, onRetry = () => {}) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  for (let delay = MIN_RETRY_DELAY_MS; ; delay = Math.min(delay * 2, MAX_RETRY_DELAY_MS)) {
    try {
      const response = await fetch(url, {
        method: body ? "POST" : "GET",
        headers,
        body: body && JSON.stringify(body),
        credentials: "same-origin",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (response.status < 500) return { status: response.status, reply: await response.json() };
    } catch {}
    onRetry();
    await new Promise((resolve) => {
      setTimeout(resolve, delay);
      addEventListener("online", resolve, { once: true });
    });
  }
}
