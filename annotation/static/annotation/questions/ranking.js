// The widget of a ranking: rank buttons on each response, and the order so far. See question-list.js for the interface.

import { createElement, formatResponseTitle, getResponseLetter } from "../dialogue.js";
import { gettext } from "../i18n.js";
import { createButton, createResponseRows } from "./response-rows.js";

// Returns the indexes of the responses that have a rank, best first, each after its separator.
function listOrder(ranks) {
  const indexes = [...ranks.keys()].filter((index) => ranks[index]).sort((first, second) => ranks[first] - ranks[second]);
  return indexes.map((index, position) => ({ index, separator: position ? (ranks[index] === ranks[indexes[position - 1]] ? " = " : " > ") : "" }));
}

// The vertical arrows scroll a long task.
function getArrowStep(key, isLong) {
  const forward = document.dir === "rtl" ? -1 : 1;
  return { ArrowRight: forward, ArrowLeft: -forward, ...(isLong ? {} : { ArrowDown: 1, ArrowUp: -1 }) }[key];
}

export function createWidget(element, requestValue, { task, signal }) {
  const indexes = [...task.responses.keys()];
  const entries = createResponseRows(element, signal, indexes.map((index) => index + 1), (index, labelIndex) => requestRank(index, labelIndex + 1));
  const chips = indexes.map((index) => createButton(element, { textContent: getResponseLetter(index), ariaLabel: formatResponseTitle(index) }, () => moveCursor(index, true)));
  const clearButton = createButton(element, { className: "button-subtle", textContent: gettext("Start again") }, () => requestValue(undefined));
  element.querySelector(".ranking-summary").append(clearButton);
  let ranks = []; // null for a response that has none yet
  let cursor; // the index of the response that a digit ranks; undefined once all have a rank

  function requestRank(index, rank) {
    cursor = index;
    const newRanks = ranks.with(index, rank);
    requestValue(newRanks.some(Boolean) ? newRanks : undefined);
  }

  function moveCursor(index, shouldScroll = false) {
    cursor = index;
    entries.forEach(({ row }, other) => row.classList.toggle("has-cursor", other === cursor));
    if (shouldScroll) entries[cursor]?.card.scrollIntoView({ block: "nearest" });
  }

  function renderSummary() {
    const order = listOrder(ranks).flatMap(({ index, separator }) => [createElement("span", { textContent: separator }), chips[index]]);
    element.querySelector(".ranked-responses").replaceChildren(...order);
    element.querySelector(".unranked-responses").replaceChildren(...chips.filter((_, index) => !ranks[index]));
    clearButton.disabled = !order.length;
  }

  return {
    setValue(value) {
      ranks = indexes.map((index) => value?.[index] ?? null);
      entries.forEach(({ buttons }, index) => buttons.forEach((button, labelIndex) => (button.ariaPressed = ranks[index] === labelIndex + 1)));
      moveCursor([...indexes.slice(value ? cursor : 0), ...indexes].find((index) => !ranks[index]));
      renderSummary();
    },

    handleKey(key) {
      const step = getArrowStep(key, task.layout === "long");
      if (step) cursor = indexes.at(((cursor ?? (step > 0 ? -1 : 0)) + step) % indexes.length);
      else if (key === "Backspace" && ranks.some(Boolean)) {
        const isRanked = (index) => ranks[index];
        requestRank(indexes.slice(0, (cursor ?? Infinity) + 1).findLast(isRanked) ?? indexes.findLast(isRanked), null);
      } else if (!/^[1-9]$/.test(key)) return false;
      else if (cursor !== undefined && key <= indexes.length) requestRank(cursor, Number(key));
      moveCursor(cursor, true);
      return true;
    },

    // A new task is read from its top, and its first question does not take the focus.
    activate: () => moveCursor(cursor, element.closest("fieldset") === document.activeElement),

    markExpected(expectedRanks) {
      entries.forEach(({ buttons }, index) => buttons[expectedRanks[index] - 1].classList.add("is-expected"));
      return [listOrder(expectedRanks).map(({ index, separator }) => separator + getResponseLetter(index)).join("")];
    },
  };
}
