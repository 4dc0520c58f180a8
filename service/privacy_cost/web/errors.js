// Errors, each beside the field that it is about.

import { element } from "./dom.js";
import { numberIn, rounded } from "./numbers.js";

export class FieldError extends Error {
  /** With a `remedy`, which is nodes or else "", it is a question and not a complaint. */
  constructor(field, message, remedy) {
    super(message);
    Object.assign(this, { field, remedy });
  }
}

export function checkFields(form) {
  for (const field of form.elements) {
    if (!field.name || field.closest("[hidden]")) continue;
    if (!field.validity.valid || hasBadNumber(field) || (field.tagName === "SELECT" && !field.value)) {
      throw new FieldError(field, `${nameOf(field)}: ${cureFor(field)}.`);
    }
  }
}

function hasBadNumber(field) {
  if (!field.inputMode || !field.value.trim()) return Boolean(field.inputMode) && field.required;
  const value = numberIn(field);
  const isInRange = value >= Number(field.min) && value <= Number(field.max || Number.MAX_VALUE);
  return !isInRange || (field.inputMode === "numeric" && !Number.isInteger(value));
}

function nameOf(field) {
  const group = field.closest(".group")?.querySelector("[name=name]").value;
  return (field.ariaLabel ?? field.labels[0].firstChild.textContent.trim()) + (group ? ` of '${group}'` : "");
}

function cureFor(field) {
  if (field.tagName === "SELECT") return "choose one";
  if (!field.inputMode) return "fill this in";
  if (/^\d+[.,]\d{3}$/.test(field.value.trim()) && Number.isNaN(numberIn(field))) {
    return "that could be a decimal or thousands, so write it without a separator, or with a point and another digit";
  }
  const [low, high] = [field.min, field.max].map((end) => rounded(Number(end), 9));
  const range = field.max ? `from ${low} to ${high}` : `of at least ${low}`;
  return `give a ${field.inputMode === "decimal" ? "" : "whole "}number ${range}${field.dataset.units ? `, ${field.dataset.units}` : ""}`;
}

export function clearErrors(panel) {
  panel.querySelectorAll(".error, .offer").forEach((node) => node.remove());
  for (const field of panel.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
}

export function showError(panel, field, message, remedy) {
  const id = `error-${panel.id}-${panel.querySelectorAll(".error").length}`;
  const note = element(
    "p",
    { className: field && remedy !== undefined ? "offer" : "error", role: "alert", id },
    message,
    ...[remedy ?? ""].flat(),
  );
  if (!field) return panel.querySelector(".output").prepend(note);
  field.closest("details")?.setAttribute("open", "");
  field.closest(".field").hidden = false;
  field.setAttribute("aria-invalid", String(remedy === undefined));
  field.setAttribute("aria-describedby", id);
  if (field.closest("label") && !field.closest(".group")) field.closest("label").after(note);
  else field.closest(".group, .field").append(note);
}
