// Keeps the active part of a question list in view, and what it is about.

const MARGIN_PX = 48; // for the sticky title of a response, and the toolbar
const GAP_PX = 12;
let lastSubject;

// Beside a long task the questions scroll in their own panel, and the page must not move.
const getScrollingPanel = (fieldset) => [fieldset.closest(".questions")].find((panel) => getComputedStyle(panel).overflowY === "auto");

function scrollPanelToPart({ fieldset }) {
  const panel = getScrollingPanel(fieldset);
  if (!panel) return;
  const top = fieldset.offsetTop - fieldset.parentElement.offsetTop;
  const visibleHeight = panel.clientHeight - panel.querySelector("[data-send-row]").offsetHeight;
  if (top < panel.scrollTop || fieldset.offsetTop + fieldset.offsetHeight > panel.scrollTop + visibleHeight) panel.scrollTop = top;
}

// A new task is read from its top, so only the panel scrolls.
export function scrollToFirstPart(part) {
  [lastSubject] = part.subjectElements;
  scrollPanelToPart(part);
}

// A new turn is shown from its start. Any other subject that is partly in view may be being read.
// A short task needs no scrolling, because its responses are pinned: see questions.css.
export function scrollToSubject({ fieldset, subjectElements: [subject] }) {
  const panel = getScrollingPanel(fieldset);
  if (!panel || !subject) return;
  const isNewTurn = subject !== lastSubject && subject.matches(".turn");
  lastSubject = subject;
  const { top, bottom, left, right } = subject.getBoundingClientRect();
  const panelBox = panel.getBoundingClientRect();
  const viewBottom = panelBox.left < right && left < panelBox.right ? panelBox.top : innerHeight - MARGIN_PX;
  const visibleHeight = Math.min(bottom, viewBottom) - Math.max(top, MARGIN_PX);
  if (visibleHeight + 1 >= Math.min(bottom - top, isNewTurn ? Infinity : MARGIN_PX)) return;
  // The bottom is aligned if the whole subject fits, so that what precedes it stays in view.
  scrollBy(0, Math.min(top - MARGIN_PX, top < MARGIN_PX ? Infinity : bottom - viewBottom + GAP_PX));
}

export function scrollToPart(part) {
  if (!getScrollingPanel(part.fieldset)) part.fieldset.scrollIntoView({ block: "nearest" });
  scrollPanelToPart(part);
  scrollToSubject(part);
}

export function trackDialogueHeight(form) {
  const dialogue = form.querySelector(".dialogue");
  if (dialogue) new ResizeObserver(() => form.style.setProperty("--dialogue-height", `${dialogue.offsetHeight}px`)).observe(dialogue);
}
