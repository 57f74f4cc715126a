// One displayed reply: converts between its DOM and its source text, and paints marks in it.
//
// A span is {start, end}, in code points of the source. A display range is {from, to}, in UTF-16
// units of the element's textContent, which painting never changes.

const WHITESPACE = " \t\n\r\f\u00a0"; // as in dialogues/markup/source_map.py
const WORD_CHARACTER = /[\p{L}\p{N}\p{S}]/u;

export const createElement = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

// Returns the first index at which `predicate` holds. It must hold for every later element too.
function bisect(array, predicate) {
  let [low, high] = [0, array.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(array[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

function* expandRuns(codePoints, runs) {
  for (const [start, end, displayed] of runs) {
    if (displayed) for (const char of displayed) yield { char, start, end };
    else for (let index = start; index < end; index++) if (!WHITESPACE.includes(codePoints[index])) yield { char: codePoints[index], start: index, end: index + 1 };
  }
}

// Returns the span and display range of each visible character, or null unless `element` displays
// exactly what its source map says. Without a map it must display the source itself.
function alignCharacters(element, codePoints) {
  const sourceMap = element.querySelector("[data-source-map]")?.dataset.sourceMap;
  const expected = expandRuns(codePoints, sourceMap ? JSON.parse(sourceMap) : [[0, codePoints.length]]);
  const characters = [];
  let to = 0;
  for (const char of element.textContent) {
    to += char.length;
    if (WHITESPACE.includes(char)) continue;
    const { value } = expected.next();
    if (value?.char !== char) return null;
    characters.push({ start: value.start, end: value.end, from: to - char.length, to });
  }
  return expected.next().done ? characters : null;
}

// Wraps each text node, and each formula as a whole, in an element whose content can be repainted.
function wrapLeaves(parent, leaves = [], position = { offset: 0 }) {
  for (const node of [...parent.childNodes]) {
    if (node instanceof HTMLElement) {
      wrapLeaves(node, leaves, position);
      continue;
    }
    const from = position.offset;
    position.offset += node.textContent.length;
    if (/^\n*$/.test(node.textContent)) continue; // between blocks, where no element may stand
    const element = createElement("span", { className: "span-leaf" });
    node.replaceWith(element);
    element.append(node);
    leaves.push({ element, node, from, to: position.offset, decorations: [] });
  }
  return leaves;
}

function paintLeaf({ element, node, from, to, decorations }) {
  const cuts = [...new Set([from, to, ...decorations.flatMap((decoration) => [decoration.from, decoration.to])])];
  const offsets = cuts.filter((cut) => from <= cut && cut <= to).sort((first, second) => first - second);
  const pieces = offsets.slice(1).map((pieceEnd, index) => {
    let piece = node instanceof Text ? node.data.slice(offsets[index] - from, pieceEnd - from) : node;
    for (const decoration of decorations.filter((other) => other.from < pieceEnd && pieceEnd <= other.to)) {
      const wrapper = createElement("mark", { className: decoration.className, decoration });
      if (decoration.style) wrapper.dataset.spanStyle = decoration.style;
      if (decoration.label && pieceEnd === decoration.to) wrapper.dataset.label = decoration.label;
      wrapper.append(piece);
      piece = wrapper;
    }
    return piece;
  });
  element.replaceChildren(...pieces);
}

export class MarkedText {
  #characters;
  #leaves;
  #displayed;
  #layers = new Map();
  #segments = {};

  constructor(element, source) {
    Object.assign(this, { element, source });
    this.#characters = alignCharacters(element, [...source]);
    if (!this.#characters) {
      // The source itself always aligns.
      element.replaceChildren(createElement("p", { className: "plain-text", dir: "auto", textContent: source }));
      this.#characters = alignCharacters(element, [...source]);
    }
    this.#displayed = element.textContent;
    this.#leaves = wrapLeaves(element);
  }

  get isRightToLeft() {
    return this.#leaves.length > 0 && getComputedStyle(this.#leaves[0].element).direction === "rtl";
  }

  // Returns the span of the visible characters in a display range, or null if it has none.
  #toSpan(from, to) {
    const first = bisect(this.#characters, (character) => character.to > from);
    const last = bisect(this.#characters, (character) => character.from >= to) - 1;
    return first <= last ? { start: this.#characters[first].start, end: this.#characters[last].end } : null;
  }

  #toDisplayRange({ start, end }) {
    const first = bisect(this.#characters, (character) => character.end > start);
    const last = bisect(this.#characters, (character) => character.start >= end) - 1;
    return first <= last ? { from: this.#characters[first].from, to: this.#characters[last].to } : { from: 0, to: 0 };
  }

  // A DOM position before the element gives 0, and one after it at least the text's length.
  #getDisplayOffset(node, offset) {
    const range = new Range();
    range.setStart(this.element, 0);
    range.setEnd(node, offset);
    return range.toString().length;
  }

  getDisplayedText(span) {
    const { from, to } = this.#toDisplayRange(span);
    return this.#displayed.slice(from, to).replace(/\s+/g, " ");
  }

  // Returns the spans of a granularity of Intl.Segmenter. Punctuation is not a word.
  listSegments(granularity) {
    return (this.#segments[granularity] ??= [...new Intl.Segmenter(undefined, { granularity }).segment(this.#displayed)]
      .filter(({ segment }) => granularity !== "word" || WORD_CHARACTER.test(segment))
      .flatMap(({ index, segment }) => this.#toSpan(index, index + segment.length) ?? []));
  }

  // Returns the part of a DOM range that lies in this text, in whole graphemes, or null.
  readRange({ startContainer, startOffset, endContainer, endOffset }) {
    const from = this.#getDisplayOffset(startContainer, startOffset);
    const to = Math.min(this.#getDisplayOffset(endContainer, endOffset), this.#displayed.length);
    if (from >= to) return null;
    const graphemes = new Intl.Segmenter().segment(this.#displayed);
    const last = graphemes.containing(to - 1);
    return this.#toSpan(graphemes.containing(from).index, last.index + last.segment.length);
  }

  // Returns the word at a point of the viewport, or else the last one before it.
  findWord(x, y) {
    const caret = document.caretPositionFromPoint?.(x, y) ?? document.caretRangeFromPoint(x, y);
    if (!caret) return null;
    const [node, offset] = [caret.offsetNode ?? caret.startContainer, caret.offset ?? caret.startOffset];
    // The caret lies between two characters, and the point may be on the earlier one.
    const previous = new Range();
    previous.setStart(node, Math.max(offset - 1, 0));
    previous.setEnd(node, offset);
    const isOnPrevious = [...previous.getClientRects()].some(({ left, right }) => left <= x && x <= right);
    const from = this.#getDisplayOffset(node, offset) - isOnPrevious;
    const words = this.listSegments("word");
    return words[Math.max(bisect(words, (word) => this.#toDisplayRange(word).from > from) - 1, 0)] ?? null;
  }

  // Replaces the decorations of one `owner`. Each is a span with a className, and optionally a
  // category's style and label. Its <mark> elements refer to it as `decoration`.
  paint(owner, decorations) {
    this.#layers.set(owner, decorations.map((decoration) => ({ ...decoration, ...this.#toDisplayRange(decoration) })));
    // The shortest is innermost, so that a click reaches it.
    const layered = [...this.#layers.values()].flat().sort((first, second) => first.to - first.from - (second.to - second.from));
    for (const leaf of this.#leaves) {
      const current = layered.filter(({ from, to }) => from < leaf.to && leaf.from < to);
      if (current.length === leaf.decorations.length && current.every((decoration, index) => decoration === leaf.decorations[index])) continue;
      paintLeaf(Object.assign(leaf, { decorations: current }));
    }
  }
}
