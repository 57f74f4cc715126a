// The widget of a number on a continuous scale. See question-list.js for the interface.

import { gettext } from "../i18n.js";

const THUMB_SIZE_PX = 24;
// After this delay, a digit that would leave the range starts a new number.
const RETYPE_DELAY_MS = 1000;

function layOutCaptions(container, getFraction) {
  const fractions = [...container.children].map((caption) => getFraction(caption.dataset.value));
  const minGap = Math.min(...fractions.slice(1).map((fraction, index) => fraction - fractions[index]));
  container.style.setProperty("--caption-width", `${Math.min(48, 66 * minGap)}%`);
  fractions.forEach((fraction, index) => container.children[index].style.setProperty("--fraction", fraction));
}

export function createWidget(element, requestValue) {
  const [slider, input, output] = [".slider", "input", "output"].map((selector) => element.querySelector(selector));
  const [min, max, step] = [input.min, input.max, input.step].map(Number);
  const getFraction = (number) => (number - min) / (max - min);
  const snapToStep = (number) => Number((min + Math.round((Math.min(max, Math.max(min, number)) - min) / step) * step).toFixed(9));
  const isRightToLeft = () => getComputedStyle(input).direction === "rtl";
  let value;
  let typedText = ""; // the number that is being typed
  let typedAt = 0;
  let hasDragged = false;

  function requestPoint(number) {
    typedText = "";
    requestValue(snapToStep(number));
  }

  // A number that is not on the scale is passed on, so that it is refused instead of rounded.
  function requestTypedText(text) {
    [typedText, typedAt] = [text, performance.now()];
    requestValue(/\d/.test(text) ? Number(text) : undefined);
  }

  function typeCharacter(character) {
    const number = Number(typedText + character);
    const isRetyped = (number < min || number > max) && performance.now() - typedAt > RETYPE_DELAY_MS;
    const text = character === "-" || isRetyped ? character : typedText + character;
    if (/^-?\d{0,7}(\.\d{0,9})?$/.test(text)) requestTypedText(text);
  }

  layOutCaptions(element.querySelector(".slider-captions"), getFraction);
  input.addEventListener("focus", () => (typedText = ""));
  input.addEventListener("pointerdown", () => (hasDragged = false));
  input.addEventListener("input", () => {
    hasDragged = true;
    requestPoint(input.valueAsNumber);
  });
  // No input event follows a click on the hidden thumb, or a tap on the track in iOS.
  input.addEventListener("click", ({ detail: clickCount, clientX }) => {
    if (hasDragged || !clickCount) return;
    const { left, width } = input.getBoundingClientRect();
    const fraction = (clientX - left - THUMB_SIZE_PX / 2) / (width - THUMB_SIZE_PX);
    requestPoint(min + (isRightToLeft() ? 1 - fraction : fraction) * (max - min));
  });

  return {
    setValue(newValue) {
      value = newValue;
      const isSet = value !== undefined && snapToStep(value) === value;
      if (/\d/.test(typedText) && Number(typedText) !== value) typedText = "";
      input.value = isSet ? value : (min + max) / 2;
      input.setAttribute("aria-valuetext", isSet ? value : gettext("Not set"));
      input.setAttribute("aria-invalid", !isSet && value !== undefined);
      output.textContent = typedText || (value ?? "");
      slider.classList.toggle("is-set", isSet);
    },

    activate() {
      typedText = "";
    },

    handleKey(key) {
      if (/^[-.,\d]$/.test(key)) typeCharacter(key.replace(",", "."));
      else if (key === "Backspace" && output.textContent) requestTypedText(typedText.slice(0, -1));
      else if (["ArrowLeft", "ArrowRight"].includes(key) && document.activeElement !== input) {
        // From here on the input handles its own keys, which repeat while they are held.
        input.focus({ preventScroll: true });
        requestPoint(input.valueAsNumber + ((key === "ArrowLeft") === isRightToLeft() ? step : -step));
      } else return false;
      return true;
    },

    markExpected([low, high]) {
      slider.classList.add("has-expected");
      slider.style.setProperty("--expected-start", getFraction(low));
      slider.style.setProperty("--expected-end", getFraction(high));
      return [Number(low) === Number(high) ? low : gettext("From {min} to {max}", { min: low, max: high })];
    },
  };
}
