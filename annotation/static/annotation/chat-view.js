// Displays the state of a conversation in the elements of kinds/chat.html.

import { createElement } from "./dialogue.js";
import { gettext, ngettext } from "./i18n.js";

const SPEAKER_LABELS = { user: gettext("You"), assistant: gettext("Chatbot") };

export const countReplies = ({ messages }) => messages.filter(({ role }) => role === "assistant").length;

function describeProgress(task, conversation) {
  const [missingCount, leftCount] = [task.min_turns, task.max_turns].map((count) => count - countReplies(conversation));
  if (conversation.failed && missingCount > 0) return gettext("The chatbot has stopped replying. That is not your fault, and this task counts as done.");
  if (conversation.failed) return gettext("The chatbot has stopped replying. Please rate the conversation so far.");
  if (missingCount > 0) return ngettext("One more message before you can rate", "{count} more messages before you can rate", missingCount);
  if (leftCount > 0) return ngettext("Rate now, or send one more message", "Rate now, or send up to {count} more messages", leftCount);
  return gettext("That was the last message.");
}

function createUnsentTurn(text) {
  const turn = createElement("div", { className: "turn turn-user" });
  turn.append(createElement("span", { className: "overline" }), createElement("p", { className: "plain-text", textContent: text }));
  return turn;
}

export function createChatView(form) {
  const select = (name) => form.querySelector(`[data-${name}]`);
  const [scroller, log] = [form.querySelector(".live-chat"), select("task-field=response")];
  const [sendButton, rateButton, moveOnButton, resumeButton] = ["send", "rate", "move-on", "resume"].map(select);
  const input = select("composer").querySelector("textarea");
  let displayedKey = null; // of the log's content, which is replaced only when it changes

  function labelTurns() {
    for (const turn of log.children) turn.querySelector(".overline").textContent = SPEAKER_LABELS[turn.matches(".turn-user") ? "user" : "assistant"];
  }

  // A reply that is taller than the window is shown from its start.
  function scrollToLatest() {
    const lastTurnTop = log.lastElementChild?.matches(".turn-assistant") ? log.lastElementChild.offsetTop - 12 : Infinity;
    scroller.scrollTop = Math.min(scroller.scrollHeight, lastTurnTop);
  }

  // An on-screen keyboard or a longer message shrinks the conversation.
  new ResizeObserver(scrollToLatest).observe(scroller);

  return {
    input,
    sendButton,
    rateButton,
    moveOnButton,
    resumeButton,

    // Call after the task's texts were rendered.
    labelSpeakers({ roles, target }) {
      const bubbles = [...select("context").children];
      const isTopic = String(roles) === "user";
      bubbles.forEach((bubble, index) => {
        bubble.classList.toggle("is-topic", isTopic);
        if (target && index === bubbles.length - 1) return;
        Object.assign(bubble.firstElementChild, { className: "overline", textContent: isTopic ? gettext("Start from here") : SPEAKER_LABELS[roles[index]] });
      });
      labelTurns();
      displayedKey = null;
    },

    // `conversation` is null while it loads. `unsentText` is a message that is not acknowledged yet.
    renderChat(task, conversation, { unsentText, isSlow, isRating }) {
      const replyCount = conversation ? countReplies(conversation) : 0;
      const isWaiting = Boolean(!conversation || conversation.pending || unsentText);
      const isOver = Boolean(conversation?.failed) || replyCount >= task.max_turns;
      const hasEnough = replyCount >= task.min_turns;
      resumeButton.hidden = !isRating || isOver;
      select("typing").hidden = !conversation?.pending;
      select("empty-hint").hidden = conversation?.messages.length !== 0 || Boolean(unsentText);
      if (isRating) return;

      select("empty-hint").textContent = gettext("Write the first message. The chatbot will answer.");
      select("typing").lastElementChild.textContent = isSlow ? gettext("This is taking longer than usual…") : "";
      select("composer").hidden = isOver;
      sendButton.setAttribute("aria-disabled", isWaiting);
      rateButton.hidden = !hasEnough;
      rateButton.disabled = isWaiting;
      rateButton.classList.toggle("primary", isOver);
      moveOnButton.hidden = !isOver || hasEnough;
      select("status").textContent = conversation ? describeProgress(task, conversation) : "";
      const stepCount = isOver || hasEnough ? 0 : task.min_turns;
      select("steps").replaceChildren(...Array.from({ length: stepCount }, (_, index) => createElement("i", { className: index < replyCount ? "is-done" : "" })));

      const key = JSON.stringify([conversation?.messages.length, conversation?.pending, unsentText]);
      if (key === displayedKey) return;
      displayedKey = key;
      log.innerHTML = conversation?.response.html ?? "";
      if (unsentText) log.append(createUnsentTurn(unsentText));
      labelTurns();
      scrollToLatest();
    },

    announceOutcome(task, conversation) {
      const reply = conversation.failed ? "" : `${SPEAKER_LABELS.assistant}: ${log.lastElementChild.lastElementChild.textContent}`;
      select("announcement").textContent = `${reply} ${describeProgress(task, conversation)}`;
    },

    // Focuses what the annotator needs next.
    focusControl() {
      [moveOnButton, input, rateButton].find((control) => control.offsetParent)?.focus({ preventScroll: true });
    },

    showError(message = "") {
      form.querySelector("#chat-error").textContent = message;
    },
  };
}
