// The text that is about to be marked, chosen by mouse, touch or keyboard. The page has one
// selection, which every spans widget on that text can use.
//
// A widget has `texts` (each a MarkedText), `isAvailable`, `isActive`, focus(), announce(text),
// hasMark(mark), confirmSelection() and createMenuGroup().

import { hideMenu, isInMenu, showMenu } from "./menu.js";

const widgets = new Set();
// {text, start, end, anchor, focus}, where a Shift key extends from `anchor` and moves `focus`.
// It has `isNative` if the browser highlights it, and `mark` if it was made by clicking one.
let selection = null;
let cursor = null; // the last selection, from which the arrow keys go on
let pointerType = "mouse";
let isDragging = false;

const listWidgets = (text) => [...widgets].filter((widget) => widget.isAvailable && (!text || widget.texts.includes(text)));
const listTexts = () => [...new Set(listWidgets().flatMap(({ texts }) => texts))];
const listHighlights = () => [...selection.text.element.querySelectorAll(".span-selection")];

const createSelection = (text, focus, anchor = focus) => ({ text, anchor, focus, start: Math.min(anchor.start, focus.start), end: Math.max(anchor.end, focus.end) });

function setSelection(next) {
  selection = next;
  cursor = next ?? cursor;
  hideMenu();
  // Repainting would destroy the browser's selection, so a stale highlight is only hidden.
  document.body.classList.toggle("has-native-selection", Boolean(next?.isNative));
  if (next?.isNative) return;
  for (const text of new Set([...widgets].flatMap(({ texts }) => texts))) {
    text.paint("selection", text === next?.text ? [{ start: next.start, end: next.end, className: "span-selection" }] : []);
  }
}

export const getPendingSelection = () => selection;

export function clearSelection() {
  if (selection?.isNative) getSelection().removeAllRanges();
  setSelection(null);
}

export function registerWidget(widget, signal) {
  widgets.add(widget);
  signal.addEventListener("abort", () => {
    widgets.delete(widget);
    clearSelection();
    cursor = null;
  });
}

function offerCategories() {
  const { text, isNative, mark } = selection;
  const candidates = listWidgets(text);
  const range = isNative && getSelection().rangeCount ? getSelection().getRangeAt(0) : null;
  const getRectangle = () => [...((range ?? listHighlights().at(-1))?.getClientRects() ?? [])].at(-1) ?? text.element.getBoundingClientRect();
  (candidates.find((widget) => widget.hasMark(mark)) ?? candidates.find(({ isActive }) => isActive) ?? candidates[0])?.focus();
  showMenu(text.element.closest("form"), candidates.map((widget) => widget.createMenuGroup()), pointerType === "touch" ? null : getRectangle);
}

function handleSelectionChange() {
  const native = getSelection();
  if (native.isCollapsed) {
    // A tap on a category can collapse the selection before its click arrives.
    if (!selection?.isNative || pointerType !== "touch") return;
    setSelection({ ...selection, isNative: false });
    return offerCategories();
  }
  // A span lies within one reply, so a longer selection is cut to the reply where it began.
  const texts = listTexts();
  for (const text of [...texts.filter(({ element }) => element.contains(native.anchorNode)), ...texts]) {
    const span = text.readRange(native.getRangeAt(0));
    if (!span) continue;
    setSelection({ ...createSelection(text, span), isNative: true });
    return isDragging ? undefined : offerCategories();
  }
  if (selection) setSelection({ ...selection, isNative: false });
}

function handlePointerDown(event) {
  pointerType = event.pointerType;
  isDragging = pointerType !== "touch" && event.button === 0 && !event.target.closest("button, select");
}

function handlePointerUp() {
  if (!isDragging) return;
  isDragging = false;
  if (!getSelection().isCollapsed) handleSelectionChange();
}

function handleClick({ target, clientX, clientY, shiftKey }) {
  if (!target.isConnected || isInMenu(target) || target.closest(".spans :is(button, select)")) return;
  if (!getSelection().isCollapsed && !target.closest("button")) return; // the end of a drag
  const isTouch = pointerType === "touch";
  const text = listTexts().find(({ element }) => element.contains(target));
  const word = text && (isTouch || target.closest(".span-leaf")) && text.findWord(clientX, clientY);
  if (!word) return selection && clearSelection();
  const isExtending = selection?.text === text && !selection.mark && (isTouch || shiftKey);
  if (isExtending && isTouch && word.start === selection.start && word.end === selection.end) return clearSelection();
  const decoration = !isExtending && target.closest(".span-mark")?.decoration;
  if (decoration) setSelection({ ...createSelection(text, decoration), mark: decoration.mark });
  else setSelection(createSelection(text, word, isExtending ? selection.anchor : word));
  offerCategories();
}

// Returns the selection after one step from `cursor`, or undefined at either end of `texts`.
function findNextSelection(texts, granularity, isForward, isExtending) {
  const origin = texts.includes(cursor?.text) ? cursor : null;
  const ordered = isForward ? texts : texts.toReversed();
  for (const text of origin ? ordered.slice(ordered.indexOf(origin.text)) : ordered) {
    const segments = text.listSegments(granularity);
    const focus = text === origin?.text ? origin.focus : { start: Infinity, end: 0 };
    const segment = isForward ? segments.find(({ end }) => end > focus.end) : segments.findLast(({ start }) => start < focus.start);
    if (segment) return createSelection(text, segment, isExtending ? origin.anchor : segment);
    if (isExtending) return undefined;
  }
}

function moveSelection(widget, { key, shiftKey, ctrlKey, altKey }) {
  const isVertical = key === "ArrowUp" || key === "ArrowDown";
  const isForward = isVertical ? key === "ArrowDown" : (key === "ArrowRight") !== widget.texts[0].isRightToLeft;
  const granularity = isVertical ? "sentence" : ctrlKey || altKey ? "grapheme" : "word";
  const next = findNextSelection(widget.texts, granularity, isForward, shiftKey && widget.texts.includes(selection?.text));
  if (!next) return;
  clearSelection();
  setSelection(next);
  listHighlights().at(next.focus.start < next.anchor.start ? 0 : -1)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  widget.announce(next.text.getDisplayedText(next));
}

function handleKeyDown(event) {
  const { key, target } = event;
  const widget = listWidgets().find(({ isActive }) => isActive);
  if (!widget || event.metaKey || event.isComposing || target.matches("input, textarea, select")) return;
  // Until something is selected, the arrows that scroll the page or a code block still do so.
  const startsSelection = (key === "ArrowLeft" || key === "ArrowRight") && !target.matches(".prose [tabindex]");
  if (selection ? key.startsWith("Arrow") : startsSelection) moveSelection(widget, event);
  else if (selection && key === "Escape") clearSelection();
  else if (selection && key === "Enter" && !target.matches("button, a, summary")) widget.confirmSelection();
  else return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

document.addEventListener("selectionchange", handleSelectionChange);
addEventListener("pointerdown", handlePointerDown);
addEventListener("pointerup", handlePointerUp);
addEventListener("pointercancel", () => (isDragging = false));
// Otherwise the browser would extend its own selection, from a caret that painting has moved.
addEventListener("mousedown", (event) => event.shiftKey && selection && !selection.isNative && event.preventDefault());
addEventListener("click", handleClick);
// In the capture phase, so that Enter does not send the answer while a selection has no category.
addEventListener("keydown", handleKeyDown, { capture: true });
