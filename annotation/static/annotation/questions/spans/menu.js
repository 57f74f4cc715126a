// The categories, offered beside a selection.

import { gettext } from "../../i18n.js";
import { createElement } from "./marked-text.js";

const GAP = 8; // pixels

const menu = createElement("div", { className: "span-menu", role: "group", ariaLabel: gettext("Mark as") });
let getAnchorRectangle = null;

function positionMenu() {
  if (!menu.isConnected || !getAnchorRectangle) return;
  const { left, right, top, bottom } = getAnchorRectangle();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const maxLeft = document.documentElement.clientWidth - width - GAP;
  menu.style.left = `${Math.max(GAP, Math.min((left + right - width) / 2, maxLeft))}px`;
  menu.style.top = `${bottom + height + 2 * GAP < innerHeight ? bottom + GAP : top - height - GAP}px`;
}

// Without `getRectangle` the menu is docked, so that it covers no word that may be tapped next.
export function showMenu(parent, groups, getRectangle) {
  getAnchorRectangle = getRectangle;
  menu.replaceChildren(...groups);
  menu.classList.toggle("is-docked", !getRectangle);
  menu.style.left = menu.style.top = "";
  parent.append(menu);
  positionMenu();
}

export const hideMenu = () => menu.remove();
export const isInMenu = (node) => menu.contains(node);

addEventListener("scroll", positionMenu, { capture: true, passive: true });
addEventListener("resize", positionMenu);
