// Figures as people read them. A missing one is a dash.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null || Number.isNaN(Number(value)) ? "–" : format(value));
};

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const shortPercent = formatter({ style: "percent", maximumSignificantDigits: 3 });
export const twoPlaces = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const plain = formatter({ maximumSignificantDigits: 4 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });

export function measure(value) {
  const size = Math.abs(value);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? scientific(value) : plain(value);
}

export const score = (value) => (value >= 100 ? compact(value) : twoPlaces(value));
export const counted = (count, noun) => `${whole(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
export const clock = (date) => date.toLocaleTimeString("en-GB");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
export const inOrder = new Intl.Collator("en", { numeric: true }).compare;

export function moment(timestamp) {
  const date = new Date(timestamp);
  if (date.toDateString() === new Date().toDateString()) return clock(date);
  return date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}
