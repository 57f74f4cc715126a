// A researcher's chat with a bot: Enter sends, and a pending reply appears without a reload.
const POLL_INTERVAL_MS = 500;
const conversation = document.querySelector("#conversation");
const composer = document.querySelector("#composer");
const isPending = () => "pending" in conversation.dataset;

async function pollReply() {
  if (!isPending()) return;
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const latest = page.getElementById(conversation.id);
    if (latest && latest.textContent !== conversation.textContent) {
      // Keep the unchanged turns, so that a screen reader announces only the new ones.
      const turns = [...latest.children];
      const changedIndex = [...conversation.children].findIndex((turn, index) => !turn.isEqualNode(turns[index]));
      const keptCount = changedIndex < 0 ? conversation.children.length : changedIndex;
      for (const turn of [...conversation.children].slice(keptCount)) turn.remove();
      conversation.append(...turns.slice(keptCount));
      conversation.toggleAttribute("data-pending", "pending" in latest.dataset);
      composer.scrollIntoView({ block: "nearest" });
    }
  } catch {} // the server may be restarting
  setTimeout(pollReply, POLL_INTERVAL_MS);
}

composer.elements.content.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!isPending()) composer.requestSubmit();
});
setTimeout(pollReply, POLL_INTERVAL_MS);
