// The widget of a checklist. "None of these" is the empty list. See question-list.js for the interface.

export function createWidget(element, requestValue) {
  const buttons = [...element.querySelectorAll("button")];
  const isAmong = (values, button) => (button.value ? values.includes(button.value) : !values.length);
  let chosenValues;

  // Clearing the last tick leaves the question unanswered.
  function toggleChoice({ value }) {
    if (!value) return requestValue(chosenValues?.length === 0 ? undefined : []);
    const values = chosenValues?.includes(value) ? chosenValues.filter((other) => other !== value) : [...(chosenValues ?? []), value];
    requestValue(values.length ? values : undefined);
  }

  for (const button of buttons) button.addEventListener("click", () => toggleChoice(button));

  return {
    setValue(values) {
      chosenValues = values;
      for (const button of buttons) button.setAttribute("aria-pressed", Boolean(values) && isAmong(values, button));
    },

    handleKey(key) {
      if (key === "Backspace" && chosenValues) {
        requestValue(chosenValues.length > 1 ? chosenValues.slice(0, -1) : undefined);
        return true;
      }
      const button = buttons.find(({ dataset }) => dataset.shortcut === key.toLowerCase());
      if (button) toggleChoice(button);
      return Boolean(button);
    },

    // Only the whole set passes, so it is one answer.
    markExpected(values) {
      for (const button of buttons) button.classList.toggle("is-expected", isAmong(values, button));
      const labels = [...element.querySelectorAll(".is-expected .choice-label")].map((label) => label.textContent);
      return [new Intl.ListFormat(document.documentElement.lang).format(labels)];
    },
  };
}
