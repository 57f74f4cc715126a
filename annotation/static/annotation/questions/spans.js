// The widget that marks passages of a response. See question-list.js for the interface.

import { gettext } from "../i18n.js";
import { createElement, MarkedText } from "./spans/marked-text.js";
import { clearSelection, getPendingSelection, registerWidget } from "./spans/selection.js";

// Linked once from here, because the template is copied anew for each part of each task.
await new Promise((resolve) => {
  document.head.append(createElement("link", { rel: "stylesheet", href: new URL("spans.css", import.meta.url), onload: resolve, onerror: resolve }));
});

const textsByElement = new Map(); // shared by the widgets of one task

const overlaps = (first, second) => first.start < second.end && second.start < first.end;
const shiftSpan = ({ start, end }, offset) => ({ start: start + offset, end: end + offset });
const countCodePoints = (text) => [...text].length;

// Returns each reply that can be marked, with its range in the subject's source text.
function listReplies({ element, text: source, signal }) {
  signal.addEventListener("abort", () => textsByElement.clear());
  const codePoints = [...source];
  const nodes = element.querySelector(".turn") ? [...element.querySelectorAll("[data-source-range]")] : [element];
  return nodes.map((node) => {
    const [start, end] = node === element ? [0, codePoints.length] : JSON.parse(node.dataset.sourceRange);
    if (!textsByElement.has(node)) textsByElement.set(node, new MarkedText(node, codePoints.slice(start, end).join("")));
    return { text: textsByElement.get(node), start, end };
  });
}

// Returns `marks` with `mark`, which absorbs those of its category that it overlaps.
function mergeMark(marks, mark) {
  const absorbed = [mark, ...marks.filter((other) => other.category === mark.category && overlaps(other, mark))];
  const start = Math.min(...absorbed.map((other) => other.start));
  const end = Math.max(...absorbed.map((other) => other.end));
  return [...marks.filter((other) => !absorbed.includes(other)), { start, end, category: mark.category }];
}

function createButton(properties, ...children) {
  const button = createElement("button", { type: "button", ...properties });
  button.append(...children);
  return button;
}

export function createWidget(element, requestValue, subject) {
  const [root, noneButton, notice, list, liveRegion] = [".spans", ".span-none", ".span-notice", ".span-list", "[aria-live]"].map((selector) => element.querySelector(selector));
  const fieldset = element.closest("fieldset");
  const categories = [...element.querySelectorAll("[data-shortcut]")].map((button) => ({
    button,
    value: button.value,
    shortcut: button.dataset.shortcut,
    style: button.dataset.spanStyle,
    label: button.querySelector(".choice-label").textContent,
  }));
  const replies = listReplies(subject);
  let marks = []; // in the order in which they were made
  let isLocked = false; // while the feedback on a practice task is displayed

  const findCategory = (value) => categories.find((category) => category.value === value);
  const findReply = (span) => replies.find((reply) => overlaps(reply, span));
  const getMarkedText = (mark) => findReply(mark).text.getDisplayedText(shiftSpan(mark, -findReply(mark).start));
  const omitMarks = (omitted) => marks.filter((mark) => !omitted.includes(mark));

  function getSelectedSpan() {
    const selection = getPendingSelection();
    const reply = replies.find(({ text }) => text === selection?.text);
    return reply && shiftSpan(selection, reply.start);
  }

  // A click on a mark selects that one. Any other selection stands for the marks that it touches.
  function listSelectedMarks() {
    const [span, clickedMark] = [getSelectedSpan(), getPendingSelection()?.mark];
    return marks.filter((mark) => (clickedMark ? mark === clickedMark : span && overlaps(mark, span)));
  }

  function requestMarks(nextMarks, announcement) {
    clearSelection();
    requestValue(nextMarks.length ? nextMarks : undefined);
    widget.announce(announcement);
  }

  function addMark({ start, end }, category, replacedMark) {
    const nextMarks = mergeMark(omitMarks([replacedMark]), { start, end, category: category.value });
    if (nextMarks.length > root.dataset.maxCount) notice.textContent = gettext("Please mark at most {count} passages.", { count: root.dataset.maxCount });
    else requestMarks(nextMarks, `${category.label}: ${getMarkedText(nextMarks.at(-1))}`);
  }

  function markSelection(category) {
    const span = getSelectedSpan();
    if (span) addMark(span, category, getPendingSelection().mark);
    else notice.textContent = gettext("First select some words in the reply.");
    widget.focus(); // off the button, so that Enter goes on to the next question
  }

  function removeMarks(removedMarks) {
    requestMarks(omitMarks(removedMarks), gettext("Mark removed."));
    widget.focus();
  }

  function createListItem(mark) {
    const text = getMarkedText(mark);
    const select = createElement("select", { ariaLabel: gettext("Category of “{text}”", { text }) });
    select.append(...categories.map(({ label, value }) => new Option(label, value, false, value === mark.category)));
    select.addEventListener("change", () => {
      addMark(mark, findCategory(select.value), mark);
      [...list.children].find((item) => item.mark === marks.at(-1))?.querySelector("select").focus();
    });
    // Typing finds an option here, and must not reach the page's shortcuts.
    select.addEventListener("keydown", (event) => event.stopPropagation());
    const removeButton = createButton({ className: "button-subtle", ariaLabel: gettext("Remove “{text}”", { text }), onclick: () => removeMarks([mark]) }, "✕");
    const item = createElement("li", { mark });
    item.dataset.spanStyle = findCategory(mark.category).style;
    item.append(createElement("span", { className: "span-quote", dir: "auto", title: text, textContent: text }), select, removeButton);
    return item;
  }

  function paintMarks() {
    for (const reply of replies) {
      const decorations = marks.filter((mark) => !fieldset.hidden && findReply(mark) === reply).map((mark) => {
        const { style, label } = findCategory(mark.category);
        return { ...shiftSpan(mark, -reply.start), className: "span-mark", style, label, mark };
      });
      reply.text.paint(widget, decorations);
    }
  }

  function createMenuGroup() {
    const buttons = categories.map((category) => {
      const shortcut = widget.isActive ? [createElement("kbd", { textContent: category.shortcut })] : [];
      const button = createButton({ onclick: () => markSelection(category) }, ...shortcut, createElement("span", { className: "choice-label", textContent: category.label }));
      button.dataset.spanStyle = category.style;
      return button;
    });
    const selectedMarks = listSelectedMarks();
    if (selectedMarks.length) buttons.push(createButton({ className: "button-subtle", onclick: () => removeMarks(selectedMarks) }, gettext("Remove mark")));
    const group = createElement("div");
    group.append(createElement("p", { className: "help", dir: "auto", textContent: root.dataset.prompt }), ...buttons);
    return group;
  }

  const widget = {
    texts: replies.map(({ text }) => text),
    get isAvailable() {
      return !isLocked && root.offsetParent !== null && replies.length > 0;
    },
    get isActive() {
      return fieldset.classList.contains("is-active");
    },
    focus: () => root.focus({ preventScroll: true }),
    announce: (text) => (liveRegion.textContent = text),
    hasMark: (mark) => marks.includes(mark),
    createMenuGroup,
    confirmSelection() {
      if (categories.length === 1) markSelection(categories[0]);
      else notice.textContent = gettext("Choose a category for the selected words, or press Esc.");
    },
  };

  registerWidget(widget, subject.signal);
  // The marks of a question that `show_if` hides are not sent, so they are not displayed either.
  new MutationObserver(paintMarks).observe(fieldset, { attributeFilter: ["hidden"] });
  for (const category of categories) category.button.addEventListener("click", () => markSelection(category));
  noneButton.addEventListener("click", () => {
    clearSelection();
    requestValue([]);
    widget.focus();
  });

  return {
    blankValue: [],

    setValue(value) {
      // A draft may date from before a change to the question.
      marks = Array.isArray(value) ? value.filter((mark) => findCategory(mark?.category) && findReply(mark)) : [];
      noneButton.setAttribute("aria-pressed", value?.length === 0);
      noneButton.hidden = marks.length > 0;
      notice.textContent = "";
      list.replaceChildren(...marks.toSorted((first, second) => first.start - second.start).map(createListItem));
      paintMarks();
    },

    handleKey(key) {
      const category = categories.find(({ shortcut }) => shortcut === key);
      if (category) markSelection(category);
      else if (key !== "Backspace" && key !== "Delete") return false;
      else if (getSelectedSpan() && !listSelectedMarks().length) clearSelection();
      else if (marks.length) removeMarks(getSelectedSpan() ? listSelectedMarks() : marks.slice(-1));
      else return false;
      return true;
    },

    markExpected(passages) {
      isLocked = true;
      clearSelection();
      for (const { text } of replies) {
        const decorations = passages.filter((passage) => text.source.includes(passage.text)).map((passage) => {
          const start = countCodePoints(text.source.slice(0, text.source.indexOf(passage.text)));
          return { start, end: start + countCodePoints(passage.text), className: "span-expected" };
        });
        text.paint(root, decorations);
      }
      noneButton.classList.toggle("is-expected", !passages.length);
      const descriptions = passages.map(({ text, category }) => `“${text}”${category ? ` (${findCategory(category).label})` : ""}`);
      return [new Intl.ListFormat(document.documentElement.lang).format(descriptions) || noneButton.textContent];
    },
  };
}
