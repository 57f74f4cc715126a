// The widget of a free text. See question-list.js for the interface.

// The length is displayed from this share of the limit. There is no maxlength, which would silently cut a paste.
const COUNTER_THRESHOLD = 0.8;

export function createWidget(element, requestValue) {
  const [field, counter] = ["textarea", "output"].map((selector) => element.querySelector(selector));
  const maxLength = Number(field.dataset.maxLength);
  let acceptedText = "";
  let isEditing = false;

  field.addEventListener("input", () => {
    isEditing = true;
    requestValue(field.value.trim() ? field.value : undefined);
    isEditing = false;
    if (field.value !== acceptedText) field.value = acceptedText;
  });

  return {
    setValue(value) {
      // Assigning the field's own input would move the caret and end an IME composition.
      if (!isEditing) field.value = value ?? "";
      acceptedText = field.value;
      const { length } = [...acceptedText];
      counter.textContent = length > COUNTER_THRESHOLD * maxLength ? `${length} / ${maxLength}` : "";
      field.setAttribute("aria-invalid", length > maxLength);
    },

    // On a touch screen, the keyboard that focus opens would cover the task.
    activate: () => matchMedia("(hover: none)").matches || field.focus({ preventScroll: true }),
    handleKey: () => false,
    markExpected: () => [],
  };
}
