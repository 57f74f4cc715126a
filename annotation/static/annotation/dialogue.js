// Displays a task's texts. The server renders and sanitizes them, in `task.html`.

import { gettext, ngettext } from "./i18n.js";

const SPEAKER_LABELS = { user: gettext("User"), assistant: gettext("Assistant") };
// A history of over MAX_UNFOLDED_COUNT turns shows only its last RECENT_COUNT until it is opened.
const MAX_UNFOLDED_COUNT = 6;
const RECENT_COUNT = 3;

export const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A draft that an earlier release saved has no `html`.
function setText(node, html, text) {
  if (html !== undefined) node.innerHTML = html;
  else node.replaceChildren(text ? createElement("p", { className: "plain-text", textContent: text }) : "");
}

// A short chat in which the user speaks last, in turn, needs no visible labels.
const getAlternatingRoles = (context) => context.map((_, index) => ((context.length - index) % 2 ? "user" : "assistant"));

function createBubbles({ context, roles = getAlternatingRoles(context), html, layout, target, system_prompt: systemPrompt }) {
  const hasLabels = layout === "long" || systemPrompt || String(roles) !== String(getAlternatingRoles(context));
  return context.map((text, index) => {
    const isTopic = target && index === context.length - 1;
    const bubble = createElement("li", { className: roles[index] === "assistant" ? "bubble bubble-right" : "bubble" });
    const speaker = createElement("span", {
      className: isTopic || hasLabels ? "overline" : "visually-hidden",
      textContent: isTopic ? gettext("Topic A · just said") : SPEAKER_LABELS[roles[index]],
    });
    const body = createElement("div");
    setText(body, html?.context[index], text);
    bubble.append(speaker, body);
    return bubble;
  });
}

// Responses in a list have letters, because a number beside one would read as its rank.
export const getResponseLetter = (index) => "ABCDEFGH"[index];
export const formatResponseTitle = (index) => gettext("Reply {letter}", { letter: getResponseLetter(index) });

function createResponseCards({ responses, html }) {
  return responses.map((text, index) => {
    const card = createElement("li", { className: "bubble bubble-response" });
    const [header, controls, body] = ["response-header", "response-controls", "response-text"].map((className) => createElement("div", { className }));
    header.append(createElement("span", { className: "overline", textContent: formatResponseTitle(index) }), controls);
    setText(body, html.responses[index], text);
    card.append(header, body);
    return card;
  });
}

function foldHistory(toggle, bubbles, isFolded) {
  const earlierBubbles = bubbles.length > MAX_UNFOLDED_COUNT ? bubbles.slice(0, -RECENT_COUNT) : [];
  for (const bubble of earlierBubbles) bubble.hidden = isFolded;
  toggle.hidden = !earlierBubbles.length;
  toggle.textContent = isFolded
    ? ngettext("Show the earlier message", "Show the {count} earlier messages", earlierBubbles.length)
    : ngettext("Hide the earlier message", "Hide the {count} earlier messages", earlierBubbles.length);
  toggle.setAttribute("aria-expanded", !isFolded);
  toggle.onclick = () => foldHistory(toggle, bubbles, !isFolded);
}

export function renderDialogue(form, task) {
  const bubbles = createBubbles(task);
  form.querySelector("[data-context]").replaceChildren(...bubbles);
  foldHistory(form.querySelector("[data-history-toggle]"), bubbles, true);
  for (const node of form.querySelectorAll("[data-task-field]")) setText(node, task.html?.[node.dataset.taskField], task[node.dataset.taskField]);
  form.querySelector("[data-response-list]")?.replaceChildren(...createResponseCards(task));
  for (const node of form.querySelectorAll("[data-show-if]")) node.hidden = !task[node.dataset.showIf];
  document.body.classList.toggle("has-long-task", task.layout === "long");
  const emptyText = CSS.escape(gettext("(no text)"));
  form.style.setProperty("--empty-text", `"${emptyText}"`);
  // Responses side by side share grid rows, so that their turns line up.
  form.style.setProperty("--turn-count", Math.max(1, ...Object.values(task.messages ?? {}).map(({ length }) => length)));
}
