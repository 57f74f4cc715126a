// The annotator page's controller: consent, questionnaire, instructions, tasks and completion.

import { requestWithRetry } from "./api.js";
import { formatSavedMessage, renderCompletion } from "./completion.js";
import { confirmLeaving, promptForFlag } from "./dialogs.js";
import { createDraftStore } from "./drafts.js";
import * as form from "./form.js";
import { gettext } from "./i18n.js";
import { listenForKeys } from "./keyboard.js";
import { createQuestionList } from "./question-list.js";
import { createStore } from "./storage.js";

// Any other state is the id of its own section.
const SECTION_BY_STATE = { open: "finished", paused: "waiting", draft: "waiting" };

const select = (selector) => document.querySelector(selector);
const app = select("#app");
const { storageKey, joinUrl, tasksUrl, configVersion, refusal } = app.dataset;
const isPreview = !storageKey;
const browserStore = createStore("segue", !isPreview);
const studyStore = createStore(`segue:${storageKey}`, !isPreview);
const drafts = createDraftStore(studyStore);
const questionnaireForm = select("#questionnaire form");
const questionnaire = questionnaireForm && (await createQuestionList(questionnaireForm, applyQuestionnaireValue, { canSendAutomatically: false }));
const isVisible = (id) => select(`#${id}`)?.hidden === false;

const isInputProtected = form.textFields.length > 0 || form.questions.isComplex || Boolean(form.controller);

let task = null;
let lastClickedTask = null;
let isBusy = false;
let isPasted = false;
let deferredReply = null; // rendered once the practice feedback is dismissed

function showSection(id) {
  for (const section of app.querySelectorAll(":scope > section")) section.hidden = section.id !== id;
  const { pseudonym, withdrawn: hasWithdrawn, withdrawalLink } = studyStore.read();
  select("#participant-footer").hidden = !pseudonym || hasWithdrawn || ["task", "consent"].includes(id);
  select("#pseudonym").textContent = pseudonym;
  select("#withdrawal-link").hidden = !withdrawalLink;
  Object.assign(select("#withdrawal-link a"), { href: withdrawalLink ?? "", textContent: withdrawalLink });
  toggleWithdrawalPrompt(false);
  select(`#${id} h2`).focus({ preventScroll: true });
  scrollTo(0, 0);
}

// The prompt is part of the page, because a crowd platform's frame may forbid dialogs.
function toggleWithdrawalPrompt(isOpen) {
  select("#withdrawal-prompt").hidden = !isOpen;
  select("[data-action=promptWithdrawal]").hidden = isOpen;
}

function showNotice(message = "") {
  select("#notice").textContent = message;
}

const showReconnecting = () => showNotice(gettext("Reconnecting… Your work is safe and will be sent as soon as we are back."));

// `request` is {verb, id, typed, body}. An answer or a flag is stored before it is sent, so a reload
// or a lost connection only delays it.
async function sendRequest(request) {
  if (isBusy) return;
  const { verb, id, body } = request;
  isBusy = true;
  form.setBusy(true);
  if (verb === "answer" || verb === "flag") studyStore.write({ unsent: request });
  const url = verb === "join" ? joinUrl : `${tasksUrl}${id ? `${id}/` : ""}${verb}/`;
  const { token } = (verb === "join" ? browserStore : studyStore).read();
  const { status, reply } = await requestWithRetry(url, token, body, showReconnecting);
  studyStore.write({ unsent: null });
  isBusy = false;
  form.setBusy(false);
  showNotice();
  if (status === 200) handleSuccess(request, reply);
  else await handleError(request, status, reply);
}

function updateStores({ verb, id, typed: draftValues }, reply) {
  if (reply.withdrawal_link) studyStore.write({ withdrawalLink: reply.withdrawal_link });
  if (["answer", "skip", "flag"].includes(verb)) drafts.remove(id);
  if (verb === "questionnaire" || reply.state === "withdrawn") studyStore.write({ questionnaireDraft: null });
  if (verb === "join") {
    browserStore.write({ token: reply.token });
    studyStore.write({ token: reply.token, pseudonym: reply.pseudonym });
  } else if (verb === "answer") {
    studyStore.write({ last: reply.feedback ? null : { id, typed: draftValues } });
  } else if (verb === "undo") {
    if (reply.task) drafts.save(reply.task, studyStore.read().last?.typed, isInputProtected);
    studyStore.write({ last: null });
  }
  if (reply.state === "withdrawn") studyStore.write({ last: null, drafts: [], withdrawn: true });
}

function handleSuccess(request, reply) {
  updateStores(request, reply);
  // The instructions and questions are part of the page, so a change to them needs a reload.
  if ((reply.task || reply.state === "questionnaire") && String(reply.config_version) !== configVersion) {
    studyStore.write({ briefed: false });
    return location.reload();
  }
  if (reply.feedback && task) return showFeedback(reply);

  // An orphaned draft's lease has expired, but a late answer is accepted, so it is offered first.
  const orphanDraft = request.verb !== "undo" && reply.state === "open" && !reply.completion && drafts.findOrphan(reply.task);
  renderReply(orphanDraft ? { ...reply, task: orphanDraft.task } : reply);
  if (reply.late && reply.state === "closed") showNotice(gettext("The study closed before your last answer arrived, so that one does not count."));
  else if (reply.late) showNotice(gettext("Someone else had taken over your last task, so that answer is kept but may not count."));
  else if (orphanDraft) showNotice(gettext("Here is the work that you had begun. It counts unless someone else has taken this task meanwhile."));
}

async function handleError({ verb, id }, status, errors) {
  if (status === 401) {
    studyStore.write({ token: null, pseudonym: null, last: null, drafts: [], questionnaireDraft: null });
    return showSection(refusal || "consent");
  }
  if (status === 400 && verb === "flag" && id === task?.id) return flagTask(errors.comment);
  if (status === 400 && getVisibleForm()?.showErrors(errors)) return;
  if (id || verb === "questionnaire") {
    if (id && status !== 400) verb === "undo" ? studyStore.write({ last: null }) : drafts.markRefused(id);
    await sendRequest({ verb: "next" });
  }
  showNotice(Object.values(errors).join(" "));
}

function showFeedback(reply) {
  const { passed: isPassed, right: expectedValues, text } = reply.feedback;
  deferredReply = reply;
  const lines = form.questions.markExpectedAnswers(expectedValues);
  const listItems = lines.map((line) => Object.assign(document.createElement("li"), { textContent: line }));
  select("#feedback h3").textContent = isPassed ? gettext("That’s right") : lines.length ? gettext("Not quite. We would say:") : gettext("Thank you");
  select("#feedback ul").replaceChildren(...(isPassed ? [] : listItems));
  select("#feedback p").textContent = text;
  select("#feedback").hidden = false;
  select("#feedback button").focus();
}

function renderProgress({ done: doneCount, left: leftCount }) {
  select("#progress").hidden = false;
  select("#progress-text").textContent = leftCount ? gettext("{done} done · up to {left} left", { done: doneCount, left: leftCount }) : gettext("{done} done", { done: doneCount });
  select("progress").value = leftCount ? doneCount / (doneCount + leftCount) : 1;
}

function showEndSection({ progress: { done: doneCount }, state, completion }) {
  if (completion) {
    renderCompletion(select("#completion"), completion, doneCount, state);
    return showSection("completion");
  }
  const message = isPreview ? gettext("That is the end of the trial. Nothing was stored.") : [formatSavedMessage(doneCount), gettext("You can close this page.")].join(" ");
  select("#finished-text").textContent = doneCount ? message : gettext("There are no tasks for you at the moment.");
  showSection(SECTION_BY_STATE[state] ?? state);
}

function renderReply(reply) {
  const { briefed: hasReadInstructions, last: undoableAnswer } = studyStore.read();
  form.controller?.stop();
  task = reply.task;
  deferredReply = null;
  select("#feedback").hidden = true;
  select("#practice-label").hidden = !task?.practice;
  for (const button of app.querySelectorAll("[data-action=skipTask], [data-action=flagTask]")) button.disabled = Boolean(task?.practice);
  for (const button of app.querySelectorAll("[data-action=undoAnswer]")) button.disabled = !undoableAnswer || reply.state === "closed";
  if (reply.state === "questionnaire") return showQuestionnaire();
  renderProgress(reply.progress);
  if (!task) return showEndSection(reply);

  select("#task-heading").textContent = task.practice ? gettext("Practice task") : gettext("Task {number}", { number: reply.progress.done + 1 });
  showSection(hasReadInstructions ? "task" : "instructions");
  form.renderTask(task, drafts.get(task)?.values);
  isPasted = false;
  saveDraft();
  if (hasReadInstructions) form.textFields[0]?.focus();
}

function saveDraft() {
  drafts.save(task, form.readDraft(), form.hasProtectedInput());
}

function submitAnswer() {
  if (deferredReply || form.warnOfEmptyList() || form.questions.reportMissingAnswer()) return;
  const body = { answer: form.readAnswer(), pasted: isPasted };
  sendRequest({ verb: "answer", id: task.id, typed: isInputProtected ? form.readDraft() : {}, body });
}

function showQuestionnaire() {
  showSection("questionnaire");
  questionnaire.renderQuestions({}, studyStore.read().questionnaireDraft ?? {});
}

function applyQuestionnaireValue(applyValue) {
  if (isBusy) return;
  applyValue();
  studyStore.write({ questionnaireDraft: questionnaire.readDraft() });
}

function submitQuestionnaire() {
  if (questionnaire.reportMissingAnswer()) return;
  sendRequest({ verb: "questionnaire", body: { answer: questionnaire.readValues(), config_version: Number(configVersion) } });
}

function getVisibleForm() {
  if (isVisible("task")) return { ...form, submit: submitAnswer };
  if (isVisible("questionnaire")) return { questions: questionnaire, textFields: [], showErrors: questionnaire.showErrors, submit: submitQuestionnaire };
  return null;
}

function skipTask() {
  if (!task || task.practice) return;
  const sendSkip = () => sendRequest({ verb: "skip", id: task.id });
  if (form.hasProtectedInput()) confirmLeaving(gettext("Skip this task and discard your answers to it?"), gettext("Yes, skip it"), sendSkip);
  else sendSkip();
}

function flagTask(errorMessage) {
  if (!task || task.practice || isBusy) return;
  promptForFlag(task.id, form.hasProtectedInput(), (comment) => sendRequest({ verb: "flag", id: task.id, body: { comment } }), errorMessage);
}

// The current task's draft is kept, but a stray key would still displace it.
function confirmUndo() {
  if (!studyStore.read().last || !isVisible("task") || !form.hasProtectedInput()) return actions.undoAnswer();
  confirmLeaving(gettext("Go back to your last answer before you finish this one?"), gettext("Yes, go back"), actions.undoAnswer);
}

// Click handlers, by a button's data-action.
const actions = {
  joinStudy() {
    // Stored first, so that a retry or a reload after a lost reply is the same annotator.
    const joinKey = studyStore.read().joinKey ?? crypto.getRandomValues(new Uint32Array(4)).join("-").padEnd(16, "0");
    studyStore.write({ joinKey });
    sendRequest({ verb: "join", body: { consent: true, join_key: joinKey } });
  },
  declineConsent: () => showSection("declined"),
  showConsent: () => showSection("consent"),
  showTask() {
    studyStore.write({ briefed: true });
    showSection("task");
    form.renderTask(task, form.readDraft());
    form.textFields[0]?.focus();
  },
  showInstructions() {
    select("[data-action=showTask]").textContent = gettext("Back to the task");
    showSection("instructions");
  },
  fetchTask: () => (studyStore.read().token ? sendRequest({ verb: "next" }) : location.reload()),
  dismissFeedback: () => renderReply(deferredReply),
  promptWithdrawal() {
    toggleWithdrawalPrompt(true);
    select("[data-action=cancelWithdrawal]").focus();
  },
  cancelWithdrawal() {
    toggleWithdrawalPrompt(false);
    select("[data-action=promptWithdrawal]").focus();
  },
  confirmWithdrawal: () => sendRequest({ verb: "withdraw" }),
  skipTask,
  flagTask: () => flagTask(),
  undoAnswer: () => studyStore.read().last && sendRequest({ verb: "undo", id: studyStore.read().last.id }),
};

function handleClick(event) {
  const button = event.target.closest("button");
  if (!button) return;
  const { action } = button.dataset;
  // The second click of a double click would land on the next task, or confirm a withdrawal, unread.
  if (event.detail > 1 && (task !== lastClickedTask || action === "confirmWithdrawal")) return event.stopPropagation();
  lastClickedTask = task;
  if (action) actions[action]();
}

function runShortcut(key) {
  if (key === "enter" && deferredReply) actions.dismissFeedback();
  else if (key === "u" && (isVisible("task") || isVisible("finished"))) confirmUndo();
  else if (key === "s" && isVisible("task")) skipTask();
  else if (key === "f" && isVisible("task")) flagTask();
  else return false;
  return true;
}

form.controller?.connect({
  async requestTask(id, path, body = null) {
    let hasRetried = false;
    const result = await requestWithRetry(`${tasksUrl}${id}/${path}`, studyStore.read().token, body, () => {
      hasRetried = true;
      showReconnecting();
    });
    if (hasRetried) showNotice();
    return result;
  },
  abandonTask: (id, status, errors) => handleError({ verb: "messages", id }, status, errors),
  refreshTask: (message) => sendRequest({ verb: "next" }).then(() => showNotice(message)),
  finishWithoutAnswer(id) {
    studyStore.write({ last: null });
    sendRequest({ verb: "skip", id });
  },
});

// In the capture phase, so that an ignored click does not reach a question's widget.
app.addEventListener("click", handleClick, { capture: true });
listenForKeys({
  getForm: getVisibleForm,
  acceptsInput: () => !isBusy && !deferredReply,
  areShortcutsOn: () => select("#shortcuts-toggle").checked,
  runShortcut,
});

form.element.addEventListener("valuerequest", ({ detail: applyValue }) => {
  if (isBusy || deferredReply) return;
  applyValue();
  saveDraft();
  if (form.questions.isReadyToSend()) submitAnswer();
});
form.element.addEventListener("input", saveDraft);
form.element.addEventListener("paste", () => (isPasted = true));
form.element.addEventListener("submit", (event) => {
  event.preventDefault();
  submitAnswer();
});
questionnaireForm?.addEventListener("submit", (event) => {
  event.preventDefault();
  submitQuestionnaire();
});

select("#shortcuts-toggle").checked = !browserStore.read().noShortcuts;
select("#shortcuts-toggle").addEventListener("change", ({ target }) => browserStore.write({ noShortcuts: !target.checked }));

const { token, unsent: unsentRequest } = studyStore.read();
if (token) sendRequest(unsentRequest ?? { verb: "next" });
else if (refusal && "hasJoined" in app.dataset) actions.joinStudy(); // they consented on another device
else showSection(refusal || "consent");
