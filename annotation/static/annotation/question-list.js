// The questions of one form: their values, conditions and keyboard order. See parts.py for the values.
//
// Each question is a <template> (annotation/_question.html) that is copied once for each part. The
// module at its data-widget-url exports createWidget(element, requestValue, subject), which returns:
//   setValue(value)       displays `value`; undefined clears the widget
//   handleKey(key)        receives keys while the part is active; returns true if it used `key`
//   markExpected(values)  highlights what passes a practice task; returns a text for each answer
//   activate()            optional: the list advanced to the part
//   blankValue            optional: what Enter means on an untouched widget of a required question
// On input a widget calls requestValue(value). If the page accepts input, setValue(value) follows.
// `subject` has the `task`, and a `signal` that is aborted when the widget is removed. A part that
// is about one response or turn also has its source `text` and the `element` that displays it.

import { gettext } from "./i18n.js";
import { addressesOverlap, findSubject, findSubjectElements, labelPart, listParts } from "./question-parts.js";
import { scrollToFirstPart, scrollToPart, scrollToSubject, trackDialogueHeight } from "./question-scrolling.js";

const NOT_APPLICABLE = "na";
const MAX_SIMPLE_QUESTION_COUNT = 10;
const MIN_COUNTED_PART_COUNT = 4;

// A question key may be the name of an inherited property, such as "constructor".
const getOwnValue = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);
const isAnswered = ({ value }) => value !== undefined;
const isMissing = (part) => part.question.required && !isAnswered(part);
const needsConfirmation = (question) => !question.is_instant || !question.required;

function showError({ fieldset }, message) {
  fieldset.querySelector(":scope > .error").textContent = message;
}

// A stylesheet moves to the head, or each copy of the template would load it again.
async function loadQuestion(template) {
  const stylesheets = [...template.content.querySelectorAll("link")].map(
    (link) => new Promise((resolve) => document.head.append(Object.assign(link, { onload: resolve, onerror: resolve }))),
  );
  const [{ createWidget }] = await Promise.all([import(template.dataset.widgetUrl), ...stylesheets]);
  return { ...JSON.parse(template.dataset.settings), template, createWidget };
}

// `onRequest(apply)` is called on input. It calls `apply` if the page accepts input.
export async function createQuestionList(form, onRequest, { canSendAutomatically = true } = {}) {
  const questions = await Promise.all([...form.querySelectorAll("template[data-widget-url]")].map(loadQuestion));
  const sendRow = form.querySelector("[data-send-row]");
  const nextButton = form.querySelector("[data-next-part]");
  // A simple form takes one key for each of a few questions, so its input needs no protection.
  const isComplex =
    !canSendAutomatically ||
    questions.length > MAX_SIMPLE_QUESTION_COUNT ||
    questions.some((question) => needsConfirmation(question) || question.per_turn || question.per_response || Object.keys(question.show_if).length);
  let parts = [];
  let activePart = null;
  let isReviewing = false; // a complete answer was restored, so changing it must not send it
  let controller = new AbortController();

  const listVisibleParts = () => parts.filter(({ fieldset }) => !fieldset.hidden);
  const listLaterParts = () => parts.slice(parts.indexOf(activePart) + 1).filter(({ fieldset }) => !fieldset.hidden);
  const needsSendButton = () => !canSendAutomatically || isReviewing || listVisibleParts().some(({ question }) => needsConfirmation(question));

  function isAsked(part) {
    return Object.entries(part.question.show_if).every(([key, accepted]) =>
      parts.some((other) => other.question.key === key && !other.fieldset.hidden && addressesOverlap(part, other) && [other.value].flat().some((value) => accepted.includes(String(value)))),
    );
  }

  function applyConditions() {
    for (const part of parts) part.fieldset.hidden = !isAsked(part);
    if (!sendRow) return;
    const visibleParts = listVisibleParts();
    const counts = { done: visibleParts.filter(isAnswered).length, total: visibleParts.length };
    sendRow.hidden = !needsSendButton();
    sendRow.querySelector(".help").textContent = counts.total >= MIN_COUNTED_PART_COUNT ? gettext("{done} of {total} answered", counts) : "";
  }

  function activatePart(part) {
    activePart = part;
    for (const element of form.querySelectorAll(".is-subject")) element.classList.remove("is-subject");
    for (const element of part.subjectElements) element.classList.add("is-subject");
    for (const other of parts) other.fieldset.classList.toggle("is-active", other === part);
    nextButton.hidden = !listLaterParts().length;
  }

  // The focus follows, so that Tab and Shift+Tab continue from the active part.
  function advanceTo(part) {
    activatePart(part);
    part.fieldset.focus({ preventScroll: true });
    scrollToPart(part);
    part.widget.activate?.();
  }

  function advanceToNext() {
    const nextPart = listLaterParts().find((part) => isComplex || !isAnswered(part)) ?? listVisibleParts().find(isMissing);
    if (nextPart) advanceTo(nextPart);
  }

  function displayValue(part, value, isNotApplicable) {
    Object.assign(part, { value, isNotApplicable });
    part.widget.setValue(isNotApplicable ? undefined : value);
    part.naButton?.setAttribute("aria-pressed", isNotApplicable);
    showError(part, "");
  }

  function requestValue(part, value, { isFinal = false, isNotApplicable = false } = {}) {
    onRequest(() => {
      if (isNotApplicable) part.replacedValue = part.value;
      displayValue(part, value, isNotApplicable);
      applyConditions();
      activatePart(part);
      if (isFinal) advanceToNext();
    });
  }

  // Taking "not applicable" back restores what it replaced.
  function toggleNotApplicable(part) {
    if (part.isNotApplicable) requestValue(part, part.question.is_instant ? undefined : part.replacedValue);
    else requestValue(part, NOT_APPLICABLE, { isFinal: true, isNotApplicable: true });
  }

  function createPart(part, task) {
    const { question } = part;
    const fieldset = question.template.content.querySelector("fieldset").cloneNode(true);
    Object.assign(part, { fieldset, naButton: fieldset.querySelector("[data-not-applicable]"), subjectElements: findSubjectElements(form, part) });
    labelPart(form, part);
    question.template.parentElement.append(fieldset);
    const subject = { ...findSubject(form, task, part), signal: controller.signal };
    part.widget = question.createWidget(fieldset.querySelector("[data-widget]"), (value) => requestValue(part, value, { isFinal: question.is_instant }), subject);
    part.naButton?.addEventListener("click", () => toggleNotApplicable(part));
    fieldset.addEventListener("click", () => part === activePart && scrollToSubject(part));
    fieldset.addEventListener("focusin", ({ target }) => {
      activatePart(part);
      if (target.matches(":focus-visible")) scrollToSubject(part);
    });
    return part;
  }

  // A value is restored only if its question still takes the same values.
  function restoreValue(part, draft) {
    const { key, signature } = part.question;
    const stored = getOwnValue(draft._signatures ?? {}, key) === signature ? getOwnValue(draft, key) : undefined;
    const value = [part.side, part.turn].filter((step) => step !== undefined).reduce((value, step) => value?.[step], stored) ?? undefined;
    displayValue(part, value, Boolean(part.naButton) && value === NOT_APPLICABLE);
  }

  // Backspace clears an answer that one key gave, and only returns to any other.
  function stepBack() {
    const visibleParts = listVisibleParts();
    const isClearable = (part) => isAnswered(part) && (part.question.is_instant || part.isNotApplicable);
    let part = visibleParts.findLast(isAnswered);
    if (isComplex) part = isClearable(activePart) ? activePart : visibleParts[visibleParts.indexOf(activePart) - 1];
    if (!part) return;
    if (part.isNotApplicable) toggleNotApplicable(part);
    else if (isClearable(part)) requestValue(part, undefined);
    advanceTo(part);
  }

  function reportMissing(part) {
    showError(part, gettext("Please answer this question."));
    advanceTo(part);
  }

  // The values of hidden parts are included, and the server drops them.
  function readValues() {
    const values = Object.create(null);
    for (const { question: { key }, side, turn, value } of parts) {
      const [owner, name] = side ? [(values[key] ??= {}), side] : [values, key];
      if (turn === undefined) owner[name] = value;
      else (owner[name] ??= [])[turn] = value ?? null;
    }
    return values;
  }

  // Leaves the active part, as Enter does, unless it lacks an answer. Returns true if it was the last one.
  function confirmActivePart() {
    const part = activePart;
    if (!part) return true;
    if (isMissing(part) && part.widget.blankValue !== undefined) requestValue(part, part.widget.blankValue);
    if (isMissing(part)) {
      if (isComplex) reportMissing(part);
      return false;
    }
    const [nextPart] = listLaterParts();
    if (nextPart) advanceTo(nextPart);
    return !nextPart;
  }

  nextButton?.addEventListener("click", confirmActivePart);
  form.classList.toggle("is-complex", isComplex);
  trackDialogueHeight(form);

  return {
    isEmpty: !questions.length,
    isComplex,
    readValues,
    confirmActivePart,
    // No question key starts with an underscore.
    readDraft: () => ({ ...readValues(), _signatures: Object.fromEntries(questions.map(({ key, signature }) => [key, signature])) }),
    hasProtectedInput: () => isComplex && parts.some(isAnswered),
    // True once the last key or click has completed an answer that needs no Send button.
    isReadyToSend: () => !needsSendButton() && listVisibleParts().every(isAnswered),

    // `draft` is from readDraft().
    renderQuestions(task, draft = {}) {
      controller.abort();
      controller = new AbortController();
      for (const { fieldset } of parts) fieldset.remove();
      [parts, activePart, isReviewing] = [[], null, false];
      parts = listParts(questions, task).map((part) => createPart(part, task));
      for (const part of parts) restoreValue(part, draft);
      applyConditions();
      const unansweredPart = listVisibleParts().find((part) => !isAnswered(part));
      isReviewing = !unansweredPart;
      applyConditions();
      const firstPart = unansweredPart ?? listVisibleParts()[0];
      if (!firstPart) return;
      activatePart(firstPart);
      scrollToFirstPart(firstPart);
      firstPart.widget.activate?.();
    },

    // Advances to the first part that lacks a required answer. Returns true if there is one.
    reportMissingAnswer() {
      const part = listVisibleParts().find(isMissing);
      if (part) reportMissing(part);
      return Boolean(part);
    },

    // Offers `key` to the active part first. Returns true if `key` was used.
    handleKey(key) {
      if (!activePart) return false;
      if (activePart.widget.handleKey(key)) return true;
      if (key.toLowerCase() === "n" && activePart.naButton) toggleNotApplicable(activePart);
      else if (key === "Backspace") stepBack();
      else return false;
      return true;
    },

    // `expectedValues` holds lists by question key. Returns a line of text for each question with any.
    markExpectedAnswers(expectedValues) {
      const alternatives = new Intl.ListFormat(document.documentElement.lang, { type: "disjunction" });
      const lines = parts.flatMap(({ question: { key, prompt }, widget, naButton }) => {
        const values = getOwnValue(expectedValues, key);
        if (!values) return [];
        const isNotApplicable = Boolean(naButton) && values[0] === NOT_APPLICABLE;
        naButton?.classList.toggle("is-expected", isNotApplicable);
        return [`${prompt} ${alternatives.format(isNotApplicable ? [gettext("Not applicable")] : widget.markExpected(values))}`];
      });
      return [...new Set(lines)];
    },

    // `messages` is keyed by question. Returns true if it showed any.
    showErrors(messages) {
      const invalidParts = questions.filter(({ key }) => Object.hasOwn(messages, key)).flatMap((question) => {
        const candidates = listVisibleParts().filter((part) => part.question === question);
        return candidates.find((part) => isMissing(part) || part.fieldset.querySelector("[aria-invalid=true]")) ?? candidates.slice(0, 1);
      });
      for (const part of invalidParts) showError(part, messages[part.question.key]);
      if (invalidParts.length) advanceTo(invalidParts[0]);
      return invalidParts.length > 0;
    },
  };
}
