// Shared by the widgets that compare a list of responses: each adds a row of buttons to every response.

import { createElement, formatResponseTitle } from "../dialogue.js";

// A click moves the focus to the question, so that Enter goes on and does not press the button again.
export function createButton(element, properties, onClick) {
  const button = createElement("button", { type: "button", ...properties });
  button.addEventListener("click", ({ detail: clickCount }) => {
    onClick();
    if (clickCount) element.closest("fieldset").focus({ preventScroll: true });
  });
  return button;
}

// `element` is the widget's, and `signal` is its subject's. `onPress` receives the indexes of a
// response and of one of `labels`. Returns the `card`, `row` and `buttons` of each response.
export function createResponseRows(element, signal, labels, onPress) {
  const fieldset = element.closest("fieldset");
  const caption = [fieldset.querySelector(".part-title").textContent, element.querySelector("[data-prompt]").dataset.prompt].filter(Boolean).join(" · ");
  const entries = [...fieldset.form.querySelector("[data-response-list]").children].map((card, responseIndex) => {
    const buttons = labels.map((textContent, labelIndex) => createButton(element, { textContent }, () => onPress(responseIndex, labelIndex)));
    const row = createElement("div", { className: "response-row", role: "group", ariaLabel: `${formatResponseTitle(responseIndex)} · ${caption}` });
    row.append(createElement("span", { className: "help", dir: "auto", textContent: caption }), ...buttons);
    card.querySelector(".response-controls").append(row);
    return { card, row, buttons };
  });

  // The rows are outside the fieldset, so they have to follow its state.
  const observer = new MutationObserver(() => {
    for (const { row } of entries) {
      row.hidden = fieldset.hidden;
      row.classList.toggle("is-active", fieldset.classList.contains("is-active"));
    }
  });
  observer.observe(fieldset, { attributeFilter: ["hidden", "class"] });
  signal.addEventListener("abort", () => observer.disconnect());
  return entries;
}
