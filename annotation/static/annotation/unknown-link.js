// Offers withdrawal to a browser that took part through a link which has since been replaced.

import { requestWithRetry } from "./api.js";
import { createStore } from "./storage.js";

const panel = document.querySelector("#withdrawal-offer");
const { token, withdrawn: hasWithdrawn } = createStore(`segue:${panel.dataset.storageKey}`, true).read();
if (token && !hasWithdrawn) {
  const { status, reply } = await requestWithRetry("/api/v1/tasks/withdrawal-link/", token);
  panel.querySelector("a").href = reply.withdrawal_link;
  panel.hidden = status !== 200;
}
