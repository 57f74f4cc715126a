// JSON objects in localStorage. Returning annotators hold their keys, so never rename one.
//
// "segue", for this browser: token, noShortcuts.
// "segue:<storage key>", for one study: token, pseudonym, joinKey, withdrawalLink, withdrawn,
// briefed (has read the instructions), drafts, questionnaireDraft, last (the undoable answer,
// {id, typed}) and unsent (the request in flight, {verb, id, typed, body}). `typed` is the draft
// that an undo restores.

// The state stays in memory if `isPersistent` is false or the browser forbids storage.
export function createStore(key, isPersistent) {
  let state = {};
  function read() {
    try {
      if (isPersistent) state = JSON.parse(localStorage.getItem(key)) ?? state;
    } catch {}
    return state;
  }
  function write(changes) {
    state = { ...read(), ...changes };
    try {
      if (isPersistent) localStorage.setItem(key, JSON.stringify(state));
    } catch {}
  }
  return { read, write };
}
