// The widget of a best-worst choice: two buttons on each response. See question-list.js for the interface.

import { createElement, getResponseLetter } from "../dialogue.js";
import { gettext } from "../i18n.js";
import { createResponseRows } from "./response-rows.js";

const ROLES = ["best", "worst"];

// `best` and `worst` are lists of response indexes.
function formatChoice(best, worst) {
  const [bestLetters, worstLetters] = [best, worst].map((indexes) => indexes.map(getResponseLetter).join(" / ") || "…");
  return gettext("Best: {best} · Worst: {worst}", { best: bestLetters, worst: worstLetters });
}

export function createWidget(element, requestValue, { signal }) {
  const entries = createResponseRows(element, signal, [gettext("Best"), gettext("Worst")], requestRole);
  entries.forEach(({ buttons }, index) => buttons.forEach((button) => button.prepend(createElement("kbd", { textContent: index + 1, ariaHidden: true }))));
  let chosen = [null, null]; // a response index for each of ROLES

  // A response has one role at most, so it loses any other.
  function requestRole(index, roleIndex) {
    const [best, worst] = chosen.map((other) => (other === index ? null : other)).with(roleIndex, index);
    requestValue(best === null && worst === null ? undefined : { best, worst });
  }

  return {
    setValue(value) {
      chosen = ROLES.map((role) => value?.[role] ?? null);
      entries.forEach(({ buttons }, index) => buttons.forEach((button, roleIndex) => (button.ariaPressed = chosen[roleIndex] === index)));
      element.querySelector("[role=status]").textContent = formatChoice(...chosen.map((index) => (index === null ? [] : [index])));
    },

    handleKey(key) {
      const lastRoleIndex = chosen.findLastIndex((index) => index !== null);
      if (key === "Backspace" && lastRoleIndex >= 0) requestRole(null, lastRoleIndex);
      else if (!/^[1-9]$/.test(key)) return false;
      else if (key <= entries.length && chosen.includes(null) && !chosen.includes(key - 1)) requestRole(key - 1, chosen.indexOf(null));
      return true;
    },

    markExpected(ranks) {
      const groups = [Math.min(...ranks), Math.max(...ranks)].map((rank) => [...ranks.keys()].filter((index) => ranks[index] === rank));
      groups.forEach((indexes, roleIndex) => indexes.forEach((index) => entries[index].buttons[roleIndex].classList.add("is-expected")));
      return [formatChoice(...groups)];
    },
  };
}
