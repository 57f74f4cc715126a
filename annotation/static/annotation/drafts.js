// Unsent input, keyed by the task's content, since one task can be leased again under a new id.
//
// A draft is {task, values, hasText, isRefused}. With `hasText` it holds a text or other work that
// outlasts a change of task. `isRefused` means that its lease accepts no answer.

// The omitted fields can differ after an upgrade.
const getContentKey = ({ id, html, layout, roles, system_prompt, ...content }) => JSON.stringify(content);
const isSameTask = (first, second) => getContentKey(first) === getContentKey(second);

export function createDraftStore(store) {
  const listDrafts = () => store.read().drafts ?? [];
  // `task` may be null, which excludes nothing.
  const listOtherTextDrafts = (task) => listDrafts().filter((draft) => draft.hasText && !(task && isSameTask(draft.task, task)));

  return {
    get: (task) => listDrafts().find((draft) => isSameTask(draft.task, task)),
    // Returns the latest draft with text that can still be sent for a task other than `task`.
    findOrphan: (task) => listOtherTextDrafts(task).findLast((draft) => !draft.isRefused),
    save: (task, values, hasText) => store.write({ drafts: [...listOtherTextDrafts(task), { task, values, hasText }] }),
    markRefused: (taskId) => store.write({ drafts: listDrafts().map((draft) => (draft.task.id === taskId ? { ...draft, isRefused: true } : draft)) }),
    remove: (taskId) => store.write({ drafts: listDrafts().filter((draft) => draft.task.id !== taskId) }),
  };
}
