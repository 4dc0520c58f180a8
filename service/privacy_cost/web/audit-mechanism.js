// How an audit's groups were collected, for a request and for a command.

import { button, byId, change, linesOf } from "./dom.js";
import { FieldError } from "./errors.js";
import { numberIn } from "./numbers.js";

const { mechanism, epsilon, domain, mechanism_file: savedText } = document.querySelector("#audit form").elements;
const picker = byId("mechanism-picker");
const MOST_BYTES = 2 ** 23;

export const isMechanismChosen = () => mechanism.value !== "unsaid";

export function readMechanism(population, nonAnswers) {
  if (!isMechanismChosen()) {
    const question = "Choose one. Correcting for noise that was never added would exaggerate every gap.";
    throw new FieldError(mechanism, question, "");
  }
  if (mechanism.value === "none") return { type: "none" };
  if (mechanism.value === "file") return savedMechanism();
  checkDomain(population, nonAnswers);
  return { type: mechanism.value, epsilon: numberIn(epsilon), groups: linesOf(domain) };
}

/** None is assumed, since randomized reports that are taken for true groups hide a gap. */
export function mechanismOptions() {
  if (!isMechanismChosen()) return {};
  if (mechanism.value === "none") return { mechanism: "none" };
  if (mechanism.value === "file") return { mechanism: picker.files[0]?.name ?? "mechanism.json" };
  return { epsilon: numberIn(epsilon), domain: linesOf(domain) };
}

export function mechanismFieldAt(pointer) {
  if (mechanism.value === "none") return mechanism;
  if (mechanism.value === "file") return savedText;
  return pointer.endsWith("epsilon") ? epsilon : domain;
}

function savedMechanism() {
  let saved;
  try {
    saved = JSON.parse(savedText.value.replace(/^\ufeff/, ""));
  } catch {
    throw new FieldError(savedText, "This is not a mechanism's file, which is JSON.");
  }
  if ((saved?.format_version ?? 1) !== 1) throw new FieldError(savedText, "This file comes from a newer version.");
  // A mechanism is saved alone, inside an answer, or as the first of a comparison.
  const holder = saved?.ranking?.[0] ?? saved;
  return holder?.mechanism ?? saved ?? {};
}

function checkDomain({ groups }, nonAnswers) {
  const pasted = [...new Set(groups.map(wholeName).filter(Boolean))];
  const listed = [...linesOf(domain), ...nonAnswers];
  const unlisted = pasted.filter((name) => !listed.includes(name));
  if (!unlisted.length) return;
  // One stray name among the user's own is a slip, which the service points out.
  const isSlip = unlisted.length < pasted.length && domain.value !== domain.defaultValue;
  if (isSlip) return;
  const question = `Are the ${pasted.length} pasted groups all that a person could report? Add any that nobody did.`;
  const useNames = button("Use these names", () => change(domain, pasted.join("\n")));
  throw new FieldError(domain, question, useNames);
}

function wholeName({ name, values }) {
  return name ?? (values?.every(Boolean) ? values.join(" × ") : null);
}

picker.addEventListener("change", async () => {
  const [file] = picker.files;
  if (file) change(savedText, await file.slice(0, MOST_BYTES).text());
});

// Text that was typed or pasted is no longer that of the chosen file.
savedText.addEventListener("beforeinput", () => (picker.value = ""));
