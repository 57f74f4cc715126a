// Submitting a crowd assignment: by a code, a link, or a form posted from this frame.

import { gettext, ngettext } from "./i18n.js";

export const formatSavedMessage = (answerCount) => ngettext("Your answer is saved.", "Your {count} answers are saved.", answerCount);

function getStatusMessage(state, answerCount) {
  if (state === "failed_practice") return gettext("There are no more tasks for you.");
  if (state === "withdrawn") return gettext("Your answers have been deleted.");
  if (state === "closed") return [gettext("The study has closed, so there are no more tasks."), answerCount ? gettext("Your earlier answers are saved.") : ""].join(" ");
  return answerCount ? formatSavedMessage(answerCount) : gettext("There were no tasks left for you.");
}

export function renderCompletion(section, { code, link, action, fields = {}, unpaid: isUnpaid }, answerCount, state) {
  const select = (selector) => section.querySelector(selector);
  const request = isUnpaid ? gettext("Please hand in the assignment, so that your work is counted.") : gettext("Please hand in the assignment, so that you can be paid.");
  select("#completion-text").textContent = `${getStatusMessage(state, answerCount)} ${request}`;
  select("#completion-code").hidden = !code;
  select("#completion-code strong").textContent = code ?? "";
  select("a").hidden = !link;
  if (link) select("a").href = link;
  const form = select("form");
  form.hidden = !action;
  if (action) form.action = action;
  const inputs = Object.entries(fields).map(([name, value]) =>
    Object.assign(document.createElement("input"), { type: "hidden", name, value }),
  );
  form.replaceChildren(form.querySelector("button"), ...inputs);
}
