// Keeps the new-study page's preview in step with the chosen preset, language and systems.

const form = document.querySelector("form.new-study");
const frame = form.querySelector("iframe");
let currentUrl = frame.src;

function updatePreview() {
  const values = new FormData(form);
  const url = new URL(frame.src);
  url.search = new URLSearchParams({ preset: values.get("preset") });
  if (values.get("language") !== "en") url.searchParams.set("language", values.get("language"));
  if (form.querySelector("[data-options~=systems]:checked:not([data-has-bots])") && form.querySelector("[name=systems]:not(:checked)")) {
    for (const name of values.getAll("systems")) url.searchParams.append("systems", name);
  }
  if (url.href === currentUrl) return;
  currentUrl = url.href;
  frame.contentWindow.location.replace(url); // setting `src` would add to the history
}

form.addEventListener("change", updatePreview);
// Back restores the form's values without a change event.
addEventListener("pageshow", updatePreview);
