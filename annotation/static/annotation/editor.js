// Progressive enhancement for the config editors: only the chosen type's fields, a blank question
// and a blank choice row whenever the last is used, and a search of the annotator's texts.

const editor = document.querySelector("#editor");
const list = editor.querySelector(".question-forms");
const types = JSON.parse(document.querySelector("#question-types")?.textContent ?? "{}");
const COMMON_FIELDS = ["is_optional", "allow_na", "DELETE"];

const getField = (question, name) => editor.elements[`${question.dataset.prefix}-${name}`];
const listRows = (question) => [...question.querySelectorAll(".choices-editor tbody tr")];
const isBlankRow = (row) => [...row.querySelectorAll("input")].every(({ value }) => !value);
const isBlankQuestion = (question) => ["prompt", "key", "stored_key"].every((name) => !getField(question, name).value);

// Ends the table with one blank row, and numbers the rows' labels.
function updateRows(question) {
  const rows = listRows(question);
  if (!isBlankRow(rows.at(-1)) && rows.length < list.dataset.maxChoiceCount) {
    const row = rows.at(-1).cloneNode(true);
    clearRow(row);
    rows.at(-1).after(row);
  }
  listRows(question).forEach((row, index) => {
    for (const control of row.querySelectorAll("[aria-label]")) control.ariaLabel = control.ariaLabel.replace(/\d+$/, index + 1);
  });
}

function clearRow(row) {
  for (const input of row.querySelectorAll("input")) input.value = "";
}

function removeRow(question, row) {
  const nextRow = row.nextElementSibling;
  if (nextRow) row.remove();
  else clearRow(row);
  updateRows(question);
  return nextRow ?? row;
}

function showTypeFields(question) {
  const { description, fieldNames } = types[getField(question, "type").value];
  for (const node of question.querySelectorAll("[data-field]")) node.hidden = ![...COMMON_FIELDS, ...fieldNames].includes(node.dataset.field);
  question.querySelector(".type-description").textContent = description;
}

function changeType(question) {
  // The previous type supplied these rows, and nobody has edited them.
  if ("hasDefaultChoices" in question.dataset) for (const row of listRows(question)) removeRow(question, row);
  showTypeFields(question);
}

// Gives `question`, a copy of another form, the next index of the formset and appends it.
function appendQuestion(question) {
  const total = editor.elements[`${list.dataset.prefix}-TOTAL_FORMS`];
  // The DOM is the authority: a reload may restore the input's value, but not the added forms.
  const [oldPrefix, newPrefix] = [question.dataset.prefix, `${list.dataset.prefix}-${list.children.length}`];
  for (const node of [question, ...question.querySelectorAll("*")]) {
    for (const name of ["data-prefix", "name", "id", "for", "aria-describedby"]) {
      if (node.hasAttribute(name)) node.setAttribute(name, node.getAttribute(name).replaceAll(oldPrefix, newPrefix));
    }
  }
  list.append(question);
  total.value = list.children.length;
}

function offerBlankQuestion() {
  const last = list.lastElementChild;
  if (isBlankQuestion(last)) return;
  if (!getField(last, "stored_key").value) last.querySelector("summary").textContent = "New question";
  const keptCount = list.children.length - list.querySelectorAll("[name$=-DELETE]:checked").length;
  if (keptCount < list.dataset.maxCount) appendQuestion(document.querySelector("#blank-question").content.querySelector("details").cloneNode(true));
}

function duplicateQuestion(source) {
  const copy = source.cloneNode(true);
  for (const node of copy.querySelectorAll(".question-actions, .errorlist")) node.remove();
  if (isBlankQuestion(list.lastElementChild)) list.lastElementChild.remove();
  appendQuestion(copy);
  for (const { name, value } of source.querySelectorAll("select")) getField(copy, name.slice(source.dataset.prefix.length + 1)).value = value;
  for (const name of ["key", "stored_key", "position"]) getField(copy, name).value = "";
  offerBlankQuestion();
  getField(copy, "prompt").select();
}

function filterStrings(input) {
  const query = input.value.trim().toLowerCase();
  for (const row of input.parentElement.querySelectorAll(".string-row")) {
    row.hidden = !`${row.textContent} ${row.querySelector("textarea").placeholder}`.toLowerCase().includes(query);
  }
}

editor.addEventListener("input", ({ target }) => {
  if ("stringFilter" in target.dataset) filterStrings(target);
  const question = target.closest(".question-form");
  if (!question) return;
  if (target === getField(question, "type")) changeType(question);
  if (target.closest(".choices-editor")) {
    delete question.dataset.hasDefaultChoices;
    updateRows(question);
  }
  offerBlankQuestion();
});

editor.addEventListener("click", ({ target }) => {
  const question = target.closest(".question-form");
  if ("duplicate" in target.dataset) duplicateQuestion(question);
  else if ("removeChoice" in target.dataset) {
    delete question.dataset.hasDefaultChoices;
    removeRow(question, target.closest("tr")).querySelector("button").focus();
  } else return;
  editor.dataset.guardUnsaved = "dirty";
});

// Back restores the value of a select without an input event.
addEventListener("pageshow", () => {
  for (const question of list?.children ?? []) showTypeFields(question);
});
