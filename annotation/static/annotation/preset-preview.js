// Displays one task in the new-study page's frame. Its widgets work, and nothing is sent.

import * as form from "./form.js";

form.renderTask(JSON.parse(document.querySelector("#previewed-task").textContent));
form.element.addEventListener("valuerequest", ({ detail: applyValue }) => applyValue());
form.element.addEventListener("submit", (event) => event.preventDefault());
