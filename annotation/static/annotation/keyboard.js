// The annotator page's keyboard handling.

import { getShortcutKey } from "./i18n.js";

const IME_KEY_CODE = 229;

// Safari reports the Enter that ends an IME composition only by its key code.
const isComposing = (event) => event.isComposing || event.keyCode === IME_KEY_CODE;
const hasModifier = (event) => event.ctrlKey || event.metaKey;

// Returns true for Enter, unless it starts a new line or belongs to an IME.
export const isConfirmingEnter = (event) => event.key === "Enter" && !event.shiftKey && !isComposing(event);
// A touch keyboard has no Shift+Enter, so there Enter starts a new line.
export const isTouchNewline = (event) => event.target.matches("textarea") && !hasModifier(event) && matchMedia("(hover: none)").matches;

// `page` has getForm(), which returns the visible form as {questions, textFields, submit} or null,
// acceptsInput(), areShortcutsOn(), and runShortcut(key), which returns true if it used `key`.
export function listenForKeys(page) {
  // A form's button that has the focus only because of a click or a shortcut. Enter does not press it.
  let passiveButton = null;

  function handleEnter(event) {
    const { target } = event;
    const form = page.getForm();
    if (event.repeat) return event.preventDefault();
    if (!form || (target.matches("button, a, summary") && target !== passiveButton && !hasModifier(event))) return;
    if (form.questions.isEmpty ? !target.matches("textarea") : isTouchNewline(event)) return;
    event.preventDefault();
    if (!page.acceptsInput()) return void page.runShortcut("enter");
    const nextField = form.textFields[form.textFields.indexOf(target) + 1];
    if (nextField && !hasModifier(event)) nextField.focus();
    else if (hasModifier(event) || form.questions.confirmActivePart()) form.submit();
  }

  function handleKeyDown(event) {
    const { target } = event;
    const key = getShortcutKey(event);
    if (event.defaultPrevented || isComposing(event) || event.altKey || document.querySelector("dialog[open]")) return;
    if (isConfirmingEnter(event)) return handleEnter(event);
    if (key === "Escape" && target.matches("fieldset textarea")) return target.closest("fieldset").focus({ preventScroll: true });
    if (hasModifier(event) || target.matches("textarea, input:not([type=range])") || !page.acceptsInput()) return;
    if (!key.startsWith("Arrow") && (event.repeat || !page.areShortcutsOn())) return;
    if (!page.runShortcut(key.toLowerCase()) && !page.getForm()?.questions.handleKey(key)) return;
    event.preventDefault();
    passiveButton = document.activeElement.closest("form [type=button]");
  }

  addEventListener("keydown", handleKeyDown);
  addEventListener("focusin", () => (passiveButton = null));
  addEventListener("click", ({ detail: clickCount }) => clickCount && (passiveButton = document.activeElement.closest("form [type=button]")));
}
