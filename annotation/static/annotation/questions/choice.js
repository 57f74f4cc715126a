// The widget of a question that is answered with one of several buttons. See question-list.js for the interface.

const SECOND_DIGIT_TIMEOUT_MS = 600;

export function createWidget(element, requestValue, { signal }) {
  const buttons = [...element.querySelectorAll("button")];
  let sign = ""; // "-" while the digit of a negative value is awaited
  // On a scale from 0 to 10, "1" waits for a "0", which would otherwise answer the next question.
  const hasTen = buttons.some(({ value, dataset }) => value === "10" && dataset.shortcut === "x");
  let digitTimer = null;
  const cancelDigit = () => (digitTimer = clearTimeout(digitTimer));
  signal.addEventListener("abort", cancelDigit);
  for (const button of buttons) button.addEventListener("click", () => requestValue(button.value));

  return {
    setValue(value) {
      sign = "";
      cancelDigit();
      for (const button of buttons) button.setAttribute("aria-pressed", button.value === value);
    },

    handleKey(key) {
      if (digitTimer) {
        cancelDigit();
        if (key !== "Backspace") requestValue(key === "0" ? "10" : "1");
        return true;
      }
      if (hasTen && key === "1") return Boolean((digitTimer = setTimeout(() => this.handleKey(""), SECOND_DIGIT_TIMEOUT_MS)));
      const button = buttons.find(({ dataset }) => dataset.shortcut === sign + key.toLowerCase());
      const isUsed = Boolean(button) || /^[-\d]$/.test(key) || (key === "Backspace" && sign !== "");
      if (isUsed) sign = key === "-" ? key : "";
      if (button) requestValue(button.value);
      return isUsed;
    },

    markExpected(values) {
      for (const button of buttons) button.classList.toggle("is-expected", values.includes(button.value));
      return [...element.querySelectorAll(".is-expected .choice-label")].map((label) => label.textContent);
    },
  };
}
