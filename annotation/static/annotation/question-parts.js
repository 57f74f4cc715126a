// The parts of a task's questions: one for each side and turn that a question is repeated for.

import { gettext } from "./i18n.js";

const SIDES = ["left", "right"];
const EXCERPT_LENGTH = 160;

export const addressesOverlap = (first, second) => ["side", "turn"].every((name) => first[name] === undefined || second[name] === undefined || first[name] === second[name]);
const listTurnElements = (element) => [...element.querySelectorAll(".turn-assistant")];

function listReplies(task, field) {
  const messages = task.messages?.[field] ?? [{ role: "assistant", content: task[field] }];
  return messages.filter(({ role }) => role === "assistant").map(({ content }) => content);
}

function countTurns(task, side) {
  if (task.responses) return Math.min(...task.responses.map((_, index) => task.messages?.responses?.[index]?.filter(({ role }) => role === "assistant").length ?? 1));
  const fields = side ? [side] : ["response", ...SIDES].filter((field) => field in task);
  return Math.min(...fields.map((field) => listReplies(task, field).length));
}

function listAddresses(question, task) {
  return (question.per_response ? SIDES : [undefined]).flatMap((side) =>
    question.per_turn ? Array.from({ length: countTurns(task, side) }, (_, turn) => ({ side, turn })) : [{ side }],
  );
}

// Consecutive questions that are repeated alike are asked together, of one side or turn at a time.
export function listParts(questions, task) {
  const groups = [];
  for (const question of questions) {
    const previous = groups.at(-1)?.[0];
    if (previous?.per_turn === question.per_turn && previous.per_response === question.per_response) groups.at(-1).push(question);
    else groups.push([question]);
  }
  return groups.flatMap((group) => listAddresses(group[0], task).flatMap((address) => group.map((question) => ({ ...address, question }))));
}

// Returns the `subject` of a widget. See question-list.js.
export function findSubject(form, task, { side, turn }) {
  const field = side ?? "response";
  const element = form.querySelector(`[data-task-field=${field}]`);
  if (!element) return { task };
  if (turn === undefined) return { task, element, text: task[field] };
  return { task, element: listTurnElements(element)[turn]?.querySelector(".turn-text") ?? element, text: listReplies(task, field)[turn] };
}

// Returns the responses or turns that a repeated question's part is about.
export function findSubjectElements(form, { side, turn }) {
  const responses = [...form.querySelectorAll(side ? `.bubble-response:has([data-task-field=${side}])` : ".bubble-response")];
  if (turn === undefined) return side ? responses : [];
  return responses.flatMap((response) => listTurnElements(response)[turn] ?? (side ? response : []));
}

// Names the part's side and turn above its question, and the turn in the dialogue.
export function labelPart(form, { side, turn, fieldset }) {
  const turnElements = findSubjectElements(form, { side, turn }).filter((element) => element.matches(".turn"));
  const sideTitle = side && findSubjectElements(form, { side })[0].querySelector(".overline").firstChild.textContent;
  const turnTitle = turnElements.length > 0 && gettext("Turn {number}", { number: turn + 1 });
  for (const element of turnElements) element.querySelector(".overline").dataset.turnTitle = turnTitle;
  const title = fieldset.querySelector(".part-title");
  title.firstElementChild.textContent = [sideTitle, turnTitle].filter(Boolean).join(" · ");
  title.hidden = !sideTitle && !turnTitle;
  if (turnElements.length === 1) title.lastElementChild.dataset.excerpt = turnElements[0].querySelector(".turn-text").textContent.slice(0, EXCERPT_LENGTH);
  if (side) fieldset.dataset.side = side;
}
