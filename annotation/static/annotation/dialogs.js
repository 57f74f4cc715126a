// The dialogs for flagging a task and for leaving one that has input. They are <dialog> elements,
// because a crowd platform's frame may forbid confirm() and prompt().

import { gettext } from "./i18n.js";
import { isConfirmingEnter, isTouchNewline } from "./keyboard.js";

const flagDialog = document.querySelector("#flag-dialog");
const commentField = flagDialog.querySelector("textarea");
const discardWarning = flagDialog.querySelector("[data-discard-warning]");
let flaggedTaskId = null;

// Calls `onConfirm` if the confirming button is pressed. It keeps the dialog open by returning false.
function openDialog(dialog, onConfirm) {
  dialog.querySelector("[data-cancel]").onclick = () => dialog.close();
  dialog.querySelector("[data-confirm]").onclick = () => onConfirm() !== false && dialog.close();
  dialog.showModal();
}

export function confirmLeaving(message, label, onConfirm) {
  const dialog = document.querySelector("#leave-dialog");
  dialog.querySelector("h2").textContent = message;
  dialog.querySelector("[data-confirm]").textContent = label;
  openDialog(dialog, () => void onConfirm());
}

function showFlagError(message) {
  flagDialog.querySelector(".error").textContent = message;
  commentField.setAttribute("aria-invalid", Boolean(message));
}

// A comment is kept until another task is flagged, so a cancelled or refused one can be resumed.
export function promptForFlag(taskId, hasInput, onConfirm, errorMessage = "") {
  if (taskId !== flaggedTaskId) commentField.value = "";
  flaggedTaskId = taskId;
  discardWarning.hidden = !hasInput;
  showFlagError(errorMessage);
  openDialog(flagDialog, () => {
    if (commentField.value.trim()) return void onConfirm(commentField.value);
    showFlagError(gettext("Please say briefly what is wrong."));
    commentField.focus();
    return false;
  });
}

commentField.addEventListener("input", () => showFlagError(""));
// A stray F could open the dialog in mid-sentence, so one Enter does not discard input.
commentField.addEventListener("keydown", (event) => {
  if (!isConfirmingEnter(event) || isTouchNewline(event)) return;
  event.preventDefault();
  flagDialog.querySelector("[data-confirm]")[discardWarning.hidden ? "click" : "focus"]();
});
