// The controller of a chat task: first the conversation, then the questions about it.
// See form.js for the interface. The server has the conversation; a draft holds only unsent input.

import { countReplies, createChatView } from "./chat-view.js";
import { gettext } from "./i18n.js";
import { isConfirmingEnter } from "./keyboard.js";

const POLL_INTERVAL_MS = 350;
const SLOW_POLL_INTERVAL_MS = 2000;
const SLOW_REPLY_MS = 20000;
const EMPTY_CONVERSATION = { messages: [], pending: false, failed: false, response: { text: "", html: "" } };

const createMessageId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export function createController(form, { displayTask, readFormDraft }) {
  const view = createChatView(form);
  let page = null; // null in the frame that previews a preset
  let task = null;
  let conversation = null; // the server's latest reply
  let answerDraft = {}; // kept while the questions are not displayed
  let unsent = null; // {id, content}; sent again after a reload
  let isRating = false;
  let pendingSince = null;
  let pollTimer;
  let requestNumber = 0; // only the reply to the latest request is used

  const isChatting = () => form.matches(".is-chatting");
  const isSlow = () => pendingSince !== null && performance.now() - pendingSince > SLOW_REPLY_MS;
  const saveDraft = () => form.dispatchEvent(new Event("input"));
  const render = () => view.renderChat(task, conversation, { unsentText: unsent?.content, isSlow: isSlow(), isRating: !isChatting() });

  function showChat() {
    form.classList.add("is-chatting");
    displayTask({ ...task, layout: "short", response: "", messages: { response: [] } });
    view.labelSpeakers(task);
    render();
    if (page) view.focusControl();
  }

  // The conversation becomes the task's response, so every question type works as in any study.
  function showQuestions() {
    const { messages, response } = conversation;
    form.classList.remove("is-chatting");
    displayTask({ ...task, layout: "long", response: response.text, messages: { response: messages }, html: { ...task.html, response: response.html } }, answerDraft);
    view.labelSpeakers(task);
    render();
    if (!form.querySelector(".is-active :focus")) form.querySelector("fieldset.is-active")?.focus({ preventScroll: true });
  }

  function setRating(value) {
    if (!isChatting()) answerDraft = readFormDraft();
    isRating = value;
    if (isRating) showQuestions();
    else showChat();
    saveDraft();
  }

  function applyConversation(reply) {
    const previous = conversation;
    conversation = { response: previous?.response, ...reply };
    pendingSince = reply.pending ? (pendingSince ?? performance.now()) : null;
    if (reply.pending) pollTimer = setTimeout(pollConversation, 1000 * reply.poll_after + (isSlow() ? SLOW_POLL_INTERVAL_MS : POLL_INTERVAL_MS));
    const hasChanged = previous?.messages.length !== reply.messages.length || previous.pending !== reply.pending;
    if (isRating) {
      // After a reload the questions return, unless another tab has gone on chatting.
      if (hasChanged) setRating(!previous && !reply.pending && countReplies(reply) >= task.min_turns);
      return;
    }
    render();
    if (hasChanged && previous?.messages.length && !reply.pending) view.announceOutcome(task, conversation);
    if (hasChanged && !document.activeElement.closest("dialog, .task-toolbar")) view.focusControl();
    if (hasChanged) saveDraft();
  }

  // Returns null if a later request has replaced this one.
  async function requestMessages(query, body) {
    const number = ++requestNumber;
    clearTimeout(pollTimer);
    const result = await page.requestTask(task.id, `messages/${query}`, body);
    return number === requestNumber ? result : null;
  }

  async function loadConversation(query = "") {
    const result = await requestMessages(query);
    if (!result) return;
    if (result.status !== 200) page.abandonTask(task.id, result.status, result.reply);
    else if (result.reply.ended) page.abandonTask(task.id, 409, { detail: gettext("That task is no longer available.") });
    // Another tab's message needs its HTML, which a poll omits.
    else if (!result.reply.response && result.reply.messages.length !== conversation.messages.length) await loadConversation();
    else applyConversation(result.reply);
  }

  const pollConversation = () => loadConversation("?poll=1");

  async function sendUnsent() {
    const result = await requestMessages("", unsent);
    if (!result) return;
    const { content } = unsent;
    unsent = null;
    if (result.status === 200) {
      applyConversation(result.reply);
      return saveDraft();
    }
    view.input.value = [content, view.input.value].filter(Boolean).join("\n");
    view.showError(Object.values(result.reply).join(" "));
    saveDraft();
    await loadConversation();
    // No other tab explains the conflict, so the study has closed or the task was taken back.
    const isOpen = conversation && !conversation.pending && !conversation.failed && countReplies(conversation) < task.max_turns;
    if (result.status === 409 && isOpen) page.refreshTask(result.reply.detail);
  }

  function sendMessage() {
    const content = view.input.value.trim();
    if (!page || !content || !conversation || conversation.pending || unsent) return;
    if ([...content].length > task.max_message_length) return view.showError(gettext("Please keep your message to {count} characters.", { count: task.max_message_length }));
    unsent = { id: createMessageId(), content };
    view.input.value = "";
    view.showError();
    saveDraft();
    render();
    sendUnsent();
  }

  function refreshIfVisible() {
    if (page && task && conversation && !unsent && !document.hidden && form.offsetParent) loadConversation();
  }

  // While chatting a letter belongs in the message, and is never a shortcut.
  function handleKeyDown(event) {
    const { key, target } = event;
    if (!isChatting() || !form.offsetParent || !page || document.querySelector("dialog[open]")) return;
    if (target === view.input && isConfirmingEnter(event)) {
      event.preventDefault();
      if ((event.ctrlKey || event.metaKey) && !view.input.value.trim() && !view.rateButton.hidden) view.rateButton.click();
      else sendMessage();
    } else if (/^\S$/u.test(key) && !event.ctrlKey && !event.metaKey) view.input.focus();
    event.stopPropagation();
  }

  addEventListener("keydown", handleKeyDown, { capture: true });
  addEventListener("focus", refreshIfVisible);
  document.addEventListener("visibilitychange", refreshIfVisible);
  view.sendButton.addEventListener("click", () => {
    sendMessage();
    view.input.focus();
  });
  view.rateButton.addEventListener("click", () => setRating(true));
  view.resumeButton.addEventListener("click", () => setRating(false));
  view.moveOnButton.addEventListener("click", () => page.finishWithoutAnswer(task.id));

  return {
    connect: (connectedPage) => (page = connectedPage),
    hasInput: () => Boolean(unsent || view.input.value.trim() || conversation?.messages.length),
    readDraft: () => ({ ...(isChatting() ? answerDraft : readFormDraft()), _chat: { text: view.input.value, unsent, isRating } }),

    renderTask(newTask, { _chat: chatDraft = {}, ...draft }) {
      [task, answerDraft, pendingSince] = [newTask, draft, null];
      [unsent, isRating] = [chatDraft.unsent ?? null, chatDraft.isRating ?? false];
      conversation = page ? null : EMPTY_CONVERSATION;
      view.input.value = chatDraft.text ?? "";
      view.showError();
      showChat();
      if (page) unsent ? sendUnsent() : loadConversation();
    },

    // The page has left the task.
    stop() {
      requestNumber++;
      clearTimeout(pollTimer);
    },
  };
}
