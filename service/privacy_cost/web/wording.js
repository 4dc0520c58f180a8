// The service's errors and warnings in the page's own fields and units, by their codes. Others read well as they come.

import { percent, rounded } from "./numbers.js";

const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:e[-+]\d+)?`;
const firstNumber = (message, after) => Number(message.match(`${after} (${NUMBER})`)?.[1]);
const instead = (text) => () => text;
const swapping = (...pairs) => (message) => pairs.reduce((text, [old, replacement]) => text.replace(old, replacement), message);
const RANGE = ["[0, 1]", "0% to 100%"];

const WARNINGS = {
  answering_contradicted: swapping([/Audit again with `.*$/, "Under “Who answered”, choose volunteers."]),
  clipped: swapping(RANGE, ["near 0 or 1;", "near either end;"]),
  constant_outcome: swapping(["is 1 in", "is 100% in"]),
  mechanism_mismatch: swapping(["`noise_deviation`", "“Noise on each count”"]),
  missing_at_random: swapping([/; for a 0\/1 metric, `.*$/, "."]),
  not_four_fifths: swapping([/set `compare_to`.*$/, "set “Compare with” to the highest rate."]),
  one_sided_gap: swapping(RANGE),
  possible_missing_code: swapping([/give that row a null name.*$/, "leave its name blank in pasted counts; in a plan, remove it and lower “Answer %”."]),
  precision_loss: swapping(["from g before aggregating", "from the loss before adding it up"]),
  proxy_only: swapping([/`plan_whom_to_ask`.*$/, "The fair-lending guide says whom."]),
  repeated_looks: swapping([/Use \/v1\/monitor.*$/, "The monitoring guide has the cure."]),
  shares_rescaled: (message) => `The shares add up to ${percent(firstNumber(message, "to"), 6)}, and were rescaled to 100%.`,
  similar_names: swapping([/`combine` them.*$/, "add their rows together, but only if there was no noise."]),
  skewed_loss: swapping([/say so with `nonnegative`/, "add a column of zeros called “negative rows”"]),
  undefined_ratio: swapping(["Use `max_gap`", "Set the tolerance as a gap"]),
  undetermined_rate: swapping(
    [/, or `combine` small groups.*$/, ", or name the group under “Leave out of the verdict”."],
    [/Audit that with `.*$/, "For that, choose a drawn sample under “Who answered”."],
  ),
  unreported_row_absent: swapping(["a null name", "a blank name"]),
};

const SUMS = "Check that the columns hold the count, the sum and the sum of squares, all over the same people.";
const TWO_GROUPS = instead("A gap needs at least two groups.");

const ERRORS = {
  conflicting_fields: swapping(
    [/^Counts with noise are audited.*/, "Counts with noise state their own noise. Choose “No noise” here, and paste their events and others."],
    [/^(Some rows have|Give all of) `sum_h`.*/, "Sums with weights need all three of their columns, in every row."],
    [/^This plan counts on an answer.*/, "This needs an answer from everyone who is asked."],
  ),
  impossible_gap(message) {
    const most = firstNumber(message, "(?:differ by at most|The rate is)");
    return most < 1 ? `With these groups and this usual value, a gap can be at most ${rounded(100 * most, 4)} points.` : "A gap between rates must be under 100 points.";
  },
  impossible_sums: swapping([/^The sums of .*/s, `These sums can't come from any data. ${SUMS}`]),
  invalid_rows: swapping([/, or make the query again with.*/, ", and run the query again."]),
  missing_field: swapping(
    [/^These rows need `noise_deviation`.*/, "These counts have noise. Give its standard deviation."],
    [/Give `sums_of`\.$/, "Say which."],
    [/^These rows need `proxy_groups`.*/, "These rows have a proxy. Name its groups, in the order of its chances."],
    [/^For reported data, add the `subset_size`.*/, "The file does not say how many groups a report holds."],
    [/^Other rows have an? `(\w+?)(_chance)?`.*/, (_, what) => `Other rows have a ${what === "ask" ? "chance to be asked" : what}, so this one needs one too.`],
    [/^Add `type`.*/, "This holds no mechanism."],
  ),
  negative_weight: instead("These sums imply a negative weight, or a rate outside 0% to 100%."),
  no_header: instead("Start with a header line that has the columns named below."),
  no_names: swapping([/`(name|segment)`/g, "“$1”"]),
  not_binary: instead("A proxy needs counts of people, and not a loss or weights."),
  not_with_noisy_counts: instead("Noisy counts can't be compared within segments. Judge each segment."),
  not_with_proxies: instead("A proxy can't be combined with segments or periods. Add those rows up."),
  out_of_range: swapping([/^Must be at least 0\.$/, "No count can be below 0."], [/^Give every row an `ask_chance`.*/, "A chance to be asked runs from 0 to 1."]),
  pattern_required: instead("This mechanism reports sets. Paste a column “pattern”, of a 0 or 1 for each group, in place of the names."),
  shares_sum: (message) => `The shares add up to ${percent(firstNumber(message, "to"), 6)}. Make them 100%.`,
  too_few: TWO_GROUPS,
  too_few_groups: TWO_GROUPS,
  unasked_missing: swapping(["`ask_chance`", "chances to be asked"]),
  unknown_group: swapping([/make it null if it stands for no answer\.$/, "leave it blank if it stands for no answer."]),
  unknown_field: swapping([/^`pattern` is only.*/, "Patterns come from a mechanism that reports sets. Choose its file."]),
};

export const warningText = ({ code, message }) => WARNINGS[code]?.(message) ?? message;
export const errorText = ({ code, message }) => ERRORS[code]?.(message) ?? message;
export const problemText = (problem) => (problem.errors?.length ? errorText(problem.errors[0]) : problem.message);
