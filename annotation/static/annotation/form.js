// Renders and reads the task form through the data-* attributes of a study kind's template.

import { renderDialogue } from "./dialogue.js";
import { createQuestionList } from "./question-list.js";

// A comma between a digit and a group of three digits is a thousands separator.
const LIST_SEPARATOR = /(?<!\d),|,(?!\d{3}(?!\d))|[;，；、،؛\n]/;

export const element = document.querySelector("#task form");
const selectAll = (selector) => [...element.querySelectorAll(selector)];
export const textFields = selectAll("[name]");
const listFields = selectAll("[data-comma-separated]");
// Importers wait for this, so no section is shown before every widget is ready.
export const questions = await createQuestionList(element, (apply) => element.dispatchEvent(new CustomEvent("valuerequest", { detail: apply })));
// A kind whose task has stages names a module in data-controller-url. Its controller wraps
// renderTask and readDraft, and has hasInput(), stop() and connect(page): see annotate.js.
const controllerUrl = element.querySelector("[data-controller-url]")?.dataset.controllerUrl;
export const controller = controllerUrl && (await import(controllerUrl)).createController(element, { displayTask, readFormDraft });
let hasWarnedOfEmptyList = false;

const splitList = (text) => text.split(LIST_SEPARATOR).filter((entry) => entry.trim());

const hasText = () => textFields.some((field) => field.value.trim());
export const hasProtectedInput = () => hasText() || questions.hasProtectedInput() || Boolean(controller?.hasInput());

export const renderTask = (task, draftValues = {}) => (controller?.renderTask ?? displayTask)(task, draftValues);

function displayTask(task, draftValues = {}) {
  renderDialogue(element, task);
  for (const field of textFields) field.value = draftValues[field.name] ?? "";
  questions.renderQuestions(task, draftValues);
  hasWarnedOfEmptyList = false;
  showErrors({});
  element.classList.remove("is-entering");
  void element.offsetWidth; // forces a reflow, which restarts the animation
  element.classList.add("is-entering");
}

const readTextFields = () => Object.fromEntries(textFields.map((field) => [field.name, field.value]));
export const readDraft = () => (controller?.readDraft ?? readFormDraft)();

function readFormDraft() {
  return { ...readTextFields(), ...questions.readDraft() };
}

export function readAnswer() {
  const answer = { ...readTextFields(), ...questions.readValues() };
  for (const field of listFields) answer[field.name] = splitList(field.value);
  return answer;
}

// Warns once for each task if a text was written but a list field is empty. Returns true if it warned.
export function warnOfEmptyList() {
  const emptyField = listFields.find((field) => !splitList(field.value).length);
  if (!emptyField || hasWarnedOfEmptyList || !hasText()) return false;
  hasWarnedOfEmptyList = true;
  return showErrors({ [emptyField.name]: emptyField.dataset.emptyMessage });
}

// `messages` is keyed by field name. Returns true if any of them belongs to a field or a question.
export function showErrors(messages) {
  for (const node of selectAll("[data-error-for]")) node.textContent = messages[node.dataset.errorFor] ?? "";
  for (const field of textFields) field.setAttribute("aria-invalid", field.name in messages);
  const invalidField = textFields.find((field) => field.name in messages);
  invalidField?.focus();
  return questions.showErrors(messages) || Boolean(invalidField);
}

export function setBusy(isBusy) {
  element.setAttribute("aria-busy", isBusy);
  for (const field of selectAll("[name], textarea")) field.readOnly = isBusy;
}
