// Texts and keys in the study's language. `make messages` extracts the literals of each call.

// By English text. A plural's translation is one text, or an object by CLDR category.
const translations = new Map(Object.entries(JSON.parse(document.querySelector("#translations")?.textContent ?? "{}")));
const pluralRules = new Intl.PluralRules([document.documentElement.lang, "en"]);

const fillPlaceholders = (text, values) => text.replace(/\{(\w+)\}/g, (match, name) => (Object.hasOwn(values, name) ? values[name] : match));

// Returns the translation of `message`, with each {name} replaced from `values`.
export const gettext = (message, values = {}) => fillPlaceholders(translations.get(message) ?? message, values);

// The same for a text that depends on `count`, which fills {count}.
export function ngettext(singular, plural, count, values = {}) {
  const forms = translations.get(singular) ?? (count === 1 ? singular : plural);
  return fillPlaceholders(typeof forms === "string" ? forms : (forms[pluralRules.select(count)] ?? forms.other), { count, ...values });
}

// Returns the shortcut that a keydown event stands for. A layout without Latin letters (Arabic),
// or whose digits need Shift (French), is read by the position of the key.
export function getShortcutKey({ key, code, shiftKey }) {
  const [, letter, digit] = /^(?:Key([A-Z])|Digit(\d))$/.exec(code) ?? [];
  if (letter && /[^\0-\x7f]/.test(key)) return letter.toLowerCase();
  return digit && !shiftKey && !/[-\d]/.test(key) ? digit : key;
}
