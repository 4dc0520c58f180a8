// What a header says of its table. The lists are the service's own, and only titles are ever judged.

import rules from "./rules.js";

const MOST_LINES_ABOVE = 12;

const wordsOf = (title) =>
  title
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[^\p{L}\d#]+/gu, " ")
    .trim()
    .toLowerCase();
const isWholly = (pattern) => (title) => new RegExp(`^(?:${pattern})$`).test(wordsOf(title));

export const namesHeadCount = isWholly(rules.headCount);
export const namesPerson = isWholly(rules.person);
export const namesEthnicity = (title) => new RegExp(rules.ethnicity).test(wordsOf(title));

/** A column that names a person makes it a table of people, unless the user says otherwise. */
export function areTitlesOfCounts(titles, isVouched = false) {
  const plain = titles.map((title) => title.trim().toLowerCase().replace(/\s+/g, "_"));
  const fields = new Set([...plain, ...plain.map((title) => rules.fieldOfTitle[title])]);
  return (
    rules.countForms.some((form) => form.every((field) => fields.has(field))) &&
    (isVouched || !titles.some(namesPerson))
  );
}

/** Only such text may be sent to the service, since anything else could be people's rows. */
export function looksLikeCounts(text, isVouched = false) {
  const start = text.slice(0, 5000).trimStart();
  if (/^[[{]/.test(start)) {
    return areTitlesOfCounts([...start.matchAll(/"(?:name": *")?([\w ]+)"/g)].map((match) => match[1]));
  }
  const lines = start.replaceAll('"', "").split(/[\r\n]+/, MOST_LINES_ABOVE);
  return lines.some((line) => areTitlesOfCounts(line.split(line.includes("\t") ? "\t" : /[,;|│]/), isVouched));
}
