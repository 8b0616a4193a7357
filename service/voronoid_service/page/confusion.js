// The confusion matrix of the latest judged answers.
import { readLabel } from "./api.js";
import { counted, inOrder, percent, whole } from "./format.js";
import { html } from "./html.js";
import { Card, Empty, Name, loaded } from "./parts.js";

const MOST_LABELS = 12;
const MOST_LEVEL_HEADS = 7;
const OTHERS = Symbol("others");
const NONE = null;

const total = (cells) => cells.reduce((sum, cell) => sum + cell.count, 0);
const head = (label) => (typeof label === "string" ? html`<${Name} text=${label} />` : html`<i>${label ? "others" : "none"}</i>`);

/** If there are too many, those with the most mistakes. */
function chosenLabels(cells) {
  const mistakes = new Map();
  for (const { truth, answer, count } of cells) {
    for (const label of [truth, answer]) mistakes.set(label, (mistakes.get(label) ?? 0) + (truth === answer ? 0 : count));
  }
  mistakes.delete(NONE);
  const ranked = [...mistakes.keys()].sort((a, b) => mistakes.get(b) - mistakes.get(a) || inOrder(a, b));
  return { labels: ranked.slice(0, MOST_LABELS).sort(inOrder), leftOut: Math.max(0, ranked.length - MOST_LABELS) };
}

function Row({ truth, columns, cells }) {
  const all = total(cells);
  const isRight = (cell) => cell.truth === cell.answer;
  function entry(column) {
    const here = cells.filter((cell) => cell.column === column);
    const count = total(here);
    const kind = column !== truth ? "wrong" : truth === OTHERS ? "mixed" : "right";
    return html`<td class=${count ? kind : "none"} style=${{ "--level": Math.sqrt(count / all || 0) }}>${count ? whole(count) : "·"}</td>`;
  }
  return html`
    <tr>
      <th scope="row">${head(truth)}</th>
      ${columns.map(entry)}
      <td class="recall">${percent(total(cells.filter(isRight)) / all)}</td>
    </tr>`;
}

function matrix(outcomes) {
  if (!outcomes.length) {
    return html`<${Empty} title="No answer has been judged">Send labels with <code>learn</code> or <code>feedback</code>.<//>`;
  }
  const cells = outcomes.map(({ truth, answer, count }) => ({ truth: readLabel(truth), answer: readLabel(answer), count: Number(count) }));
  const { labels, leftOut } = chosenLabels(cells);
  const place = (label) => (label === NONE || labels.includes(label) ? label : OTHERS);
  for (const cell of cells) Object.assign(cell, { row: place(cell.truth), column: place(cell.answer) });
  const rows = leftOut ? [...labels, OTHERS] : labels;
  const columns = cells.some((cell) => cell.answer === NONE) ? [...rows, NONE] : rows;
  return html`
    <div class="scroll">
      <table class="matrix ${columns.length > MOST_LEVEL_HEADS ? "upright" : ""}" style=${{ "--columns": columns.length }}>
        <thead><tr><td />${columns.map((label) => html`<th scope="col">${head(label)}</th>`)}<th scope="col" class="recall">right</th></tr></thead>
        <tbody>
          ${rows.map((truth) => html`<${Row} truth=${truth} columns=${columns} cells=${cells.filter((cell) => cell.row === truth)} />`)}
        </tbody>
      </table>
    </div>
    <p class="note">
      The latest ${counted(total(cells), "judged answer")}.
      ${leftOut > 0 && ` “Others” joins the ${counted(leftOut, "label")} with the fewest mistakes.`}
    </p>`;
}

export const Confusion = ({ part }) => html`
  <${Card} id="confusion" title="Confusion" aside=${html`<span class="note">A row for each true label, a column for each answer</span>`}>
    ${loaded(part, matrix)}
  <//>`;
