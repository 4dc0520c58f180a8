// Counts stay out of the link until the service has read them as counts, and small ones until the user agrees.

import { holdBack } from "./link.js";

const FEWEST = 5;

function hasSmallCell({ groups, binary }) {
  const cellsOf = ({ count, sum_g: events, tp, fp, fn, tn }) =>
    binary ? [events, count - events] : [count, tp, fp, fn, tn];
  return groups.flatMap(cellsOf).some((people) => people > 0 && people < FEWEST);
}

/** `consent` is the checkbox, which no link holds. */
export function guardCounts(field, consent) {
  let known = { text: field.defaultValue, isSmall: false };
  const isKnown = () => field.value === known.text;
  holdBack(field, () => field.value !== "" && !(isKnown() && (consent.checked || !known.isSmall)));
  return {
    noteReading(text, population) {
      if (text !== known.text) consent.checked = false;
      known = { text, isSmall: hasSmallCell(population) };
      consent.closest(".field").hidden = !known.isSmall;
    },
    isAgreed: () => isKnown() && known.isSmall && consent.checked,
  };
}
