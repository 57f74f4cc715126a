// Progressive enhancement for the researcher's pages: live refresh, copy buttons, confirmation
// prompts and keyboard shortcuts. Every page also works without it.
const REFRESH_INTERVAL_MS = 2000;
const COMPUTATION_POLL_MS = 1000;

async function refreshLiveRegion() {
  const region = document.querySelector("[data-refresh-url]");
  if (!region) return;
  const startedAt = performance.now();
  if (!document.hidden) {
    try {
      const response = await fetch(region.dataset.refreshUrl || location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const newRegion = page.getElementById(region.id);
      // Rows must not move while the user is selecting them.
      const hasSelection = region.querySelector(":checked");
      if (newRegion && !hasSelection && newRegion.textContent !== region.textContent) {
        replaceRegion(region, newRegion);
      }
    } catch {} // the server may be restarting
  }
  // Back off in proportion to the response time, so that polling never slows a study down.
  setTimeout(refreshLiveRegion, Math.max(REFRESH_INTERVAL_MS, 10 * (performance.now() - startedAt)));
}

function replaceRegion(region, newRegion) {
  const focusedText = region.contains(document.activeElement) && document.activeElement.textContent;
  region.replaceWith(newRegion);
  const { state } = newRegion.dataset;
  if (state) {
    const label = state[0].toUpperCase() + state.slice(1);
    Object.assign(document.querySelector("#study-state"), { className: `pill ${state}`, textContent: label });
  }
  if (focusedText) {
    [...newRegion.querySelectorAll("a, button")].find((control) => control.textContent === focusedText)?.focus();
  }
}

setTimeout(refreshLiveRegion, REFRESH_INTERVAL_MS);

// The server replies with 202 until it has the result or an error.
async function reloadWhenComputed(card) {
  const options = { headers: { "X-Poll": "1" } }; // so that messages are kept for the reload
  const response = document.hidden ? { status: 202 } : await fetch(location.href, options).catch(() => null);
  if (response && response.status !== 202) return location.reload();
  const message = response ? "" : "The server cannot be reached. Trying again…";
  const status = card.querySelector("[role=status]");
  if (status.textContent !== message) status.textContent = message;
  setTimeout(reloadWhenComputed, COMPUTATION_POLL_MS, card);
}

const computingCard = document.querySelector("[data-computing=page]");
if (computingCard) setTimeout(reloadWhenComputed, COMPUTATION_POLL_MS, computingCard);

addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
  if (button && "copy" in button.dataset) {
    const field = button.previousElementSibling;
    field.select();
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }
});

// Block a double submit, which would only fail with a duplicate-name error.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// Confirm before leaving a page whose data-guard-unsaved form has unsaved input.
addEventListener("input", ({ target }) => {
  if (target.form && "guardUnsaved" in target.form.dataset) target.form.dataset.guardUnsaved = "dirty";
});
addEventListener("beforeunload", (event) => {
  if (document.querySelector("form[data-guard-unsaved=dirty]:not([aria-busy=true])")) event.preventDefault();
});

let keyPrefix = ""; // "-" before the digit of a negative value
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (target.matches("input, textarea, select")) {
    if (target.dataset.shortcutKey && (key === "Enter" || key === "Escape")) target.blur();
    return;
  }
  const control = [...document.querySelectorAll("[data-shortcut-key]")].find((element) => element.dataset.shortcutKey === keyPrefix + key);
  keyPrefix = key === "-" ? key : "";
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});
