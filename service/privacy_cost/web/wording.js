// The service's errors and warnings in the page's own terms, from their codes, templates and parameters.

import { percent, rounded } from "./numbers.js";

// What the page calls each option that it has. Advice that names any other is left out.
const LABELS = {
  "answering=at_random": "“Who answered” set to a drawn sample",
  "compare_to=highest": "“Compare with” set to the highest rate",
  max_gap: "a gap as the tolerance",
  "segments=each": "“Segments” set to judge each one",
  keep_group: "its name under “Real groups”",
  name: "“name”",
  noise_deviation: "“Noise on each count”",
  nonnegative: "a column of zeros called “negative rows”",
  segment: "“segment”",
};

function rendered({ template, parameters, message }) {
  if (!template) return message;
  const filled = (text) => text.replace(/\{(\w+)\}/g, (placeholder, name) => parameters[name] ?? placeholder);
  const sentences = template.split(". ").flatMap((sentence, position) => {
    const pieces = sentence.split("`").map(filled);
    const isOption = (at) => at % 2 === 1;
    if (position > 0 && pieces.some((piece, at) => isOption(at) && !Object.hasOwn(LABELS, piece))) return [];
    return pieces
      .map((piece, at) => (isOption(at) ? (LABELS[piece] ?? `“${piece.replaceAll("_", " ")}”`) : piece))
      .join("");
  });
  const text = sentences.join(". ");
  return template.endsWith(".") && !text.endsWith(".") ? `${text}.` : text;
}

const mentions = ({ template }, option) => template.includes(`\`${option}\``);
const sharesAddUp = ({ parameters }) => `The shares add up to ${percent(Number(parameters.total), 6)}`;
const TWO_GROUPS = () => "A gap needs at least two groups.";

// Where the cure on the page is another one, these give its own message. If they give none, the service's is rendered.
const WARNINGS = {
  shares_rescaled: (warning) => `${sharesAddUp(warning)}, and were rescaled to 100%.`,
};

const MISSING_FIELDS = {
  "/noise_deviation": "These counts have noise. Give its standard deviation.",
  "/sums_of": "These sums could be of a rate that was added up by person, or of a weighted loss. Say which.",
  "/proxy_groups": "These rows have a proxy. Name its groups, in the order of its chances.",
  "/mechanism/subset_size": "The file does not say how many groups a report holds.",
  "/mechanism/type": "This holds no mechanism.",
};

const ERRORS = {
  conflicting_fields(error) {
    if (mentions(error, "noisy_counts")) {
      return "Counts with noise state their own noise. Choose “As people gave them” here, and paste their events and others.";
    }
    if (mentions(error, "sum_h")) return "Sums with weights need all three of their columns, in every row.";
    if (error.pointer === "/response_rates") return "This needs an answer from everyone who is asked.";
  },
  answering_required: () =>
    "With a loss, weights or a comparison within segments, a proxy needs a drawn sample. If that is what this is, say so under “Who answered”.",
  impossible_gap({ parameters }) {
    const most = Number(parameters.largest ?? parameters.rate);
    return most < 1
      ? `With these groups and this usual value, a gap can be at most ${rounded(100 * most, 4)} points.`
      : "A gap between rates must be under 100 points.";
  },
  impossible_sums: ({ parameters }) =>
    parameters.which &&
    "These sums can't come from any data. Check that the columns hold the count, the sum and the sum of squares, all over the same people.",
  missing_code: ({ parameters }) => parameters.name && `${parameters.name} may be a group, or a code for no answer.`,
  missing_field: ({ pointer }) => MISSING_FIELDS[pointer],
  negative_weight: () => "These sums imply a negative weight, or a rate outside 0% to 100%.",
  no_header: () => "Start with a header line that has the columns named below.",
  out_of_range: ({ pointer, parameters }) =>
    pointer.startsWith("/population") && parameters.bound === "0" && "No count can be below 0.",
  pattern_required: () =>
    "This mechanism reports sets. Paste a column “pattern”, of a 0 or 1 for each group, in place of the names.",
  shares_sum: (error) => `${sharesAddUp(error)}. Make them 100%.`,
  too_few: TWO_GROUPS,
  too_few_groups: TWO_GROUPS,
  unknown_group: ({ parameters: { report, reports } }) =>
    report &&
    `'${report}' is not among the mechanism's reports, which are ${reports}. Mend the name, or leave it blank if it stands for no answer.`,
  unknown_field: (error) =>
    mentions(error, "pattern") && "Patterns come from a mechanism that reports sets. Choose its file.",
};

const inOwnTerms = (own) => (said) => (said.template && own[said.code]?.(said)) || rendered(said);

export const warningText = inOwnTerms(WARNINGS);
export const errorText = inOwnTerms(ERRORS);
export const problemText = (problem) => (problem.errors?.length ? errorText(problem.errors[0]) : problem.message);
