// A long paste is kept aside, and a short mark stands for it in its field.

const PASTE = /\[paste \d+: [\d,]+ characters\]/g;
const TORN_PASTE = /\[paste \d+:|[\d,]+ characters\]/;

const longPastes = new Map(); // by the words that stand for each in its field

function textOf(field) {
  if (longPastes.size && TORN_PASTE.test(field.value.replace(PASTE, ""))) {
    throw new Problem("Only a piece of a long paste's mark is left. Delete it, or undo.", field);
  }
  return field.value.replace(PASTE, (words) => longPastes.get(words) ?? words);
}

/** Before an edit: a long paste's mark is deleted whole, and nothing is typed inside it. */
function guardPastes(field, inputType) {
  let { selectionStart: start, selectionEnd: end } = field;
  const isCaret = start === end;
  const isBackward = isCaret && /^delete.*Backward$/.test(inputType);
  const isForward = isCaret && /^delete.*Forward$/.test(inputType);
  // Deleting a word first passes over the spaces beside it.
  const reaches = (gap) => gap === "" || (inputType.includes("Word") && !gap.trim());
  for (const { 0: words, index: from } of field.value.matchAll(PASTE)) {
    const to = from + words.length;
    const caret = field.selectionStart;
    const overlaps = from < field.selectionEnd && caret < to;
    const isBehind = isBackward && to <= caret && reaches(field.value.slice(to, caret));
    const isAhead = isForward && caret <= from && reaches(field.value.slice(caret, from));
    if (overlaps && isCaret && !isBackward && !isForward) start = end = to;
    else if (overlaps || isBehind || isAhead) [start, end] = [Math.min(start, from), Math.max(end, to)];
  }
  if (start !== field.selectionStart || end !== field.selectionEnd) field.setSelectionRange(start, end);
}

form.addEventListener("beforeinput", (event) => {
  const { target: field, data, inputType } = event;
  if (field.type !== "textarea" || inputType.startsWith("history")) return;
  guardPastes(field, inputType);
  const isLong = inputType.startsWith("insertFrom") && data?.length > LONGEST_SHOWN;
  if (!isLong) return;
  event.preventDefault();
  const words = `[paste ${longPastes.size + 1}: ${counted(data.length, "character")}]`;
  longPastes.set(words, data);
  field.focus(); // a drop may come from another field
  document.execCommand("insertText", false, words); // unlike setRangeText, it can be undone
});
